import json
import re

import pytest

from ledger.agents.hooks.handler import MAX_CONTEXT_BYTES
from ledger.schemas.history import EventsSwitched, Span
from ledger.store import backlog


@pytest.fixture
def hook(ledger, monkeypatch):
    monkeypatch.setattr(backlog, "start_worker", lambda home: None)

    def call(event, session="s1", **fields):
        payload = {"session_id": session, "cwd": "/work/shop", "hook_event_name": event} | fields
        answer = ledger.answer_hook("claude-code", json.dumps(payload).encode())
        assert not answer.failures
        return answer.output.get("hookSpecificOutput", {}).get("additionalContext", "")

    return call


def test_the_hook_after_compaction_gives_back_a_turn_that_is_still_going_on(hook, snapshot):
    hook("UserPromptSubmit", prompt="Fix the rounding of refunds. Leave the API as it is.")
    hook("UserPromptSubmit", session="other", prompt="Rename the blog.")
    hook("PostToolUse", tool_name="Edit", tool_input={"file_path": "/work/shop/refunds.py"})
    hook("PostToolUse", tool_name="Bash", tool_input={"command": "make lint"})
    failure = "Exit code 1\nFAILED test_refund: 10.01 != 10.00"
    hook("PostToolUseFailure", tool_name="Bash", tool_input={"command": "make test"}, error=failure)
    state = hook("SessionStart", source="compact")
    id = state.partition("[ledger show ")[2].partition("]")[0]
    assert state.replace(id, "ID") == snapshot
    assert hook("SessionStart", source="resume") == ""


def test_it_leaves_out_what_was_rolled_back_or_erased_and_keeps_to_the_hosts_cap(hook, ledger):
    hook("UserPromptSubmit", prompt="Tidy the shop. " + "説明" * 9000)
    hook("UserPromptSubmit", prompt="The client is Marlowe.")
    ledger.mark("before")
    hook("UserPromptSubmit", prompt="Drop the orders table.")
    ledger.rollback("before")
    ledger.erase(matching="Marlowe")
    state = hook("SessionStart", source="compact")
    assert "Tidy the shop." in state
    assert "Marlowe" not in state and "orders" not in state
    assert len(state.encode()) <= MAX_CONTEXT_BYTES


def test_each_prompt_comes_back_once_though_each_was_recorded_twice(hook):
    for number in sorted([*range(8)] * 2):
        hook("UserPromptSubmit", prompt=f"Do step {number}.")
    steps = re.findall(r"- Do step (\d)", hook("SessionStart", source="compact"))
    assert steps == list("01234567")


def test_it_says_nothing_until_the_views_have_seen_a_revert(hook, ledger):
    hook("UserPromptSubmit", prompt="Tidy the shop.")
    hook("UserPromptSubmit", prompt="Drop the orders table.")
    [(writer, seq)] = ledger.log.frontier().items()
    ledger.log.append([EventsSwitched(off=(Span(writer, seq, seq),))])
    assert "orders" not in hook("SessionStart", source="compact")
    ledger.refresh()
    state = hook("SessionStart", source="compact")
    assert "Tidy the shop." in state and "orders" not in state
