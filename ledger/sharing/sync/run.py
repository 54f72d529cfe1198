"""One memory on many machines: each sends what the remote lacks, and imports what it lacks."""

import os
from collections.abc import Callable
from contextlib import nullcontext

from msgspec import Struct

from ledger.sharing.storage import RemoteError, Storage, open_storage
from ledger.sharing.sync import chunks, fetch, pull, push
from ledger.sharing.sync.exchange import Synced, SyncSession, memory_of
from ledger.store import Store


class FirstSync(Struct, frozen=True):
    """`emptied` says that the remote was used before, and now has none of its files."""

    remote: str
    events: int
    emptied: bool


def sync(
    store: Store,
    remote: str | os.PathLike[str],
    *,
    dry_run: bool = False,
    confirm: Callable[[FirstSync], None] | None = None,
) -> Synced:
    """Exchange the whole ledger, conversations included, with a folder or `s3://BUCKET/PREFIX`.

    Before the first sync to a remote, `confirm` is called, and raises to stop it. A chain that is
    forked or altered is listed in `refused`, not raised. A sync that was cut short resumes.
    """
    storage = open_storage(store.home, remote)
    if confirm and not dry_run and (first := _first_sync(store, storage)):
        confirm(first)
    with nullcontext() if dry_run else store.home.lock("sync"):
        exchange = SyncSession(store.log, storage, dry_run=dry_run)
        try:
            _pull(store, exchange)
            push.push(exchange)
            push.scrub(exchange)
            push.settle_flaws(exchange)
        finally:
            exchange.remember()
    if not dry_run:
        store.refresh_if_applied()
    return exchange.report


def _first_sync(store: Store, storage: Storage) -> FirstSync | None:
    memory = memory_of(store.home, storage)
    # An empty mount point is not the place that was agreed to.
    if memory and (not memory.files or storage.list(chunks.FOLDER)):
        return None
    return FirstSync(storage.address, sum(store.log.frontier().values()), memory is not None)


def _pull(store: Store, exchange: SyncSession) -> None:
    fetch.compare(exchange)
    arrivals: dict[str, list[fetch.ChunkPart]] = {}
    try:
        fetch.fetch(exchange, arrivals)
    except RemoteError:
        _take_in(store, exchange, arrivals)  # The next sync goes on from here.
        raise
    _take_in(store, exchange, arrivals)


def _take_in(
    store: Store, exchange: SyncSession, arrivals: dict[str, list[fetch.ChunkPart]]
) -> None:
    if exchange.dry_run:
        pull.take_in(exchange, arrivals)
        return
    # It outlives a crash, so that the next sync draws the consequences even if nothing is new.
    unsettled = store.home.ensure(store.home.state / "sync") / "unsettled"
    if any(arrivals.values()):
        unsettled.touch()
    pull.take_in(exchange, arrivals)
    exchange.holdings.update()
    pull.restore(store, exchange)
    if (unsettled.exists() or exchange.report.restored) and store.home.exists():
        _after_pull(store, exchange)
        exchange.holdings.update()
    unsettled.unlink(missing_ok=True)


def _after_pull(store: Store, exchange: SyncSession) -> None:
    # Imported here, since a sync that pulls nothing has no need of DuckDB.
    from ledger.memory.audit.erase import erase_returned_copies
    from ledger.memory.audit.revert import revert_late_copies
    from ledger.memory.facts.reconcile import reconcile

    if any(notice.erased for notice in exchange.holdings.notices):
        exchange.report.erased = erase_returned_copies(store)
    revert_late_copies(store)
    reconcile(store)
    store.refresh()
