"""Any conversation as chat-completions messages, with its tool calls whole."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ledger.agents.compaction.turns import NO_RESULT, Json, SourceDetails, checked, encoded
from ledger.errors import AmbiguousError, InvalidInputError, NotFoundError
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, ToolCalled
from ledger.sources import chat, keys, registry
from ledger.sources.completions import ChatMessage
from ledger.sources.decoding import ANYTHING, UNREADABLE, decode, embedded_object
from ledger.sources.inputs import find_inputs
from ledger.sources.records import Conversation, Problem, Turn
from ledger.sources.sample import Sample
from ledger.store import Store

_TARGET_NAMES = {"run": "command", "read": "path", "edit": "path", "search": "pattern"}


class Loaded(Struct):
    """`messages`, `parsed` and `known` run in parallel."""

    head: SessionRecorded
    messages: list[Json]
    parsed: list[ChatMessage]
    known: list[SourceDetails]
    problems: list[str] = []


def from_messages(messages: Sequence[Json], path: str | None = None) -> Loaded:
    """Under the session and the keys that ingesting them as a chat file gives."""
    parsed = checked(messages)
    naming = chat.Naming(parsed)
    known = [SourceDetails(*naming.next(message)) for message in parsed]
    return Loaded(head_of(chat.SOURCE, naming.session, path), list(messages), parsed, known)


def head_of(source: str, session: str, path: str | None) -> SessionRecorded:
    return SessionRecorded(session, source, path, key=keys.session_key(source, session))


def from_json(data: bytes, name: str) -> list[Json]:
    """An array, a request with `messages`, or a message a line. No line may be passed over."""
    try:
        found = decode(data, ANYTHING)
    except UNREADABLE:
        found = []
        for number, line in enumerate(data.splitlines(), 1):
            try:
                found += [decode(line, ANYTHING)] if line.strip(b" \t\xef\xbb\xbf") else []
            except UNREADABLE as error:
                place = "" if data.lstrip().startswith(b"[") else f", line {number},"
                raise InvalidInputError(f"{name}{place} is not valid JSON.", "Fix it.") from error
    if isinstance(found, dict):
        found = found.get("messages", [found])
    if not isinstance(found, list):
        raise InvalidInputError(f"{name} holds no messages.", "Give a JSON array of them.")
    # Hermes opens a log with a line that is no message.
    return [x for x in found if not (isinstance(x, dict) and x.get("role") == "session_meta")]


def from_file(path: Path) -> Loaded:
    if path.is_dir():
        raise InvalidInputError(f"{path} is a folder.", "Name one conversation's file.")
    inputs = list(find_inputs([path]))
    if len(inputs) != 1:
        raise _not_one(path, len(inputs), "files")
    [input] = inputs
    if _holds_messages(Sample(input)):
        with input.open() as stream:
            return from_messages(from_json(stream.read(), input.name), input.name)
    found = list(registry.read(input, whole=True))
    conversations = [record for record in found if isinstance(record, Conversation)]
    if len(conversations) != 1:
        raise _not_one(path, len(conversations), "conversations")
    loaded = _from_turns(replace(conversations[0].session, revision=0), conversations[0].turns)
    for problem in (record for record in found if isinstance(record, Problem)):
        loaded.problems.append(f"{path}:{problem.line or 1}: {problem.reason}")
    return loaded


def from_record(store: Store, id: str) -> Loaded:
    """A conversation as the ledger has it, with its tool calls cut as they were on import."""
    from ledger.memory.inspection.show import show

    try:
        shown = show(store, id)
    except AmbiguousError:
        raise
    except NotFoundError:
        shown = None
    if not shown or shown.kind != "session":
        raise NotFoundError(
            f"{id} is neither a file nor a recorded conversation.",
            "`ledger project sessions` lists those.",
        )
    with store.read() as reading:
        hidden = set(reading.column("SELECT id FROM captured_twins"))
    events = (entry.event for entry in shown.events if entry.id not in hidden)
    turns = [event for event in events if isinstance(event, MessageRecorded | ToolCalled)]
    return _from_turns(head_of(shown.details["source"], shown.id, None), map(_with_target, turns))


def _not_one(path: Path, count: int, things: str) -> InvalidInputError:
    return InvalidInputError(
        f"{path} holds {count} {things}, not one.", "Ingest it, and give a conversation's id."
    )


def _holds_messages(sample: Sample) -> bool:
    if sample.head.startswith(b"["):
        return not (sample.has_keys("mapping") or sample.has_keys("chat_messages"))
    is_request = sample.has_keys("messages") and sample.has_keys("role")
    return any("role" in record for record in sample.records) or (
        is_request and not any("type" in record for record in sample.records)
    )


def _with_target(turn: Turn) -> Turn:
    """Importing takes a call's target out of its arguments."""
    if isinstance(turn, MessageRecorded) or not turn.target:
        return turn
    target = {_TARGET_NAMES.get(turn.action, "prompt"): turn.target}
    return replace(turn, input=encoded(target | embedded_object(turn.input)))


def _from_turns(head: SessionRecorded, turns: Iterable[Turn]) -> Loaded:
    messages: list[Json] = []
    known: list[SourceDetails] = []
    for place, turn in enumerate(turns):
        if isinstance(turn, MessageRecorded):
            role = "assistant" if turn.role == "assistant" else "user"
            messages.append({"role": role, "content": turn.text})
            known.append(SourceDetails(turn.key, role="other" if turn.role == "other" else None))
            continue
        if not messages or messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": None})
            known.append(SourceDetails())
        id = turn.source_id if keys.is_random(turn.source_id or "") else f"call_{place}"
        function = {"name": turn.tool, "arguments": turn.input or "{}"}
        messages[-1]["tool_calls"] = [{"id": id, "type": "function", "function": function}]
        known[-1] = replace(known[-1], call_keys=[turn.key])
        output = turn.output or (NO_RESULT if turn.outcome == "pending" else "")
        messages.append({"role": "tool", "tool_call_id": id, "content": output})
        known.append(SourceDetails(outcome=turn.outcome))
    return Loaded(head, messages, checked(messages), known)
