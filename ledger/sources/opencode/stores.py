"""Where OpenCode keeps sessions: `opencode.db`, the files of `storage/` before it, and exports."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar

from msgspec import Raw, Struct
from msgspec.json import Decoder

from ledger.sources.decoding import UNREADABLE, decode, embedded_json, reason
from ledger.sources.inputs import Input
from ledger.sources.opencode.reader import Message, Part, Session, Times, read_session
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.sqlite import columns, has_tables, select, snapshot
from ledger.sources.times import Stamp, sort_key

T = TypeVar("T")

_SESSION, _MESSAGE, _PART = (
    Decoder(Session, strict=False),
    Decoder(Message, strict=False),
    Decoder(Part, strict=False),
)
_PARTS = "SELECT rowid, id, message_id, CAST(data AS BLOB) FROM part WHERE session_id = ?"
_MESSAGES = """
    SELECT rowid, id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id
"""
_CHANGED = """
    SELECT id FROM session WHERE time_updated >= ?1
    UNION SELECT session_id FROM message WHERE time_updated >= ?1
"""
_COMMIT_DELAY_MS = 60_000
"""A row is dated before it is written."""
_NEWER_SESSIONS = """
    SELECT count(DISTINCT session_id) FROM session_message
    WHERE type = 'assistant' AND session_id NOT IN (SELECT session_id FROM message)
"""


class _Row(Struct):
    id: str
    parent_id: str | None = None
    directory: str | None = None
    title: str | None = None
    time_created: Stamp = None
    permission: str | None = None
    revert: str | None = None

    def session(self) -> Session:
        rules = embedded_json(self.permission), embedded_json(self.revert)
        times = Times(self.time_created)
        return Session(self.id, self.parent_id, self.directory, self.title, times, *rules)


class _Exported(Struct):
    info: Raw
    parts: list[Raw] = []


class _Export(Struct):
    info: Session
    messages: list[_Exported]


def claims(sample: Sample) -> bool:
    if sample.head.startswith(b"{"):
        is_export = re.match(rb'\{\s*"info"\s*:', sample.head) or sample.has_keys(
            "info", "messages"
        )
        return b'"ses_' in sample.head and bool(is_export or _is_in_storage(sample.input))
    row = {"id", "session_id", "data"}
    return has_tables(sample, session={"id", "directory"}, message=row, part=row)


def read(input: Input) -> Iterator[Record]:
    problems: list[Problem] = []
    if not Sample(input).head.startswith(b"{"):
        with snapshot(input, problems) as db:
            yield from _read_database(input, db, problems)
    elif _is_in_storage(input):
        yield from _read_files(input, problems)
    else:
        yield from _read_export(input, problems)
    yield from problems


def _is_in_storage(input: Input) -> bool:
    return input.place.match("session/*/ses_*.json") and bool(input.listing("../../message"))


def _read_database(
    input: Input, db: sqlite3.Connection, problems: list[Problem]
) -> Iterator[Record]:
    def messages(session: str) -> Iterator[tuple[Message, list[Part]]]:
        parts = defaultdict(list)
        for row, id, owner, data in db.execute(_PARTS, (session,)):
            if part := _decoded(data or b"", _PART, f"part {id}", problems, row):
                part.id = id
                parts[owner].append(part)
        for row, id, data in db.execute(_MESSAGES, (session,)):
            if message := _decoded(data or b"", _MESSAGE, f"message {id}", problems, row):
                message.id = id
                yield message, sorted(parts[id], key=lambda part: part.id)

    # The database has every session of every project, and changes with each word of a reply.
    changed = db.execute(_CHANGED, (input.held.until_ms - _COMMIT_DELAY_MS,))
    unchanged = input.held.sessions - {id for (id,) in changed}
    for row in list(select(db, _Row, "session", "ORDER BY time_created, id", (), problems)):
        if row.id not in unchanged:
            yield from read_session(input, row.session(), messages(row.id))
    if columns(db, "session_message") and (count := db.execute(_NEWER_SESSIONS).fetchone()[0]):
        problems.append(Problem(None, f"{count:,} of its sessions are in a newer format"))


def _read_files(input: Input, problems: list[Problem]) -> Iterator[Record]:
    def stored(folder: str, decoder: Decoder[T]) -> Iterator[T]:
        for name in input.listing(f"../../{folder}"):
            file = name.endswith(".json") and input.sibling(f"../../{folder}/{name}")
            if file and (found := _decoded(file.read(), decoder, name, problems)):
                yield found

    if session := _decoded(input.read(), _SESSION, "the session", problems):
        found = stored(f"message/{session.id}", _MESSAGE)
        messages = sorted(found, key=lambda message: sort_key(message.time.created))
        with_parts = ((each, list(stored(f"part/{each.id}", _PART))) for each in messages)
        yield from read_session(input, session, with_parts)


def _read_export(input: Input, problems: list[Problem]) -> Iterator[Record]:
    def messages(export: _Export) -> Iterator[tuple[Message, list[Part]]]:
        for number, each in enumerate(export.messages, 1):
            name = f"message {number}"
            if message := _decoded(bytes(each.info), _MESSAGE, name, problems, number):
                parts = (
                    _decoded(bytes(part), _PART, name, problems, number) for part in each.parts
                )
                yield message, list(filter(None, parts))

    if export := _decoded(input.read(), Decoder(_Export, strict=False), "the export", problems):
        yield from read_session(input, export.info, messages(export))


def _decoded(
    data: bytes, decoder: Decoder[T], name: str, problems: list[Problem], line: int | None = None
) -> T | None:
    try:
        return decode(data, decoder)
    except UNREADABLE as error:
        problems.append(Problem(line, f"{name}: {reason(error)}"))
        return None
