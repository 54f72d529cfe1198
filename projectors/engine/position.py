"""How far the views have got: the one row of the table `progress`."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from msgspec import Struct, json

from ledger.log.format import Link
from ledger.projectors.engine import catalog
from ledger.schemas.base import Frontier

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Links = dict[str, Link]


class FactsSaved(Struct, frozen=True):
    """When the facts were last saved. `basis` is a digest of the views that bear on them all.

    `touched` has, for the last few versions before this one, the names that were saved since.
    """

    frontier: Frontier
    changes: dict[str, int]
    basis: str
    version: str
    touched: dict[str, list[str]]


class ViewPosition(Struct, frozen=True):
    """`stamp` and `links` say how far the log was read. `generation` changes with each rebuild.

    `changes` has, for each table with rows, the number of events after the load that last changed
    it. Unlike a count of loads, that means the same if a load is lost and done again.
    `materialized` names the views whose saved rows are current. Without `facts_saved`, those of
    the facts are of no use in making them current.
    """

    stamp: str = ""
    links: Links = {}
    generation: str = ""
    changes: dict[str, int] = {}
    materialized: list[str] = []
    facts_saved: FactsSaved | None = None

    @property
    def frontier(self) -> Frontier:
        return {writer: link.seq for writer, link in self.links.items()}

    def version_of(self, *views: str) -> str:
        tables = frozenset[str]().union(*map(catalog.sources, views))
        changes = (at for table, at in self.changes.items() if table in tables)
        return f"{self.generation}@{max(changes, default=0)}"

    def has(self, stamp: str, views: Collection[str]) -> bool:
        """Whether the log was read up to `stamp`, and these views are saved."""
        return self.stamp == stamp and set(views) <= set(self.materialized)


def read_position(connection: "DuckDBPyConnection") -> ViewPosition | None:
    """None if other code made the views."""
    [(fingerprint, mentions, stamp, links, generation, changes, materialized, saved)] = (
        connection.execute(
            """SELECT fingerprint, mentions, stamp, links, generation, changes, materialized,
                      facts_saved
               FROM progress"""
        ).fetchall()
    )
    if fingerprint != catalog.fingerprint():
        return None
    catalog.recall_mentions(mentions)
    links, saved = json.decode(links, type=Links), json.decode(saved, type=FactsSaved | None)
    return ViewPosition(stamp, links, generation, json.decode(changes), materialized, saved)


def write_position(connection: "DuckDBPyConnection", at: ViewPosition) -> None:
    links, changes, saved = (
        json.encode(v).decode() for v in (at.links, at.changes, at.facts_saved)
    )
    connection.execute(
        """UPDATE progress SET fingerprint = ?, stamp = ?, links = ?, generation = ?, changes = ?,
                               materialized = ?, facts_saved = ?""",
        [catalog.fingerprint(), at.stamp, links, at.generation, changes, at.materialized, saved],
    )
