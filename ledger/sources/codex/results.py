"""The results of Codex's tools: as the model is shown them, and as Codex reports them itself."""

import re
from typing import Any
from urllib.parse import unquote

from msgspec import Struct
from msgspec.json import encode

from ledger.sources.codex.lines import RolloutPayload
from ledger.sources.decoding import embedded_object, text_of
from ledger.sources.tools import Result, exit_code_of, failure_outcome
from ledger.text.values import as_mapping

_HEADER = re.compile(
    r"(?:(?:Chunk ID:|Original token count:|Total output lines:).*\n"
    r"|Wall time:? (?P<seconds>\d{1,9}(?:\.\d+)?) .*\n"
    r"|(?:Process exited with code|Exit code:) (?P<exit>-?\d{1,10})\n"
    r"|Process running with session ID (?P<process>\d+)\n)+Output:\n?"
)
_FAILURE = re.compile(
    r"[\w ]{1,30} (?:failed|rejected|error)\b|failed (?:to|in) |unsupported |aborted|err(?:or)?:"
)
_KILLED = -1
"""The exit code of a command that Codex stopped, as it does a server when the session ends."""

_ITEMS_WITHOUT_A_CALL = frozenset(
    {"UserMessage", "HookPrompt", "AgentMessage", "Plan", "Reasoning", "ContextCompaction"}
    | {"EnteredReviewMode", "ExitedReviewMode", "FunctionCallOutput"}
    # Their calls are read from the model's own request.
    | {"CollabAgentToolCall", "SubAgentActivity", "ImageGeneration", "Extension"}
)


class CallReport(Struct):
    """Codex's own account of a finished call. `id` is the one that hooks are given."""

    id: str
    tool: str
    arguments: Any
    result: Result
    cwd: str | None = None


class UnknownItemError(ValueError):
    """A newer Codex reported something that may be a call."""


def parse_result(output: Any, *, printed: bool = False) -> tuple[Result, str | None]:
    """A tool's result, and the id of its process if that is still running.

    What a script `printed` is never Codex's notice of a failure, which would have stopped it.
    """
    text = text_of(output)
    fields = embedded_object(text or output)
    process = seconds = code = None
    if isinstance(fields.get("content"), list):
        return _mcp_result(fields), None
    if isinstance(about := fields.get("metadata"), dict):
        text = text_of(fields.get("output", text))
        code, seconds = exit_code_of(about.get("exit_code")), about.get("duration_seconds")
    elif "output" in fields and not {"exit_code", "session_id"}.isdisjoint(fields):
        text, code = text_of(fields["output"]), exit_code_of(fields.get("exit_code"))
        process = str(fields["session_id"]) if fields.get("session_id") else None
        seconds = fields.get("wall_time_seconds")
    elif header := _HEADER.match(text):
        code = int(header["exit"]) if header["exit"] else None
        process, seconds = header["process"], float(header["seconds"] or 0)
        text = text[header.end() :]
    elif fields and not text:
        text = encode(fields).decode()
    result = Result(text, exit_code=code, duration_ms=_milliseconds(seconds))
    if code or (code is None and not (process or printed) and _FAILURE.match(text)):
        result.outcome = failure_outcome(text)
    return result, process


