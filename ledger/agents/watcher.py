"""Following histories and the log, for people who would rather not install hooks."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import watchfiles

from ledger.agents.hooks.catch_up import CaughtUp, catch_up
from ledger.errors import ConflictError, NotFoundError, WriteError
from ledger.sharing.storage import RemoteError
from ledger.sharing.sync import SYNC_EVERY_SECONDS
from ledger.sharing.sync.exchange import Synced
from ledger.sharing.sync.run import FirstSync, sync
from ledger.sources.locations import default_locations
from ledger.store import Store
from ledger.store.health import Failure

TICK_MS = 1000
QUIET_MS = 200
"""A burst of writes is taken as one once it pauses for this long."""


class Watched(CaughtUp):
    """One pass. `synced` is there if it included a sync."""

    synced: Synced | None = None


def watch(
    store: Store,
    *paths: str | os.PathLike[str],
    stop: threading.Event | None = None,
    remote: str | os.PathLike[str] | None = None,
    key_file: str | os.PathLike[str] | None = None,
    every_seconds: float = SYNC_EVERY_SECONDS,
    confirm: Callable[[FirstSync], None] | None = None,
) -> Iterator[Watched]:
    """Catch up now, and again whenever a history or the log changes, until `stop` is set.

    With no `paths`, it follows every agent's history, including those that appear later. With a
    `remote`, it also syncs at once and then on an interval; `key_file` and `confirm` are as for
    `sync`.
    """
    given = [Path(path).expanduser().resolve() for path in paths]
    for path in given:
        if not path.exists():
            raise NotFoundError(f"{path} does not exist.", "Give a folder of transcripts.")

    def histories() -> list[Path]:
        return given or [path.resolve() for _, path in default_locations()]

    store.home.ensure(store.home.log)
    stop = stop or threading.Event()
    due = time.monotonic()
    while not stop.is_set():
        for caught in _follow(store, histories, stop):
            report = Watched(caught.added, caught.failures) if caught else Watched()
            if remote is not None and time.monotonic() >= due:
                _sync(store, remote, key_file, confirm, report)
                due = time.monotonic() + every_seconds
                confirm = _refuse_emptied if report.synced else confirm
            if caught or report.synced or report.failures:
                yield report


def _sync(
    store: Store,
    remote: str | os.PathLike[str],
    key_file: str | os.PathLike[str] | None,
    confirm: Callable[[FirstSync], None] | None,
    report: Watched,
) -> None:
    try:
        report.synced = sync(store, remote, key_file=key_file, confirm=confirm)
    except (RemoteError, ConflictError, WriteError) as error:  # These may pass, as being offline.
        report.failures.append(Failure("sync", datetime.now(UTC), str(error)))


def _refuse_emptied(first: FirstSync) -> None:
    if first.emptied:
        raise RemoteError(
            f"{first.remote} has none of its files any more.",
            "Mount it, or run `ledger sync` to fill it again.",
        )


def _follow(
    store: Store, histories: Callable[[], list[Path]], stop: threading.Event
) -> Iterator[CaughtUp | None]:
    """Yields None for an idle tick.

    Returns when a folder comes, goes or is replaced, since a watch stays with the old one.
    """
    folders = _folders(histories())
    unread, stamp = set(folders), None
    versions: dict[Path, object] = {}
    for changes in watchfiles.watch(
        store.home.ensure(store.home.log),
        *folders,
        watch_filter=None,
        step=QUIET_MS,
        rust_timeout=TICK_MS,
        yield_on_timeout=True,
        stop_event=stop,
        ignore_permission_denied=True,
    ):
        if _folders(histories()) != folders:
            return
        changed = [Path(p) for _, p in changes if not Path(p).is_relative_to(store.home.root)]
        unread |= {f for f in folders if any(path.is_relative_to(f) for path in changed)}
        # Single files are looked at each tick: their folder may hold a whole installation.
        latest = {path: _version(path) for path in histories() if path not in folders}
        unread |= {path for path in latest if latest[path] != versions.get(path)}
        versions = latest
        if unread or stamp != store.log.stamp():
            stamp = store.log.stamp()
            report, unread = catch_up(store, *sorted(unread)), set()
            yield report
        else:
            yield None


def _folders(histories: Sequence[Path]) -> dict[Path, int]:
    return {path: stat.st_ino for path in histories if path.is_dir() and (stat := _stat(path))}


def _version(path: Path) -> object:
    """SQLite writes to the `-wal` file beside a database, and a reader may leave an empty one."""
    stats = (_stat(path), _stat(Path(f"{path}-wal")))
    return [(s.st_ino, s.st_size, s.st_mtime_ns) for s in stats if s and s.st_size]


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None
