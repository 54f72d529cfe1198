import json

import pytest

from ledger import LedgerError

PUBLIC_COLUMNS = {
    "events": "id, type, time",
    "sessions": "id, source, repo",
    "messages": "id, session_id, role, text, time, source_id",
    "tool_calls": "id, session_id, tool, failed",
    "posts": "id, kind, text, time",
    "facts": "id, text, category, status, repo",
}


def test_the_public_views_have_their_columns(ledger):
    for view, columns in PUBLIC_COLUMNS.items():
        described = {row["column_name"] for row in ledger.sql(f"DESCRIBE {view}")}
        assert described >= set(columns.split(", "))


@pytest.mark.parametrize(
    "query",
    [
        "COPY (SELECT 1) TO '{views}'",
        "WITH c AS (COPY (SELECT 1) TO '{views}') SELECT 1",
        "WITH c AS (COPY (SELECT 1) TO '{other}') FROM c",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{other}'",
        "EXPLAIN ANALYZE DELETE FROM history.observation_recorded",
        "SELECT 1; COPY (SELECT 1) TO '{other}'",
        "SET disabled_filesystems = ''",
        "ATTACH '{other}' AS other",
        "EXPORT DATABASE '{other}'",
        "DROP VIEW events",
        "FROM read_text('{views}')",
        "FROM glob('/*')",
        "INSTALL httpfs",
    ],
)
def test_a_query_can_neither_change_nor_read_any_file(ledger, isolated, query):
    def files():
        return {path: path.read_bytes() for path in isolated.rglob("*") if path.is_file()}

    ledger.append("kept")
    ledger.sql("SELECT 1")
    before = files()
    with pytest.raises(LedgerError):
        ledger.sql(query.format(views=ledger.home.views / "views.duckdb", other=isolated / "out"))
    assert files() == before


def test_json_is_an_array_of_rows_with_every_column(cli):
    rows = json.loads(cli("sql", "SELECT 1 AS a, 2.5 AS a, DATE '2026-03-01' AS d", "--json").out)
    assert rows == [{"a": 1, "a_1": 2.5, "d": "2026-03-01"}]


def test_a_mistake_names_its_cause_without_a_traceback(cli):
    error = cli("sql", "SELECT nope FROM facts", status=1).err
    assert "nope" in error
    assert "Traceback" not in error
