"""Copilot CLI: https://docs.github.com/en/copilot/reference/hooks-reference

Events are named as in Claude Code, since only then does a payload say which it is.
"""

from typing import Any

from ledger.agents.hosts import claude_code
from ledger.agents.hosts.protocol import (
    Hook,
    HookEvent,
    Host,
    Json,
    McpConfig,
    Sample,
    output_of,
    parse,
)
from ledger.sources.copilot.habits import MARKUP, result_of
from ledger.sources.locations import agent_home
from ledger.sources.speakers import who_spoke

_OWN_NAMES = {"Bash": "bash", "AskUserQuestion": "ask_user", "TodoWrite": "update_todo"}
"""Hooks get Claude Code's names for tools. These must be the transcript's, to be known again."""


class _Payload(claude_code.HookPayload):
    timestamp: str | None = None
    parent_agent_id: str | None = None
    tool_result: Any = None
    error: Any = None


def _read(data: bytes) -> HookEvent:
    payload = parse(data, _Payload)
    hook_event = payload.hook_event(payload.timestamp)
    hook_event.resumed = False  # What a hook added is not in the conversation that it loads.
    if payload.agent_id:
        hook_event.session, hook_event.parent = f"agent-{payload.agent_id}", payload.parent_agent_id
        hook_event.context = payload.agent_id  # It has no start of its own.
    elif not hook_event.transcript:
        sessions = agent_home("COPILOT_HOME", ".copilot") / "session-state"
        hook_event.transcript = str(sessions / payload.session_id / "events.jsonl")
    if payload.prompt:  # Only the transcript tells whether a person typed it.
        hook_event.hear(who_spoke(MARKUP, payload.prompt, role=hook_event.role, scripted=True))
    if payload.tool_name:
        hook_event.tool = _OWN_NAMES.get(payload.tool_name, payload.tool_name)
        output = output_of(payload.error or payload.tool_result, "text_result_for_llm")
        is_error = hook_event.name == "PostToolUseFailure"
        hook_event.result = result_of(hook_event.tool, output, is_error)
        if hook_event.result.task:
            hook_event.result.outcome = "pending"
    return hook_event


def _sample(said: Sample) -> dict[str, Json]:
    call = {"tool_name": "Bash", "tool_input": {"command": said.command}}
    result = {"text_result_for_llm": "<shellId: 0 completed with exit code 0>"}
    return claude_code.sample(said) | {"PostToolUse": call | {"tool_result": result}}


HOST = Host(
    name="copilot",
    hooks={
        "SessionStart": Hook("start", speaks=True),
        "UserPromptSubmit": Hook("prompt", speaks=True),
        "PostToolUse": Hook("after_tool", speaks=True),
        "PostToolUseFailure": Hook("after_tool", speaks=True),
        "Stop": Hook("reply"),  # Where it has no text, the reply comes from the transcript.
        "PreCompact": Hook("compacting"),
        "SessionEnd": Hook("end"),
    },
    read=_read,
    sample=_sample,
    flat_key="additionalContext",
    folder=".copilot",
    variable="COPILOT_HOME",
    file="hooks/ledger.json",
    project_file=".github/hooks/ledger.json",
    mcp=McpConfig("mcp-config.json", options={"type": "local", "tools": ["*"]}),
    preamble={"version": 1},
)
