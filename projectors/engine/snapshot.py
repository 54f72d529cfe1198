"""Projections kept as plain files, for the callers that cannot wait for DuckDB to start."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Generic, TypeVar

from ledger.home import Home
from ledger.projectors.engine.cache import Cache, code_version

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
        return Cache(home, home.views).get(f"{self.name}.json", self.kind, stamp)

    def update(self, home: Home, reading: "Reading") -> T:
        return Cache(home, home.views).get_or_compute(
            f"{self.name}.json", self.kind, reading.stamp, lambda: self.recompute(home, reading)
        )

    def recompute(self, home: Home, reading: "Reading") -> T:
        """What `compute` gives at the head. A subclass may reuse parts that it keeps in `home`."""
        return self.compute(reading)

    def discard(self, home: Home) -> None:
        Cache(home, home.views).remove(f"{self.name}.json")


def versioned(state: str) -> str:
    """A stamp for what is not kept in a `Cache`, since an upgrade may project differently."""
    return f"{code_version()} {state}"


def update_all(snapshots: Collection[Prepared], home: Home, reading: "Reading") -> None:
    """The caller holds the `refresh` lock. The small ones are made beside the bulky."""
    from ledger.projectors.engine.connections import side_by_side

    def update(is_bulky: bool, reading: "Reading") -> None:
        for snapshot in snapshots:
            if snapshot.is_bulky == is_bulky:
                snapshot.update(home, reading)

    if not any(snapshot.is_bulky for snapshot in snapshots):
        update(False, reading)
        return
    side_by_side(
        reading.connection,
        lambda _: update(True, reading),
        lambda connection: update(False, reading.on(connection)),
    )
