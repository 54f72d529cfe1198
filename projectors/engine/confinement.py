"""The views as an agent sees them: made from the events of some repos, and the global facts.

The whole schema is set up a second time, in memory, with each history table as a filtered view of
the real one. So no projector, command or query needs code of its own to stay within bounds.

An event is shown if the fields of its type tie it to one of the repos. One of a type with no such
field is hidden, unless it is listed here.
"""

import re
from collections.abc import Collection

from duckdb import DuckDBPyConnection

from ledger.projectors.engine import catalog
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
    "fact.stated": f"""
        if(coalesce({_OWN_SESSION}, {_OWN_REPO}, false), evidence, {_NO_QUOTES}) AS evidence,
        if({_IS_FOREIGN}, {_SERVED}.text, text) AS text,
        if({_IS_FOREIGN}, {_SERVED}.origin, origin) AS origin,
        if({_IS_FOREIGN} AND text <> {_SERVED}.text,
           'id:' || store.main.fact_id(repo, agent, subject), subject) AS subject,
        if({_IS_FOREIGN} AND text <> {_SERVED}.text, [], cues) AS cues
    """,
    # Nor do the first words of a draft show, if a person approved it only in others.
    "item.decided": f"""if(
        item IN {_REWORDED}, (SELECT any_value(shared.text) FROM global_facts AS shared
                              WHERE alias = item), text
    ) AS text""",
    "facts.merged": f"if(item IN {_REWORDED}, {_NO_QUOTES}, evidence) AS evidence",
    "conflict.found": f"""
        if(item IN {_REWORDED} OR rival IN {_REWORDED}, {_NO_QUOTES}, evidence) AS evidence
    """,
    "run.started": "[]::VARCHAR[] AS inputs",
    "versions.chosen": """coalesce((
        SELECT list(choice) FROM (SELECT unnest(choices) AS choice)
        WHERE choice.artifact IN (FROM own_items)
    ), []) AS choices""",
}
_FACT_ID_OF_MASKED = """
    CREATE OR REPLACE MACRO fact_id(repo, agent, subject) AS
        if(subject ^@ 'id:', subject[4:], store.main.fact_id(repo, agent, subject));
"""


def confine(connection: DuckDBPyConnection, repos: Collection[str]) -> None:
    """`repos` has every name of the repos to show. `release` must follow."""
    connection.execute(
        "CREATE TEMPORARY TABLE own_repos AS SELECT unnest(?::VARCHAR[]) AS repo", [list(repos)]
    )
    connection.execute(_OWNED)
    tables = catalog.tables().values()
    shown = " UNION ALL ".join(
        f"SELECT writer, seq FROM store.history.{table.name} WHERE {_condition(table)}"
        for table in tables
    )
    connection.execute(
        f"""CREATE TEMPORARY TABLE own_events AS {shown}
            UNION ALL SELECT writer, seq FROM store.history.unread"""
    )
    masks = {f"history.{table.name}": _MASKS.get(table.type) for table in tables}
    masks["history.outlines"] = f"{_NO_QUOTES} AS evidence"

    def filtered(table: re.Match[str]) -> str:
        name = table[1]
        columns = f"* REPLACE ({mask})" if (mask := masks.get(name)) else "*"
        rows = "LIMIT 0" if name == "progress" else "SEMI JOIN own_events USING (writer, seq)"
        source = f"store.{name}" if "." in name else f"store.main.{name}"
        return f"CREATE VIEW {name} WITH (DEFER_BINDING) AS SELECT {columns} FROM {source} {rows};"

    connection.execute("ATTACH ':memory:' AS confined; USE confined")
    connection.execute(_STORED_TABLE.sub(filtered, catalog.schema()) + _FACT_ID_OF_MASKED)


def release(connection: DuckDBPyConnection) -> None:
    connection.execute("USE store; DETACH DATABASE IF EXISTS confined")


def _condition(table: Table) -> str:
    if table.type in _BY_TYPE:
        return _BY_TYPE[table.type]
    by_field = (condition for field, condition in _BY_FIELD.items() if field in table.columns)
    return next(by_field, "true" if table.kind.structural else "false")
