import json
import shutil
import threading
import time

import pytest

from ledger import Ledger
from ledger.models.protocol import CallFailedError, ModelUnavailableError
from tests.models.scripted import Scripted
from tests.pipeline import history
from tests.pipeline.history import (
    QUOTE,
    add,
    built,
    fact_id,
    facts,
    holds,
    in_use,
    lesson,
    model,
    reply,
)

pytestmark = pytest.mark.usefixtures("chats")


def test_a_second_derive_makes_no_call_and_writes_nothing(ledger):
    writer = model(lesson("Warm the cache first."))
    first = ledger.derive(model=writer)
    assert built(first) == {"harvest": 3, "episodes": 3, "monthly": 2, "core": 1}
    before = len(writer.requests), ledger.log.frontier()
    second = ledger.derive(model=writer)
    assert (second.built, second.cached, second.run) == (0, 9, None)
    assert (len(writer.requests), ledger.log.frontier()) == before


def test_one_new_conversation_rebuilds_its_episode_its_rollup_and_the_core(ledger):
    ledger.derive(model=model())
    add(ledger, "invoice", "2026-03-20")
    before = ledger.log.frontier()
    plan = ledger.derive(model=model(), plan=True)
    assert ledger.log.frontier() == before
    done = ledger.derive(model=model())
    assert built(plan) == built(done) == {"harvest": 1, "episodes": 1, "monthly": 1, "core": 1}
    assert done.calls == 4


def test_swapping_monthly_for_topical_keeps_the_episodes(ledger):
    ledger.derive(model=model())
    monthly = in_use(ledger)
    ledger.home.config.write_text('[pipeline]\nrollup = "topical"\n')
    assert built(ledger.derive(model=model())).keys() == {"topical", "core"}
    assert "monthly" not in {row["layer"] for row in ledger.sql("FROM layers")}
    ledger.home.config.unlink()
    assert ledger.derive(model=model()).built == 0
    assert in_use(ledger) == monthly


def test_going_back_to_an_earlier_prompt_costs_no_call(ledger, cli):
    ledger.derive(model=model())
    original = in_use(ledger)
    prompt = history.override(ledger, "episodes.md", "Be brief.\nVery brief.")
    reasons = {s.step: s.reasons for s in ledger.derive(model=model(), plan=True).steps}
    assert (reasons["harvest"], reasons["episodes"]) == ({}, {"prompt changed": 3})
    assert ledger.derive(model=model()).calls == 6
    assert in_use(ledger) != original
    prompt.write_bytes(b"\xef\xbb\xbfBe brief.\r\nVery brief.\r\n")
    assert ledger.derive(model=model()).run is None
    prompt.unlink()
    back = ledger.derive(model=model())
    assert (back.calls, back.built, in_use(ledger)) == (0, 0, original)


def test_keys_survive_a_re_import_and_rebuild_needs_no_model(ledger, isolated, chats):
    ledger.derive(model=model())
    expected = in_use(ledger)
    shutil.rmtree(ledger.home.views)
    ledger.rebuild()
    assert in_use(ledger) == expected
    other = Ledger(isolated / "other")
    for path in sorted(chats.iterdir(), reverse=True):
        other.ingest(path, repo="shop")
    other.derive(model=model())
    assert in_use(other) == expected


def test_one_failing_item_is_recorded_and_the_rest_go_on(ledger):
    def script(request):
        return CallFailedError("No.") if "basket" in request.messages[1].content else reply(request)

    result = ledger.derive("core", model=Scripted(script))
    assert (result.failed, built(result)) == (1, {"episodes": 2, "monthly": 2, "core": 1})
    assert ledger.sql("SELECT error FROM live.artifact_failed") == [{"error": "No."}]
    assert built(ledger.derive("core", model=model())) == {"episodes": 1, "monthly": 1, "core": 1}


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), ModelUnavailableError("Down.")])
def test_an_interrupted_run_resumes_without_repeating_a_call(ledger, stop):
    first = Scripted(lambda request: stop if len(first.requests) == 5 else reply(request))
    with pytest.raises(type(stop)):
        ledger.derive(model=first)
    assert ledger.derive(model=model()).calls == 9 - 4


