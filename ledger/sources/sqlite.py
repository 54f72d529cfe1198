"""Other programs' SQLite databases, read while those programs may be writing them."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.sources.decoding import reason
from ledger.sources.inputs import Input
from ledger.sources.records import Problem
from ledger.sources.sample import Sample

T = TypeVar("T", bound=Struct)

BUSY_SECONDS = 10
MAX_ARCHIVED_BYTES = 256 * 2**20
"""A database in an archive is read in memory."""
_JOURNAL_MODE = slice(18, 20)
_WAL, _ROLLBACK = b"\2\2", b"\1\1"


def has_tables(sample: Sample, **tables: set[str]) -> bool:
    """Whether the input is a database with these tables, each with at least these columns."""
    if not sample.head.startswith(b"SQLite format 3\0"):
        return False
    try:
        with closing(_connect(sample.input)) as db:
            return all(wanted <= columns(db, table) for table, wanted in tables.items())
    except sqlite3.Error as error:
        raise InvalidInputError(
            f"{sample.input.name} is a database that cannot be read: {error}.",
            "Check it with SQLite's PRAGMA integrity_check.",
        ) from error


@contextmanager
def snapshot(input: Input, problems: list[Problem]) -> Iterator[sqlite3.Connection]:
    """The database as of one moment. Damage ends the block, and is added to `problems`."""
    with closing(_connect(input)) as db:
        try:
            db.execute("BEGIN")
            yield db
        except sqlite3.Error as error:
            problems.append(Problem(None, f"the database cannot be read to its end: {error}"))


def columns(db: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def select(
    db: sqlite3.Connection,
    shape: type[T],
    table: str,
    clause: str,
    parameters: tuple[Any, ...],
    problems: list[Problem],
) -> Iterator[T]:
    """Asks for those of the shape's fields that this version of the schema has."""
    names = sorted(columns(db, table).intersection(shape.__struct_fields__))
    if not names:
        return
    for values in db.execute(f"SELECT {', '.join(names)} FROM {table} {clause}", parameters):
        try:
            yield msgspec.convert(dict(zip(names, values, strict=True)), shape)
        except msgspec.ValidationError as error:
            problems.append(Problem(None, f"a row of {table}: {reason(error)}"))


def _connect(input: Input) -> sqlite3.Connection:
    if input.member is None:
        with input.open() as stream:
            is_wal = stream.read(_JOURNAL_MODE.stop)[_JOURNAL_MODE] == _WAL
        # With no -wal file nobody has it open, and `immutable` keeps SQLite from creating one.
        is_closed = is_wal and not os.path.exists(f"{input.path.resolve()}-wal")
        mode = "immutable=1" if is_closed else "mode=ro"
        db = sqlite3.connect(f"{input.path.as_uri()}?{mode}", uri=True, timeout=BUSY_SECONDS)
    else:
        wal = input.sibling(f"{input.place.name}-wal")
        if input.size_bytes > MAX_ARCHIVED_BYTES or (wal and wal.size_bytes):
            raise InvalidInputError(
                f"{input.name} is a large or live database.", "Unpack it and ingest the folder."
            )
        with input.open() as stream:
            image = bytearray(stream.read(MAX_ARCHIVED_BYTES))
        image[_JOURNAL_MODE] = _ROLLBACK  # SQLite opens no image whose header says WAL.
        db = sqlite3.connect(":memory:")
        db.deserialize(image)
    db.text_factory = lambda data: data.decode(errors="replace")
    return db
