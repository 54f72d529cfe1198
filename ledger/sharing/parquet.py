"""Events and public views as Parquet, for an engine that spans many machines.

Each partition is one file, `<table>/<day or month>=<value>/data.parquet`, replaced whenever a
digest of its rows changes. New events, reverts and erasures thus all carry over in the same way.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from zlib import crc32

import msgspec
from msgspec import Struct

from ledger.errors import ConflictError, InvalidInputError
from ledger.projectors.engine import catalog
from ledger.projectors.engine.memory import memory_limit
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.tables import Table
from ledger.schemas.base import Frontier
from ledger.sharing.storage import Storage, open_storage
from ledger.store import Store

MANIFEST = "_manifest.json"
UNDATED = "undated"
ROWS_PER_GROUP = 16_384
"""A group is held in memory while it is written."""

_FORMATS = {"day": "%Y-%m-%d", "month": "%Y-%m"}
_FILE = re.compile(r"\w+/(day|month)=[\w-]+/(data\.parquet|\.data\.parquet\.\w+\.tmp)")


class _Table(Struct, frozen=True):
    name: str
    time: str
    unit: str

    @property
    def partition(self) -> str:
        return f"coalesce(strftime({self.time}, '{_FORMATS[self.unit]}'), '{UNDATED}')"

    def file(self, value: str) -> str:
        return f"{self.name}/{self.unit}={value}/data.parquet"


TABLES = (
    _Table("events", "recorded", "day"),
    _Table("messages", "time", "day"),
    _Table("tool_calls", "time", "day"),
    _Table("token_usage", "time", "day"),
    _Table("observations", "time", "day"),
    _Table("sessions", "started", "month"),
    _Table("posts", "time", "month"),
    _Table("facts", "first_seen", "month"),
)


class ParquetManifest(Struct):
    """`files` has the digest of each file's rows. `frontier` is how far the log had been read."""

    frontier: Frontier = {}
    files: dict[str, str] = {}


class ParquetExport(Struct):
    """`rows` is by table. The other counts are of files."""

    destination: str
    rows: dict[str, int]
    written: int
    unchanged: int
    removed: int


def export_parquet(
    store: Store,
    destination: str | os.PathLike[str],
    *,
    dry_run: bool = False,
    confirm: Callable[[str], None] | None = None,
) -> ParquetExport:
    """Write the events and public views as Parquet, to a folder or `s3://BUCKET/PREFIX`.

    Only partitions that changed are written. What was reverted or erased leaves the export too.
    The files are not encrypted: `confirm` gets the address before the first are written there, and
    raises to stop that.
    """
    storage = open_storage(store.home, destination)
    staging = store.home.views / "parquet"
    with store.home.lock("parquet"):
        present = {name for t in TABLES for name in storage.list(t.name) if _FILE.fullmatch(name)}
        old = _manifest(storage, present)
        if confirm and not (present or dry_run):
            confirm(storage.address)
        current = {name: digest for name, digest in old.files.items() if name in present}
        shutil.rmtree(staging, ignore_errors=True)
        try:
            with store.read() as reading:
                _refuse_if_behind(storage, old, reading.head)
                new, rows = ParquetManifest(reading.head), {}
                for table in TABLES:
                    rows[table.name], digests = _digests(reading, table)
                    new.files |= {table.file(value): digests[value] for value in digests}
                    stale = [v for v in digests if current.get(table.file(v)) != digests[v]]
                    if stale and not dry_run:
                        folder = store.home.ensure(staging)
                        with memory_limit(reading.connection, store.home):
                            _stage(reading, table, stale, folder, rows[table.name])
            kept, gone = dict(current.items() & new.files.items()), present - new.files.keys()
            if not dry_run and (kept != new.files or gone or old.frontier != new.frontier):
                _publish(storage, staging, new, kept, gone)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    return ParquetExport(storage.address, rows, len(new.files) - len(kept), len(kept), len(gone))


def _manifest(storage: Storage, present: set[str]) -> ParquetManifest:
    content, hint = storage.read(MANIFEST), "Give an empty folder or prefix."
    if content is None and present:
        raise InvalidInputError(f"{storage.address} has tables that are not from an export.", hint)
    try:
        return (
            ParquetManifest()
            if content is None
            else msgspec.json.decode(content, type=ParquetManifest)
        )
    except ValueError as error:
        message = f"{storage.address}/{MANIFEST} is not that of an export: {error}."
        raise InvalidInputError(message, hint) from None


