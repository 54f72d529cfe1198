"""A chat-completions message list, as turns: a message with the results of its tool calls."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.agents.compaction.entries import ArchiveEntry, Counter
from ledger.errors import InvalidInputError
from ledger.schemas.conversations import Action, Outcome
from ledger.sources import keys
from ledger.sources.completions import ChatMessage, parse_result
from ledger.sources.decoding import embedded_json, text_of
from ledger.sources.tools import describe
from ledger.text.values import as_mapping

Json = dict[str, Any]

ID_DIGITS = 12
FRAME_TOKENS = 8
"""What a chat template puts around a message or a call."""
IMAGE_TOKENS = 1_600
NO_RESULT = "[No result was recorded.]"

_PINNED = ("system", "developer")
_PLUMBING = frozenset(("role", "content", "tool_calls", "tool_call_id", "timestamp", "id"))


class SourceDetails(Struct, frozen=True):
    """What a message's source knows that the message does not show."""

    key: str | None = None
    call_keys: Sequence[str | None] = ()
    role: str | None = None
    outcome: Outcome | None = None


class CallWithResult(Struct, gc=False):
    """A call and its result, as they are sent. With no `call`, the result answers nothing."""

    entry: ArchiveEntry
    call: Json | None
    result: Json | None = None
    stubbed: bool = False


class ChatTurn(Struct, gc=False):
    """`pinned`: a system prompt. `message` is None for a result that answers no call."""

    message: Json | None
    said: ArchiveEntry | None
    exchanges: list[CallWithResult] = []
    results: list[CallWithResult] = []
    """The answered exchanges, in the order of their results."""
    pinned: bool = False
    size: int | None = None

    def entries(self) -> list[ArchiveEntry]:
        return [*filter(None, [self.said]), *(exchange.entry for exchange in self.exchanges)]

    def messages(self) -> list[Json]:
        if self.message is None:
            return []
        return [self.message, *(each.result for each in self.results if each.result)]

    def copy(self) -> "ChatTurn":
        copies = {id(exchange): replace(exchange) for exchange in self.exchanges}
        results = [copies[id(exchange)] for exchange in self.results]
        return replace(self, exchanges=list(copies.values()), results=results)

    def tokens(self, count: Counter) -> int:
        if self.size is None:
            self.size = sum(message_tokens(message, count) for message in self.messages())
        return self.size


def message_tokens(message: Json, count: Counter) -> int:
    size = FRAME_TOKENS
    for name, value in message.items():
        if name == "content" and isinstance(value, list):
            size += sum(IMAGE_TOKENS if _is_image(p) else count(_as_text(p)) for p in value)
        elif name == "tool_calls" and isinstance(value, list):
            size += sum(_call_tokens(call, count) for call in value)
        elif value and name != "role" and not name.startswith("_"):
            size += count(_as_text(value))
    return size


def _call_tokens(call: Any, count: Counter) -> int:
    """A template shows arguments as they are, not escaped again as in the request."""
    match call:
        case {"function": {"arguments": arguments, **function}, **rest}:
            parts = [arguments, *function.values(), *rest.values()]
            return FRAME_TOKENS + count(" ".join(map(_as_text, parts)))
    return count(_as_text(call))


def checked(messages: Sequence[Json]) -> list[ChatMessage]:
    try:
        parsed = msgspec.convert(messages, list[ChatMessage])
    except msgspec.ValidationError as error:
        raise InvalidInputError(
            f"The messages cannot be read: {error}.", "Give chat-completions messages."
        ) from error
    for number, message in enumerate(parsed, 1):
        if not message.role:
            raise InvalidInputError(f"Message {number} has no role.", "Give each a `role`.")
    return parsed


