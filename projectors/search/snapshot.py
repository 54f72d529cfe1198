"""The index as one of the home's snapshots: stamped with the log that it was made from.

The stamp is written after the index has committed. An update that is killed leaves the old stamp,
and the next one does the same work again, which is harmless.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from ledger.home import Home
from ledger.projectors.engine.cache import Cache
from ledger.projectors.engine.snapshot import Snapshot, versioned
from ledger.projectors.work import dropped_work
from ledger.schemas.base import Frontier

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading


class IndexPosition(Struct, frozen=True):
    """`origin` tells the installation, and the log read up to `frontier`, from any other.

    `machine_facts` gives the places of each fact that holds on some machines only, and `dropped`
    the fate of each session whose work does not stand.
    """

    origin: str
    frontier: Frontier
    repo_names: dict[str, str]
    machine_facts: dict[str, list[str]]
    dropped: dict[str, str]


def _progress(reading: "Reading") -> IndexPosition:
    from ledger.projectors.briefing import repo_names

    places = dict(reading.execute("SELECT id, places FROM machine_facts"))
    origin = versioned(reading.generation)
    return IndexPosition(
        origin, reading.frontier, repo_names(reading), places, dropped_work(reading)
    )


class SearchIndex(Snapshot[IndexPosition]):
    """The stored value says how far the files in `folder` have got."""

    is_bulky = True

    def __init__(self, name: str) -> None:
        super().__init__(name, IndexPosition, _progress)

    def folder(self, home: Home) -> Path:
        return home.views / self.name

    def update(self, home: Home, reading: "Reading") -> IndexPosition:
        if self.load(home, reading.stamp) is None:
            self._catch_up(home, reading, self.load(home, None))
        return super().update(home, reading)

    def discard(self, home: Home) -> None:
        from shutil import rmtree

        super().discard(home)
        with suppress(FileNotFoundError):
            rmtree(self.folder(home))

    def _catch_up(self, home: Home, reading: "Reading", held: IndexPosition | None) -> None:
        from ledger.projectors.search import writer

        folder = self.folder(home)
        is_ours = held and held.origin == versioned(reading.generation)
        if not (held and is_ours and writer.amend(folder, reading, held.frontier)):
            self.discard(home)
            writer.build(home.ensure(folder), reading)


class PastIndex(SearchIndex):
    """The index at the point last asked for: the head's files, with later texts masked."""

    def update(self, home: Home, reading: "Reading") -> IndexPosition:
        held = self.load(home, reading.stamp)
        if not (held and held.frontier == reading.frontier):
            self.discard(home)
            self._catch_up(home, reading, self._link_to_head(home))
        return Snapshot.update(self, home, reading)

    def standing_at(self, home: Home, stamp: str, point: str | Frontier) -> IndexPosition | None:
        """Its progress, if it is known to be at `point` without a look at the views."""
        held = self.load(home, stamp)
        if held is None or point == held.frontier:
            return held
        return held if Cache(home, self.folder(home)).get("point.json", str) == point else None

    def name_point(self, home: Home, name: str) -> None:
        """`name` must mean this point for as long as the log stays as it is."""
        Cache(home, self.folder(home)).put("point.json", name)

    def _link_to_head(self, home: Home) -> IndexPosition | None:
        """Links will do for a copy, since tantivy never changes a file."""
        folder = home.ensure(self.folder(home))
        try:
            for file in SNAPSHOT.folder(home).iterdir():
                if file.suffix != ".lock":
                    (folder / file.name).hardlink_to(file)
        except OSError:
            return None
        return SNAPSHOT.load(home, None)


SNAPSHOT = SearchIndex("search")
PAST = PastIndex("search-past")