def _refuse_if_behind(storage: Storage, old: ParquetManifest, head: Frontier) -> None:
    """A ledger that knows less would drop the others' rows, and bring back what they erased."""
    if ahead := [writer for writer, seq in old.frontier.items() if seq > head.get(writer, 0)]:
        raise ConflictError(
            f"{storage.address} has events that this ledger lacks, of {', '.join(sorted(ahead))}.",
            "Sync first, or export to another place.",
        )


def _digests(reading: Reading, table: _Table) -> tuple[int, dict[str, str]]:
    """The number of rows, and a digest by partition. An empty table gets one, for its columns."""
    source = table.name
    if table.name == "events":  # A body is left out of the digest: it can only stay or go.
        source += " LEFT JOIN (SELECT writer, seq, erased FROM history.unread) USING (writer, seq)"
    found = reading.execute(
        f"""SELECT {table.partition}, count(*), sum(hash(whole))
            FROM (FROM {source}) AS whole GROUP BY ALL"""
    )
    shape = crc32(repr(reading.execute(f"DESCRIBE {table.name}")).encode())
    digests = {value: f"{count} {total} {shape}" for value, count, total in found}
    return sum(row[1] for row in found), digests or {UNDATED: f"0 0 {shape}"}


def _stage(reading: Reading, table: _Table, values: list[str], staging: Path, rows: int) -> None:
    wanted = ", ".join(f"'{value}'" for value in values)
    query = f"""SELECT {", ".join(_columns(reading, table))}, {table.partition} AS {table.unit}
                FROM {table.name} WHERE {table.partition} IN ({wanted})"""
    if table.name == "events":
        query = f"WITH chosen AS MATERIALIZED ({query}) {_with_bodies(reading)}"
    target = staging / table.name
    shutil.rmtree(target, ignore_errors=True)  # An earlier try may have run out of memory.
    options = f"FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE {ROWS_PER_GROUP}"
    if rows:
        options += f", PARTITION_BY ({table.unit})"
    else:
        query = f"SELECT * EXCLUDE ({table.unit}) FROM ({query})"
        target = staging / table.file(UNDATED)
        target.parent.mkdir(parents=True)
    reading.execute(f"SET partitioned_write_flush_threshold = {ROWS_PER_GROUP}")
    reading.execute(f"COPY ({query}) TO $target ({options})", target=str(target))


def _columns(reading: Reading, table: _Table) -> Iterator[str]:
    for name, kind, *_ in reading.execute(f"DESCRIBE {table.name}"):
        # Parquet has no 128-bit integer, and would get a sum as a float.
        yield f'"{name}"::BIGINT AS "{name}"' if kind == "HUGEINT" else f'"{name}"'


def _with_bodies(reading: Reading) -> str:
    """A type at a time, so that the bodies stream past the outlines and are never held."""

    def events(table: Table) -> str:
        fields = ", ".join(f'"{name}" := body."{name}"' for name in table.columns)
        return f"""SELECT chosen.*, to_json(struct_pack({fields}))::VARCHAR AS body
                   FROM history.{table.name} AS body JOIN chosen USING (writer, seq)
                   WHERE chosen.type = '{table.type}'"""

    present = reading.column("SELECT DISTINCT type FROM history.outlines")
    parts = [events(table) for kind, table in catalog.tables().items() if kind in present]
    unread = """SELECT *, NULL::VARCHAR AS body
                FROM chosen SEMI JOIN history.unread USING (writer, seq)"""
    return " UNION ALL ".join([unread, *parts])


def _publish(
    storage: Storage, staging: Path, new: ParquetManifest, kept: dict[str, str], gone: set[str]
) -> None:
    # First, so that an export that is cut short vouches for no file that it may have replaced.
    storage.write(MANIFEST, msgspec.json.encode(ParquetManifest(new.frontier, kept)))
    for name in sorted(gone):
        storage.remove(name)
    for name in sorted(new.files.keys() - kept.keys()):
        staged = list((staging / name).parent.glob("*.parquet"))
        if len(staged) != 1:
            raise ConflictError("The views were emptied during the export.", "Export again.")
        storage.write(name, staged[0].read_bytes())
    storage.write(MANIFEST, msgspec.json.encode(new))
