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

MATERIALIZED_VIEWS = (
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
"""The first takes about as long to save as all the rest."""


def unaffected(views: Sequence[str], changed_tables: Collection[str]) -> list[str]:
    return [view for view in views if catalog.sources(view).isdisjoint(changed_tables)]


def save(connection: "DuckDBPyConnection", current: Sequence[str]) -> None:
    """Save the rows of all but the `current` views. None counts as saved until all are."""
    from ledger.projectors.engine.connections import side_by_side

    if stale := [view for view in MATERIALIZED_VIEWS if view not in current]:
        side_by_side(connection, partial(_save, stale[:1]), partial(_save, stale[1:]))
        connection.execute("UPDATE progress SET materialized = ?", [MATERIALIZED_VIEWS])


def _save(views: Sequence[str], connection: "DuckDBPyConnection") -> None:
    for view in views:
        connection.execute(f"CREATE OR REPLACE TABLE materialized.{view} AS FROM {view}")


def stand_in(view: str) -> str:
    """A temporary name hides the lasting one, inside other views too."""
    return f"CREATE TEMPORARY VIEW {view} WITH (DEFER_BINDING) AS FROM store.materialized.{view};"
