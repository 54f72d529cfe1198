"""What hooks leave for each other."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Generic, Literal, TypeVar

import msgspec

from ledger.home import Home

T = TypeVar("T")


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
