"""Writing what leaves the window to the log, and reading it back, without opening the views.

A small index under `views/` says where in the log each page lies. It holds no text, catches up
from where it stopped, and is rebuilt if it is lost.
"""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from typing import cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.agents.compaction.entries import ArchiveEntry
from ledger.agents.compaction.log_scan import Segment, of_type, opened, segment_paths
from ledger.agents.compaction.turns import call_entry
from ledger.log import appender
from ledger.log.format import Line
from ledger.log.redaction import encode_redacted
from ledger.schemas.base import Event, Evidence
from ledger.schemas.compaction import ContextArchived, ContextCompacted
from ledger.schemas.conversations import MessageRecorded, Outcome, SessionRecorded, ToolCalled
from ledger.schemas.history import key_digest
from ledger.sources.keys import words_key
from ledger.sources.text import clean, excerpt
from ledger.sources.tools import MAX_TARGET_CHARS, describe
from ledger.store import Store

PAGE_CHARS = 12_000
"""A page fits in one answer of the MCP server."""
ESCAPE_CHARS = 5
"""What a control character grows by when it is shown."""

_CONTROLS = bytes(set(range(0x20)) - set(b"\n\t"))
_SCHEMA = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS segments (path PRIMARY KEY, inode, end);
    CREATE TABLE IF NOT EXISTS places (key PRIMARY KEY, path, offset) WITHOUT ROWID;
"""
_PAGE, _COMPACTION = msgspec.json.Decoder(ContextArchived), msgspec.json.Decoder(ContextCompacted)
_TURN = msgspec.json.Decoder(MessageRecorded | ToolCalled)


class _Names(Struct):
    key: str = ""
    session: str = ""
    key_digests: tuple[str, ...] = ()


class CompactionArchive:
    def __init__(self, store: Store, index: sqlite3.Connection) -> None:
        self._store = store
        self._index = index

    def compaction(self, id: str) -> ContextCompacted | None:
        with self._reading() as read:
            line = read(compaction_key(id))
        return _COMPACTION.decode(line.body) if line else None

    def entries(self, ids: Sequence[str]) -> dict[str, tuple[str, ArchiveEntry]]:
        """The session and entry of each id, less whatever has been erased."""
        found = {}
        with self._reading() as read:
            for id in dict.fromkeys(ids):
                if first := read(page_key(id, 1)):
                    page = _PAGE.decode(first.body)
                    rest = (read(page_key(id, number + 1)) for number in range(1, page.pages))
                    text = page.text + "".join(_PAGE.decode(x.body).text for x in rest if x)
                    found[id] = page.session, _entry(page, text)
        return found

    def news(
        self, head: SessionRecorded, entries: Sequence[ArchiveEntry], compaction: ContextCompacted
    ) -> list[Event]:
        """The events for whatever is neither in the log nor was erased from it."""
        firsts: dict[str, ArchiveEntry] = {}
        for entry in entries:
            firsts.setdefault(entry.id, entry)
        new = [entry for entry in firsts.values() if not self._place(page_key(entry.id, 1))]
        whole = [_archived(entry, head.session) for entry in self.not_erased(new, head.session)]
        events: list[Event] = list(_paged(whole))
        if not self._knows(compaction.key or ""):
            events.append(compaction)
        has_head = self._place(f"session:{head.session}") or self.is_erased(head.key)
        return [head, *events] if events and not has_head else events

    def is_erased(self, key: str | None) -> bool:
        return bool(key and self._place(f"erased:{key_digest(key)}"))

    def not_erased(self, entries: Sequence[ArchiveEntry], session: str) -> list[ArchiveEntry]:
        """The entries that may be recorded or quoted. Each now also cites its words."""
        _cite_words(entries, session)
        return [e for e in entries if not any(map(self.is_erased, (page_key(e.id, 1), *e.cites)))]

    def _knows(self, key: str) -> bool:
        return bool(self._place(key)) or self.is_erased(key)

    def _place(self, key: str) -> tuple[str, int] | None:
        query = "SELECT path, offset FROM places WHERE key = ?"
        return cast("tuple[str, int] | None", self._index.execute(query, (key,)).fetchone())

    @contextmanager
    def _reading(self) -> Iterator[Callable[[str], Line | None]]:
        """A function that gives the line with a key, unless it was erased."""
        home = self._store.home
        with home.lock(appender.LOCK, shared=True), ExitStack() as stack:
            self.catch_up()
            segment = cache(lambda name: stack.enter_context(opened(home.log / name)))

            def line(key: str) -> Line | None:
                place = self._place(key)
                if not place or self.is_erased(key):
                    return None
                return segment(place[0]).line_at(place[1])

            yield line

    def catch_up(self) -> None:
        """The caller holds the log's lock."""
        index, log = self._index, self._store.home.log
        read = {row[0]: row[1:] for row in index.execute("SELECT * FROM segments")}
        now = {str(p.relative_to(log)): p.stat() for p in segment_paths(self._store.home)}
        with index:
            # Erasure and repair replace a segment, and with that its lines move.
            if any(
                name not in now or now[name].st_ino != inode or now[name].st_size < end
                for name, (inode, end) in read.items()
            ):
                index.execute("DELETE FROM places")
                index.execute("DELETE FROM segments")
                read = {}
            for name, stat in now.items():
                if (start := read.get(name, (0, 0))[1]) < stat.st_size:
                    with opened(log / name) as segment:
                        rows = [(key, name, at) for key, at in _keys(segment, start)]
                    index.executemany("INSERT OR IGNORE INTO places VALUES (?, ?, ?)", rows)
                    row = (name, stat.st_ino, segment.end)
                    index.execute("REPLACE INTO segments VALUES (?, ?, ?)", row)


