"""What has been erased, and where sessions and archived pages lie in the log.

It is read from the log itself, so it holds from the moment that an event is written or pulled,
whatever the state of the views. It is kept in the hooks' SQLite file, and holds no text.
"""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from ledger.home import Home
from ledger.log.byte_search import line_at, lines_holding, of_type, whole_batches
from ledger.log.format import BATCH_END, Line, Sealed, unseal
from ledger.log.segments import all_paths
from ledger.projectors.engine.lookups import Lookups, LookupTable
from ledger.schemas.conversations import SessionRecorded
from ledger.schemas.history import key_digest
from ledger.sources.keys import session_key

_PLACES = LookupTable(
    "log_places", "(key, segment, offset, PRIMARY KEY (key, segment, offset)) WITHOUT ROWID"
)
_SEGMENTS = LookupTable("log_segments", "(segment PRIMARY KEY, inode, written, offset, mark)")
"""How far each was read: to the `mark` at `offset`, which ends a batch and holds its hash."""
_MARK_BYTES = len(BATCH_END) + 64


class _Names(Struct):
    key: str = ""
    session: str = ""
    key_digests: tuple[str, ...] = ()


class LogIndex:
    """The log as it is when this is made. Only what is new since the last time is searched."""

    def __init__(self, home: Home) -> None:
        self._home = home
        try:
            self._catch_up(Lookups.open(home, create=home.exists()))
        except OSError:  # A busy, read-only or damaged file must not cost a turn.
            self._catch_up(Lookups())

    def is_erased(self, key: str | None) -> bool:
        return bool(key and self.has(f"erased:{key_digest(key)}"))

    def has_session(self, session: str) -> bool:
        return self.has(f"session:{session}")

    def has(self, key: str) -> bool:
        """Whether an archived page or a compaction has this key."""
        return bool(self._places(key))

    def line(self, key: str) -> Line | None:
        """The first archived page or compaction with this key, unless it was erased."""
        for segment, offset in () if self.is_erased(key) else self._places(key):
            line = line_at(self._home.log / segment, offset)
            if line and _names(line).key == key:  # An erasure may just have moved the lines.
                return line
        return None

    def _places(self, key: str) -> list[tuple[str, int]]:
        query = "SELECT segment, offset FROM log_places WHERE key = ?"
        try:
            return self._lookups.rows(query, key, is_optional=False)
        except OSError:
            self._catch_up(Lookups())
            return self._lookups.rows(query, key)

    def _catch_up(self, lookups: Lookups) -> None:
        paths = {f"{path.parent.name}/{path.name}": path for path in all_paths(self._home)}
        self._lookups = lookups
        known = {name: rest for name, *rest in lookups.rows("SELECT * FROM log_segments")}
        for name in known.keys() - paths.keys():
            with lookups.transaction():
                self._forget(name)
        for name, path in paths.items():
            self._read_on(name, path, *known.get(name, ()))

    def _read_on(
        self,
        name: str,
        path: Path,
        inode: str = "",
        written: str = "",
        at: int = 0,
        mark: bytes = b"",
    ) -> None:
        stat = path.stat()
        now = str(stat.st_ino), f"{stat.st_size} {stat.st_mtime_ns}"
        if now == (inode, written):
            return
        data = whole_batches(path, at)
        # Erasure and repair replace a segment, and a failed append takes its batch back.
        if at and not (inode == now[0] and data.startswith(mark)):
            at, data = 0, whole_batches(path)
        places = [(key, name, at + offset) for key, offset in _keys(data)]
        last = max(0, data.rfind(BATCH_END))
        with self._lookups.transaction():
            if not at:
                self._forget(name)
            self._lookups.put(_PLACES, places)
            self._lookups.put(_SEGMENTS, [(name, *now, at + last, data[last : last + _MARK_BYTES])])

    def _forget(self, segment: str) -> None:
        for table in (_PLACES, _SEGMENTS):
            self._lookups.rows(f"DELETE FROM {table.name} WHERE segment = ?", segment)


def is_erased(home: Home, agent: str, session: str, parent: str | None = None) -> bool:
    """Whether a conversation was erased, or the one that it belongs to."""
    index = LogIndex(home)
    return any(index.is_erased(session_key(agent, name)) for name in (session, parent) if name)


def holds_erased(home: Home, batch: list[Sealed]) -> bool:
    """Whether a batch that a hook set aside belongs to a conversation that was erased since."""
    events = [unseal(sealed) for sealed in batch]
    heads = (event for event in events if isinstance(event, SessionRecorded))
    parents = [session_key(head.source, head.parent) for head in heads if head.parent]
    return any(map(LogIndex(home).is_erased, [*parents, *(event.key for event in events)]))


def _keys(data: bytes) -> Iterator[tuple[str, int]]:
    for offset, line in lines_holding(data, of_type("context.")):
        yield _names(line).key, offset
    for offset, line in lines_holding(data, of_type("session.recorded")):
        yield f"session:{_names(line).session}", offset
    for offset, line in lines_holding(data, of_type("events.erased")):
        yield from ((f"erased:{digest}", offset) for digest in _names(line).key_digests)


def _names(line: Line) -> _Names:
    try:
        return msgspec.json.decode(line.body, type=_Names)
    except msgspec.ValidationError:  # Like the views, pass over what cannot be read.
        return _Names()
