import json
import re

import pytest

from ledger.errors import ConflictError, InvalidInputError
from tests.pipeline.study.archives import POSTS, add, begin, claims, read


@pytest.fixture
def story(ledger):
    """Two batches: beekeeping is believed, then revised."""
    ids = begin(ledger)
    first = read(
        ledger,
        add("Keeps bees.", ids[0], section="What they care about", theme="Bees"),
        add("Ida is their sister.", ids[1], section="Who matters to them", theme="Ida"),
        notes="Hives on the roof.",
    )
    bees = first.claims[0]
    revision = {"text": "Used to keep bees.", "reason": "The hives are gone.", "evidence": [ids[2]]}
    second = read(
        ledger,
        {"op": "revise", "claim": bees} | revision,
        add("Rows <b>daily</b>.", ids[3], section="What they care about", rank=1),
        notes="A new hobby.",
        phase="taxonomy",
    )
    return ids, first, second


def test_the_document_and_its_history_read_well(ledger, cli, story, snapshot):
    ids, first, second = story
    (bees, ida), rows = first.claims, second.claims[1]
    read(
        ledger,
        {"op": "retire", "claim": bees, "reason": "It no longer matters."},
        {"op": "contradict", "claim": ida, "reason": "She is never named.", "evidence": [ids[4]]},
        add("rows <b>daily</b>", ids[5]),
        {"op": "restructure", "claim": rows, "theme": "Sport"},
    )
    text = cli("project", "understanding").out.replace(ids[0].partition(":")[0], "w")
    for name, id in {"bees": bees, "ida": ida, "rows": rows}.items():
        text = text.replace(id, name)
    assert text == snapshot

    assert claims(ledger, at=first.run) == ["Keeps bees.", "Ida is their sister."]
    changed = cli("diff", "understanding", "--from", first.run, "--to", second.run).out
    assert re.search(r"Used to keep bees\.\n +was: .*Keeps bees\.", changed)
    assert re.search("add in .*The hives are gone.*no longer matters", cli("log", bees).out, re.S)
    assert POSTS[2] in cli("why", bees).out
    steps = ledger.project("growth").data
    assert [(s.phase, s.claims, s.new_themes) for s in steps] == [
        ("discovery", 2, ["Bees", "Ida"]),
        ("taxonomy", 3, []),
        ("taxonomy", 2, ["Sport"]),
    ]


def test_erasing_an_item_takes_all_that_rests_on_it_and_the_study_goes_on(ledger, story, tmp_path):
    ids, first, _ = story
    statements = [
        {"heading": "Past", "text": "An apiarist once.", "claims": first.claims[:1]},
        {"heading": "Family", "text": "Close to Ida.", "claims": first.claims[1:]},
    ]
    ledger.synthesize("profile", draft={"statements": statements})
    ledger.export_study(folder := tmp_path / "out")
    assert "apiarist" in (folder / "artifacts/profile.md").read_text()
    ledger.erase(ids[0])
    ledger.export_study(folder)

    files = [path for root in (ledger.home.root, folder) for path in root.rglob("*")]
    stored = b"".join(path.read_bytes() for path in files if path.is_file()).lower()
    assert [w for w in (b"bees", b"apiarist", b"on the roof", b"close to ida") if w in stored] == [
        b"close to ida"
    ]
    assert json.loads((folder / "checkpoint.json").read_text())["batches"] == 2
    assert [item.text for item in ledger.study_next().items] == POSTS[4:]

    ledger.revert(ids[4])
    with pytest.raises(ConflictError, match="after it was shown"):
        ledger.study_submit({"batch": 3, "notes": "About the river."})
    assert read(ledger).checkpoint.batches == 3
    with pytest.raises(InvalidInputError, match="not an export"):
        ledger.export_study(tmp_path)

    ledger.erase("study:default")
    assert not ledger.sql("FROM claims")
    assert ledger.study_next().batch == 1


def test_later_notes_go_with_an_item_only_if_they_repeat_its_words(ledger):
    ids = begin(ledger)
    for notes in ("A start.", "No more on Ida.", "The river, and a medal."):
        read(ledger, notes=notes)
    assert sorted(len(blind.items) for blind in ledger.sample_notes()) == [2, 2, 2]
    ledger.erase(ids[1])
    assert [notes.batch for notes in ledger.project("notes").data] == [3]


def test_reverting_restores_the_earlier_belief_and_a_reverted_batch_comes_again(ledger, story):
    ids, first, second = story
    undone = ledger.revert(ids[2])
    assert "Keeps bees." in claims(ledger)
    assert [notes.batch for notes in ledger.project("notes").data] == [1]
    ledger.revert(undone.id)
    assert "Used to keep bees." in claims(ledger)

    ledger.revert(second.run)
    assert claims(ledger) == ["Keeps bees.", "Ida is their sister."]
    again = ledger.study_next()
    assert (again.batch, [item.text for item in again.items]) == (2, POSTS[2:4])
    assert again.last_notes == "Hives on the roof."
    ledger.revert(first.claims[0])
    assert claims(ledger) == ["Ida is their sister."]


def test_a_synthesis_cites_standing_claims_and_says_when_they_change(ledger, cli, story):
    ids, first, _ = story
    ida = first.claims[1]
    assert "## Ida\n\n- Ida is their sister." in cli("project", "relationships").out
    assert "## 2024-01" in cli("project", "timeline").out
    assert f"[{ida}]" in cli("study", "synthesize", "relationships", "--ask").out

    def submit(claim, status):
        draft = {"statements": [{"heading": "Ida", "text": "A helper.", "claims": [claim]}]}
        arguments = ("study", "synthesize", "relationships", "--submit")
        return cli(*arguments, stdin=json.dumps(draft), status=status)

    assert "no standing claim" in submit("nothing", 1).err
    submit(ida, 0)
    [said] = ledger.project("relationships").data.statements
    assert not said.outdated
    assert POSTS[1] in cli("why", said.id).out
    read(ledger, {"op": "revise", "claim": ida, "text": "Ida helped.", "evidence": [ids[1]]})
    assert "Outdated" in cli("project", "relationships").out
