"""Qwen Code: `docs/features/hooks.md` in its repository."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path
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
    unescapable_answer,
)
from ledger.sources.decoding import text_of
from ledger.sources.gemini.prompts import RECENT_INPUTS, TypedInputs, without_history
from ledger.sources.qwen.habits import MARKUP, result_of, subagent_session
from ledger.sources.speakers import Speech


class _Payload(claude_code.HookPayload):
    timestamp: str | None = None
    model: str | None = None
    tool_call_id: str | None = None
    error: Any = None
    is_interrupt: bool | None = None


def _read(data: bytes) -> HookEvent:
    payload = parse(data, _Payload)
    hook_event = payload.hook_event(payload.timestamp)
    hook_event.model, hook_event.call_id = payload.model, payload.tool_call_id
    hook_event.resumed = False  # The brief is in the system prompt, which is not saved.
    if payload.agent_id:
        hook_event.session = subagent_session(payload.session_id, payload.agent_id)
        hook_event.context = payload.agent_id  # What a hook says at its start never reaches it.
    if payload.prompt:
        hook_event.hear(_speech(payload.prompt, payload))
    elif hook_event.name == "UserPromptSubmit":
        hook_event.session = ""  # It also follows each call.
    if payload.tool_name:
        is_error = hook_event.name == "PostToolUseFailure"
        output = text_of(payload.error) or output_of(payload.tool_response, "llmContent")
        hook_event.result = result_of(payload.tool_name, output, is_error)
        if payload.is_interrupt:
            hook_event.result.outcome = "cancelled"
    return hook_event


def _speech(prompt: str, payload: _Payload) -> Speech:
    """The transcript is in `projects/NAME/chats`, and the typed inputs in `tmp/DIGEST`."""
    if (chats := Path(payload.transcript_path or "").parent).name != "chats":
        return without_history(MARKUP, prompt)
    project, history = sha256((payload.cwd or "").encode()).hexdigest(), b""
    with suppress(OSError):
        history = (chats / "../../../tmp" / project / "logs.json").resolve().read_bytes()
    return TypedInputs(MARKUP, history, RECENT_INPUTS).speech(prompt)


def _sample(said: Sample) -> dict[str, Json]:
    call = {"tool_name": "run_shell_command", "tool_input": {"command": said.command}}
    response = {"llmContent": "Output: (empty)\nError: (none)\nExit Code: 0"}
    return claude_code.sample(said) | {"PostToolUse": call | {"tool_response": response}}


HOST = Host(
    name="qwen",
    hooks={
        "SessionStart": Hook("start", speaks=True),
        "UserPromptSubmit": Hook("prompt", speaks=True),
        "PostToolUse": Hook("after_tool", speaks=True),
        "PostToolUseFailure": Hook("after_tool", speaks=True),
        "Stop": Hook("reply"),
        "SubagentStop": Hook("reply"),
        "SessionEnd": Hook("end"),
    },
    read=_read,
    sample=_sample,
    speak=unescapable_answer,
    folder=".qwen",
    variable="QWEN_HOME",
    file="settings.json",
    project_file=".qwen/settings.json",
    mcp=McpConfig("settings.json"),
    allows_comments=True,
)
