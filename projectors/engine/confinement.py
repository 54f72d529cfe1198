"""The views as an agent sees them: made from the events of some repos, and the global facts.

The whole schema is set up a second time, with each history table as a filtered view of the real
one. So no projector, command or query needs code of its own to stay within bounds.

An event is shown if the fields of its type tie it to one of the repos. One of a type with no such
field is hidden, unless it is listed here.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from duckdb import DuckDBPyConnection

from ledger.home import Home
from ledger.projectors.engine import catalog
from ledger.projectors.engine.connections import attach, transaction
from ledger.projectors.engine.tables import Table

_STORED_TABLE = re.compile(r"CREATE TABLE (history\.\w+|hidden|progress)\b[^;]*;")
_OWN_SESSION = "session IN (FROM own_sessions)"
_OWN_REPO = "repo IN (FROM own_repos)"

_OWNED = f"""
    CREATE TEMPORARY TABLE own_sessions AS
    SELECT session FROM history.session_recorded LEFT JOIN hidden USING (writer, seq)
    GROUP BY session
    HAVING arg_max_null(repo, (hidden.seq IS NULL, revision, clock)) IN (FROM own_repos);

    CREATE TEMPORARY TABLE global_facts AS
    SELECT unnest(aliases) AS alias, text, origin,
           origin IN ('import', 'model') AND text <> proposed AS is_reworded
    FROM shared_facts;

    CREATE TEMPORARY TABLE own_items AS
    SELECT alias AS item FROM global_facts
    UNION SELECT fact_id(repo, agent, subject) FROM history.fact_stated WHERE {_OWN_REPO}
    UNION SELECT skill FROM history.skill_mined WHERE {_OWN_REPO}
    UNION SELECT finding FROM history.finding_reported WHERE {_OWN_REPO}
    UNION SELECT artifact FROM history.artifact_built WHERE {_OWN_REPO}
    UNION SELECT run FROM history.run_proposed;

    CREATE TEMPORARY TABLE own_studies AS SELECT study FROM history.study_defined WHERE {_OWN_REPO};
    CREATE TEMPORARY TABLE own_projects AS
    SELECT project FROM history.issues_pulled WHERE {_OWN_REPO};
"""
_BY_FIELD = {
    "repo": _OWN_REPO,
    "session": _OWN_SESSION,
    "item": "item IN (FROM own_items)",
    "study": "study IN (FROM own_studies)",
    "project": "project IN (FROM own_projects)",
}
"""The first of these fields that a type has decides."""
_BY_TYPE = {
    "session.recorded": _OWN_SESSION,
    "fact.stated": "store.main.fact_id(repo, agent, subject) IN (FROM own_items)",
    "facts.merged": 'item IN (FROM own_items) AND "into" IN (FROM own_items)',
    "conflict.found": "item IN (FROM own_items) AND rival IN (FROM own_items)",
    "run.started": "true",
    "run.proposed": "true",
    "versions.chosen": "true",
}
_NO_QUOTES = "[struct_pack(ref := cited.ref, quote := '') FOR cited IN evidence]"
_SERVED = """(
    SELECT any_value(shared) FROM global_facts AS shared
    WHERE shared.alias = store.main.fact_id(repo, agent, subject)
)"""
_IS_FOREIGN = f"repo IS NULL AND coalesce(NOT {_OWN_SESSION}, false)"
_REWORDED = "(SELECT alias FROM global_facts WHERE is_reworded)"
_MASKS = {
    # A global fact that was learned elsewhere shows the words that are served, and no others.
    "history.fact_stated": f"""
        if(coalesce({_OWN_SESSION}, {_OWN_REPO}, false), evidence, {_NO_QUOTES}) AS evidence,
        if({_IS_FOREIGN}, {_SERVED}.text, text) AS text,
        if({_IS_FOREIGN}, {_SERVED}.origin, origin) AS origin,
        if({_IS_FOREIGN} AND text <> {_SERVED}.text,
           'id:' || store.main.fact_id(repo, agent, subject), subject) AS subject,
        if({_IS_FOREIGN} AND text <> {_SERVED}.text, [], cues) AS cues
    """,
    # Nor do the first words of a draft show, if a person approved it only in others.
    "history.item_decided": f"""if(
        item IN {_REWORDED}, (SELECT any_value(shared.text) FROM global_facts AS shared
                              WHERE alias = item), text
    ) AS text""",
    "history.facts_merged": f"if(item IN {_REWORDED}, {_NO_QUOTES}, evidence) AS evidence",
    "history.conflict_found": f"""
        if(item IN {_REWORDED} OR rival IN {_REWORDED}, {_NO_QUOTES}, evidence) AS evidence
    """,
    "history.run_started": "[]::VARCHAR[] AS inputs",
    "history.versions_chosen": """coalesce((
        SELECT list(choice) FROM (SELECT unnest(choices) AS choice)
        WHERE choice.artifact IN (FROM own_items)
    ), []) AS choices""",
    "history.outlines": f"{_NO_QUOTES} AS evidence",
}
_COPIED = ("hidden", *(name for name in _MASKS if name != "history.outlines"))
"""Small, and costly to plan at each of their many mentions."""
_FACT_ID_OF_MASKED = """
    CREATE OR REPLACE MACRO fact_id(repo, agent, subject) AS
        if(subject ^@ 'id:', subject[4:], store.main.fact_id(repo, agent, subject));