def item_report(item: Any) -> CallReport | None:
    """The call in an `item_completed` event, if it holds one."""
    item = as_mapping(item)
    kind, cwd = item.get("type"), None
    result = Result(text_of([item.get("stdout"), item.get("stderr")]))
    arguments = item.get("arguments")
    if kind == "CommandExecution":
        if item.get("source") in ("user_shell", "unified_exec_interaction"):
            return None
        tool, arguments = "exec_command", {"cmd": _command(item.get("command"))}
        result.output = text_of(item.get("aggregated_output")) or result.output
        result.exit_code, cwd = exit_code_of(item.get("exit_code")), _path(item.get("cwd"))
    elif kind == "FileChange":
        tool, arguments = "apply_patch", _patch(as_mapping(item.get("changes")))
    elif kind == "McpToolCall":
        tool = re.sub(r"\W", "_", f"mcp__{item.get('server')}__{item.get('tool')}")
        result = _mcp_result(as_mapping(item.get("result")))
        result.output = result.output or text_of(as_mapping(item.get("error")).get("message"))
    elif kind == "DynamicToolCall":
        tool = str(item.get("tool"))
        result.output = text_of(item.get("content_items") or item.get("error"))
    elif kind == "ImageView":
        tool, arguments = "view_image", {"path": _path(item.get("path"))}
    elif kind in ("WebSearch", "Extension") and "query" in item:
        tool, arguments = "web.run", {"query": item["query"], **as_mapping(item.get("action"))}
    elif isinstance(kind, str) and kind in _ITEMS_WITHOUT_A_CALL:
        return None
    else:
        raise UnknownItemError(kind)
    _settle(result, item)
    return CallReport(text_of(item.get("id")), tool, arguments, result, cwd)


def event_report(event: RolloutPayload) -> CallReport | None:
    """The call in one of the events that `item_completed` has since replaced."""
    item = {"id": event.call_id, "status": event.status, "duration": event.duration}
    if event.type == "patch_apply_end":
        item |= {"type": "FileChange", "changes": event.changes, "success": event.success}
        item |= {"stdout": event.stdout, "stderr": event.stderr}
    elif event.type == "mcp_tool_call_end":
        result = as_mapping(event.result)
        item |= {**as_mapping(event.invocation), "type": "McpToolCall", "result": result.get("Ok")}
        item |= {"error": {"message": result.get("Err")}, "success": "Ok" in result}
    elif event.type == "web_search_end":
        item |= {"type": "WebSearch", "query": event.query, "action": event.action}
    else:
        return None
    return item_report(item)


def _settle(result: Result, item: dict[str, Any]) -> None:
    status, duration = item.get("status"), as_mapping(item.get("duration"))
    if status == "declined":
        result.outcome = "declined"
    elif status in ("in_progress", "inProgress"):
        result.outcome = "pending"
    elif result.exit_code == _KILLED:
        result.outcome = "cancelled"
    elif result.exit_code or status == "failed" or item.get("success") is False:
        result.outcome = failure_outcome(result.output)
    if isinstance(secs := duration.get("secs"), int) and isinstance(duration.get("nanos"), int):
        result.duration_ms = _milliseconds(secs + duration["nanos"] / 1e9)


def _mcp_result(result: dict[str, Any]) -> Result:
    structured = result.get("structuredContent")
    text = text_of(result.get("content")) or (encode(structured).decode() if structured else "")
    return Result(text, failure_outcome(text) if result.get("isError") else "ok")


def _patch(changes: dict[str, Any]) -> str:
    """Every file's change, in the form that the model writes."""
    lines = []
    for path in sorted(changes):
        change = as_mapping(changes[path])
        if change.get("type") == "add":
            content = text_of(change.get("content")).removesuffix("\n")
            lines += [f"*** Add File: {path}", *(f"+{line}" for line in content.split("\n"))]
        elif change.get("type") == "delete":
            lines.append(f"*** Delete File: {path}")
        else:
            lines.append(f"*** Update File: {path}")
            lines += [f"*** Move to: {change['move_path']}"] if change.get("move_path") else []
            lines.append(text_of(change.get("unified_diff")).removesuffix("\n"))
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def _command(words: Any) -> Any:
    """What the model asked for, without the shell that Codex ran it in."""
    wrapped = isinstance(words, list) and len(words) > 2
    return words[-1] if wrapped and words[-2] in ("-lc", "-c", "-Command", "/c") else words


def _path(uri: Any) -> str:
    path = text_of(uri)
    if not path.startswith("file://"):
        return path
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(path.removeprefix("file://")))


def _milliseconds(seconds: Any) -> int | None:
    return round(seconds * 1000) if isinstance(seconds, int | float) and 0 < seconds < 1e9 else None
