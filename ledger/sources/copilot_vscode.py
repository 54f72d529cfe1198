"""Copilot's chats in VS Code: `chatSessions/ID.json`, or `ID.jsonl`, a log of changes to that."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.json import Decoder

from ledger.schemas.base import Count
from ledger.sources.decoding import (
    ANYTHING,
    embedded_object,
    json_document,
    json_lines,
    reason,
    text_of,
)
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.speakers import Markup, who_spoke
from ledger.sources.times import Stamp
from ledger.sources.tools import Call, Result, exit_code_of, failure_outcome
from ledger.sources.transcript import Tokens, Transcript
from ledger.sources.vscode import path_of, workspace_folder
from ledger.text.values import as_mapping, nested

SOURCE = "copilot-vscode"

_MARKUP = Markup(templates=(r"\[Terminal [\w-]+ notification|(?:@\w+ )?/[\w.-]+\Z",))
_INITIAL, _SET, _PUSH, _DELETE = range(4)
_REFUSED = (False, {"type": 0}, {"type": 5})
"""Values of `isConfirmed`: denied, in two spellings, and skipped."""
_FAILED = re.compile(r"ERROR while calling tool|Applying patch failed|String replacement failed")
_DECLINED = re.compile(r"The user (?:chose to skip|cancelled) the tool call")


class _Change(Struct, gc=False):
    """Sets `v` at the path `k`, or adds it to the list there, after cutting that to `i` items."""

    kind: int
    k: list[str | int] = []
    v: Any = None
    i: int | None = None


class _ToolCall(Struct, gc=False):
    name: str = "unknown"
    arguments: Any = None
    id: str = ""


class _Round(Struct, gc=False, rename="camel"):
    response: str = ""
    tool_calls: list[_ToolCall] = []
    timestamp: Stamp = None


class _Metadata(Struct, rename="camel"):
    """Copilot's own account of a reply. Its token counts are those of the last round."""

    tool_call_rounds: list[_Round] = []
    tool_call_results: dict[str, Any] = {}
    resolved_model: str | None = None
    prompt_tokens: Count = 0
    output_tokens: Count = 0


class _Ending(Struct):
    metadata: _Metadata | None = None


class _Request(Struct, rename="camel"):
    message: Any
    request_id: str = ""
    timestamp: Stamp = None
    model_id: str | None = None
    response: list[Any] | None = None
    result: _Ending | None = None
    confirmation: Any = None
    is_system_initiated: bool | None = None
    should_be_removed_on_send: Any = None


def claims(sample: Sample) -> bool:
    return sample.has_keys("responderUsername") or sample.has_keys("kind", "v", "creationDate")


def read(input: Input) -> Iterator[Record]:
    transcript = Transcript(SOURCE, "", input)
    if any("kind" in record for record in Sample(input).records):
        chat = _replayed(input, transcript.problems)
    else:
        chat = as_mapping(json_document(input, ANYTHING, transcript.problems))
    requests = found if isinstance(found := chat.get("requests"), list) else []
    # An exported chat has no id, and is usually named chat.json.
    known_by = chat.get("sessionId") or nested(next(iter(requests), None), "requestId")
    transcript.session = text_of(known_by) or input.place.stem
    transcript.title = text_of(chat.get("customTitle"))
    transcript.cwd = workspace_folder(input.sibling("../workspace.json"))
    for line, fields in enumerate(requests, 1):
        try:
            request = msgspec.convert(fields, _Request)
        except msgspec.ValidationError as error:
            transcript.problems.append(Problem(line, reason(error)))
        else:
            _take(transcript, request, line)
    return transcript.records()


def _replayed(input: Input, problems: list[Problem]) -> dict[str, Any]:
    state: dict[str, Any] = {"chat": {}}
    with input.open() as stream:
        for number, change in json_lines(stream, Decoder(_Change), problems):
            try:
                _apply(state, change)
            except (LookupError, TypeError, AttributeError):
                problems.append(Problem(number, "a change that does not fit the chat so far"))
    return as_mapping(state.get("chat"))


def _apply(holder: Any, change: _Change) -> None:
    *path, last = ["chat", *change.k]
    for key in path:
        holder = holder[key]
    if change.kind == _PUSH:
        kept = (holder.get(last) if isinstance(holder, dict) else holder[last]) or []
        holder[last] = kept[: change.i] + (change.v or [])
    else:
        holder[last] = {_INITIAL: change.v, _SET: change.v, _DELETE: None}[change.kind]


