"""Projections kept as plain files, for the callers that cannot wait for DuckDB to start."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import msgspec

from ledger.home import INSTALLED_NS, Home

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

T = TypeVar("T")


class Prepared:
    """What a projector module offers as its `SNAPSHOT`. It can be deleted at any time."""

    is_bulky = False
    """Whether the time to make it follows the size of the log."""

    def update(self, home: Home, reading: "Reading") -> object:
        """Make the files agree with `reading`. The caller holds the `refresh` lock."""
        raise NotImplementedError

    def discard(self, home: Home) -> None:
        raise NotImplementedError


class Snapshot(Prepared, Generic[T]):
    """One value that is computed from the views, and stamped with the state of the log."""

    def __init__(self, name: str, kind: type[T], compute: "Callable[[Reading], T]") -> None:
        self.name = name
        self.kind = kind
        self.compute = compute

    def load(self, home: Home, stamp: str | None) -> T | None:
        """The stored value, if it was made at the log's `stamp`. With None, any age will do."""
        return read_stamped(
            self._path(home), self.kind, None if stamp is None else versioned(stamp)
        )

    def update(self, home: Home, reading: "Reading") -> T:
        value = self.load(home, reading.stamp)
        if value is None:
            value = self.compute(reading)
            home.publish(self._path(home), stamped(value, versioned(reading.stamp)))
        return value

    def discard(self, home: Home) -> None:
        self._path(home).unlink(missing_ok=True)

    def _path(self, home: Home) -> Path:
        return home.views / f"{self.name}.json"


def stamped(value: object, stamp: str) -> bytes:
    """The content of a file that says, on its first line, what state its value holds for."""
    return f"{stamp}\n".encode() + msgspec.json.encode(value)


def read_stamped(path: Path, kind: type[T], stamp: str | None) -> T | None:
    """None if the file is absent or spoilt, or if a `stamp` is given and it has another."""
    with suppress(FileNotFoundError, ValueError):
        made_at, _, content = path.read_bytes().partition(b"\n")
        if stamp is None or made_at == stamp.encode():
            return msgspec.json.decode(content, type=kind)
    return None


def versioned(stamp: str) -> str:
    """The log's stamp with this installation's, since an upgrade may project differently."""
    return f"{INSTALLED_NS} {stamp}"


def update_all(snapshots: Collection[Prepared], home: Home, reading: "Reading") -> None:
    """The caller holds the `refresh` lock. The small ones are made beside the bulky."""
    from ledger.projectors.engine.connections import side_by_side

    def update(is_bulky: bool, reading: "Reading") -> None:
        for snapshot in snapshots:
            if snapshot.is_bulky == is_bulky:
                snapshot.update(home, reading)

    side_by_side(
        reading.connection,
        lambda _: update(True, reading),
        lambda connection: update(False, reading.on(connection)),
    )
