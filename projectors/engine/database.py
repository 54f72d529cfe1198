"""The DuckDB file, shared between processes.

DuckDB refuses to open a file that another process writes, or to write one that another reads. So
callers wait on two locks of ours: `update` admits one updater at a time, and `views` is shared by
readers and held alone for the moment that the file changes. A rebuild works on a second file and
holds `views` only to rename it. Locks are taken in one order: `refresh` or `reconcile`, which
callers hold, then `update`, then `views`. A short write takes them all at once, in `alone`.
"""

import shutil
import threading
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection
from msgspec import json

from ledger.errors import DamagedLogError, LedgerError
from ledger.log import segments
from ledger.log.erasure import blank
from ledger.log.log import Log
from ledger.projectors.engine import catalog, materialized
from ledger.projectors.engine.connections import WRITING, another, attach, connect, transaction
from ledger.projectors.engine.kept_open import KeptOpen
from ledger.projectors.engine.loader import PendingErasureError, update
from ledger.projectors.engine.memory import checkpoint, memory_limit
from ledger.projectors.engine.position import ViewPosition, read_position, write_position
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.survivors import FormerViews

SMALL_LOG_BYTES = 8_000_000
"""Up to here, to share a query between threads costs more than it saves."""
_this_thread = threading.local()
_kept: dict[tuple[int, Path], KeptOpen] = {}
"""By the thread that is `alone` with them, and their path."""
_last_read: dict[tuple[Path, int], ViewPosition] = {}
"""By the file's path and time. It only spares a look at views that are known to be behind."""


