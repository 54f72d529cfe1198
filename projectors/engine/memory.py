"""Bulk work on bounded memory. Left alone, DuckDB caches all that it writes or reads."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from ledger.errors import InvalidInputError, LedgerError
from ledger.home import Home

MEMORY_LIMIT_MB = 1000
"""Unless `memory_mb` is set under `[views]`. Only very long texts need more."""
THREADS = 2
"""Each holds thousands of texts, and two keep up with the Python that takes their rows."""


@contextmanager
def memory_limit(connection: duckdb.DuckDBPyConnection, home: Home) -> Iterator[None]:
    """Past the limit DuckDB spills to disk. Work that cannot is refused, and changes nothing."""
    limit = home.settings("views").get("memory_mb", MEMORY_LIMIT_MB)
    if type(limit) is not int or limit < 1:
        raise InvalidInputError(f"{home.config}: `memory_mb` must be a whole number above 0.")
    try:
        connection.execute(f"SET threads = {THREADS}; SET memory_limit = '{limit}MB'")
        yield
    except (duckdb.OutOfMemoryException, duckdb.TransactionException) as error:
        # A commit that runs out of memory fails as a transaction, and ends with what was in use.
        if isinstance(error, duckdb.TransactionException) and " used)" not in str(error):
            raise
        raise LedgerError(
            f"Updating the views needs more than {limit:,} MB of memory. The log is unharmed.",
            f"Set `memory_mb = {limit * 4}` under `[views]` in {home.config}.",
        ) from error
    finally:
        connection.execute("RESET threads; RESET memory_limit")
