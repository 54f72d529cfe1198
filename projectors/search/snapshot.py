"""The index as one of the home's snapshots: stamped with the log that it was made from.

The stamp is written after the index has committed. An update that is killed leaves the old stamp,
and the next one does the same work again, which is harmless.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from ledger.home import Home
from ledger.projectors.engine.snapshot import Snapshot, versioned
from ledger.schemas.base import Frontier

if TYPE_CHECKING:
    from ledger.projectors.engine.reading import Reading


class Progress(Struct, frozen=True):
    """`origin` tells the installation, and the log read up to `frontier`, from any other."""

    origin: str
    frontier: Frontier
    repo_names: dict[str, str]


def _progress(reading: "Reading") -> Progress:
    from ledger.projectors.briefing import repo_names

    return Progress(versioned(reading.generation), reading.frontier, repo_names(reading))


class SearchIndex(Snapshot[Progress]):
    """The stored value says how far the files in `folder` have got."""

    def __init__(self, name: str) -> None:
        super().__init__(name, Progress, _progress)

    def folder(self, home: Home) -> Path:
        return home.views / self.name

    def update(self, home: Home, reading: "Reading") -> Progress:
        if self.load(home, reading.stamp) is None:
            self._catch_up(home, reading, self.load(home, None))
        return super().update(home, reading)

    def discard(self, home: Home) -> None:
        from shutil import rmtree

        super().discard(home)
        with suppress(FileNotFoundError):
            rmtree(self.folder(home))

    def _catch_up(self, home: Home, reading: "Reading", held: Progress | None) -> None:
        from ledger.projectors.search import indexing

        folder = self.folder(home)
        is_ours = held and held.origin == versioned(reading.generation)
        if not (held and is_ours and indexing.amend(folder, reading, held.frontier)):
            self.discard(home)
            indexing.build(home.ensure(folder), reading)


class PastIndex(SearchIndex):
    """The index at the point last asked for: the head's files, with later texts masked."""

    def update(self, home: Home, reading: "Reading") -> Progress:
        held = self.load(home, reading.stamp)
        if not (held and held.frontier == reading.frontier):
            self.discard(home)
            self._catch_up(home, reading, self._link_to_head(home))
        return Snapshot.update(self, home, reading)

    def _link_to_head(self, home: Home) -> Progress | None:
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
