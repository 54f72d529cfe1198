"""How far the views have got: the one row of the table `progress`."""

from typing import TYPE_CHECKING

from msgspec import Struct, json

from ledger.log.format import Link
from ledger.projectors.engine import catalog
from ledger.schemas.base import Frontier

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Links = dict[str, Link]


class FactsSaved(Struct, frozen=True):
    """When the facts were last saved. `basis` is a digest of the views that bear on them all."""

    frontier: Frontier
    changes: dict[str, int]
    basis: str


class ViewPosition(Struct, frozen=True):
    """`stamp` and `links` say how far the log was read. `generation` changes with each rebuild.

    `changes` counts the loads that changed each table, and leaves out those that have no rows.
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


def read_position(connection: "DuckDBPyConnection") -> ViewPosition | None:
    """None if other code made the views."""
    [(fingerprint, stamp, links, generation, changes, materialized, saved)] = connection.execute(
        """SELECT fingerprint, stamp, links, generation, changes, materialized, facts_saved
           FROM progress"""
    ).fetchall()
    if fingerprint != catalog.fingerprint():
        return None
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
