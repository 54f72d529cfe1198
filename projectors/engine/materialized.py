"""Saved rows of the views that most reads need and that are expensive to plan.

A refresh saves them in the schema `materialized`. They stand in for their views until an event
arrives that the view is made from. Of the facts, only those that it touches are then saved again.
"""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ledger.projectors.engine import catalog, touched_facts
from ledger.projectors.engine.position import FactsSaved, ViewPosition, write_position

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

BASIS = ("repo_aliases", "adopted_versions")
"""A change to their rows may change any fact."""
FACTS = {"fact_aliases": "alias", "facts": "id", "machine_facts": "id"}
"""They are saved together. Each has its column that names the fact."""
VERSIONS_FOLLOWED = 3
"""A write may save the facts that often before it updates the snapshots."""
SHARED = (*BASIS, "fact_aliases", "repo_lookup", "facts")
"""Most other views mention these, often several times, and DuckDB plans each mention afresh. So a
reading that has no saved rows of them copies each when a query first needs it."""
FOR_NAMES = ("repo_aliases", "repo_names", "repo_lookup")
"""What finding a repo by its name reads."""
FOR_DECISIONS = (
    *BASIS,
    *FACTS,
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


def save(
    connection: "DuckDBPyConnection", wanted: Collection[str], at: ViewPosition
) -> ViewPosition:
    """Save the `wanted` views that are not current, each from the rows of those before it."""
    from ledger.projectors.engine.connections import transaction

    if not FACTS.keys().isdisjoint(wanted):
        wanted = {*wanted, *BASIS, *FACTS}
    stale = [view for view in MATERIALIZED_VIEWS if view in wanted and view not in at.materialized]
    if not stale:
        return at
    with ExitStack() as saving:
        # A rollback leaves variables as they are, and a replay may follow on this connection.
        saving.callback(touched_facts.narrow, connection, None)
        saving.enter_context(transaction(connection))
        connection.execute("".join(map(stand_in, at.materialized)))
        _save_whole(connection, [view for view in stale if view in BASIS])
        if facts := [view for view in stale if view in FACTS]:
            at = replace(at, facts_saved=_save_facts(connection, facts, at))
        _save_whole(connection, [view for view in stale if view not in (*BASIS, *FACTS)])
        at = replace(at, materialized=[*at.materialized, *stale])
        connection.execute("".join(f"DROP VIEW temp.{view};" for view in at.materialized))
        write_position(connection, at)
    return at


def _save_whole(connection: "DuckDBPyConnection", views: Sequence[str]) -> None:
    for view in views:
        connection.execute(f"CREATE OR REPLACE TABLE materialized.{view} AS FROM {view}")
        connection.execute(stand_in(view))


def _save_facts(
    connection: "DuckDBPyConnection", views: Sequence[str], at: ViewPosition
) -> FactsSaved:
    digests = (f"(SELECT sum(hash(each)) FROM {view} AS each)" for view in BASIS)
    basis = str(connection.execute(f"SELECT {', '.join(digests)}").fetchall())
    former, names, since = at.facts_saved, None, {}
    if former and former.basis == basis:
        touched = touched_facts.named_since(connection, former, at)
        names = touched_facts.tied_to(connection, touched, "materialized.fact_aliases")
    if former and names is not None:
        _save_named(connection, views, names)
        latest = [*former.touched.items(), (former.version, [])][-VERSIONS_FOLLOWED:]
        since = {version: sorted({*earlier, *names}) for version, earlier in latest}
    else:
        _save_whole(connection, views)
    return FactsSaved(at.frontier, at.changes, basis, at.version_of(*FACTS), since)


def _save_named(connection: "DuckDBPyConnection", views: Sequence[str], names: list[str]) -> None:
    touched_facts.narrow(connection, names)
    for view in views if names else ():
        connection.execute(f"CREATE TEMPORARY TABLE {view} AS FROM {view}")
        connection.execute(
            f"""DELETE FROM materialized.{view} WHERE is_wanted({FACTS[view]});
                INSERT INTO materialized.{view} FROM {view}"""
        )
    touched_facts.narrow(connection, None)
    connection.execute("".join(f"DROP TABLE IF EXISTS temp.{v}; {stand_in(v)}" for v in views))


def stand_in(view: str) -> str:
    """A temporary name hides the lasting one, inside other views too."""
    return f"CREATE TEMPORARY VIEW {view} WITH (DEFER_BINDING) AS FROM store.materialized.{view};"
