"""What a conversation was doing, for the hook that follows a host's own compaction.

It reads the log itself: a host compacts in the middle of a turn, when no snapshot is current.
"""

import msgspec

from ledger.agents.compaction.entries import ArchiveEntry
from ledger.agents.compaction.summary import Summary
from ledger.home import Home
from ledger.log.byte_search import lines_holding, of_type, whole_batches
from ledger.log.format import Line
from ledger.log.segments import all_paths
from ledger.projectors.progress.page import size_bytes
from ledger.projectors.reverted import SNAPSHOT, RevertedEvents
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.sources.decoding import embedded_object

MAX_STATE_BYTES = 4_000
MAX_SCANNED_BYTES = 32 << 20
"""Only so much of the log's end is searched, so that the hook's time does not grow with it."""

_HEADING = (
    "\n# This conversation before it was compacted\n"
    "From ledger's record of it; `ledger show {session}` prints it all.\n"
)
_CHANGES = ("events.switched", "events.erased")
_TURNS = msgspec.json.Decoder(MessageRecorded | ToolCalled)


def working_state(home: Home, session: str) -> str:
    """Markdown of at most `MAX_STATE_BYTES`; empty if nothing of the session is recorded."""
    lines = sorted(_lines(home, session), key=lambda line: (line.head.clock, line.head.seq))
    turns: dict[str, tuple[str, MessageRecorded | ToolCalled]] = {}
    for line in _counting(home, lines):
        turn = _TURNS.decode(line.body)
        known = turns.get(key := turn.key or line.head.id)
        if not known or turn.revision > known[1].revision:
            turns[key] = line.head.id, turn
    ordered = list(turns.values())
    if all(turn.time for _, turn in ordered):
        ordered.sort(key=lambda each: each[1].time or 0)
    heading = _HEADING.format(session=session)
    entries = [_entry(id, turn) for id, turn in ordered]
    text = Summary(entries).markdown(entries, MAX_STATE_BYTES - size_bytes(heading), size_bytes)
    return text and heading + text


def _lines(home: Home, session: str) -> list[Line]:
    needles = (b'"session":%b' % msgspec.json.encode(session), of_type("events."))
    found, left = [], MAX_SCANNED_BYTES
    for path in sorted(all_paths(home), key=lambda path: -path.stat().st_mtime):
        data = whole_batches(path, max(0, path.stat().st_size - left))
        found += [line for needle in needles for _, line in lines_holding(data, needle)]
        if (left := left - len(data)) <= 0:
            break
    return found


def _counting(home: Home, lines: list[Line]) -> list[Line]:
    """The turns that are not reverted. None, while a revert or erasure awaits its refresh."""
    reverted = SNAPSHOT.load(home, None) or RevertedEvents()
    changes = (line.head for line in lines if line.head.type in _CHANGES)
    if any(head.seq > reverted.frontier.get(head.writer, 0) for head in changes):
        return []
    turns = (line for line in lines if line.head.type in ("message.recorded", "tool.called"))
    return [line for line in turns if not reverted.covers(line.head.writer, line.head.seq)]


def _entry(id: str, turn: MessageRecorded | ToolCalled) -> ArchiveEntry:
    if isinstance(turn, MessageRecorded):
        return ArchiveEntry(
            id=id, role="user" if turn.role == "delegator" else turn.role, text=turn.text
        )
    return ArchiveEntry(
        id=id,
        role="tool",
        text=turn.output,
        tool=turn.tool,
        action=turn.action,
        target=turn.target,
        arguments=embedded_object(turn.input) if turn.action == "other" else {},
        outcome=turn.outcome,
    )
