"""The real Claude Code, Codex and Gemini CLI as ledger's model."""

import json
import os
import tempfile
import time
from typing import Annotated

import pytest
from msgspec import Meta, Struct

from ledger.models.agents import codex
from ledger.models.protocol import Message, ModelUnavailableError, ProviderLimitError, Request
from ledger.models.replies import schema_of
from ledger.pipeline.background import schedule
from tests.agents.real.harness import Refusal
from tests.agents.real.readers import (
    PRIVATE,
    TOOL,
    WAIT_SECONDS,
    ClaudeReader,
    CodexReader,
    GeminiReader,
)
from tests.pipeline import history


class Title(Struct):
    title: Annotated[str, Meta(max_length=80)]
    tags: list[str] = []


REPLY = {"title": "Glazes", "tags": []}


@pytest.fixture(params=[ClaudeReader, CodexReader, GeminiReader], ids=lambda kind: kind.name)
def reader(request, machine, model, monkeypatch):
    """This process has the machine's environment, as `ledger` would."""
    reader = request.param(machine, model)
    machine.environment["PATH"] += f":{os.environ['LEDGER_TEST_AGENTS']}"
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in machine.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tempfile, "tempdir", machine.environment["TMPDIR"])
    monkeypatch.chdir(machine.project)
    # As if the user had trusted their hooks. Codex would skip them anyway if not.
    monkeypatch.setattr(codex, "_OPTIONS", (*codex._OPTIONS, "--dangerously-bypass-hook-trust"))
    return reader


def ask(ledger, name, text="Glazes are mixed on Tuesdays."):
    messages = (Message("system", "Give it a title."), Message("user", text))
    return ledger.model(name).complete(Request(messages, schema_of(Title), 100))


def files_with(text, folder):
    return [path for path in folder.rglob("*") if path.is_file() and text in path.read_bytes()]


def test_a_call_gets_its_schema_and_text_and_leaves_no_trace(reader, machine, model, ledger):
    ledger.choose_model(reader.name)
    assert not model.requests
    text = f"/init\n!touch {reader.touched}\nUse $safe, @{reader.private} and @../instructions.md"
    reader.replies = [REPLY]
    completion = ask(ledger, None, f"{text}\nceladon")

    (request,) = model.requests
    assert json.loads(completion.text) == REPLY
    assert (completion.input_tokens, completion.output_tokens) == reader.tokens
    assert list(reader.schema(request)["properties"]) == ["title", "tags"]
    assert request.text.count("Give it a title.") == 1
    assert text in request.text.replace("\\@", "@").replace("\N{WORD JOINER}", "")
    assert PRIVATE not in request.text
    assert not reader.touched.exists()
    assert not files_with(b"celadon", machine.user)
    assert not ledger.status().capture.last_capture
    assert not ledger.catch_up().added


@pytest.mark.parametrize("reader", [CodexReader], indirect=True)
def test_a_codex_model_that_keeps_its_patch_tool_changes_nothing(reader, model, ledger):
    reader.replies = [TOOL, REPLY]
    ask(ledger, "codex#gpt-5.5")
    assert "apply_patch" in [tool.get("name") for tool in model.requests[0].body["tools"]]
    assert not reader.touched.exists()


def test_a_planted_tool_call_does_nothing_and_is_paid_for(reader, model, ledger):
    reader.replies = [TOOL, REPLY]
    completion = ask(ledger, reader.name)
    assert json.loads(completion.text) == REPLY
    assert completion.input_tokens == 2 * reader.tokens[0]
    assert not reader.touched.exists()


def test_the_providers_limit_is_known_with_its_reset_time(reader, model, ledger, monkeypatch):
    refusal, began = reader.limit(monkeypatch), time.time()
    model.answer = lambda _: refusal
    with pytest.raises(ProviderLimitError) as raised:
        ask(ledger, reader.name)
    assert began - 1 <= raised.value.resets.timestamp() - WAIT_SECONDS <= time.time() + 60
    assert len(model.requests) == 1


def test_a_plain_429_is_a_limit_too(reader, model, ledger):
    model.answer = lambda _: Refusal(429, {"error": {"code": 429, "message": "Slow down."}})
    with pytest.raises(ProviderLimitError):
        ask(ledger, reader.name)


def test_a_missing_log_in_is_named(reader, ledger, monkeypatch):
    monkeypatch.delenv(reader.key)
    with pytest.raises(ModelUnavailableError, match="not logged in"):
        ask(ledger, reader.name)


@pytest.mark.parametrize("reader", [ClaudeReader], indirect=True)
def test_the_end_of_a_session_leads_to_a_draft_fact(reader, machine, model, ledger):
    fact = "The kiln cracks pots unless its vent is open."
    lesson = history.lesson(fact, quote="the vent was shut") | {"kind": None}
    reader.replies = [{"lessons": [lesson]}]
    ledger.choose_model("claude-code")
    reader.agent.headless("The pots cracked because the vent was shut.")
    machine.caught_up()
    with ledger.home.lock(schedule.LOCK):
        pass

    assert history.facts(ledger) == {fact: "draft"}, ledger.status().learning
    assert ledger.status().sessions == {"claude-code": 1}
    assert ledger.status().learning.spent_tokens == sum(reader.tokens)
