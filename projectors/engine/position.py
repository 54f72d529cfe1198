"""How far the views have got: the one row of the table `progress`."""

from typing import TYPE_CHECKING

from msgspec import Struct, json

from ledger.log.format import Link
from ledger.projectors.engine import catalog

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Links = dict[str, Link]


class ViewPosition(Struct, frozen=True):
    """`stamp` and `links` say how far the log was read. `generation` changes with each rebuild.

    `changes` counts the loads that changed each table, and leaves out those that have no rows.
    `materialized` names the views whose saved rows are current.
    """

    stamp: str = ""
    links: Links = {}
    generation: str = ""
    changes: dict[str, int] = {}
    materialized: list[str] = []


def read_position(connection: "DuckDBPyConnection") -> ViewPosition | None:
    """None if other code made the views."""
    [(fingerprint, stamp, links, generation, changes, materialized)] = connection.execute(
        "SELECT fingerprint, stamp, links, generation, changes, materialized FROM progress"
    ).fetchall()
    if fingerprint != catalog.fingerprint():
        return None
    links = json.decode(links, type=Links)
    return ViewPosition(stamp, links, generation, json.decode(changes), materialized)


def write_position(connection: "DuckDBPyConnection", at: ViewPosition) -> None:
    links, changes = (json.encode(value).decode() for value in (at.links, at.changes))
    connection.execute(
        """UPDATE progress SET fingerprint = ?, stamp = ?, links = ?, generation = ?, changes = ?,
                               materialized = ?""",
        [catalog.fingerprint(), at.stamp, links, at.generation, changes, at.materialized],
    )
