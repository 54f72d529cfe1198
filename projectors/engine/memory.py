"""Bulk work on little memory. Left alone, DuckDB caches all that it writes or reads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import duckdb

T = TypeVar("T")

BULK_MEMORY_MB = (200, 800, 3200)
"""The limits to try, before none."""
BULK_THREADS = 2
"""Each holds thousands of texts, and two keep up with the Python that takes their rows."""


def with_memory_limit(connection: duckdb.DuckDBPyConnection, work: Callable[[], T]) -> T:
    """`work` must be safe to start over: with very long texts it needs more, and then gets it."""
    with _setting(connection, "threads", BULK_THREADS):
        for limit in BULK_MEMORY_MB:
            with (
                suppress(duckdb.OutOfMemoryException, duckdb.TransactionException),
                _setting(connection, "memory_limit", f"{limit}MB"),
            ):
                return work()
        return work()


@contextmanager
def _setting(connection: duckdb.DuckDBPyConnection, name: str, value: object) -> Iterator[None]:
    connection.execute(f"SET {name} = '{value}'")
    try:
        yield
    finally:
        connection.execute(f"RESET {name}")
