"""Messages in the chat-completions shape, which Hermes and plain chat files share."""

from typing import Any

from msgspec import Struct

from ledger.sources.decoding import embedded_json, text_of
from ledger.sources.times import Stamp
from ledger.sources.tools import Result, exit_code_of, failure_outcome

_UNTRUSTED_END = "</untrusted_tool_result>"


class ChatMessage(Struct):
    role: str = ""
    content: Any = None
    timestamp: Stamp = None
    id: str | int | None = None
    name: str | None = None
    tool_calls: Any = None
    tool_call_id: str | None = None

    def __post_init__(self) -> None:
        self.role = self.role.strip().lower()

    @property
    def source_id(self) -> str | None:
        return None if self.id is None else str(self.id)

    def calls(self) -> list[tuple[str | None, str, Any]]:
        """The id, tool and arguments of each call."""
        calls = embedded_json(self.tool_calls)
        found = []
        for call in calls if isinstance(calls, list) else ():
            function = call.get("function", call) if isinstance(call, dict) else None
            if isinstance(function, dict):
                call_id = call.get("id") or call.get("call_id")
                tool = str(function.get("name") or "unknown")
                found.append((str(call_id) if call_id else None, tool, function.get("arguments")))
        return found


def parse_result(content: Any) -> Result:
    """These results have no error flag: a failure shows in their JSON."""
    text = text_of(content)
    if text.startswith("<untrusted_tool_result"):
        text = text.partition("\n\n")[2].rstrip().removesuffix(_UNTRUSTED_END) or text
    fields = embedded_json(text) if text else content
    if not isinstance(fields, dict):
        outcome = failure_outcome(text[:100]) if text.startswith(("Error", "[Tool exec")) else "ok"
        return Result(text, outcome)
    code, error = exit_code_of(fields.get("exit_code")), fields.get("error")
    readable = [text_of(fields.get(name)) for name in ("error", "output", "content")]
    result = Result("\n".join(filter(None, readable)) or ("" if code is not None else text))
    result.exit_code = code
    if result.output == "Background process started":
        result.exit_code, result.task = None, text_of(fields.get("session_id"))
    if fields.get("status") in ("blocked", "approval_required", "pending_approval"):
        result.outcome = "declined"
    elif code or error or fields.get("success") is False:
        result.outcome = failure_outcome(result.output)
    return result