def test_a_call_that_took_time_is_in_the_log_before_the_next_begins_with_all_it_cites(ledger):
    logged = []

    def script(request):
        types = [line.head.type for batch in ledger.log.batches() for line in batch]
        logged.append((types.count("model.called"), types.count("artifact.built")))
        time.sleep(0.005)
        return reply(request)

    ledger.derive("core", model=Scripted(script))
    assert logged == [(n, max(0, n - 1)) for n in range(6)]


def test_what_is_erased_while_a_model_reads_it_does_not_come_back(ledger):
    def script(request):
        if "basket" not in request.messages[1].content:
            return reply(request)
        ledger.erase(matching="The basket works")
        return {"title": "hamper", "lines": ["hamper"]}

    ledger.derive("core", model=Scripted(script))
    assert not holds(ledger, "hamper")


def test_limits_bound_a_run_and_the_next_goes_on(ledger):
    limited = ledger.derive(model=model(), limit=2)
    assert (limited.built, limited.calls, limited.waiting) == (2, 2, 7)
    budgeted = ledger.derive(model=model(), token_budget=2_500)
    assert budgeted.stopped and 0 < budgeted.tokens <= 2_500
    assert limited.calls + budgeted.calls + ledger.derive(model=model()).calls == 9


def test_a_rollup_runs_while_another_months_episode_is_still_being_written(ledger):
    rolled_up = threading.Event()

    def script(request):
        if "share a month" in request.messages[0].content:
            rolled_up.set()
        if "login" in request.messages[1].content:
            assert rolled_up.wait(20)
        return reply(request)

    assert ledger.derive("core", model=Scripted(script, parallelism=2)).failed == 0


def test_a_fact_whose_evidence_is_not_in_the_source_is_dropped_and_counted(ledger):
    claims = [
        lesson("Warm the cache first."),
        lesson("Invented.", quote="words that nobody ever said"),
        lesson("From another turn.", turn=2),
        lesson("From no turn.", turn=0),
    ]
    assert ledger.derive("harvest", model=model(*claims)).dropped == 9
    assert facts(ledger) == {"Warm the cache first.": "draft"}
    assert "Warm" not in str(ledger.brief(repo="shop"))


def test_a_long_conversation_is_split_and_none_of_it_is_lost(ledger, isolated):
    words = [f"word{n}" for n in range(3_000)]
    ledger.ingest(history.chat(isolated / "long", "long", " ".join(words), "Done."))
    writer = model(context_tokens=1_500)
    assert ledger.derive("episodes", model=writer).failed == 0
    assert set(words) <= {w for r in writer.requests for w in r.messages[1].content.split()}


def test_a_reverted_input_takes_its_descendants_and_the_earlier_versions_return(ledger):
    ledger.derive()
    before = in_use(ledger)
    run = add(ledger, "invoice", "2026-03-20").run
    ledger.derive()
    assert in_use(ledger) != before
    ledger.revert(run)
    assert in_use(ledger) == before
    assert ledger.derive().run is None


@pytest.mark.parametrize("most_cited", [5_000, 2])
def test_erasing_a_turn_erases_all_that_was_written_from_it(ledger, monkeypatch, most_cited):
    for module in ("memory.audit.targets", "pipeline.recorder"):
        monkeypatch.setattr(f"ledger.{module}.ITEMS_PER_EVENT", most_cited)

    def script(request):
        if "basket" not in (shown := request.messages[1].content) and "hamper" not in shown:
            return reply(request)
        return {"title": "hamper", "lines": ["hamper"], "lessons": [lesson("A hamper works.")]}

    ledger.derive(model=Scripted(script))
    assert "hamper" in str(ledger.project("core"))
    ledger.erase(matching="The basket works")
    assert not holds(ledger, "hamper")
    assert built(ledger.derive(model=model())).keys() >= {"episodes", "monthly", "core"}


