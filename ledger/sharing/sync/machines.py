"""The machines that share a remote. Each chain has a small file there that says whose it is."""

import os
import platform
import shlex
from collections import defaultdict
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from ledger.errors import AmbiguousError, NotFoundError
from ledger.log import appender, identity
from ledger.log.format import Link
from ledger.sharing.storage import RemoteError
from ledger.sharing.sync.chunks import Content
from ledger.sharing.sync.exchange import Synced, SyncSession, SyncWarning
from ledger.sharing.sync.keys import SyncKey
from ledger.sharing.sync.remote import MachineLabel, Remote
from ledger.store import Store


class Machine(Struct, frozen=True):
    """`name` is its host name, if it has synced to a sealed remote.

    `last_recorded` is the time of the latest of its events that this machine holds.
    """

    id: str
    name: str
    writers: list[str]
    events: int
    last_recorded: datetime | None
    is_this: bool
    retired: bool


class Machines(Struct, frozen=True):
    """`key_file` is None if the remote is not sealed."""

    machines: list[Machine]
    key_file: str | None


def machines(
    store: Store,
    remote: str | os.PathLike[str] | None = None,
    *,
    key_file: str | os.PathLike[str] | None = None,
) -> Machines:
    """List the machines that sync through a folder or bucket. Nothing is changed."""
    opened = Remote(store.home, remote, key_file)
    if not opened.listing:
        raise NotFoundError(f"Nothing has been synced to {opened.address}.", "Is it mounted?")
    exchange = SyncSession(store.log, opened, Synced(opened.address, dry_run=True))
    read_labels(exchange)
    return Machines(_listed(exchange), opened.key_path())


def writers_of(exchange: SyncSession, wanted: str) -> list[str]:
    """The chains of the machine that has this id or host name."""
    found = [m for m in _listed(exchange) if wanted.lower() in (m.id.lower(), m.name.lower())]
    hint = f"Give an id from `ledger machines {exchange.remote.address}`."
    if not found:
        raise NotFoundError(f"No machine is called {wanted!r}.", hint)
    if len(found) > 1:
        raise AmbiguousError(f"{len(found)} machines are called {wanted!r}.", hint)
    return found[0].writers


def final_seq(exchange: SyncSession, writer: str) -> int:
    """Where a chain ends if it is retired now. Files beyond that would be deleted unread."""
    last = exchange.holdings.end(writer).seq + (
        exchange.report.pulled.get(writer, 0) if exchange.dry_run else 0
    )
    flawed = (flaw.chunk for flaw in exchange.flaws if flaw.chunk.writer == writer)
    if names := sorted(c.name for c in {*exchange.chunks[writer], *flawed} if c.last > last):
        raise RemoteError(
            f"The events of {writer} after {last} could not be taken in, and retiring it would "
            "delete them. The key was not changed.",
            "A sync without --retire says why. To give them up, delete these and retire it again:\n"
            + "\n".join(names),
        )
    return last


def refuse_exposed_key(exchange: SyncSession, key: SyncKey) -> None:
    """A machine that was retired from another remote still has the key of this one."""
    if elsewhere := exchange.retired.keys() - key.retired.keys():
        read_labels(exchange)
        labels, address = exchange.remote.state.labels, exchange.remote.address
        if ids := sorted({labels[writer].id for writer in elsewhere & labels.keys()}):
            raise RemoteError(
                f"{', '.join(ids)} was retired, and still has the key of {address}.",
                f"Nothing was sent. Run `ledger sync {shlex.quote(address)} --new-key`.",
            )


def read_labels(exchange: SyncSession) -> None:
    labels = exchange.remote.state.labels
    for file in list(exchange.label_files):
        checked = exchange.checked.get(file.name)
        if checked and checked.version == exchange.listing[file.name].version:
            continue
        if content := exchange.read(file):
            try:
                label = msgspec.json.decode(content.lines, type=MachineLabel)
            except ValueError as error:
                exchange.mark_defective(file, str(error))
                continue
            labels.setdefault(file.writer, label)
            exchange.accept(file)


def write_labels(exchange: SyncSession) -> None:
    """Add this machine's, and put back any that the remote lacks, as it does under a new key."""
    home, labels = exchange.log.home, exchange.remote.state.labels
    own = identity.own_writers(home)
    if not own or own[-1] in exchange.retired:
        with appender.writing(home, "Sync again."):
            own.append(identity.start_writer(home, exchange.log.disk))
    for writer in set(own) - exchange.retired.keys():
        labels.setdefault(writer, MachineLabel(own[0], platform.node()))
    for writer in labels.keys() - {file.writer for file in exchange.label_files}:
        content = Content({}, msgspec.json.encode(labels[writer]))
        exchange.write(writer, 0, Link(), content, sent=True)


def warn_of_late_events(exchange: SyncSession) -> None:
    for writer, last in exchange.retired.items():
        if (held := exchange.holdings.end(writer).seq) > last:
            reason = (
                f"its machine was retired at event {last}, so the events up to {writer}:{held} "
                "that are here go to no other machine."
            )
            exchange.report.warnings.append(SyncWarning(writer, reason))


def _listed(exchange: SyncSession) -> list[Machine]:
    labels, own = exchange.remote.state.labels, identity.own_writers(exchange.log.home)
    ends = exchange.remote_frontier()
    groups = defaultdict(list)
    for writer in sorted({*ends, *labels}):
        groups[labels.get(writer) or MachineLabel(writer, "")].append(writer)
    return [
        Machine(
            label.id,
            label.name,
            writers,
            events=sum(ends.get(writer, 0) for writer in writers),
            last_recorded=_last_recorded(exchange, writers),
            is_this=not set(own).isdisjoint(writers),
            retired=exchange.retired.keys() >= set(writers),
        )
        for label, writers in groups.items()
    ]


def _last_recorded(exchange: SyncSession, writers: list[str]) -> datetime | None:
    held = exchange.holdings.frontier()
    lines = [exchange.log.get(writer, held[writer]) for writer in writers if writer in held]
    clock = max((line.head.clock for line in lines if line), default=None)
    return None if clock is None else datetime.fromtimestamp(clock // 10**6, UTC)
