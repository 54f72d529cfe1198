"""Cursor: https://cursor.com/docs/hooks"""

from typing import Any

from msgspec import Struct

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
from ledger.schemas.base import Text
from ledger.sources.decoding import embedded_json
from ledger.sources.speakers import Markup, who_spoke
from ledger.sources.tools import Result, exit_code_of


class _Payload(Struct):
    hook_event_name: str
    conversation_id: Text
    generation_id: str | None = None
    model: str | None = None
    workspace_roots: list[str] = []
    cwd: str | None = None
    prompt: str | None = None
    text: str | None = None
    tool_name: str | None = None
    tool_input: Any = None
    tool_use_id: str | None = None
    tool_output: Any = None
    error_message: str | None = None
    failure_type: str | None = None
    is_interrupt: bool | None = None


def _read(data: bytes) -> HookEvent:
    payload = parse(data, _Payload)
    hook_event = HookEvent(
        name=payload.hook_event_name,
        session=payload.conversation_id,
        cwd=payload.cwd or next(iter(payload.workspace_roots), None),
        model=payload.model,
        turn=payload.generation_id,
        text=payload.text or "",
        tool=payload.tool_name,
        arguments=payload.tool_input,
        call_id=payload.tool_use_id,
        result=_result(payload),
    )
    if payload.prompt:
        hook_event.hear(who_spoke(Markup(), payload.prompt))
    return hook_event


def _result(payload: _Payload) -> Result:
    if payload.hook_event_name == "postToolUseFailure":
        result = Result(payload.error_message or "", "failed")
        if payload.is_interrupt:
            result.outcome = "cancelled"
        elif payload.failure_type == "permission_denied":
            result.outcome = "declined"
        return result
    output = payload.tool_output
    fields = embedded_json(output)
    if not isinstance(fields, dict):
        return Result(output_of(output))
    code = exit_code_of(fields.get("exitCode"))
    return Result(output_of(fields, "output", "stdout", "stderr"), "failed" if code else "ok", code)


def _sample(said: Sample) -> dict[str, Json]:
    call = {"tool_name": "Shell", "tool_input": {"command": said.command}}
    events: dict[str, Json] = {
        "sessionStart": {},
        "beforeSubmitPrompt": {"prompt": said.prompt},
        "postToolUse": call | {"tool_output": '{"exitCode":0}'},
        "afterAgentResponse": {"text": said.reply},
        "sessionEnd": {"reason": "completed"},
    }
    common = {"conversation_id": said.session, "workspace_roots": [said.cwd], "cursor_version": "2"}
    return {event: common | fields for event, fields in events.items()}


HOST = Host(
    name="cursor",
    hooks={
        "sessionStart": Hook("start", speaks=True),
        "beforeSubmitPrompt": Hook("prompt", silence={"continue": True}),
        "postToolUse": Hook("after_tool", speaks=True),
        "postToolUseFailure": Hook("after_tool", speaks=True),
        "afterAgentResponse": Hook("reply"),
        "preCompact": Hook("compacting"),
        "sessionEnd": Hook("end"),
    },
    read=_read,
    sample=_sample,
    flat_key="additional_context",
    folder=".cursor",
    file="hooks.json",
    project_file=".cursor/hooks.json",
    # The user's servers are not started in the workspace.
    mcp=McpConfig("mcp.json", arguments=("--repo", "${workspaceFolder}")),
    preamble={"version": 1},
)
