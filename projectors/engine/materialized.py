"""Saved rows of the views that most reads need and that are expensive to plan.

A refresh saves them in the schema `materialized`. They stand in for their views until an event
arrives that the view is made from.
"""

from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ledger.projectors.engine import catalog

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FOUNDATIONS = ("repo_aliases", "fact_aliases")
"""Most other views mention these, often several times, and DuckDB plans each mention afresh."""
MATERIALIZED_VIEWS = (
    *FOUNDATIONS,
    "facts",
    "repo_names",
    "repo_lookup",
    "judged_skills",
    "judged_findings",
    "candidate_runs",
    "cores",
    "layers",
    "item_events",
)
"""In the order of saving. `facts` takes about as long as all that follow it."""


def unaffected(views: Sequence[str], changed_tables: Collection[str]) -> list[str]:
    return [view for view in views if catalog.sources(view).isdisjoint(changed_tables)]


def save(connection: "DuckDBPyConnection", current: Sequence[str]) -> None:
    """Save the rows of all but the `current` views. None counts as saved until all are."""
    from ledger.projectors.engine.connections import side_by_side

    if stale := [view for view in MATERIALIZED_VIEWS if view not in current]:
        _save([view for view in stale if view in FOUNDATIONS], current, connection)
        rest, saved = [view for view in stale if view not in FOUNDATIONS], {*current, *FOUNDATIONS}
        side_by_side(connection, partial(_save, rest[:1], saved), partial(_save, rest[1:], saved))
        connection.execute("UPDATE progress SET materialized = ?", [MATERIALIZED_VIEWS])


def _save(views: Sequence[str], saved: Collection[str], connection: "DuckDBPyConnection") -> None:
    """Each is made from the rows of those that were `saved` before it."""
    try:
        connection.execute("".join(map(stand_in, saved)))
        for view in views:
            connection.execute(f"CREATE OR REPLACE TABLE materialized.{view} AS FROM {view}")
            connection.execute(stand_in(view))
    finally:
        connection.execute("".join(f"DROP VIEW IF EXISTS temp.{v};" for v in (*saved, *views)))


def stand_in(view: str) -> str:
    """A temporary name hides the lasting one, inside other views too."""
    return f"CREATE TEMPORARY VIEW {view} WITH (DEFER_BINDING) AS FROM store.materialized.{view};"