"""


def confine(
    connection: DuckDBPyConnection, repos: Collection[str], filled: Collection[str], home: Home
) -> None:
    """`repos` has every name of the repos to show, and `filled` the tables that have rows.

    `release` must follow.
    """
    connection.execute(
        "CREATE TEMPORARY TABLE own_repos AS SELECT unnest(?::VARCHAR[]) AS repo", [list(repos)]
    )
    connection.execute(_OWNED)
    shown = "".join(
        f" UNION ALL SELECT writer, seq FROM store.history.{table.name} WHERE {_condition(table)}"
        for table in catalog.tables().values()
        if f"history.{table.name}" in filled
    )
    connection.execute(
        f"CREATE TEMPORARY TABLE own_events AS SELECT writer, seq FROM store.history.unread {shown}"
    )
    for name in _COPIED:
        is_empty = name != "hidden" and name not in filled
        rows = f"FROM store.{name} LIMIT 0" if is_empty else _own_rows(name)
        connection.execute(f"CREATE TEMPORARY TABLE {_copy_of(name)} AS {rows}")
    _use_schema(connection, home)


def _own_rows(name: str) -> str:
    columns = f"* REPLACE ({mask})" if (mask := _MASKS.get(name)) else "*"
    rows = "LIMIT 0" if name == "progress" else "SEMI JOIN own_events USING (writer, seq)"
    return f"SELECT {columns} FROM store.{name if '.' in name else f'main.{name}'} {rows}"


def _copy_of(name: str) -> str:
    return f"own_{name.removeprefix('history.')}"


def _schema() -> str:
    def filtered(table: re.Match[str]) -> str:
        name = table[1]
        rows = f"FROM {_copy_of(name)}" if name in _COPIED else _own_rows(name)
        return f"CREATE VIEW {name} WITH (DEFER_BINDING) AS {rows};"

    return _STORED_TABLE.sub(filtered, catalog.schema()) + _FACT_ID_OF_MASKED


def _use_schema(connection: DuckDBPyConnection, home: Home) -> None:
    """It holds no rows and is the same for all agents, so a file spares parsing it each time."""
    path = home.views / f"confined-{catalog.fingerprint()[-16:]}.duckdb"
    with suppress(duckdb.Error):
        return attach(connection, path, "(READ_ONLY)", name="confined")
    with suppress(duckdb.Error, OSError), TemporaryDirectory(dir=home.views) as folder:
        attach(connection, staging := Path(folder, path.name), name="confined")
        with transaction(connection):
            connection.execute(_schema())
        release(connection)
        for outdated in {*home.views.glob("confined-*.duckdb")} - {path}:
            outdated.unlink(missing_ok=True)
        return attach(connection, staging.replace(path), "(READ_ONLY)", name="confined")
    release(connection)  # There is no home yet, or it cannot be written to.
    attach(connection, ":memory:", "", name="confined")
    connection.execute(_schema())
    return None


def release(connection: DuckDBPyConnection) -> None:
    connection.execute("USE store; DETACH DATABASE IF EXISTS confined")


def _condition(table: Table) -> str:
    if table.type in _BY_TYPE:
        return _BY_TYPE[table.type]
    by_field = (condition for field, condition in _BY_FIELD.items() if field in table.columns)
    return next(by_field, "true" if table.kind.structural else "false")
