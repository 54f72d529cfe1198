"""Hermes's `state.db`, read while Hermes may be writing it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any, TypeVar

import msgspec

from ledger.errors import InvalidInputError
from ledger.sources.decoding import reason
from ledger.sources.hermes.reader import HermesMessage, HermesSession, HermesUsage, read_session
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample

T = TypeVar("T", HermesMessage, HermesSession, HermesUsage)

BUSY_SECONDS = 10
MAX_ARCHIVED_BYTES = 256 * 2**20
"""A database in an archive is read in memory."""
_USAGE = "session_model_usage"


def claims(sample: Sample) -> bool:
    if not sample.head.startswith(b"SQLite format 3\0"):
        return False
    try:
        with closing(_connect(sample.input)) as db:
            sessions, messages = _columns(db, "sessions"), _columns(db, "messages")
    except sqlite3.Error as error:
        raise InvalidInputError(
            f"{sample.input.name} is a database that cannot be read: {error}.",
            "Check it with SQLite's PRAGMA integrity_check.",
        ) from error
    return {"id", "started_at"} <= sessions and {"id", "session_id", "role", "content"} <= messages


def read(input: Input) -> Iterator[Record]:
    problems: list[Problem] = []
    try:
        with closing(_connect(input)) as db:
            db.execute("BEGIN")
            found = _select(db, HermesSession, "sessions", "ORDER BY started_at, id", (), problems)
            sessions = list(found)
            parents = {session.parent_session_id for session in sessions if not session.is_subagent}
            histories: dict[str | None, list[int]] = {}
            for session in sessions:
                # A continuation or a branch opens with copies of its parent's rows.
                history = histories.get(session.parent_session_id, [])[:]
                if session.is_subagent:
                    history = []
                if session.id in parents:
                    histories[session.id] = history
                clause = "WHERE session_id = ? ORDER BY id"
                rows = _select(db, HermesMessage, "messages", clause, (session.id,), problems)
                usage = _select(
                    db, HermesUsage, _USAGE, "WHERE session_id = ?", (session.id,), problems
                )
                yield from read_session(input, session, enumerate(rows, 1), history, usage)
    except sqlite3.Error as error:
        problems.append(Problem(None, f"the database cannot be read to its end: {error}"))
    yield from problems


def _connect(input: Input) -> sqlite3.Connection:
    if input.member is None:
        # With no -wal file nobody has it open, and `immutable` keeps SQLite from creating one.
        mode = "mode=ro" if os.path.exists(f"{input.path.resolve()}-wal") else "immutable=1"
        db = sqlite3.connect(f"{input.path.as_uri()}?{mode}", uri=True, timeout=BUSY_SECONDS)
    else:
        wal = input.sibling(f"{input.place.name}-wal")
        if input.size_bytes > MAX_ARCHIVED_BYTES or (wal and wal.size_bytes):
            raise InvalidInputError(
                f"{input.name} is a large or live database.", "Unpack it and ingest the folder."
            )
        with input.open() as stream:
            image = bytearray(stream.read(MAX_ARCHIVED_BYTES))
        image[18:20] = b"\1\1"  # SQLite opens no image whose header says WAL.
        db = sqlite3.connect(":memory:")
        db.deserialize(image)
    db.text_factory = lambda data: data.decode(errors="replace")
    return db


def _columns(db: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def _select(
    db: sqlite3.Connection,
    shape: type[T],
    table: str,
    clause: str,
    parameters: tuple[Any, ...],
    problems: list[Problem],
) -> Iterator[T]:
    """Asks for those of the shape's fields that this version of the schema has."""
    names = sorted(_columns(db, table).intersection(shape.__struct_fields__))
    if not names:
        return
    for values in db.execute(f"SELECT {', '.join(names)} FROM {table} {clause}", parameters):
        try:
            yield msgspec.convert(dict(zip(names, values, strict=True)), shape)
        except msgspec.ValidationError as error:
            problems.append(Problem(None, f"a row of {table}: {reason(error)}"))