class Database:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.home = log.home
        self.path = self.home.views / "views.duckdb"

    @contextmanager
    def read(self, *, materialize: Collection[str] = ()) -> Iterator[Reading]:
        """Catch up with the log, then read. Keep it short: updaters wait for it to end.

        It first saves the views to `materialize`, at a cost that follows their size.
        """
        if getattr(_this_thread, "reading", False):
            raise RuntimeError("A reading inside another would wait for it forever.")
        _this_thread.reading = True
        try:
            if (kept := _kept.get(self._owner())) and (position := kept.catch_up(materialize)):
                with another(kept.connection) as connection:
                    yield Reading(connection, position)
                return
            with self._connect() as connection, self._current(connection, materialize) as position:
                yield Reading(connection, position)
        finally:
            _this_thread.reading = False

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Make all other callers wait, so that this thread's readings can share one open file.

        To open it costs more than most queries, and so does each checkpoint.
        """
        if self.is_alone() or not self.home.exists():
            yield
            return
        if getattr(_this_thread, "reading", False):
            raise RuntimeError("A write inside a reading would wait for it forever.")
        with self.home.lock("reconcile"), self.home.lock("refresh"), ExitStack() as opened:
            connection = opened.enter_context(self._connect())
            opened.enter_context(self.home.lock("update"))
            position = opened.enter_context(self._opened(connection, WRITING))
            kept = _kept[self._owner()] = KeptOpen(self.log, connection, position, opened.close)
            try:
                yield
                kept.checkpoint()
            finally:
                del _kept[self._owner()]

    def is_alone(self) -> bool:
        return self._owner() in _kept

    def _owner(self) -> tuple[int, Path]:
        return threading.get_ident(), self.path

    def rebuild(self) -> int:
        """Replay the whole log into a new file. Returns the number of events."""
        if not self.home.exists():
            return 0
        with self._connect() as connection, self.home.lock("update"):
            with self._finishing_erasures(connection):
                self._replay(connection, materialized.MATERIALIZED_VIEWS)
            return sum(self.log.frontier().values())

    def _connect(self) -> AbstractContextManager[DuckDBPyConnection]:
        size = 0
        with suppress(FileNotFoundError):  # A repair may remove a segment meanwhile.
            size = sum(path.stat().st_size for path in segments.all_paths(self.home))
        return connect(self.home.views, is_parallel=size > SMALL_LOG_BYTES)

    @contextmanager
    def _current(
        self, connection: DuckDBPyConnection, materialize: Collection[str]
    ) -> Iterator[ViewPosition]:
        if not self.home.exists():
            with _created(connection, None) as position:
                yield position
            return
        stamp = self.log.stamp()

        known = _last_read.get(_version(self.path))
        if known is None or known.has(stamp, materialize):
            with self._opened(connection, "(READ_ONLY)") as progress:
                if progress and progress.has(stamp, materialize):
                    yield progress
                    return
        with self.home.lock("update"), self._finishing_erasures(connection, may_copy=True):
            if not self._catch_up(connection, materialize):
                self._replay(connection, materialize)
        with self._opened(connection, "(READ_ONLY)") as progress:
            if progress is None:
                raise LedgerError("Another version of ledger is using the views.", "Try again.")
            yield progress

    @contextmanager
    def _finishing_erasures(
        self, connection: DuckDBPyConnection, *, may_copy: bool = False
    ) -> Iterator[None]:
        """Views go first: until the log is blanked, the next reader will find the work pending.

        They are deleted whole, because DuckDB keeps the bytes of rows that were deleted.
        """
        try:
            yield
        except PendingErasureError as pending:
            with closing(FormerViews(connection, pending.spans)) as former:
                with self.home.lock("views"):
                    if may_copy:
                        former.open(self.path)
                    # A hook's journal may come or go meanwhile, and a network drive keeps a file
                    # that is open. A second failure is a real one.
                    try:
                        shutil.rmtree(self.home.views)
                    except OSError:
                        former.close()
                        shutil.rmtree(self.home.views)
                blank(self.log, pending.spans)
                with self._finishing_erasures(connection):
                    if former.position:
                        with suppress(duckdb.Error, LedgerError):  # Damaged, or short of memory.
                            self._replay(connection, (), former)
                            return
                    self._replay(connection, ())

    def _catch_up(self, connection: DuckDBPyConnection, materialize: Collection[str]) -> bool:
        """Add the new events. False if the file cannot be brought up to date that way."""
        with (
            suppress(duckdb.Error, DamagedLogError),
            memory_limit(connection, self.home),
            self._opened(connection, WRITING) as progress,
        ):
            if progress is None:
                return False
            self._update(connection, progress, materialize)
            return True
        return False

    def _replay(
        self,
        connection: DuckDBPyConnection,
        materialize: Collection[str],
        former: FormerViews | None = None,
    ) -> None:
        staging = self.home.ensure(self.home.views) / "rebuilding.duckdb"
        _remove(staging)
        try:
            with memory_limit(connection, self.home), _created(connection, staging) as start:
                self._update(connection, former.copy_survivors() if former else start, materialize)
            with self.home.lock("views"):
                _journal(self.path).unlink(missing_ok=True)
                staging.replace(self.path)
        finally:
            _remove(staging)

    def _update(
        self, connection: DuckDBPyConnection, start: ViewPosition, materialize: Collection[str]
    ) -> None:
        update(connection, self.log, start, materialize)
        checkpoint(connection)  # Detaching would too, but might keep a failure to itself.

    @contextmanager
    def _opened(
        self, connection: DuckDBPyConnection, options: str
    ) -> Iterator[ViewPosition | None]:
        """Attach the file and yield its progress, or None if it is absent, corrupt or outdated."""
        with self.home.lock("views", shared=options != WRITING):
            try:
                position = _attach_views(connection, self.path, options)
                _last_read.clear()
                if position and options != WRITING:
                    _last_read[_version(self.path)] = position
                yield position
            finally:
                _detach(connection)


def create(connection: DuckDBPyConnection, path: Path | None) -> ViewPosition:
    """Attach new views that hold no event: in a file, or else in memory."""
    attach(connection, path or ":memory:", WRITING if path else "")
    with transaction(connection):
        connection.execute(catalog.schema())
        connection.execute(
            "UPDATE progress SET mentions = ?", [json.encode(catalog.mentions()).decode()]
        )
        write_position(connection, start := ViewPosition())
    return start


@contextmanager
def _created(connection: DuckDBPyConnection, path: Path | None) -> Iterator[ViewPosition]:
    try:
        yield create(connection, path)
    finally:
        _detach(connection)


def _version(path: Path) -> tuple[Path, int]:
    with suppress(OSError):
        return path, path.stat().st_mtime_ns
    return path, 0


def _attach_views(connection: DuckDBPyConnection, path: Path, options: str) -> ViewPosition | None:
    if path.exists():
        with suppress(duckdb.Error, ValueError):
            attach(connection, path, options)
            return read_position(connection)
    return None


def _detach(connection: DuckDBPyConnection) -> None:
    connection.execute("USE memory; DETACH DATABASE IF EXISTS store")


def _journal(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    _journal(path).unlink(missing_ok=True)
