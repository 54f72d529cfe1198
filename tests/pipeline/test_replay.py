from datetime import UTC, datetime

import pytest

from ledger.errors import InvalidInputError
from ledger.pipeline.conversations import StepInput
from ledger.pipeline.sample import sample
from tests.pipeline import history
from tests.pipeline.history import built, fact_id, facts, in_use, lesson, model

KEPT, WRONG, OLD = "Warm the cache first.", "Delete every test.", "Pages load slowly on Mondays."
NEW, REWORDED = "Logins need a session store.", "Pages load very slowly on Mondays."


@pytest.fixture
def first(ledger, chats):
    return ledger.derive(model=model(*map(lesson, (KEPT, WRONG, OLD)))).run


def other():
    return model(*map(lesson, (WRONG, NEW, REWORDED)), identity="other")


def all_that_shows(ledger):
    found = [hit.id for hit in ledger.search("logins session store summary")]
    return in_use(ledger), facts(ledger), found, ledger.brief(repo="shop").lines


def test_a_candidate_changes_nothing_until_approved_and_reverting_restores_the_old(ledger, first):
    before = all_that_shows(ledger)
    run = ledger.replay(model=other()).run
    assert all_that_shows(ledger) == before
    ledger.approve(run)
    assert facts(ledger).keys() == {WRONG, NEW, REWORDED}
    assert {row["made_by"] for row in ledger.sql("FROM layers")} == {"other"}
    ledger.revert(run)
    assert all_that_shows(ledger) == before


def test_a_rejected_candidate_stays_without_effect(ledger, first):
    before = in_use(ledger), facts(ledger)
    ledger.reject(ledger.replay(model=other()).run)
    assert (in_use(ledger), facts(ledger)) == before


def test_decisions_survive_adoption_and_show_in_the_comparison(ledger, cli, first, snapshot):
    ledger.approve(fact_id(ledger, KEPT))
    ledger.reject(fact_id(ledger, WRONG))
    run = ledger.replay("harvest", model=other()).run
    compared = ledger.compare_runs(first, run)
    assert [e.text for e in compared.gained + compared.lost] == [NEW, KEPT]
    assert [(r.before.text, r.after.text) for r in compared.reworded] == [(OLD, REWORDED)]
    assert (compared.before.approved, compared.after.approved, compared.after.rejected) == (1, 0, 1)
    assert compared.after.input_tokens == compared.before.input_tokens > 0
    shown = cli("diff", run).out.replace(run, "r0000000").splitlines()
    assert "\n".join(line for line in shown if "model time" not in line) == snapshot
    ledger.approve(run)
    assert facts(ledger) == {KEPT: "active", WRONG: "rejected", NEW: "draft", REWORDED: "draft"}
    assert KEPT in str(ledger.brief(repo="shop"))


def test_an_adopted_prompt_carries_on_to_the_rest_and_goes_with_its_run(ledger, first, isolated):
    before = in_use(ledger)
    (prompt := isolated / "terse.md").write_text("Be terse.")
    tried = ledger.replay("episodes", model=model(), prompt=prompt, sample=1)
    assert built(tried) == {"episodes": 1}
    assert len(ledger.compare_runs(first, tried.run).reworded) == 1
    ledger.approve(tried.run)
    prompt.unlink()
    assert built(ledger.derive(model=model())) == {"episodes": 2, "monthly": 2, "core": 1}
    ledger.revert(tried.run)
    assert in_use(ledger) == before


def test_a_prompt_file_edited_after_adoption_is_the_later_word(ledger, first, isolated):
    (prompt := isolated / "core.md").write_text("Be terse.")
    ledger.approve(ledger.replay(model=model(), prompt=prompt).run)
    history.override(ledger, "core.md", "Be thorough.")
    writer = model()
    ledger.derive(model=writer)
    assert [request.messages[0].content for request in writer.requests] == ["Be thorough."]


def test_an_adopted_model_is_used_only_on_the_machine_that_tried_it(ledger, first, monkeypatch):
    monkeypatch.setattr(
        "ledger.models.selection.model", lambda store, spec=None, **_: other() if spec else None
    )
    ledger.approve(ledger.replay("core", model="owner/other").run)
    assert ledger.derive(plan=True).steps[-1].model == "other"
    monkeypatch.setattr("ledger.pipeline.setups.own_writer", lambda home: "elsewhere")
    assert ledger.derive(plan=True).steps[-1].model is None


def test_what_cannot_be_tried_or_compared_is_refused(ledger, cli, first, isolated):
    (prompt := isolated / "new.md").write_text("Be terse.")
    before = ledger.log.frontier()
    for steps, options, complaint in [
        ((), {}, "Say what to try"),
        ((), {"prompt": prompt}, "for one step"),
        (("core",), {"prompt": prompt}, "No model"),
        (("core",), {"prompt": "absent.md"}, "Could not read"),
    ]:
        with pytest.raises(InvalidInputError, match=complaint):
            ledger.replay(*steps, **options)
    assert ledger.log.frontier() == before
    ingested = ledger.sql("FROM runs WHERE kind = 'ingest'")[0]["id"]
    assert "Cannot compare" in cli("diff", ingested, first, status=1).err
    assert "--from" in cli("diff", "facts", status=1).err


def test_a_sample_is_seeded_and_spread_over_time_repo_and_outcome():
    inputs = [
        StepInput(
            group_key=str(n),
            repo="rare" if n == 7 else "usual",
            had_failures=n % 40 == 0,
            started=datetime(2026, 1 + n // 10, 1, tzinfo=UTC),
        )
        for n in range(120)
    ]
    chosen = sample(inputs, 10, seed=1)
    assert chosen == sample(inputs, 10, seed=1) != sample(inputs, 10, seed=2)
    assert len(set(chosen)) == 10 and 7 in chosen
    assert {inputs[n].had_failures for n in chosen} == {True, False}
    assert {n // 40 for n in chosen if n % 40} == {0, 1, 2}
    assert sample(inputs, 500, seed=1) == list(range(120))
