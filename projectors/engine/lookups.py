"""The one SQLite file in which hooks look things up, since they cannot wait for DuckDB to start.

It lies under `views/`, so erasure deletes it, and everything in it can be lost. A table that is
absent reads as empty. A damaged file is deleted, and the next refresh makes it again.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from ledger.home import Home

FILE = "lookups.sqlite"
BUSY_SECONDS = 1.0
"""How long to wait for another writer: well within the time that a hook has."""
_PAGE_BYTES = 4096
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class LookupTable(Struct, frozen=True):
    """`definition` is what follows the name in SQL: `(a, b)`, or `USING fts5(a, b)`."""

    name: str
    definition: str


TableRows = Mapping[LookupTable, Iterable[Sequence[object]]]


class Lookups:
    """A connection, which closes when it is dropped. Without a `path`, it is in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        with self._errors():
            self._db = sqlite3.connect(
                path or ":memory:",
                timeout=BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            self._db.execute("PRAGMA synchronous = OFF")

    def __del__(self) -> None:
        with suppress(AttributeError):
            self._db.close()

    @classmethod
    def open(cls, home: Home, *, create: bool = False) -> "Lookups":
        """The home's file. If there is none and `create` is false, an empty stand-in."""
        path = home.views / FILE
        with suppress(FileNotFoundError):  # It is absent, or was damaged and is absent now.
            if path.stat().st_size % _PAGE_BYTES == 0:  # SQLite would pad a cut page with zeros.
                return cls(path)
            path.unlink()
        return cls(home.ensure(home.views) / FILE if create else None)

    def rows(self, query: str, *parameters: object, is_optional: bool = True) -> list[Any]:
        """Run one statement. An optional table has no rows if it is absent, outdated or damaged."""
        values = [p.encode(errors="replace").decode() if type(p) is str else p for p in parameters]
        try:
            with self._errors():
                return self._db.execute(query, values).fetchall()
        except FileNotFoundError:
            if is_optional:
                return []
            raise

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of its writes or none. Other hooks wait for it, so work out the rows beforehand."""
        with self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def put(
        self, table: LookupTable, rows: Iterable[Sequence[object]], *, afresh: bool = False
    ) -> None:
        """In a transaction, add rows. Each replaces any that has the same key; `afresh`, all."""
        if afresh:
            self._db.execute(f"DROP TABLE IF EXISTS {table.name}")
        kind = "VIRTUAL TABLE" if table.definition.startswith("USING") else "TABLE"
        self._db.execute(f"CREATE {kind} IF NOT EXISTS {table.name} {table.definition}")
        if rows := list(rows):
            self._db.executemany(f"REPLACE INTO {table.name} VALUES ({marks(rows[0])})", rows)

    def replace(self, tables: TableRows) -> "Lookups":
        """Make these tables anew, in one step."""
        with self.transaction():
            for table, rows in tables.items():
                self.put(table, rows, afresh=True)
        return self

    @contextmanager
    def _errors(self) -> Iterator[None]:
        """Callers see SQLite's failures as those of any other file."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            if self._path and getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
                self._path.unlink(missing_ok=True)
                raise FileNotFoundError(0, "Damaged, so deleted", str(self._path)) from error
            failure = FileNotFoundError if str(error).startswith("no such ") else OSError
            raise failure(0, str(error), str(self._path)) from error


def marks(values: Sequence[object]) -> str:
    """A placeholder for each value, as in `key IN (?, ?)`."""
    return ", ".join("?" * len(values))
