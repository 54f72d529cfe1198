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

FOUNDATIONS = ("repo_aliases", "adopted_versions", "fact_aliases")
"""Most other views mention these, often several times, and DuckDB plans each mention afresh."""
SHARED = (*FOUNDATIONS, "repo_lookup", "facts")
"""A reading that has no saved rows of these copies each when a query first needs it."""
_FACTS = ("facts", "machine_facts")
"""They take about as long to save as all that follow them."""
FOR_NAMES = ("repo_aliases", "repo_names", "repo_lookup")
"""What finding a repo by its name reads."""
FOR_DECISIONS = (
    *FOUNDATIONS,
    *_FACTS,
    "repo_names",
    "repo_lookup",
    "captured_twins",
    "judged_skills",
    "judged_findings",
    "candidate_runs",
    "cores",
    "layers",
)
"""What decisions and briefs read."""
MATERIALIZED_VIEWS = (*FOR_DECISIONS, "item_events")
"""In the order of saving."""
EMPTY_WITHOUT = {
    "adopted_versions": "history.versions_chosen",
    "fact_aliases": "history.fact_stated",
    "facts": "history.fact_stated",
    "machine_facts": "history.fact_stated",
    "judged_skills": "history.skill_mined",
    "judged_findings": "history.finding_reported",
    "candidate_runs": "history.run_proposed",
    "cores": "history.artifact_built",
    "layers": "history.artifact_built",
}
"""Until that table has a row, no other event can change the view."""


def unaffected(
    views: Sequence[str], changed: Collection[str], filled: Collection[str]
) -> list[str]:
    """Those whose saved rows still hold, given the tables that `changed` and that have rows."""
    return [
        view
        for view in views
        if (view in EMPTY_WITHOUT and EMPTY_WITHOUT[view] not in filled)
        or catalog.sources(view).isdisjoint(changed)
    ]


def save(connection: "DuckDBPyConnection", wanted: Collection[str], current: Sequence[str]) -> None:
    """Save the `wanted` views that are not `current`. None counts as saved until all are."""
    from ledger.projectors.engine.connections import side_by_side

    if stale := [view for view in MATERIALIZED_VIEWS if view in wanted and view not in current]:
        first = [view for view in stale if view in FOUNDATIONS]
        facts = [view for view in stale if view in _FACTS]
        rest = [view for view in stale if view not in (*first, *facts)]
        if facts and rest:
            _save(first, current, connection)
            saved = [*current, *first]
            side_by_side(connection, partial(_save, facts, saved), partial(_save, rest, saved))
        else:
            _save(stale, current, connection)
        connection.execute("UPDATE progress SET materialized = ?", [[*current, *stale]])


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
