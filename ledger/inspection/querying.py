"""Other people's SQL, run so that it can neither change nor read any file."""

from typing import Any

import duckdb

from ledger.errors import InvalidInputError
from ledger.store import Point, Store

# Attaching read-only is not enough: `COPY ... TO` inside a CTE counts as a SELECT, and would
# overwrite the views themselves. With no file system, the open database can still be read.
_LOCK_DOWN = """
    SET enable_external_access = false;
    SET disabled_filesystems = 'LocalFileSystem';
    SET lock_configuration = true;
"""
_READS = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_HINT = "`SHOW TABLES` lists the views, and `DESCRIBE messages` a view's columns."


def sql(
    store: Store, /, query: str, *, at: Point | None = None, **parameters: object
) -> list[dict[str, Any]]:
    """The rows of one read-only DuckDB query. `$name` in it takes the parameter of that name."""
    with store.read(at) as reading:
        try:
            statements = reading.connection.extract_statements(query)
            if len(statements) != 1 or statements[0].type not in _READS:
                raise InvalidInputError(
                    "`sql` runs exactly one query, and it must only read.", _HINT
                )
            reading.execute(_LOCK_DOWN)
            rows = reading.rows(query, **parameters)
        except duckdb.PermissionException as error:
            raise InvalidInputError("`sql` cannot read or write files.", _HINT) from error
        except duckdb.Error as error:
            raise InvalidInputError(str(error).rstrip(), _HINT) from error
    if query.upper().replace(";", " ").split() == ["SHOW", "TABLES"]:
        return list({row["name"]: row for row in rows}.values())  # A stand-in repeats its name.
    return rows
