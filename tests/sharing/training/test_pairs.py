import json

import pytest

from ledger.errors import LedgerError
from ledger.schemas.base import Evidence
from ledger.schemas.facts import FactStated, fact_id
from ledger.sharing.training.reactions import reaction_to, without_concession
from tests.transcripts import Transcript


def lines(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def said(role, content):
    return {"role": role, "content": content}


@pytest.fixture
def history(ledger, tmp_path):
    talks = [Transcript(f"{letter * 8}-talk", day=day) for day, letter in enumerate("abcde", 1)]
    for talk in talks[:2]:
        talk.user("Run the tests").run("make test", "ok").assistant("All pass.").user("Thanks!")
    talks[2].user("How do I install?").assistant("Run `npm install`.").user("No, we use pnpm.")
    talks[2].assistant("You're right, sorry. Run `pnpm install`.")
    talks[3].user("Build it").run("make", "boom", failed=True).assistant("It does not build.")
    talks[3].user("Fix the tax").edit("tax.py").assistant("Fixed.").user("It still rounds down")
    talks[4].user("Show the key").assistant("It is ghp_" + "a1B2c3D4e5F6" * 3)
    for talk in talks:
        talk.save(tmp_path / "history")
    ledger.ingest(tmp_path / "history")


def test_only_what_went_well_is_written_once_with_provenance(history, ledger, tmp_path):
    done = ledger.export_pairs(tmp_path / "out")
    assert (done.sft, done.dpo, done.duplicates, done.unfit) == (1, 1, 1, 1)
    [good], [pair] = lines(tmp_path / "out/sft.jsonl"), lines(tmp_path / "out/dpo.jsonl")
    assert "Bash make test (ok)" in good["prompt"][0]["content"]
    assert good["prompt"][1:] == [said("user", "Run the tests")]
    assert good["completion"] == [said("assistant", "All pass.")]
    assert ledger.show(good["provenance"]["events"][0]).events[0].event.text == "Run the tests"
    assert (tmp_path / "out/sft.jsonl").stat().st_mode & 0o077 == 0
    assert pair.pop("provenance")["signal"] == "correction"
    assert pair == {
        "prompt": [said("user", "How do I install?")],
        "chosen": [said("assistant", "Run `pnpm install`.")],
        "rejected": [said("assistant", "Run `npm install`.")],
    }
    assert ledger.export_pairs(tmp_path / "late", since="2026-03-03").sft == 0
    with pytest.raises(LedgerError, match="--force"):
        ledger.export_pairs(tmp_path / "out")
    with pytest.raises(LedgerError, match="Name a folder"):
        ledger.export_pairs(tmp_path / "out/sft.jsonl")


def test_openai_lines_hold_only_its_fields(history, cli, tmp_path):
    cli("export", "pairs", tmp_path, "--format", "openai")
    [good], [pair] = lines(tmp_path / "sft.jsonl"), lines(tmp_path / "dpo.jsonl")
    assert list(good) == ["messages"] and good["messages"][-1] == said("assistant", "All pass.")
    assert pair == {
        "input": {"messages": [said("user", "How do I install?")]},
        "preferred_output": [said("assistant", "Run `pnpm install`.")],
        "non_preferred_output": [said("assistant", "Run `npm install`.")],
    }
    origins = lines(tmp_path / "provenance.jsonl")
    assert [(one["file"], one["line"]) for one in origins] == [("sft.jsonl", 1), ("dpo.jsonl", 1)]


def test_edits_and_rejections_in_review_are_pairs(ledger, tmp_path):
    [seen] = ledger.append("The deploy hung until the cache was cleared.")
    for subject, text in (("a", "Deploys hang."), ("b", "Caches are bad."), ("c", "Unreviewed.")):
        cited = (Evidence(seen, "The deploy hung"),)
        ledger.log.append([FactStated(subject, text, "fact", "model", evidence=cited)])
    ledger.edit(fact_id(None, None, "a"), "Clear the cache before a deploy.")
    ledger.reject(fact_id(None, None, "b"))
    ledger.export_pairs(tmp_path)
    pairs = lines(tmp_path / "dpo.jsonl")
    assert [(one["rejected"][0]["content"], one["chosen"][0]["content"]) for one in pairs] == [
        ("Deploys hang.", "Clear the cache before a deploy."),
        ("Caches are bad.", "Nothing here is worth remembering."),
    ]
    assert pairs[0]["prompt"][0]["content"].endswith("The deploy hung")


@pytest.mark.parametrize(
    "text, reaction",
    [
        ("No, use tabs", "corrected"),
        ("hmm, that's not right", "corrected"),
        ("No thanks, that's all", "unchallenged"),
        ("Thanks, but it crashes", "doubted"),
        ("no, forget that and look at the logs", "doubted"),
        ("Perfect, commit it", "approved"),
        ("Now add a footer", "unchallenged"),
    ],
)
def test_the_next_message_says_how_a_reply_was_received(text, reaction):
    assert reaction_to(text, conceded=False) == reaction


def test_only_an_apology_is_cut_from_a_reply():
    assert without_concession("Good catch - the limit is 5.") == "The limit is 5."
    assert without_concession("Sorting is stable. Use it.") == "Sorting is stable. Use it."
