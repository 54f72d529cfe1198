"""Writing what leaves the window to the log, and reading it back, without opening the views."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

import msgspec
from msgspec.structs import replace

from ledger.agents.compaction.entries import ArchiveEntry
from ledger.agents.compaction.turns import call_entry
from ledger.log.redaction import encode_redacted
from ledger.schemas.base import Event, Evidence
from ledger.schemas.compaction import ContextArchived, ContextCompacted
from ledger.schemas.conversations import MessageRecorded, Outcome, SessionRecorded, ToolCalled
from ledger.sources.keys import words_key
from ledger.sources.text import clean, excerpt
from ledger.sources.tools import MAX_TARGET_CHARS, describe
from ledger.store import Store
from ledger.store.log_index import LogIndex

PAGE_CHARS = 12_000
"""A page fits in one answer of the MCP server."""
ESCAPE_CHARS = 5
"""What a control character grows by when it is shown."""

_CONTROLS = bytes(set(range(0x20)) - set(b"\n\t"))
_PAGE, _COMPACTION = msgspec.json.Decoder(ContextArchived), msgspec.json.Decoder(ContextCompacted)
_TURN = msgspec.json.Decoder(MessageRecorded | ToolCalled)


class CompactionArchive:
    def __init__(self, index: LogIndex) -> None:
        self._index = index

    def compaction(self, id: str) -> ContextCompacted | None:
        line = self._index.line(compaction_key(id))
        return _COMPACTION.decode(line.body) if line else None

    def entries(self, ids: Sequence[str]) -> dict[str, tuple[str, ArchiveEntry]]:
        """The session and entry of each id, less whatever has been erased."""
        found, read = {}, self._index.line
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
        new = [entry for entry in firsts.values() if not self._index.has(page_key(entry.id, 1))]
        whole = [_archived(entry, head.session) for entry in self.not_erased(new, head.session)]
        events: list[Event] = list(_paged(whole))
        if not self._knows(compaction.key or ""):
            events.append(compaction)
        has_head = self._index.has_session(head.session) or self.is_erased(head.key)
        return [head, *events] if events and not has_head else events

    def is_erased(self, key: str | None) -> bool:
        return self._index.is_erased(key)

    def not_erased(self, entries: Sequence[ArchiveEntry], session: str) -> list[ArchiveEntry]:
        """The entries that may be recorded or quoted. Each now also cites its words."""
        _cite_words(entries, session)
        return [e for e in entries if not any(map(self.is_erased, (page_key(e.id, 1), *e.cites)))]

    def _knows(self, key: str) -> bool:
        return self._index.has(key) or self.is_erased(key)


@contextmanager
def open_archive(store: Store) -> Iterator[CompactionArchive]:
    """One process at a time, so that two never archive the same thing. Keep it short."""
    with store.home.lock("archive"), store.home.lock("views", shared=True):
        yield CompactionArchive(LogIndex(store.home))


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
