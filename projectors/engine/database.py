"""The DuckDB file, shared between processes.

DuckDB refuses to open a file that another process writes, or to write one that another reads. So
callers wait on two locks of ours: `update` admits one updater at a time, and `views` is shared by
readers and held alone for the moment that the file changes. A rebuild works on a second file and
holds `views` only to rename it. Locks are taken in one order: `refresh` or `reconcile`, which
callers hold, then `update`, then `views`.
"""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import msgspec
from duckdb import DuckDBPyConnection

from ledger.errors import DamagedLogError, LedgerError
from ledger.log.erasure import blank
from ledger.log.log import Log
from ledger.projectors.engine import catalog, materialized
from ledger.projectors.engine.connections import connect
from ledger.projectors.engine.loader import Links, PendingErasureError, load
from ledger.projectors.engine.memory import checkpoint, memory_limit
from ledger.projectors.engine.reader import Reading

# Small row groups bound what one more event rewrites. A journal would write it all twice, to guard
# what the log can give again.
_WRITING = "(ROW_GROUP_SIZE 16384, RECOVERY_MODE 'no_wal_writes')"
_this_thread = threading.local()


class ViewPosition(msgspec.Struct, frozen=True):
    stamp: str
    links: Links
    generation: str
    materialized: list[str]


class Database:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.home = log.home
        self.path = self.home.views / "views.duckdb"

    @contextmanager
    def read(self, *, materialize: bool = False) -> Iterator[Reading]:
        """Catch up with the log, then read. Keep it short: updaters wait for it to end.

        `materialize` first saves the materialized views, at a cost that follows their size.
        """
        if getattr(_this_thread, "reading", False):
            raise RuntimeError("A reading inside another would wait for it forever.")
        _this_thread.reading = True
        try:
            with (
                connect(self.home.views) as connection,
                self._current(connection, materialize) as at,
            ):
                head = {writer: link.seq for writer, link in at.links.items()}
                yield Reading(connection, at.stamp, head, at.generation, at.materialized)
        finally:
            _this_thread.reading = False

    def rebuild(self) -> int:
        """Replay the whole log into a new file. Returns the number of events."""
        if not self.home.exists():
            return 0
        with connect(self.home.views) as connection, self.home.lock("update"):
            with self._finishing_erasures(connection):
                self._replay(connection, materialize=True)
            return sum(self.log.frontier().values())

    @contextmanager
    def _current(self, connection: DuckDBPyConnection, materialize: bool) -> Iterator[ViewPosition]:
        if not self.home.exists():
            with _attached(connection, ":memory:"):
                connection.execute(catalog.schema())
                yield ViewPosition("", {}, "", [])
            return
        stamp = self.log.stamp()
        with self._opened(connection, "(READ_ONLY)") as progress:
            wanted = set(materialized.MATERIALIZED_VIEWS if materialize else ())
            if progress and progress.stamp == stamp and wanted <= set(progress.materialized):
                yield progress
                return
        with self.home.lock("update"), self._finishing_erasures(connection):
            if not self._catch_up(connection, materialize):
                self._replay(connection, materialize)
        with self._opened(connection, "(READ_ONLY)") as progress:
            if progress is None:
                raise LedgerError("Another version of ledger is using the views.", "Try again.")
            yield progress

    @contextmanager
    def _finishing_erasures(self, connection: DuckDBPyConnection) -> Iterator[None]:
        """Views go first: until the log is blanked, the next reader will find the work pending.

        They are deleted whole, because DuckDB keeps the bytes of rows that were deleted.
        """
        try:
            yield
        except PendingErasureError as pending:
            with self.home.lock("views"):
                # A hook's journal may come or go meanwhile. A second failure is a real one.
                try:
                    shutil.rmtree(self.home.views)
                except OSError:
                    shutil.rmtree(self.home.views)
            blank(self.log, pending.spans)
            with self._finishing_erasures(connection):
                self._replay(connection)

    def _catch_up(self, connection: DuckDBPyConnection, materialize: bool) -> bool:
        """Add the new events. False if the file cannot be brought up to date that way."""
        with (
            suppress(duckdb.Error, DamagedLogError),
            memory_limit(connection, self.home),
            self._opened(connection, _WRITING) as progress,
        ):
            if progress is None:
                return False
            with _transaction(connection):
                changed = load(connection, self.log, progress.links)
                current = materialized.unaffected(progress.materialized, changed)
                connection.execute("UPDATE progress SET materialized = ?", [current])
            _finish(connection, current, materialize)
            return True
        return False

    def _replay(self, connection: DuckDBPyConnection, materialize: bool = False) -> None:
        staging = self.home.ensure(self.home.views) / "rebuilding.duckdb"
        _remove(staging)
        try:
            with memory_limit(connection, self.home), _attached(connection, staging, _WRITING):
                with _transaction(connection):
                    connection.execute(catalog.schema())
                    load(connection, self.log, {})
                _finish(connection, [], materialize)
            with self.home.lock("views"):
                _journal(self.path).unlink(missing_ok=True)
                staging.replace(self.path)
        finally:
            _remove(staging)

    @contextmanager
    def _opened(
        self, connection: DuckDBPyConnection, options: str
    ) -> Iterator[ViewPosition | None]:
        """Attach the file and yield its progress, or None if it is absent, corrupt or outdated."""
        with self.home.lock("views", shared=options != _WRITING):
            try:
                yield _attach_views(connection, self.path, options)
            finally:
                _detach(connection)


def _finish(connection: DuckDBPyConnection, current: list[str], materialize: bool) -> None:
    if materialize:
        materialized.save(connection, current)
    checkpoint(connection)  # Detaching would too, but might keep a failure to itself.


def _attach_views(connection: DuckDBPyConnection, path: Path, options: str) -> ViewPosition | None:
    if path.exists():
        with suppress(duckdb.Error, ValueError):
            _attach(connection, path, options)
            [(fingerprint, stamp, links, *rest)] = connection.execute(
                "SELECT fingerprint, stamp, links, generation, materialized FROM progress"
            ).fetchall()
            if fingerprint == catalog.fingerprint():
                return ViewPosition(stamp, msgspec.json.decode(links, type=Links), *rest)
    return None


def _attach(connection: DuckDBPyConnection, path: Path | str, options: str) -> None:
    quoted = str(path).replace("'", "''")
    connection.execute(f"ATTACH '{quoted}' AS store {options}; USE store")


def _detach(connection: DuckDBPyConnection) -> None:
    connection.execute("USE memory; DETACH DATABASE IF EXISTS store")


@contextmanager
def _attached(
    connection: DuckDBPyConnection, path: Path | str, options: str = ""
) -> Iterator[None]:
    _attach(connection, path, options)
    try:
        yield
    finally:
        _detach(connection)


@contextmanager
def _transaction(connection: DuckDBPyConnection) -> Iterator[None]:
    connection.begin()
    try:
        yield
    except BaseException:
        connection.rollback()
        raise
    connection.commit()


def _journal(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    _journal(path).unlink(missing_ok=True)
