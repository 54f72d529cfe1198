"""Which facts some events can change, so that the same views can be worked out for those alone.

A fact's row depends on its own events, and on the facts that it is tied to: by a subject, a merge,
a conflict or a succession. All that is tied to a touched fact, however far away, counts as touched.
Ids and subjects are both called names here, and a tie that no longer counts is followed too: to
work out a fact needlessly does no harm.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

from ledger.projectors.engine.catalog import SESSION_TRAITS
from ledger.projectors.engine.position import FactsSaved, ViewPosition

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MAX_NAMES = 1_000
"""Past this, to pick the facts out costs about as much as to work them all out."""

NAMED_BY = {
    "history.fact_stated": "subject, fact_id(repo, agent, subject)",
    "history.item_decided": "item",
    "history.facts_merged": 'item, "into"',
    "history.conflict_found": "item, rival",
    "history.freshness_checked": "item",
}
"""The names that an event of each table bears on."""

_ARRIVED = "is_past(writer, seq, $writers, $seqs)"
# An event may cease to count when another arrives with its key, or retracts that key.
_KEYS = f"""
    SELECT if(type = 'event.retracted', evidence[1].ref, key) FROM history.outlines
    WHERE {_ARRIVED}
"""
_IS_TOUCHED = f"({_ARRIVED} OR key IN (FROM touched_keys))"
_OVERRULED = f"""
    SELECT [item] FROM history.item_decided SEMI JOIN (
        SELECT unnest(supersedes) AS earlier FROM history.item_decided WHERE {_IS_TOUCHED}
    ) ON earlier IN (writer || ':' || seq, key)
"""
_IN_TOUCHED_SESSIONS = f"""
    SELECT [subject] FROM history.fact_stated
    WHERE session IN (SELECT session FROM history.session_recorded WHERE {_IS_TOUCHED})
"""
_TIED = """
    WITH RECURSIVE ties AS MATERIALIZED (
        SELECT alias AS one, subject AS other FROM query_table($aliases)
        UNION ALL
        SELECT subject, lesson.successor FROM history.fact_stated WHERE lesson.successor IS NOT NULL
        UNION ALL SELECT item, successor FROM history.item_decided WHERE successor IS NOT NULL
        UNION ALL SELECT item, "into" FROM history.facts_merged
        UNION ALL SELECT item, rival FROM history.conflict_found
    ), reached (name) AS (
        SELECT unnest($names::VARCHAR[])
        UNION
        SELECT other FROM (FROM ties UNION ALL SELECT other, one FROM ties)
        JOIN reached ON name = one
    )
    FROM reached LIMIT $most
"""


def named_since(
    connection: "DuckDBPyConnection", saved: FactsSaved, now: ViewPosition
) -> list[str]:
    """The names that the events since `saved` bear on. It gives up somewhere past `MAX_NAMES`."""
    changed = {table for table, at in now.changes.items() if at != saved.changes.get(table)}
    parts = [
        f"SELECT [{names}] FROM {table} WHERE {_IS_TOUCHED}"
        for table, names in NAMED_BY.items()
        if table in changed
    ]
    parts += [_OVERRULED] if "history.item_decided" in changed else []
    parts += [_IN_TOUCHED_SESSIONS] if SESSION_TRAITS in changed else []
    if not parts:
        return []
    rows = connection.execute(
        f"""WITH touched_keys AS ({_KEYS})
            SELECT DISTINCT unnest(names) FROM ({" UNION ALL ".join(parts)}) AS touched (names)
            LIMIT {MAX_NAMES + 1}""",
        {"writers": list(saved.frontier), "seqs": list(saved.frontier.values())},
    ).fetchall()
    return [name for (name,) in rows]


def tied_to(
    connection: "DuckDBPyConnection", names: Collection[str], aliases: str = "fact_aliases"
) -> list[str] | None:
    """These names and all that are tied to them, or None if that is too many.

    The table of `aliases` may be out of date, if `names` has both names of each fact that it lacks.
    """
    if 0 < len(names) <= MAX_NAMES:
        parameters = {"names": list(names), "aliases": aliases, "most": MAX_NAMES + 1}
        names = [name for (name,) in connection.execute(_TIED, parameters).fetchall()]
    return list(names) if len(names) <= MAX_NAMES else None


def narrow(connection: "DuckDBPyConnection", names: list[str] | None) -> None:
    """Have the views of facts work out only those that `tied_to` gave. With None, all again."""
    connection.execute("SET VARIABLE fact_names = ?::VARCHAR[]", [names])
