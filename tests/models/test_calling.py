import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from msgspec import Struct

from ledger import Ledger
from ledger.models.calling import MAX_OUTAGES, Caller
from ledger.models.protocol import (
    CallFailedError,
    Completion,
    Decoding,
    LimitReachedError,
    Message,
    ModelUnavailableError,
    ServerFaultError,
    TransientError,
)
from ledger.schemas.observations import ObservationRecorded
from tests.models.scripted import Scripted, no_back_off

GOOD = {"text": "fine"}


class Reply(Struct):
    text: str


class Other(Struct):
    text: str
    extra: int = 0


def ask(caller, text="question", kind=Reply, evidence=(), max_tokens=20):
    return caller.ask([Message("user", text)], kind, evidence=evidence, max_tokens=max_tokens)


def calls(ledger):
    with ledger.read() as reading:
        return reading.rows("FROM model_calls ORDER BY time")


def stored(ledger):
    return "".join(path.read_text() for path in ledger.home.log.rglob("*.jsonl"))


def test_a_call_is_an_event_without_the_requests_text(ledger):
    run = ledger.run("derive")
    model = Scripted(Completion('{"text": "fine"}', 30, 5, 12))

    answer = ask(Caller(ledger, model, run), "a private question")

    [call] = calls(ledger)
    assert (answer.value, call["run"]) == (Reply("fine"), run.id)
    assert ledger.sql("SELECT ref FROM live.model_called") == [{"ref": answer.call}]
    assert (call["input_tokens"], call["output_tokens"], call["cache_read_tokens"]) == (30, 5, 12)
    assert "private question" not in stored(ledger)


def test_a_reply_from_another_machine_is_reused_even_with_no_calls_left(ledger, tmp_path):
    first = ask(Caller(ledger, Scripted(GOOD)))
    shutil.copytree(ledger.home.log, tmp_path / "other" / "log")
    caller = Caller(Ledger(tmp_path / "other"), Scripted([]), max_calls=0)

    second = ask(caller)

    assert (second.value, second.call, second.reused) == (first.value, first.call, True)
    assert caller.usage.calls == 0


def test_any_change_to_a_request_is_a_new_call(ledger):
    caller = Caller(ledger, Scripted(GOOD))
    ask(caller)

    changed = [
        ask(caller, "another"),
        ask(caller, kind=Other),
        ask(caller, max_tokens=21),
        ask(Caller(ledger, Scripted(GOOD, identity="other"))),
        ask(Caller(ledger, Scripted(GOOD, decoding=Decoding(seed=1)))),
    ]

    assert not any(answer.reused for answer in changed)


@pytest.mark.parametrize(
    "text",
    [
        "use ghp_" + "aB3dE5gH7jK9" * 3 + " here",
        'one\npassword = "Zk8vQ2xw9Lm4"\ntwo',
        "keep <private>this and all that follows",
    ],
)
def test_a_fresh_and_a_reused_reply_are_redacted_alike(ledger, text):
    fresh, reused = (ask(Caller(ledger, Scripted({"text": text}))) for _ in range(2))

    assert reused.reused
    assert fresh.value == reused.value
    assert "[redacted:" in fresh.value.text


@pytest.mark.parametrize("undo", ["erase", "revert"])
def test_a_call_goes_with_its_evidence(ledger, cli, undo):
    [source] = ledger.log.append([ObservationRecorded("the source")])
    ask(Caller(ledger, Scripted({"text": "an echo"})), evidence=[source])

    cli(undo, source, "--yes")

    assert calls(ledger) == []
    assert ("an echo" in stored(ledger)) == (undo == "revert")
    assert not ask(Caller(ledger, Scripted(GOOD))).reused


@pytest.mark.parametrize(
    "bad",
    ["not JSON", '{"text": 3}', "[" * 100_000, Completion('{"text": "x"}', 1, 20, cut=True)],
    ids=["prose", "wrong type", "nested", "cut"],
)
def test_a_bad_reply_is_sampled_once_more_and_is_never_data(ledger, bad):
    model = Scripted([bad, bad, GOOD])

    with pytest.raises(CallFailedError):
        ask(Caller(ledger, model))

    assert [request.decoding.temperature > 0 for request in model.requests] == [False, True]
    assert [bool(call["error"]) for call in calls(ledger)] == [True, True]
    assert ask(Caller(ledger, model)).value == Reply("fine")


def test_retries_back_off(ledger, monkeypatch):
    caller = Caller(ledger, Scripted([*[TransientError("Busy.")] * 3, GOOD]))
    monkeypatch.setattr(time, "sleep", (waits := []).append)

    assert ask(caller).value == Reply("fine")
    assert waits[0] < waits[1] < waits[2]
    assert caller.usage.calls == 4


@pytest.mark.parametrize(
    ("error", "outcome"),
    [(TransientError, ModelUnavailableError), (ServerFaultError, CallFailedError)],
)
def test_a_dead_back_end_stops_the_run_and_a_few_faults_do_not(ledger, monkeypatch, error, outcome):
    no_back_off(monkeypatch)
    caller = Caller(ledger, Scripted(error("No.")))
    for number in range(MAX_OUTAGES - 1):
        with pytest.raises(CallFailedError):
            ask(caller, str(number))
    with pytest.raises(outcome):
        ask(caller)


def test_too_much_input_is_refused_unsent(ledger):
    model = Scripted(GOOD, context_tokens=300)

    with pytest.raises(CallFailedError, match="room for 300"):
        ask(Caller(ledger, model), "word " * 300)

    assert model.requests == []


def in_threads(caller, texts):
    def one(text):
        with suppress(LimitReachedError):
            return ask(caller, text)

    with ThreadPoolExecutor(8) as threads:
        return [answer for answer in threads.map(one, texts) if answer]


def slowly(request):
    time.sleep(0.005)
    return Completion('{"text": "fine"}', 90, 10)


def test_threads_keep_to_the_limits(ledger):
    by_calls = Caller(ledger, Scripted(slowly, identity="a"), max_calls=5)
    by_tokens = Caller(ledger, Scripted(slowly, identity="b"), token_budget=750)

    assert len(in_threads(by_calls, map(str, range(30)))) == 5
    assert len(in_threads(by_tokens, map(str, range(30)))) == 7
    assert by_tokens.usage.tokens == 700


def test_threads_ask_each_thing_once_and_open_one_run(ledger):
    model = Scripted(slowly)

    assert len(in_threads(Caller(ledger, model, ledger.run("derive")), "abab" * 4)) == 16
    assert len(model.requests) == 2
    assert stored(ledger).count('"kind":"derive"') == 1