def _take(transcript: Transcript, request: _Request, line: int) -> None:
    time = transcript.time(request.timestamp, line)
    if not (request.confirmation or request.is_system_initiated):
        transcript.prompt(who_spoke(_MARKUP, text_of(request.message)), time, line)
    if request.should_be_removed_on_send:
        transcript.withdraw([line])
    if not request.result:  # The reply is under way, and its final account will differ.
        return
    parts = [part for part in request.response or () if isinstance(part, dict)]
    shown = [part for part in parts if part.get("kind") == "toolInvocationSerialized"]
    metadata = request.result.metadata or _Metadata()
    model = metadata.resolved_model or request.model_id or transcript.model
    transcript.model = model and model.removeprefix("copilot/")
    for each in metadata.tool_call_rounds:
        time = transcript.time(each.timestamp, line) or time
        transcript.say("assistant", each.response, time, line)
        for asked in each.tool_calls:
            answer = metadata.tool_call_results.get(asked.id)
            result = _result(answer, _take_shown(shown, asked))
            _call(transcript, asked, result, time, line)
    if not metadata.tool_call_rounds:
        transcript.say("assistant", "".join(map(_prose, parts)), time, line)
        for part in parts:
            if asked_for := _call_shown_as(part):
                _call(transcript, asked_for, _result({}, part), time, line)
    tokens = Tokens(metadata.prompt_tokens, metadata.output_tokens)
    transcript.spend(request.request_id or str(line), time, line, transcript.model, tokens)


def _call(
    transcript: Transcript, asked: _ToolCall, result: Result, time: datetime | None, line: int
) -> None:
    edits = embedded_object(asked.arguments).get("replacements")
    for arguments in edits if isinstance(edits, list) else [asked.arguments]:
        call = Call("", asked.name, arguments, time, transcript.cwd, line, asked.id or None)
        transcript.call(call)
        transcript.finish(call, result)


def _take_shown(shown: list[dict[str, Any]], asked: _ToolCall) -> Any:
    """The editor's account of a call, which has its exit code. Older ones have ids of their own."""
    command = embedded_object(asked.arguments).get("command")
    for place, part in enumerate(shown):
        is_same = part.get("toolCallId") == asked.id.partition("__vscode-")[0]
        if is_same or (command and command == _command(part)):
            return shown.pop(place)
    return None


def _command(part: Any) -> str:
    data = nested(part, "toolSpecificData")
    return text_of(nested(data, "commandLine", "original") or nested(data, "command"))


def _call_shown_as(part: dict[str, Any]) -> _ToolCall | None:
    if part.get("kind") == "textEditGroup":
        return _ToolCall("edit", {"path": path_of(part.get("uri")), "edits": part.get("edits")})
    command = _command(part)
    return _ToolCall("run_in_terminal", {"command": command}) if command else None


def _result(answer: Any, shown: Any) -> Result:
    terminal = nested(shown, "toolSpecificData")
    output = _rendered(nested(answer, "content")) or text_of(
        nested(terminal, "terminalCommandOutput")
    )
    code = exit_code_of(nested(terminal, "terminalCommandState", "exitCode"))
    if nested(shown, "isConfirmed") in _REFUSED or _DECLINED.match(output):
        return Result(output, "declined")
    if code or nested(shown, "resultDetails", "isError") or _FAILED.match(output):
        return Result(output, failure_outcome(output), code)
    return Result(output, "pending" if answer is None and shown is None else "ok", code)


def _rendered(node: Any) -> str:
    """A result is text, or the tree of elements that Copilot built the model's prompt from."""
    if isinstance(node, list):
        return "".join(map(_rendered, node))
    if not isinstance(node, dict):
        return node if isinstance(node, str) else ""
    inner = node.get("text") or node.get("children") or node.get("node") or node.get("value")
    return "\n" * bool(node.get("lineBreakBefore")) + _rendered(inner)


def _prose(part: dict[str, Any]) -> str:
    if part.get("kind") == "inlineReference":
        target = part.get("inlineReference")
        name = text_of(part.get("name") or nested(target, "name"))
        return f"`{name or path_of(nested(target, 'uri') or target).rpartition('/')[2]}`"
    return "" if "kind" in part else text_of(part.get("value"))
