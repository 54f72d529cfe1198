"""Gemini CLI: https://github.com/google-gemini/gemini-cli/blob/main/docs/hooks/reference.md"""

import re
from typing import Any

from msgspec import Struct

from ledger.hosts.protocol import Hook, Host, Notice, output_of, parse
from ledger.schemas.base import Text
from ledger.sources.text import without_spans
from ledger.sources.tools import Result, failure_outcome

_SHELL_TRAILER = (
    r"(?:\nExit Code: (?P<code>-?\d{1,9}))?(?:\nSignal: (?P<signal>\w+)|\nSignal: .*)?"
    r"(?:\nBackground PIDs: .*)?(?:\nProcess Group PGID: .*)?\Z"
)
_TRAILER_CHARS = 500
_UNTRUSTED = r"(?s)\s*<(untrusted\w*)[^>]*>\s*(.*)</\1>\s*"


class _Payload(Struct):
    hook_event_name: str
    session_id: Text
    cwd: str | None = None
    timestamp: str | None = None
    prompt: str | None = None
    prompt_response: str | None = None
    tool_name: str | None = None
    tool_input: Any = None
    tool_response: Any = None


def _read(data: bytes) -> Notice:
    payload = parse(data, _Payload)
    text = payload.prompt_response if payload.hook_event_name == "AfterAgent" else payload.prompt
    return Notice(
        event=payload.hook_event_name,
        session=payload.session_id,
        cwd=payload.cwd,
        turn=payload.timestamp,
        # Without a terminal, the brief comes back in front of the first prompt.
        text=without_spans(text or "", "hook_context"),
        tool=payload.tool_name,
        arguments=payload.tool_input,
        result=_result(payload.tool_name, payload.tool_response),
    )


def _result(tool: str | None, response: Any) -> Result:
    if isinstance(response, dict) and response.get("error"):
        message = output_of(response["error"], "message")
        return Result(message, failure_outcome(message))
    output = output_of(response, "llmContent")
    if tool != "run_shell_command":
        return Result(output)
    if "<untrusted" in output and (wrapped := re.fullmatch(_UNTRUSTED, output)):
        output = wrapped[2].rstrip()
    if output.startswith(("Command was cancelled", "Command was automatically cancelled")):
        return Result(output, "cancelled")
    # A command that fails is no error to Gemini: its code follows the output, unless it is 0.
    trailer = re.compile(_SHELL_TRAILER).search(output, max(0, len(output) - _TRAILER_CHARS))
    assert trailer  # Every part of it is optional.
    code = int(trailer["code"] or 0)
    output = output[: trailer.start()].removeprefix("Output: ")
    if trailer["signal"] not in (None, "0"):
        return Result(output, "failed")
    return Result(output, "failed" if code else "ok", code)


HOST = Host(
    name="gemini",
    hooks={
        "SessionStart": Hook("start", speaks=True),
        "BeforeAgent": Hook("prompt", speaks=True),
        "AfterTool": Hook("after_tool", speaks=True),
        "AfterAgent": Hook("reply"),
        # The automatic one fires before every model call, whether or not anything is compressed.
        "PreCompress": Hook("compacting", matcher="manual"),
        "SessionEnd": Hook("end"),
    },
    read=_read,
    timeout_units_per_second=1000,
    folder=".gemini",
    home_variable="GEMINI_CLI_HOME",
    file="settings.json",
    project_file="settings.json",
    allows_comments=True,
    next_step="Gemini CLI runs hooks only in folders that you trust.",
)