def to_turns(
    messages: Sequence[Json],
    parsed: Sequence[ChatMessage],
    known: Sequence[SourceDetails],
    session: str,
) -> list[ChatTurn]:
    """Every call but those of the last turn, which may still be running, comes with a result."""
    turns: list[ChatTurn] = []
    waiting: dict[str | None, tuple[ChatTurn, list[CallWithResult]]] = {}
    for raw, message, about in zip(messages, parsed, known, strict=True):
        if message.role == "tool":
            turn, exchanges = waiting.get(message.tool_call_id) or (None, [])
            if not (turn and exchanges):
                exchanges = [CallWithResult(_call("unknown", None, None), None)]
                turns.append(turn := ChatTurn(None, None, exchanges.copy()))
            _answer(turn, exchanges.pop(0), raw, about.outcome)
            continue
        turns.append(turn := ChatTurn(raw, None, pinned=message.role in _PINNED))
        if not turn.pinned and (whole := _whole(raw)):
            role = about.role or {"human": "user", "ai": "assistant"}.get(
                message.role, message.role
            )
            text = text_of(message.content)
            turn.said = ArchiveEntry(
                id="", role=role, text=text, whole=whole, cites=_some(about.key)
            )
        for call_id, exchange in _exchanges(raw, about):
            turn.exchanges.append(exchange)
            if call_id not in waiting or waiting[call_id][0] is not turn:
                waiting[call_id] = turn, []
            waiting[call_id][1].append(exchange)
    for turn in turns[:-1]:
        for exchange in turn.exchanges:
            if exchange.call and not exchange.result:
                id = exchange.call.get("id")
                filler = {"role": "tool", "tool_call_id": id, "content": NO_RESULT}
                _answer(turn, exchange, filler, "pending")
    for entry in (entry for turn in turns for entry in turn.entries()):
        entry.id = keys.digest(session, entry.role, entry.tool, entry.whole)[:ID_DIGITS]
    return turns


def call_entry(tool: str, whole: str, outcome: Outcome) -> ArchiveEntry:
    """The entry that an archived call was made from."""
    arguments, _, output = whole.partition("\n")
    entry = _call(tool, arguments, None)
    entry.whole, entry.text, entry.outcome = whole, parse_result(output).output, outcome
    return entry


def encoded(value: Any) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:  # A lone surrogate, which Python's own encoder escapes.
        import json

        return json.dumps(value)


def _exchanges(raw: Json, about: SourceDetails) -> Iterator[tuple[str | None, CallWithResult]]:
    calls, cited = raw.get("tool_calls"), iter(about.call_keys)
    for call in calls if isinstance(calls, list) else ():
        for call_id, tool, arguments in ChatMessage(tool_calls=[call]).calls():
            yield call_id, CallWithResult(_call(tool, arguments, next(cited, None)), call)


def _call(tool: str, arguments: Any, cites: str | None) -> ArchiveEntry:
    arguments = embedded_json(arguments)
    action, target, _ = describe(tool, arguments)
    if action == "other":
        action, target = _guess(tool, arguments)
    return ArchiveEntry(
        id="",
        role="tool",
        text="",
        whole=encoded(arguments or {}),
        tool=tool,
        action=action,
        target=target,
        arguments=as_mapping(arguments),
        outcome="pending",
        cites=_some(cites),
    )


def _some(key: str | None) -> tuple[str, ...]:
    return (key,) if key else ()


def _guess(tool: str, arguments: Any) -> tuple[Action, str]:
    """An agent of one's own names its tools as it likes, but mostly not their arguments."""
    if isinstance(arguments, dict) and (command := describe("bash", arguments)[1]):
        return "run", command
    if path := describe("read", arguments)[1]:
        changes = any(verb in tool.lower() for verb in ("write", "edit", "create", "patch"))
        return "edit" if changes else "read", path
    return "other", ""


def _answer(turn: ChatTurn, exchange: CallWithResult, raw: Json, outcome: Outcome | None) -> None:
    entry, content = exchange.entry, raw.get("content")
    if isinstance(content, str) and not content.isascii():
        content = content.encode(errors="replace").decode()  # It may hold a lone surrogate.
    result = parse_result(content)
    entry.text, entry.outcome = result.output, outcome or result.outcome
    if not outcome and entry.outcome == "ok" and _reports_exit(entry.text):
        entry.outcome = "failed"
    entry.whole += f"\n{_whole(raw)}"
    exchange.result = raw
    turn.results.append(exchange)


def _reports_exit(output: str) -> bool:
    code = output[:24].lower().removeprefix("exit code").lstrip(": ")
    return output[:9].lower() == "exit code" and code[:1] in tuple("123456789")


def _whole(message: Json) -> str:
    """Its text, then as JSON whatever else it carries, such as images and reasoning."""
    content = message.get("content")
    rest = {
        name: value
        for name, value in message.items()
        if value and name not in _PLUMBING and not name.startswith("_")
    }
    if content and not isinstance(content, str):
        parts = content if isinstance(content, list) else [content]
        if others := [part for part in parts if not text_of(part)]:
            rest["content"] = others
    text = text_of(content)
    return f"{text}\n{encoded(rest)}" if rest else text


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else encoded(value)


def _is_image(part: Any) -> bool:
    return isinstance(part, dict) and "image" in str(part.get("type"))
