"""What has been erased, for hooks, which cannot wait for the views.

It is read from the log itself, so it holds from the moment that an erasure is written or pulled.
A cache says how far each segment has been searched, and a hook searches only the rest.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from ledger.home import Home
from ledger.log import segments
from ledger.log.format import Sealed, parse, unseal
from ledger.schemas.base import Event, type_name
from ledger.schemas.conversations import SessionRecorded
from ledger.schemas.history import EventsErased, key_digest
from ledger.sources.keys import session_key

RECHECKED_BYTES = 256 << 10
"""Searching this much again costs less than saving the cache."""

# Quotes inside a body's strings are escaped, so text cannot match.
_ERASURE = b',"type":"%b","run":' % type_name(EventsErased).encode()


class _Cache(Struct):
    """`searched` gives a segment's inode and offset. `digests` are joined, to load fast."""

    searched: dict[str, tuple[int, int]] = {}
    digests: str = ""


def is_erased(home: Home, agent: str, session: str, parent: str | None = None) -> bool:
    """Whether a conversation was erased, or the one that it belongs to."""
    return _any_erased(home, (session_key(agent, name) for name in (session, parent) if name))


def holds_erased(home: Home, batch: Iterable[Sealed]) -> bool:
    """Whether a batch that a hook set aside belongs to a conversation that was erased since."""
    return _any_erased(home, (key for sealed in batch for key in _keys(unseal(sealed))))


def _keys(event: Event) -> Iterator[str]:
    if event.key:
        yield event.key
    if isinstance(event, SessionRecorded) and event.parent:
        yield session_key(event.source, event.parent)


def _any_erased(home: Home, keys: Iterable[str]) -> bool:
    digests = _erased_digests(home)
    return bool(digests) and any(key_digest(key) in digests for key in keys)


def _erased_digests(home: Home) -> str:
    file, cache, searched_bytes = home.views / "capture" / "erasures", _Cache(), 0
    with suppress(OSError, ValueError):
        cache = msgspec.msgpack.decode(file.read_bytes(), type=_Cache)
    for writer in segments.writers(home):
        for first_seq in segments.first_seqs(home, writer):
            path, name = segments.segment_path(home, writer, first_seq), f"{writer}:{first_seq}"
            stat = path.stat()
            inode, start = cache.searched.get(name, (0, 0))
            if inode != stat.st_ino or start > stat.st_size:
                start = 0
            if start < stat.st_size:
                digests, end = _search(path, start)
                cache.digests += "".join(f"{digest} " for digest in digests)
                cache.searched[name] = (stat.st_ino, end)
                searched_bytes += end - start
    if searched_bytes > RECHECKED_BYTES:
        with suppress(OSError):
            home.publish(file, msgspec.msgpack.encode(cache))
    return cache.digests


def _search(path: Path, start: int) -> tuple[list[str], int]:
    """The digests in a segment's whole lines from `start` on, and where those lines end."""
    with path.open("rb") as stream:
        stream.seek(start)
        data = stream.read()
    digests: list[str] = []
    end = data.rfind(b"\n") + 1
    found = data.find(_ERASURE, 0, end)
    while found >= 0:
        line_end = data.index(b"\n", found) + 1
        with suppress(ValueError):  # Damage is for `verify` to report.
            body = parse(data[data.rfind(b"\n", 0, found) + 1 : line_end]).body
            digests += msgspec.json.decode(body, type=EventsErased).key_digests
        found = data.find(_ERASURE, line_end, end)
    return digests, start + end