def test_an_approved_fact_outlives_a_turn_that_it_does_not_draw_on(ledger, isolated):
    turns = f"Mind that {QUOTE}.", "Ask Zebedee about it.", "Lunch is at noon."
    ledger.ingest(history.chat(isolated / "more", "more", *turns), repo="shop")
    kept, borrowed = "Warm the cache first.", "Zebedee knows the cache."

    def script(request):
        has_lessons = "Zebedee" in request.messages[1].content
        return reply(request, map(lesson, (kept, borrowed)) if has_lessons else ())

    ledger.derive("harvest", model=Scripted(script))
    ledger.approve(fact_id(ledger, kept))
    ledger.erase(matching="Ask Zebedee")
    assert facts(ledger) == {kept: "active"}
    assert not holds(ledger, "Zebedee")


def test_erasing_a_fact_or_an_episode_takes_the_reply_that_worded_it(ledger):
    ledger.derive("harvest", "episodes", model=model(lesson("Preheat it."), lesson("Be quick.")))
    episode = ledger.project("episodes").data[0]
    ledger.erase(episode.id)
    assert not holds(ledger, episode.title)
    assert facts(ledger) == {"Preheat it.": "draft", "Be quick.": "draft"}
    assert ledger.derive("harvest", "episodes", model=model()).calls == 0
    ledger.erase(fact_id(ledger, "Preheat it."))
    assert not holds(ledger, "Preheat")


def test_what_a_model_fails_at_in_two_runs_is_asked_for_again_only_on_request(ledger):
    stuck = Scripted(lambda r: "{" if "basket" in r.messages[1].content else reply(r))
    runs = [ledger.derive("episodes", model=stuck) for _ in range(3)]
    assert [(run.calls, run.failed) for run in runs] == [(4, 1), (2, 1), (0, 0)]
    assert (runs[-1].steps[0].given_up, runs[-1].run) == (1, None)
    assert len({request.decoding.seed for request in stuck.requests}) == 3
    assert ledger.derive("episodes", model=model(), retry=True).built == 1


def test_an_artifact_that_was_erased_is_not_built_again(ledger):
    ledger.derive()
    ledger.erase(ledger.project("episodes").data[0].id)
    assert "episodes" not in built(ledger.derive())
    assert "login" not in str(ledger.project("core"))
    assert ledger.derive().run is None


def test_a_rollup_that_was_erased_for_having_the_same_words_is_built_again(ledger):
    same = Scripted({"title": "Work", "lines": ["Work was done."]})
    ledger.derive("core", model=same)
    ledger.erase(matching="The login works")
    ledger.derive("core", model=same)
    assert [row["artifacts"] for row in ledger.sql("FROM layers")] == [3, 2, 1]
    assert ledger.derive("core", model=same).run is None


def test_a_secret_in_a_steps_output_does_not_make_it_rebuild(ledger):
    secret = "'ghp_' + 'a1B2c3D4e5' * 3 + 'F6g7H8'"
    history.declare(ledger, f"Map('a', build=lambda job: {secret}), Reduce('b', 'a', build=repr2)",
                    "def repr2(job): return job.inputs[0].text")  # fmt: skip
    ledger.derive()
    assert all("ghp_a1" not in row["text"] for row in in_use(ledger))
    assert ledger.derive().built == 0


def test_the_command_gives_counts_and_fails_if_an_item_does(ledger, cli):
    counts = json.loads(cli("derive", "episodes", "--json").out)
    assert (counts["built"], counts["cached"], counts["failed"]) == (3, 0, 0)
    assert "no step named 'topical'" in cli("derive", "topical", status=1).err
    history.declare(ledger, "Map('broken', build=lambda job: 1 / 0)")
    assert "ZeroDivisionError" in cli("derive", status=1).err
