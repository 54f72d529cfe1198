"""One sync in progress: both sides as they stand, and the report so far."""

from collections import defaultdict
from contextlib import suppress
from hashlib import sha256

import msgspec
from msgspec import Struct

from ledger.home import Home
from ledger.log.format import Link
from ledger.log.log import Log
from ledger.sharing.storage import Storage
from ledger.sharing.sync import parcels
from ledger.sharing.sync.inventory import Holdings
from ledger.sharing.sync.parcels import Content, HalfCopiedError, Parcel


class SyncWarning(Struct, frozen=True):
    writer: str
    reason: str

    def __str__(self) -> str:
        return f"writer {self.writer}: {self.reason}"


class Synced(Struct):
    """`pulled` and `pushed` count events by writer, and `scrubbed` remote files rid of erased text.

    `restored` events had been lost here. `erased` ones were recorded unaware of an erasure that
    covers them. Chains that are `waiting` need only a later sync; `refused` ones need a person.
    """

    remote: str
    dry_run: bool = False
    pulled: dict[str, int] = {}
    pushed: dict[str, int] = {}
    scrubbed: int = 0
    restored: int = 0
    erased: int = 0
    waiting: list[SyncWarning] = []
    refused: list[SyncWarning] = []
    warnings: list[SyncWarning] = []


class VerifiedFile(Struct, array_like=True):
    """A version of a file that agreed with the log, and how many erased and lost events in its
    range had been dealt with."""

    version: str
    erased: int = 0
    lost: int = 0


class SyncState(Struct):
    """What this machine keeps about a remote. If it is lost, sync asks and checks again."""

    files: dict[str, VerifiedFile] = {}


class RemoteDefect(Struct, frozen=True):
    """`altered` says how, and is None for a file that is only half copied."""

    parcel: Parcel
    altered: str | None = None


class SyncSession:
    def __init__(self, log: Log, storage: Storage, *, dry_run: bool) -> None:
        self.log = log
        self.storage = storage
        self.dry_run = dry_run
        self.report = Synced(storage.address, dry_run)
        self.holdings = Holdings(log)
        self.listing = storage.list(parcels.FOLDER)
        remembered = (memory_of(log.home, storage) or SyncState()).files
        self.checked = {name: remembered[name] for name in remembered.keys() & self.listing.keys()}
        self.parcels: defaultdict[str, set[Parcel]] = defaultdict(set)
        """Those that are not known to be flawed."""
        self.flaws: list[RemoteDefect] = []
        self.forked: set[str] = set()
        for parcel in filter(None, map(parcels.named, self.listing)):
            self.parcels[parcel.writer].add(parcel)

    def in_order(self, writer: str) -> list[Parcel]:
        """Of those that start alike, the longest is first."""
        return sorted(self.parcels[writer], key=lambda p: (p.first, -p.last, p.size_bytes, p.name))

    def read(self, parcel: Parcel) -> Content | None:
        """None if the file is flawed, or has gone since it was listed."""
        try:
            if self.listing[parcel.name].size_bytes > parcels.MAX_BYTES:
                raise ValueError(f"it has more than {parcels.MAX_BYTES:,} bytes")
            if (data := self.storage.read(parcel.name)) is not None:
                return parcels.unpack(parcel, data)
            self.parcels[parcel.writer].discard(parcel)
        except HalfCopiedError:
            self.set_aside(parcel)
        except ValueError as error:
            self.set_aside(parcel, str(error))
        return None

    def write(self, writer: str, first: int, end: Link, content: Content, *, sent: bool) -> Parcel:
        """`sent` says that the lines are the log's own, and so need no check against it."""
        parcel, data = parcels.pack(writer, first, end, content)
        if not self.dry_run:
            self.listing[parcel.name] = self.storage.write(parcel.name, data)
            if sent:
                erased = self.holdings.erased.count(writer, first, end.seq)
                self.checked[parcel.name] = VerifiedFile(self.listing[parcel.name].version, erased)
        self.parcels[writer].add(parcel)
        return parcel

    def remove(self, parcel: Parcel) -> None:
        if not self.dry_run:
            self.storage.remove(parcel.name)
        self.listing.pop(parcel.name, None)
        self.checked.pop(parcel.name, None)
        self.parcels[parcel.writer].discard(parcel)

    def accept(self, parcel: Parcel) -> None:
        self.checked[parcel.name] = VerifiedFile(self.listing[parcel.name].version)

    def set_aside(self, parcel: Parcel, altered: str | None = None) -> None:
        self.parcels[parcel.writer].discard(parcel)
        self.checked.pop(parcel.name, None)
        self.flaws.append(RemoteDefect(parcel, altered))

    def refuse_fork(self, parcel: Parcel, rival: str) -> None:
        self.forked.add(parcel.writer)
        reason = (
            f"the chain is forked: {parcel.name} and {rival} hold different events under the same "
            "ids. Two machines have written under this name, as after cloning a disk."
        )
        self.report.refused.append(SyncWarning(parcel.writer, reason))

    def remember(self) -> None:
        if not self.dry_run:
            home = self.log.home
            self.holdings.save()
            content = msgspec.json.encode(SyncState(self.checked))
            home.publish(home.state / _memory_name(self.storage), content)


def memory_of(home: Home, storage: Storage) -> SyncState | None:
    with suppress(FileNotFoundError, ValueError):
        return msgspec.json.decode(
            (home.state / _memory_name(storage)).read_bytes(), type=SyncState
        )
    return None


def _memory_name(storage: Storage) -> str:
    place = f"{storage.endpoint} {storage.address}".encode(errors="surrogateescape")
    return f"sync/remote-{sha256(place).hexdigest()[:16]}.json"
