"""The whole database schema: generated tables, then every projector's `.sql` file.

A file that builds on others names them on its first line, as in `-- needs: repos, conversations`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from msgspec import json

from ledger.projectors.engine.cache import code_version
from ledger.projectors.engine.tables import Table, table_name
from ledger.schemas.registry import event_type, event_types

RECORDED_REPOS = "recorded_repos"
"""Made from most tables, but changed only by a new name. It counts as a source of its own."""
SESSION_TRAITS = "session_traits"
"""Likewise: most new heads of conversations leave its rows as they were."""
_OWN_SOURCES = (RECORDED_REPOS, SESSION_TRAITS)
_ENGINE = Path(__file__).parent
_NEEDS = re.compile(r"\A-- needs: (.*)")
_VIEW_NAME = re.compile(r"(CREATE (?:OR REPLACE )?VIEW [\w.]+) AS\b")
_DEFINED = re.compile(r"(?:OR REPLACE )?(?:VIEW|MACRO|TABLE) ([\w.]+)")
_COMMENT = re.compile(r"^\s*--.*", re.MULTILINE)
_NAME = re.compile(r"(?:main\.)?(\w+(?:\.\w+)?)")
_UNIONS = {
    "members": "item_events",
    "reviewable": "reviewable_items",
    "searchable": "searchable_items",
}
"""Each projector may add views to these schemas. The view named here is their union."""
_OUTLINE = {
    "key": "VARCHAR",
    "revision": "BIGINT",
    "time": "TIMESTAMP",
    "session": "VARCHAR",
    "repo": "VARCHAR",
    "evidence": 'STRUCT("ref" VARCHAR, "quote" VARCHAR)[]',
}
"""Fields that many types share. `history.outlines` is a table of them, with a row for any event."""
_CONTENT = {"item": "VARCHAR", "text": "VARCHAR", "source": "VARCHAR", "path": "VARCHAR"}
"""The view `history.all_events` adds these. It joins all tables, which is slow to plan."""
_mentions: dict[str, list[str]] = {}


@cache
def tables() -> dict[str, Table]:
    """Return the history table of each event type, by the type's tag."""
    return {name: table_of(kind) for name, kind in event_types().items()}


@cache
def table(kind: str) -> Table | None:
    """That of one type, if it is known. To make them all costs as much as to load a few events."""
    found = event_type(kind)
    return None if found is None else table_of(found)


table_of = cache(Table)


@cache
def schema() -> str:
    projectors = "\n".join(_projector_scripts())
    script = "\n".join(
        [
            (_ENGINE / "base.sql").read_text("utf-8"),
            *(table.definition() for table in tables().values()),
            f"CREATE TABLE history.outlines AS {outlines('unread')};",
            _all_events(),
            _all_repos(),
            projectors,
            *_unions(projectors),
        ]
    )
    # Checking each view as it is created would be two thirds of the cost of a new database.
    return _VIEW_NAME.sub(r"\1 WITH (DEFER_BINDING) AS", script)


def fingerprint() -> str:
    """Changes with any event type or view, which makes stored views outdated.

    It reads their files, since building the schema would add a tenth to every read.
    """
    return code_version("schemas/*.py", "projectors/*.sql", "projectors/engine/*.*")


def history(kind: str) -> str:
    """The table of an event type, or of the events that are `unread`."""
    return f"history.{table_name(kind)}"


def outlines(kind: str) -> str:
    """A query for the outlines of all events in that table."""
    return _select(kind, _OUTLINE)


@cache
def sources(name: str) -> frozenset[str]:
    """The tables, views and macros that a view is made from, and more: any mention counts."""
    found, waiting = set(), [name]
    while waiting:
        found.add(word := waiting.pop())
        waiting += set(mentions().get(word, ())) - found
    return frozenset(found)


def sources_of(query: str) -> frozenset[str]:
    return frozenset[str]().union(*map(sources, mentions().keys() & _NAME.findall(query)))


def mentions() -> dict[str, list[str]]:
    """The tables, views and macros that the definition of each view and macro names."""
    if not _mentions:
        words: defaultdict[str, set[str]] = defaultdict(set)
        for statement in _COMMENT.sub("", schema()).split("CREATE "):
            if defined := _DEFINED.match(statement):
                is_source = defined[1] in _OWN_SOURCES or statement.startswith("TABLE")
                words[defined[1]].update(() if is_source else _NAME.findall(statement))
        _mentions.update({name: sorted(words.keys() & used) for name, used in words.items()})
    return _mentions


def recall_mentions(stored: str) -> None:
    """Take them from views that this code made, which spares building the schema to find them."""
    if not _mentions:
        _mentions.update(json.decode(stored))


def _projector_scripts() -> list[str]:
    scripts = {path.stem: path.read_text("utf-8") for path in sorted(_ENGINE.parent.glob("*.sql"))}
    needs = {
        name: re.findall(r"\w+", match[1]) if (match := _NEEDS.match(script)) else []
        for name, script in scripts.items()
    }
    return [scripts[name] for name in TopologicalSorter(needs).static_order()]


def _unions(script: str) -> Iterator[str]:
    for schema_name, union in _UNIONS.items():
        if views := re.findall(rf"CREATE VIEW ({schema_name}\.\w+)", script):
            parts = " UNION ALL BY NAME ".join(f"FROM {view}" for view in views)
            yield f"CREATE VIEW {union} AS {parts};"


def _all_events() -> str:
    parts = (_select(kind, _OUTLINE | _CONTENT) for kind in (*tables(), "unread"))
    return f"CREATE VIEW history.all_events AS {' UNION ALL '.join(parts)};"


def _select(kind: str, columns: dict[str, str]) -> str:
    known = None if kind == "unread" else table(kind)
    present = known.columns if known else {}
    common = ", ".join(
        f'"{name}"' if present.get(name) == sql_type else f'NULL::{sql_type} AS "{name}"'
        for name, sql_type in columns.items()
    )
    name = f"'{kind}'" if known else "type"
    return f"SELECT writer, seq, clock, run, stamp, {name} AS type, {common} FROM {history(kind)}"


def _all_repos() -> str:
    """Narrower than `all_events`, so that an event which names no repo leaves the repos alone."""
    parts = (
        f"SELECT writer, seq, repo FROM history.{table.name}"
        for table in tables().values()
        if "repo" in table.columns
    )
    return f"CREATE VIEW history.all_repos AS {' UNION ALL '.join(parts)};"
