"""Connections to an empty DuckDB instance, to which a caller attaches the file that it wants.

`duckdb.connect(path)` would not do: it may hand back a file that has since been replaced.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from ledger.errors import unusable

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    # Compression tripled the cost of a load, and would hide erased text from a check with grep.
    "force_compression": "uncompressed",
    "async_threads": 0,  # They serve remote files, and would not survive a fork.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# Small row groups bound what one more event rewrites. A journal would write it all twice, to guard
# what the log can give again.
WRITING = "(ROW_GROUP_SIZE 16384, RECOVERY_MODE 'no_wal_writes')"
_SESSION = "SET TimeZone = 'UTC'; SET enable_progress_bar = false"
_STORAGE_FAILURES = (
    duckdb.FatalException,
    duckdb.IOException,
    duckdb.SerializationException,
    duckdb.TransactionException,
)

_idle: dict[tuple[int, Path], DuckDBPyConnection] = {}
"""The instance that was last used, by process and folder. To start one costs as much as a read."""


@contextmanager
def connect(folder: Path, *, is_parallel: bool) -> Iterator[DuckDBPyConnection]:
    """A connection for one thread, with no temporary state. What it spills goes into `folder`."""
    # No subfolder: DuckDB would not make it again after an erasure. It names its files by process.
    owner = (os.getpid(), folder)
    instance = _idle.pop(owner, None) or duckdb.connect(
        config=_SETTINGS | {"temp_directory": str(folder), "threads": 1}
    )
    try:
        with instance.cursor() as connection:
            connection.execute(f"RESET threads; {_SESSION}" if is_parallel else _SESSION)
            yield connection
    except BaseException as error:
        instance.close()
        if isinstance(error, _STORAGE_FAILURES):
            raise unusable(folder, error) from error
        raise
    with suppress(duckdb.InvalidInputException):  # Its settings were locked, so it is spent.
        instance.execute("SET threads = 1")  # With no thread of its own, it is safe to fork.
        _idle.clear()
        _idle[owner] = instance


def attach(
    connection: DuckDBPyConnection, path: Path | str, options: str = WRITING, name: str = "store"
) -> None:
    quoted = str(path).replace("'", "''")
    connection.execute(f"ATTACH '{quoted}' AS {name} {options}; USE {name}")


@contextmanager
def transaction(connection: DuckDBPyConnection) -> Iterator[None]:
    connection.begin()
    try:
        yield
    except BaseException:
        connection.rollback()
        raise
    connection.commit()


@contextmanager
def another(connection: DuckDBPyConnection) -> Iterator[DuckDBPyConnection]:
    """A second connection to the attached views, with no temporary state."""
    with connection.cursor() as second:
        second.execute(f"USE store; {_SESSION}")
        yield second


def side_by_side(
    connection: DuckDBPyConnection,
    main: Callable[[DuckDBPyConnection], object],
    brief: Callable[[DuckDBPyConnection], object],
) -> None:
    """Run `brief` on a second thread and connection: DuckDB plans each query on only one core.

    Ctrl-C stops `main`, and waits for `brief`.
    """
    from concurrent.futures import ThreadPoolExecutor

    with another(connection) as second, ThreadPoolExecutor(1) as thread:
        other = thread.submit(brief, second)
        main(connection)
        other.result()
