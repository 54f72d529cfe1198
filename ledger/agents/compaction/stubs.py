"""The two cheap methods: stubs for reads that no longer count, and for old bulk."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ledger.agents.compaction.entries import ArchiveEntry
from ledger.agents.compaction.mentions import paths_in
from ledger.agents.compaction.turns import ID_DIGITS, CallWithResult, ChatTurn, Json, encoded
from ledger.projectors.progress.calls import telling_lines
from ledger.text.formats import counted

MIN_REPEAT_CHARS = 120
MIN_BULK_CHARS = 400
KEPT_ARGUMENT_CHARS = 80
MAX_PATHS = 8

_ID = re.compile(rf"\[[^\[\]\n]*: ledger show ([0-9a-f]{{{ID_DIGITS}}})\]")


def stub_id(exchange: CallWithResult) -> str | None:
    """The id that an earlier compaction may have left in this exchange."""
    entry = exchange.entry
    if " ledger show " not in entry.whole:
        return None
    found = _ID.match(entry.text) or _ID.search(entry.whole.partition("\n")[0])
    return found[1] if found else None


def stands_for(stub: ArchiveEntry, entry: ArchiveEntry) -> bool:
    """An agent may copy a stub's words into a call of its own."""
    forms = (entry.arguments, _short(entry.arguments, entry))
    return stub.tool == entry.tool and stub.arguments in forms


def stub_needless_reads(turns: Sequence[ChatTurn], old_count: int) -> None:
    """Of equal reads the last stays, since old turns are the first to be shrunk."""
    later: dict[str, ArchiveEntry] = {}
    edited: set[str] = set()
    for place in reversed(range(len(turns))):
        for exchange in reversed(turns[place].exchanges):
            entry = exchange.entry
            if entry.outcome == "ok" and entry.action == "edit":
                edited.add(entry.target)
            elif entry.outcome == "ok" and entry.action == "read":
                again = later.setdefault(entry.whole.partition("\n")[0], entry)
                if place >= old_count or exchange.stubbed or len(entry.text) < MIN_REPEAT_CHARS:
                    continue
                if again is not entry and again.text == entry.text:
                    _replace(
                        turns[place], exchange, _stub("file unchanged, read again below", entry)
                    )
                elif again is not entry or entry.target in edited:
                    _replace(turns[place], exchange, _stub("outdated, file changed since", entry))


def shrink(turn: ChatTurn) -> None:
    """Cut each bulky result to its outcome and errors, and each bulky argument to its start."""
    for exchange in turn.results:
        entry = exchange.entry
        arguments, _, output = entry.whole.partition("\n")
        if exchange.stubbed:
            continue
        if len(output) > MIN_BULK_CHARS:
            size = counted(entry.text.count("\n") + 1, "line")
            text = "\n".join([_stub(f"{entry.outcome}, {size} left out", entry), *_gist(entry)])
            if len(text) < len(output):
                _replace(turn, exchange, text)
        if len(arguments) > MIN_BULK_CHARS and entry.action != "run":
            _shrink_arguments(turn, exchange)


def _gist(entry: ArchiveEntry) -> Iterator[str]:
    if entry.outcome != "ok" or entry.action not in ("read", "edit", "search"):
        yield from telling_lines(entry.text, failed=entry.outcome != "ok")
    if entry.action not in ("read", "edit") and (
        paths := [p for p in paths_in(entry.text) if "/" in p]
    ):
        yield f"Names {' '.join(paths[:MAX_PATHS])}"


def _stub(what: str, entry: ArchiveEntry) -> str:
    return f"[{what}: ledger show {entry.id}]"


def _replace(turn: ChatTurn, exchange: CallWithResult, text: str) -> None:
    exchange.result = (exchange.result or {}) | {"content": text}
    exchange.stubbed, turn.size = True, None


def _shrink_arguments(turn: ChatTurn, exchange: CallWithResult) -> None:
    entry, call = exchange.entry, exchange.call
    if not (turn.message and call and isinstance(function := call.get("function"), dict)):
        return
    arguments: Json = _short(entry.arguments, entry)
    if arguments != entry.arguments:
        as_given = encoded(arguments) if isinstance(function["arguments"], str) else arguments
        exchange.call = call | {"function": function | {"arguments": as_given}}
        calls = [exchange.call if each is call else each for each in turn.message["tool_calls"]]
        turn.message = turn.message | {"tool_calls": calls}
        exchange.stubbed, turn.size = True, None


def _short(value: Any, entry: ArchiveEntry) -> Any:
    match value:
        case str() if len(value) > MIN_BULK_CHARS // 2 and value != entry.target:
            return f"{value[:KEPT_ARGUMENT_CHARS]}{_stub('cut', entry)}"
        case list():
            return [_short(part, entry) for part in value]
        case dict():
            return {name: _short(part, entry) for name, part in value.items()}
    return value
