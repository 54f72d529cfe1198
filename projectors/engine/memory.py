"""Bulk work on bounded memory. Left alone, DuckDB caches all that it writes or reads."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb

from ledger.errors import InvalidInputError, LedgerError
from ledger.home import Home

MEMORY_LIMIT_MB = 1000
"""Unless `memory_mb` is set under `[views]`. Only very long texts need more."""
CACHE_MB = 50
"""What `trim_cache` leaves."""
STREAMING_MB = 128
"""Enough for texts of ordinary length."""
THREADS = 2
"""Each holds thousands of texts, and two keep up with the Python that takes their rows."""
_APPLY_LIMIT = "SET memory_limit = getvariable('memory_mb') || 'MB'"


@contextmanager
def memory_limit(connection: duckdb.DuckDBPyConnection, home: Home) -> Iterator[None]:
    """Past the limit DuckDB spills to disk. Work that cannot is refused, and changes nothing."""
    limit = home.settings("views").get("memory_mb", MEMORY_LIMIT_MB)
    if type(limit) is not int or limit < 1:
        raise InvalidInputError(f"{home.config}: `memory_mb` must be a whole number above 0.")
    [(threads,)] = connection.execute("SELECT current_setting('threads')").fetchall()
    try:
        connection.execute(
            f"""SET threads = {min(threads, THREADS)}; SET VARIABLE memory_mb = {limit};
                {_APPLY_LIMIT}"""
        )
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
        connection.execute(f"SET threads = {threads}; RESET memory_limit")


def trim_cache(connection: duckdb.DuckDBPyConnection) -> None:
    """Between two steps of work under `memory_limit`, or the cache would grow to fill it."""
    with suppress(duckdb.OutOfMemoryException):  # More than that is in use.
        connection.execute(f"SET memory_limit = '{CACHE_MB}MB'")
    connection.execute(_APPLY_LIMIT)


def checkpoint(connection: duckdb.DuckDBPyConnection) -> None:
    with streaming(connection):
        connection.execute("CHECKPOINT")


@contextmanager
def streaming(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Under `memory_limit`, for work that would cache all that passes: it gets what texts need."""
    [(limit, long_bytes)] = connection.execute(
        "SELECT getvariable('memory_mb'), long_bytes FROM progress"
    ).fetchall()
    if limit <= MEMORY_LIMIT_MB:  # One who has raised the limit needs all of it.
        limit = min(limit, STREAMING_MB + 3 * long_bytes // 10**6)
    connection.execute(f"SET memory_limit = '{limit}MB'")
    yield
    connection.execute(_APPLY_LIMIT)
