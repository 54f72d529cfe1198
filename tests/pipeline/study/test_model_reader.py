import json
import os
import re
import subprocess
import sys
import time

import pytest

from ledger.errors import InvalidInputError
from ledger.log.log import Log
from ledger.models.protocol import Completion
from ledger.models.selection import choose_model
from tests.models.real import BACK_ENDS, CONTEXT_TOKENS, gguf, real_model
from tests.models.scripted import Scripted
from tests.pipeline.history import holds
from tests.pipeline.study.archives import POSTS, add, begin, claims, echo, read


class Killed(BaseException):
    pass


def test_stopped_at_any_write_it_neither_repeats_nor_loses_a_batch(ledger, monkeypatch):
    begin(ledger, POSTS[:4])
    append = Log.append_sealed

    def die_after_writing(*arguments, **options):
        append(*arguments, **options)
        raise Killed

    model, deaths = Scripted(echo), 0
    monkeypatch.setattr(Log, "append_sealed", die_after_writing)
    for _ in range(10):
        try:
            ledger.study(model=model)
            break
        except Killed:
            deaths += 1
    assert (deaths, len(model.requests)) == (6, 2)
    assert claims(ledger) == [f"Said: {POSTS[0]}", f"Said: {POSTS[2]}"]
    assert all(step.measured and step.input_tokens for step in ledger.project("growth").data)


def test_a_models_bad_edits_are_dropped_and_a_failing_batch_is_not_skipped(ledger):
    ids = begin(ledger)
    with pytest.raises(InvalidInputError, match="No model"):
        ledger.study()
    ledger.home.ensure(ledger.home.root / "prompts").joinpath("study.md").write_text("Be brief.")

    def invent(request):
        reply = echo(request)
        reply["edits"].append(add("Is a king.", {"id": ids[0], "quote": "my crown"}, theme=""))
        return reply

    model = Scripted(invent)
    outcome = ledger.study(model=model, batches=1)
    assert (outcome.edits, outcome.refused) == (1, 1)
    assert model.requests[0].messages[0].content == "Be brief."
    assert ledger.study(model=Scripted(Completion("{", 5, 5, cut=True))).failed
    assert "budget" in ledger.study(model=Scripted(echo), token_budget=10).stopped
    assert ledger.study_next().batch == 2


def test_a_replay_reads_the_same_batches_and_blind_scores_reach_the_comparison(ledger, cli):
    begin(ledger, [text * 40 for text in POSTS], max_tokens=4000)
    ledger.study(model=Scripted(echo, context_tokens=8000), batches=2)
    before = claims(ledger)
    small = Scripted(echo, identity="small", context_tokens=1800)
    ledger.replay_study(model=small, batches=1)
    assert ledger.replay_study(model=small).outcome.batches == 1
    rows = ledger.sql("SELECT count(*) AS n FROM live.batch_read GROUP BY batch, items")
    assert [row["n"] for row in rows] == [2, 2]
    assert claims(ledger) == before

    sample = cli("study", "score", "--json").out
    assert not any(word in sample for word in ("small", "scripted", "default"))
    cli("study", "score", "--give", json.loads(sample)[0]["ticket"], 6, status=1)
    assert "Recorded 2 scores" in cli("study", "score", "--sample", 2, stdin="9\n4\n4\n").out
    comparison = ledger.compare_studies()
    assert (comparison.first.scores, comparison.second.scores) == ([4], [4])
    assert cli("study", "compare").out.count("4.0 (1 score)") == 2
    assert len(json.loads(cli("study", "score", "--json").out)) == 2


def test_replay_study_is_a_command_and_diff_compares_the_claims(ledger, cli, monkeypatch):
    def doubt(request):
        reply = echo(request)
        reply["edits"][0]["text"] += " Maybe."
        return reply

    begin(ledger, POSTS[:4])
    ledger.study(model=Scripted(echo))
    other = Scripted(doubt, identity="doubter")
    monkeypatch.setattr("ledger.models.selection.model", lambda *_, **__: other)
    assert "--limit" in cli("replay", "study", "--model", "m", "--sample", 1, status=1).err
    shown = cli("replay", "study", "default", "--model", "m", "--limit", 1).out
    [run] = re.findall(r"ledger diff (\w+)", shown)
    assert "0 gained, 0 lost, 1 reworded" in cli("diff", run).out
    last = ledger.project("growth").data[-1].run
    compared = ledger.compare_runs(last, run)
    assert [entry.text for entry in compared.lost] == [f"Said: {POSTS[2]}"]
    assert (compared.before.models, compared.after.models) == (["scripted"], ["doubter"])


def test_erasing_a_claim_takes_the_reply_that_worded_it(ledger):
    begin(ledger, POSTS[:2])
    ledger.study(model=Scripted(echo))
    ledger.erase(ledger.sql("FROM claims")[0]["id"])
    assert not holds(ledger, "Said: ")
    assert ledger.study_next().done


def test_erasing_a_statement_takes_the_reply_that_worded_it(ledger):
    [claim] = read(ledger, add("Has bees.", begin(ledger)[0])).claims
    said = {"claims": [claim], "heading": "Hobbies", "text": "An apiarist."}
    ledger.synthesize("profile", model=Scripted({"statements": [said]}))
    ledger.erase(ledger.project("profile").data.statements[0].id)
    assert not holds(ledger, "apiarist")


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_the_real_model_reads_and_synthesizes(ledger, back_end):
    ids = begin(ledger, POSTS[:4])
    ledger.study_submit({"batch": ledger.study_next().batch, "edits": [add("Has bees.", ids[0])]})
    with real_model(ledger, back_end) as model:
        outcome = ledger.study(model=model)
        assert (outcome.batches, outcome.checkpoint.items_read) == (1, 4)
        if claims(ledger):
            assert ledger.synthesize("profile", model=model).statements


def test_the_real_command_survives_being_killed(ledger):
    command = [sys.executable, "-m", "ledger", "study"]
    choose_model(ledger, gguf(), context_tokens=CONTEXT_TOKENS, threads=1)
    begin(ledger, POSTS[:4])
    for _ in range(3):
        stamp = ledger.log.stamp()
        with subprocess.Popen(command, env=os.environ) as process:
            while process.poll() is None and ledger.log.stamp() == stamp:
                time.sleep(0.01)
            process.kill()
    subprocess.run(command, check=True)
    rows = ledger.sql("SELECT batch, unnest(items) AS item FROM history.batch_read")
    assert [row["batch"] for row in rows] == [1, 1, 2, 2]
    assert len({row["item"] for row in rows}) == 4
