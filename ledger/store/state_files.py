"""What hooks leave for each other: files in a spool, and values about a conversation."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Generic, Literal, TypeVar

import msgspec

from ledger.home import Home
from ledger.projectors.engine.lookups import Lookups, LookupTable
from ledger.sources.keys import digest

T = TypeVar("T")

SESSION_VALUES_KEPT_SECONDS = 30 * 86_400
_SESSION_VALUES = LookupTable(
    "session_values", "(session, name, value, written, PRIMARY KEY (session, name))"
)


class Spool(Generic[T]):
    """A folder of small named values, which any number of processes may write without a lock.

    What may hold stored text is under `views`, which erasure empties, or else must be `pending`.
    """

    def __init__(
        self, name: str, kind: type[T], area: Literal["views", "state", "pending"] = "views"
    ) -> None:
        self.name = name
        self.kind = kind
        self.area = area

    def folder(self, home: Home) -> Path:
        return home.root / self.area / "capture" / self.name

    def put(self, home: Home, name: str, value: T) -> None:
        home.publish(self.folder(home) / name, msgspec.msgpack.encode(value))

    def get(self, home: Home, name: str) -> T | None:
        with suppress(OSError, ValueError):
            return msgspec.msgpack.decode((self.folder(home) / name).read_bytes(), type=self.kind)
        return None

    def names(self, home: Home) -> list[str]:
        with suppress(OSError):
            return sorted(name for name in os.listdir(self.folder(home)) if name[0] != ".")
        return []

    def written(self, home: Home) -> dict[str, float]:
        """When each value was last put, in seconds since 1970."""
        times = {}
        for name in self.names(home):
            with suppress(OSError):
                times[name] = (self.folder(home) / name).stat().st_mtime
        return times

    def remove(self, home: Home, name: str) -> None:
        with suppress(OSError):
            (self.folder(home) / name).unlink()


class SessionValue(Generic[T]):
    """A small value for each conversation, in the hooks' SQLite file. It can be lost."""

    def __init__(self, name: str, kind: type[T]) -> None:
        self.name = name
        self.kind = kind

    def get(self, home: Home, session: str) -> T | None:
        with suppress(OSError):
            return self._read(Lookups.open(home), session)
        return None

    def update(self, home: Home, session: str, change: Callable[[T | None], T]) -> T | None:
        """Change it in one step, as an agent may run several hooks at once. Returns the old one."""
        lookups = Lookups.open(home, create=True)
        with lookups.transaction():
            old = self._read(lookups, session)
            new = msgspec.msgpack.encode(change(old))
            lookups.put(_SESSION_VALUES, [(digest(session), self.name, new, time.time())])
        return old

    def _read(self, lookups: Lookups, session: str) -> T | None:
        query = "SELECT value FROM session_values WHERE session = ? AND name = ?"
        for (value,) in lookups.rows(query, digest(session), self.name):
            with suppress(ValueError):
                return msgspec.msgpack.decode(value, type=self.kind)
        return None


def forget_old_sessions(home: Home) -> None:
    """Delete the hooks' saved state for sessions that have long been idle."""
    oldest = time.time() - SESSION_VALUES_KEPT_SECONDS
    with suppress(OSError):
        Lookups.open(home).rows("DELETE FROM session_values WHERE written < ?", oldest)
