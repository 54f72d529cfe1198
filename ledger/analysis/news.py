"""Tells, without opening the views, whether the log has anything new for an analysis."""

import msgspec
from msgspec import Struct

from ledger.errors import DamagedLogError
from ledger.log.format import Line, Link
from ledger.log.log import Log
from ledger.schemas.base import Frontier

# Hooks append these all day. No rule reads the first, and the second only in its own repo.
_UNREAD = frozenset({"observation.recorded", "facts.served", "point.marked"})
_TURNS = frozenset({"message.recorded", "tool.called", "tokens.used"})


class Bookmark(Struct, frozen=True):
    """How far an analysis has read. It is about these `sessions`, and wrote the events of `run`."""

    links: dict[str, Link]
    sessions: frozenset[str]
    run: str


class _Turn(Struct):
    session: str


def bookmark(log: Log, head: Frontier, sessions: frozenset[str], run: str) -> Bookmark:
    lines = {writer: log.get(writer, seq) for writer, seq in head.items()}
    links = {writer: line.link for writer, line in lines.items() if line}
    return Bookmark(links, sessions, run)


def without_news(log: Log, mark: Bookmark) -> Bookmark | None:
    """The bookmark, moved to the end of the log. None if an event on the way may matter."""
    links = dict(mark.links)
    try:
        for batch in log.batches(mark.links):
            if any(_may_matter(line, mark) for line in batch):
                return None
            links[batch[-1].head.writer] = batch[-1].link
    except (DamagedLogError, msgspec.MsgspecError):  # Opening the views will say what is wrong.
        return None
    return Bookmark(links, mark.sessions, mark.run)


def _may_matter(line: Line, mark: Bookmark) -> bool:
    if line.head.type in _TURNS:
        return msgspec.json.decode(line.body, type=_Turn).session in mark.sessions
    return line.head.type not in _UNREAD and line.head.run != mark.run
