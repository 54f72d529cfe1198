import json

import pytest

from ledger.errors import ConflictError, InvalidInputError
from ledger.pipeline.study.definition import define_study
from ledger.pipeline.study.protocol import RefusedError
from tests.pipeline.study.archives import POSTS, add, begin, claims, post, read
from tests.transcripts import Transcript


def test_a_script_reads_conversations_and_posts_but_no_direct_messages(ledger, cli, tmp_path):
    assert json.loads(cli("study", "next", "--json").out)["items"] == []
    assert not ledger.home.exists()
    ledger.ingest(Transcript("5e55-0001").user("I prefer tabs.").save(tmp_path))
    _, private = ledger.log.append([post(0, "I keep bees."), post(1, "Between us.", "dm")])
    offered = json.loads(cli("study", "next", "--json").out)
    ids = {item["text"]: item["id"] for item in offered["items"]}
    assert set(ids) == {"I keep bees.", "I prefer tabs."}

    answer = {"batch": offered["batch"], "notes": "Bees.", "phase": "delta", "next_focus": "Why?"}
    refused = json.dumps(answer | {"edits": [add("Has secrets.", private)]})
    assert "is not an item of this study" in cli("study", "submit", stdin=refused, status=1).err
    good = json.dumps(
        answer | {"edits": [add("Keeps bees.", ids["I keep bees."], section="who_they_are")]}
    )
    cli("study", "submit", stdin=f"\ufeff{good}\r\n")
    assert "## Who they are\n\n- Keeps bees." in cli("project", "understanding").out
    assert "committed already" in cli("study", "submit", stdin=good, status=1).err
    after = json.loads(cli("study", "next", "--json").out)
    assert (after["done"], after["items"], after["checkpoint"]["phase"]) == (True, [], "delta")

    define_study(ledger, "all", with_dms=True, sources=["posts"])
    assert [item.text for item in ledger.study_next("all").items] == ["I keep bees.", "Between us."]


def test_a_batch_with_a_bad_edit_commits_nothing_and_gives_every_reason(ledger):
    ids = begin(ledger)
    with pytest.raises(RefusedError) as refusal:
        read(
            ledger,
            add("Keeps bees.", {"id": ids[0], "quote": "Keep  BEES"}),
            add("Rows.", ids[3]),
            add("Keeps wasps.", {"id": ids[0], "quote": "wasps"}),
            add("Is tall."),
            {"op": "confirm", "claim": "nothing", "evidence": [ids[0]]},
        )
    causes = ["not been shown", "does not say 'wasps'", "no `evidence`", "no claim 'nothing'"]
    assert all(c in reason for c, reason in zip(causes, refusal.value.reasons, strict=True))
    for unreadable in ("", "[]", "{", '{"batch": 1, "edit": []}', '{"batch": 1, "phase": "x"}'):
        with pytest.raises(InvalidInputError, match="cannot be read"):
            ledger.study_submit(unreadable)
    with pytest.raises(ConflictError, match="not open"):
        ledger.study_submit({"batch": 2})
    assert (claims(ledger), ledger.study_next().batch) == ([], 1)


def test_items_that_arrive_late_are_read_once_and_never_unseen(ledger):
    begin(ledger, POSTS[:3])
    first = ledger.study_next()
    ledger.log.append([post(-5, "An older post.")])
    assert ledger.study_next().items == first.items
    seen = []
    while not (briefing := ledger.study_next()).done:
        seen += [item.text for item in briefing.items]
        ledger.study_submit({"batch": briefing.batch})
    assert seen == [*POSTS[:2], "An older post.", POSTS[2]]


def test_what_is_shown_stays_within_the_budget_and_has_the_claim_at_stake(ledger, cli):
    texts = ["Hello.", "The quokka left. " + "蜜蜂 " * 9000]
    ids = begin(ledger, texts, batch_items=1, max_tokens=2000)
    many = [add(f"Owns thing {n}. " + "It is fine. " * 20, ids[0]) for n in range(150)]
    read(ledger, *many, add("Has a quokka.", ids[0]), notes="n " * 9000, next_focus="f " * 9000)
    for form in ([], ["--json"]):
        printed = cli("study", "next", *form).out
        assert len(printed.encode()) <= 2000 * 4
        assert "Has a quokka." in printed
    assert json.loads(printed)["claims_not_shown"] > 100

    retire = [{"op": "retire", "claim": id, "reason": "No."} for id in _ids(ledger)[:11]]
    with pytest.raises(RefusedError, match="at most 10"):
        read(ledger, *retire)


def _ids(ledger):
    return [row["id"] for row in ledger.sql("SELECT id FROM claims")]