@contextmanager
def open_archive(store: Store) -> Iterator[CompactionArchive]:
    """One process at a time, so that two never archive the same thing. Keep it short."""
    home = store.home
    with home.lock("archive"), home.lock("views", shared=True):
        path = home.ensure(home.views) / "archive.sqlite"
        for is_retry in (False, True):
            with closing(sqlite3.connect(path)) as index:
                archive = CompactionArchive(store, index)
                try:
                    index.executescript(_SCHEMA)
                    with home.lock(appender.LOCK, shared=True):
                        archive.catch_up()
                except sqlite3.DatabaseError as error:
                    path.unlink(missing_ok=True)
                    if is_retry:
                        raise OSError(0, str(error), str(path)) from error
                else:
                    yield archive
                    return


def page_key(id: str, page: int) -> str:
    return f"archive:{id}-{page}"


def compaction_key(id: str) -> str:
    return f"compaction:{id}"


def _cite_words(entries: Sequence[ArchiveEntry], session: str) -> None:
    """Name each turn by its words as a hook stores them, since its key there cannot be known."""
    turns = [_as_captured(entry, session) for entry in entries]
    for entry, body in zip(entries, encode_redacted(turns), strict=True):
        if (key := words_key(_TURN.decode(body))) not in entry.cites:
            entry.cites += (key,)


def _as_captured(entry: ArchiveEntry, session: str) -> MessageRecorded | ToolCalled:
    if not entry.tool:
        return MessageRecorded(session, "other", clean(entry.text) or entry.id)
    # The entry's own target may be a guess, which no hook makes.
    target = describe(entry.tool, entry.arguments)[1] if entry.arguments else entry.target
    return ToolCalled(session, entry.tool, "other", "ok", excerpt(clean(target), MAX_TARGET_CHARS))


def _keys(segment: Segment, start: int) -> Iterator[tuple[str, int]]:
    for kind in ("context.", "session.recorded", "events.erased"):
        for offset, line in segment.holding(of_type(kind), start):
            names = msgspec.json.decode(line.body, type=_Names)
            yield names.key if kind == "context." else f"session:{names.session}", offset
            yield from ((f"erased:{digest}", offset) for digest in names.key_digests)


def _archived(entry: ArchiveEntry, session: str) -> ContextArchived:
    return ContextArchived(
        key=page_key(entry.id, 1),
        archive=entry.id,
        session=session,
        role=entry.role,
        text=entry.whole,
        tool=entry.tool,
        outcome=entry.outcome if entry.tool else "",
        evidence=tuple(map(Evidence, entry.cites)),
    )


def _entry(page: ContextArchived, text: str) -> ArchiveEntry:
    if not page.tool:
        return ArchiveEntry(id=page.archive, role=page.role, text=text, whole=text)
    entry = call_entry(page.tool, text, cast(Outcome, page.outcome))
    entry.id = page.archive
    return entry


def _paged(events: list[ContextArchived]) -> Iterator[ContextArchived]:
    long = [event for event in events if _page_end(event.text, 0) < len(event.text)]
    # First, or a cut could hide half of a secret from the rules.
    texts = {
        event.archive: _PAGE.decode(body).text
        for event, body in zip(long, encode_redacted(long), strict=True)
    }
    for event in events:
        if (text := texts.get(event.archive)) is None:
            yield event
            continue
        cuts = [0]
        while cuts[-1] < len(text):
            cuts.append(_page_end(text, cuts[-1]))
        for page in range(1, len(cuts)):
            key, part = page_key(event.archive, page), text[cuts[page - 1] : cuts[page]]
            yield replace(event, key=key, text=part, page=page, pages=len(cuts) - 1)


def _page_end(text: str, start: int) -> int:
    """At a line or a word if it can, so that a search for a phrase finds it."""
    size = PAGE_CHARS
    while True:
        data = text[start : start + size].encode(errors="replace")
        controls = len(data) - len(data.translate(None, _CONTROLS))
        if min(size, len(text) - start) + controls * ESCAPE_CHARS <= PAGE_CHARS:
            break
        size = size * 3 // 4
    end = start + size
    if end >= len(text):
        return len(text)
    breaks = (text.rfind(mark, end - size // 4, end) + 1 for mark in "\n ")
    return next(filter(None, breaks), end)
