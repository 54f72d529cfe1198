"""Saved rows of the views that most reads need and that are dear to plan.

A refresh saves them in the schema `kept`. They stand in for their views at the head, until an event
arrives that the view is made from.
"""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from ledger.projectors.engine import catalog

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

KEPT_VIEWS = (
    "repo_names",
    "facts",
    "judged_skills",
    "judged_findings",
    "candidate_runs",
    "cores",
    "layers",
    "item_events",
)
"""One that builds on another comes after it."""


def unaffected(views: Sequence[str], changed_tables: Collection[str]) -> list[str]:
    return [view for view in views if catalog.sources(view).isdisjoint(changed_tables)]


def save(connection: "DuckDBPyConnection", current: Sequence[str]) -> None:
    """Save the rows of all but the `current` views, inside the caller's transaction."""
    for view in KEPT_VIEWS:
        if view not in current:
            connection.execute(f"CREATE OR REPLACE TABLE kept.{view} AS FROM {view}")
        connection.execute(stand_in(view))
    connection.execute("UPDATE progress SET kept = ?", [KEPT_VIEWS])
    connection.execute("; ".join(f"DROP VIEW temp.{view}" for view in KEPT_VIEWS))


def stand_in(view: str) -> str:
    """A temporary name hides the lasting one, inside other views too."""
    return f"CREATE TEMPORARY VIEW {view} WITH (DEFER_BINDING) AS FROM store.kept.{view};"
