"""Other people's SQL, run so that it can neither change nor read any file."""

import re
from typing import Any

import duckdb

from ledger.callers import NotAllowedError
from ledger.errors import InvalidInputError
from ledger.projectors.engine.reader import Reading
from ledger.store import Point, Store, reach

# Attaching read-only is not enough: `COPY ... TO` inside a CTE counts as a SELECT, and would
# overwrite the views themselves. With no file system, the open database can still be read.
_LOCK_DOWN = """
    SET enable_external_access = false;
    SET disabled_filesystems = 'LocalFileSystem';
    SET lock_configuration = true;
"""
_READS = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
# In a parsed query: the database behind an agent's views, or a function that takes a table's name.
_AROUND_THE_VIEWS = re.compile(
    r'"(?:catalog|schema)(?:_name)?":"store"|"(?:value|table_name)":"\W*store\W*\.'
    r'|"function_name":"(?:query|query_table|pragma_storage_info|json_execute_serialized_sql)"'
    r'|^{"error":true',
    re.IGNORECASE,
)
_HINT = "`SHOW TABLES` lists the views, and `DESCRIBE messages` a view's columns."


def sql(
    store: Store, /, query: str, *, at: Point | None = None, **parameters: object
) -> list[dict[str, Any]]:
    """Run one read-only DuckDB query on the views, and return its rows as dicts.

    `$name` in the query takes the keyword argument of that name.
    """
    with store.read(at) as reading:
        try:
            statements = reading.connection.extract_statements(query)
            if len(statements) != 1 or statements[0].type not in _READS:
                raise InvalidInputError(
                    "`sql` runs exactly one query, and it must only read.", _HINT
                )
            if reading.is_confined and _goes_around_the_views(reading, statements[0].query):
                raise NotAllowedError("An agent may only select from the views.", reach.hint(store))
            reading.execute(_LOCK_DOWN)
            rows = reading.rows(query, **parameters)
        except duckdb.PermissionException as error:
            raise InvalidInputError("`sql` cannot read or write files.", _HINT) from error
        except duckdb.Error as error:
            raise InvalidInputError(str(error).rstrip(), _HINT) from error
    if query.upper().replace(";", " ").split() == ["SHOW", "TABLES"]:
        return list({row["name"]: row for row in rows}.values())  # A stand-in repeats its name.
    return rows


def _goes_around_the_views(reading: Reading, query: str) -> bool:
    [parsed] = reading.column("SELECT json_serialize_sql($text::VARCHAR)", text=query)
    return bool(_AROUND_THE_VIEWS.search(parsed))
