"""The agents as models, where no real one is needed. See also `tests/agents/real`."""

import fcntl
import sys
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct

from ledger.errors import InvalidInputError
from ledger.models.agents import codex, gemini
from ledger.models.agents.registry import AGENT_MODELS
from ledger.models.protocol import Message, ModelUnavailableError, Request, TransientError
from ledger.models.replies import schema_of, strict_schema

REQUEST = Request((Message("user", "Hello."),), {"type": "object"}, 10)


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(agent, script):
        program = tmp_path / AGENT_MODELS[agent].program
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    return install


@pytest.mark.parametrize("agent", AGENT_MODELS)
def test_an_agent_that_is_missing_or_too_old_is_not_chosen(ledger, install, agent):
    with pytest.raises(ModelUnavailableError, match="not installed"):
        ledger.choose_model(agent)
    install(agent, "echo 'Usage: agent [options]'")
    with pytest.raises(ModelUnavailableError, match="too old"):
        ledger.choose_model(agent)
    assert ledger.model() is None


def test_an_option_that_the_agent_does_not_know_stops_the_run(ledger, install):
    install("claude-code", "echo \"error: unknown option '--safe-mode'\" >&2; exit 1")
    with pytest.raises(ModelUnavailableError, match=r"too old.*--safe-mode"):
        ledger.model("claude-code").complete(REQUEST)


def test_a_silent_agent_is_ended_with_its_children(ledger, install, tmp_path):
    lock = tmp_path / "lock"
    lock.touch()
    hold = f"import fcntl, time; f = open('{lock}'); fcntl.flock(f, fcntl.LOCK_EX); time.sleep(999)"
    install("claude-code", f'{sys.executable} -c "{hold}" & wait')
    with pytest.raises(TransientError, match="did not answer"):
        ledger.model("claude-code", timeout_seconds=0.5).complete(REQUEST)
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # A child that lived on would block this.


def test_a_models_name_cannot_be_an_option(ledger):
    with pytest.raises(InvalidInputError):
        ledger.model("codex#--yolo")


@pytest.mark.parametrize(
    ("said", "minute"),
    [
        ("Try again at 4:41 PM.", (2, 16, 42)),
        ("try again at Jan 3rd, 2027 12:05 AM.", (3, 0, 6)),
    ],
)
def test_codex_gives_its_reset_in_local_time(said, minute):
    now = datetime(2027, 1, 2, 12)
    assert codex.reset_time(said, now) == datetime(2027, 1, *minute).astimezone()


@pytest.mark.parametrize(
    ("said", "seconds"),
    [("will reset after 1h2m3s.", 3723), ("Please retry in 7.5s.", 7.5), ("retry in 500ms", 0.5)],
)
def test_gemini_gives_its_reset_as_a_wait(said, seconds):
    now = datetime(2027, 1, 2, tzinfo=UTC)
    assert gemini.reset_time(said, now) == now + timedelta(seconds=seconds)


class Part(Struct):
    default: Annotated[str, Meta(max_length=9)] = ""
    kind: Literal["a"] | None = None


class Whole(Struct):
    parts: list[Part] = []


def test_a_strict_schema_requires_every_field_at_every_depth():
    strict = strict_schema(schema_of(Whole))
    part = strict["$defs"]["Part"]
    assert (strict["required"], part["required"]) == (["parts"], ["default", "kind"])
    assert part["properties"] == {
        "default": {"type": "string", "description": "At most 9 characters."},
        "kind": {"anyOf": [{"enum": ["a"], "type": "string"}, {"type": "null"}]},
    }
