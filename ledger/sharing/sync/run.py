"""One memory on many machines: each sends what the remote lacks, and imports what it lacks."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.sharing.storage import RemoteError
from ledger.sharing.sync import fetch, leftovers, machines, pull, push
from ledger.sharing.sync.exchange import Synced, SyncSession, SyncWarning
from ledger.sharing.sync.keys import SyncKey
from ledger.sharing.sync.remote import Remote
from ledger.store import Store


class FirstSync(Struct, frozen=True):
    """`emptied` says that the remote was used before, and now has none of its files. A machine
    `is_joining` one that has files already."""

    remote: str
    events: int
    emptied: bool
    encrypted: bool
    is_joining: bool


def sync(
    store: Store,
    remote: str | os.PathLike[str] | None = None,
    *,
    key_file: str | os.PathLike[str] | None = None,
    seal: bool = False,
    retire: Sequence[str] = (),
    new_key: bool = False,
    dry_run: bool = False,
    confirm: Callable[[FirstSync], None] | None = None,
) -> Synced:
    """Exchange the whole ledger, encrypted, with a folder or `s3://BUCKET/PREFIX`.

    `remote` may be left out if this machine has synced with only one.
    The first sync to an empty remote makes its key, and writes `key_file` if that is not there yet.
    Other machines give that file once. `seal` encrypts a plain remote. `new_key` changes the key,
    and so does `retire`, which takes the ids or names of machines that are to be heard no more.

    Before the first sync to a remote, `confirm` is called, and raises to stop it. A chain that is
    forked or altered is listed in `refused`, not raised. A sync that was cut short resumes.
    """
    retire = [retire] if isinstance(retire, str) else retire
    # A machine that is refused for want of the key is left without so much as a home.
    with store.home.lock("sync") if store.home.root.exists() and not dry_run else nullcontext():
        opened = Remote(store.home, remote, key_file)
        is_key_wanted = bool(seal or retire or new_key)
        stays_plain = opened.is_plain and not is_key_wanted
        # A sealed remote looks new after `state/` is lost, or when it is mounted elsewhere.
        if stays_plain and (opened.key_file or (opened.keys and not opened.is_known)):
            raise InvalidInputError(
                f"{opened.address} is not encrypted, and this machine has a key. "
                "Nothing was changed.",
                "If it never was, add --seal. If it was, someone has replaced it: empty it.",
            )
        if confirm and not dry_run and (first := _first_sync(store, opened, not stays_plain)):
            confirm(first)
        report, key = Synced(opened.address, dry_run), opened.key
        if stays_plain:
            reason = f"this remote is not encrypted. Run `ledger sync {opened.address} --seal`."
            report.warnings.append(SyncWarning("", reason))
        elif opened.is_plain or retire or (new_key and key):
            key = _next_key(store, opened, report, retire, new_key)
        else:
            key = key or SyncKey.new()
        is_changed = key != opened.key
        if dry_run and is_changed:
            report.pushed = dict(Counter(store.log.frontier()) + Counter(report.pulled))
            report.outdated = len(opened.listing)
            return report
        if key and not dry_run:
            opened.use(key)
        is_key_wanted |= opened.state.is_key_unreported
        _exchange(store, SyncSession(store.log, opened, report), is_key_wanted)
        if is_key_wanted and not dry_run:
            report.key_file, opened.state.is_key_unreported = opened.key_path(), False
            opened.save()
    if not dry_run:
        store.refresh_if_applied()
    return report


def _first_sync(store: Store, remote: Remote, encrypted: bool) -> FirstSync | None:
    # An empty mount point is not the place that was agreed to.
    if remote.is_known and (remote.listing or not remote.state.files):
        return None
    events = sum(store.log.frontier().values())
    return FirstSync(remote.address, events, remote.is_known, encrypted, bool(remote.listing))


def _next_key(
    store: Store, remote: Remote, report: Synced, retire: Sequence[str], new_key: bool
) -> SyncKey:
    """Pull all that the remote has as it is, since nothing of it is read under the next key."""
    before = Synced(remote.address, report.dry_run)
    exchange = SyncSession(store.log, remote, before)
    try:
        _pull(store, exchange)
    finally:
        exchange.remember()
    report.pulled, report.restored, report.erased = before.pulled, before.restored, before.erased
    report.warnings += before.warnings
    writers = {writer for name in retire for writer in machines.writers_of(exchange, name)}
    ends = {w: machines.final_seq(exchange, w) for w in sorted(writers - exchange.retired.keys())}
    key = remote.key or remote.latest_like(remote.given) or SyncKey.new()
    # Asking again, as after an interruption, goes on under the key that was made then.
    if writers - key.retired.keys() or (new_key and remote.key):
        return key.successor(ends | exchange.retired)
    return key


def _exchange(store: Store, exchange: SyncSession, is_key_wanted: bool) -> None:
    key = exchange.remote.key
    try:
        if key:
            machines.refuse_exposed_key(exchange, key)
        _pull(store, exchange)
        if key and not exchange.dry_run:
            machines.write_labels(exchange)
        push.push(exchange)
        push.scrub(exchange)
        push.settle_flaws(exchange)
        machines.warn_of_late_events(exchange)
        if key:
            leftovers.clear(exchange, key, expected=is_key_wanted)
    finally:
        exchange.remember()


def _pull(store: Store, exchange: SyncSession) -> None:
    machines.read_labels(exchange)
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
        exchange.report.erased += erase_returned_copies(store)
    revert_late_copies(store)
    reconcile(store)
    store.refresh()
