import json
import re

import typer

from ledger.commands.review_queue import TerminalReview
from ledger.schemas.facts import FactStated
from tests.transcripts import Transcript


def test_the_list_puts_conflicts_first_and_shows_evidence(cli, derive, snapshot):
    derive("Seeds load lazily.", weight=0.2)
    derive("The cache is \x1b[2J warmed at start.", weight=0.8)
    derive("Releases go out on Tuesdays.", "instruction")
    derive("Releases go out on Thursdays.", "instruction")
    assert re.sub(r"\[\w+:", "[writer:", cli("review").out) == snapshot
    assert [case["concern"] for case in json.loads(cli("review", "--json", "--limit", 2).out)] == [
        "conflict",
        "instruction",
    ]


def test_remember_says_what_it_displaced_and_prints_only_the_id(cli):
    old = cli("remember", "We use poetry.").out
    said = cli("remember", "We moved to uv.")
    assert said.err.endswith(f"Supersedes {old[:8]}: We use poetry.\n")
    rejected = cli("reject", said.out.strip())
    assert rejected.out == f"{said.out[:8]}  rejected  We moved to uv.\n"
    assert "superseded -> active  We use poetry." in rejected.err


def test_the_queue_takes_one_key_a_case(ledger, derive, statuses, monkeypatch):
    for weight, text in enumerate(("Four.", "Three.", "Two.", "One.")):
        derive(text, weight=weight / 10)
    keys = iter("axrudseq")
    monkeypatch.setattr(typer, "getchar", lambda: next(keys))
    monkeypatch.setattr("builtins.input", lambda _: "Five.")
    TerminalReview(ledger, ledger.review, "").run()
    assert statuses() == {
        "One.": "active",
        "Two.": "deprecated",
        "Three.": "draft",
        "Five.": "active",
    }


def test_a_case_offers_the_actions_that_fit_it(ledger, derive, statuses):
    derive("Seeds load lazily.")
    derive("Releases go out on Tuesdays.", "instruction")
    derive("Releases go out on Thursdays.", "instruction")
    conflict, draft = ledger.review().cases
    assert [action.key for action in draft.actions] == list("arde")
    assert [action.key for action in conflict.actions] == list("abrde")
    both = conflict.actions[1]
    ledger.approve(*both.shown, shown=both.shown, keep_wording=both.keep_wording)
    assert [statuses()[text] for text in both.shown.values()] == ["active", "active"]


def test_what_rules_saw_once_is_listed_only_on_request_and_last(ledger, cli):
    ledger.append(FactStated("command:test", "Test with `make test`.", "fact", "rule", weight=1))
    ledger.append(FactStated("said:tabs", "Use tabs here.", "pattern", "rule", weight=0.1))
    assert [case.concern for case in ledger.review().cases] == ["instruction"]
    assert [case.concern for case in ledger.review(drafts=True).cases] == ["instruction", "draft"]
    assert "`--drafts` adds 1 minor draft." in cli("review").out


def test_the_terms_of_a_scripted_task_do_not_wait_for_a_decision(ledger, tmp_path):
    prompt = "Review the diff. Do not edit files. From now on, never use tabs."
    Transcript("aaaaaaaa", entrypoint="sdk-cli").user(prompt).save(tmp_path)
    ledger.ingest(tmp_path)
    queue = ledger.review()
    assert ([case.text for case in queue.cases], queue.minor) == (
        ["From now on, never use tabs."],
        1,
    )

    Transcript("bbbbbbbb", 2).user("Review the diff. Do not edit files.").save(tmp_path)
    ledger.ingest(tmp_path)
    assert ledger.review().minor == 0
