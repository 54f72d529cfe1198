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
from ledger.sharing.sync import chunks
from ledger.sharing.sync.chunks import Chunk, Content, HalfCopiedError
from ledger.sharing.sync.inventory import Holdings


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

    chunk: Chunk
    altered: str | None = None


class SyncSession:
    def __init__(self, log: Log, storage: Storage, *, dry_run: bool) -> None:
        self.log = log
        self.storage = storage
        self.dry_run = dry_run
        self.report = Synced(storage.address, dry_run)
        self.holdings = Holdings(log)
        self.listing = storage.list(chunks.FOLDER)
        remembered = (memory_of(log.home, storage) or SyncState()).files
        self.checked = {name: remembered[name] for name in remembered.keys() & self.listing.keys()}
        self.chunks: defaultdict[str, set[Chunk]] = defaultdict(set)
        """Those that are not known to be flawed."""
        self.flaws: list[RemoteDefect] = []
        self.forked: set[str] = set()
        for chunk in filter(None, map(chunks.named, self.listing)):
            self.chunks[chunk.writer].add(chunk)

    def in_order(self, writer: str) -> list[Chunk]:
        """Of those that start alike, the longest is first."""
        return sorted(self.chunks[writer], key=lambda p: (p.first, -p.last, p.size_bytes, p.name))

    def read(self, chunk: Chunk) -> Content | None:
        """None if the file is flawed, or has gone since it was listed."""
        try:
            if self.listing[chunk.name].size_bytes > chunks.MAX_BYTES:
                raise ValueError(f"it has more than {chunks.MAX_BYTES:,} bytes")
            if (data := self.storage.read(chunk.name)) is not None:
                return chunks.unpack(chunk, data)
            self.chunks[chunk.writer].discard(chunk)
        except HalfCopiedError:
            self.mark_defective(chunk)
        except ValueError as error:
            self.mark_defective(chunk, str(error))
        return None

    def write(self, writer: str, first: int, end: Link, content: Content, *, sent: bool) -> Chunk:
        """`sent` says that the lines are the log's own, and so need no check against it."""
        chunk, data = chunks.pack(writer, first, end, content)
        if not self.dry_run:
            self.listing[chunk.name] = self.storage.write(chunk.name, data)
            if sent:
                erased = self.holdings.erased.count(writer, first, end.seq)
                self.checked[chunk.name] = VerifiedFile(self.listing[chunk.name].version, erased)
        self.chunks[writer].add(chunk)
        return chunk

    def remove(self, chunk: Chunk) -> None:
        if not self.dry_run:
            self.storage.remove(chunk.name)
        self.listing.pop(chunk.name, None)
        self.checked.pop(chunk.name, None)
        self.chunks[chunk.writer].discard(chunk)

    def accept(self, chunk: Chunk) -> None:
        self.checked[chunk.name] = VerifiedFile(self.listing[chunk.name].version)

    def mark_defective(self, chunk: Chunk, altered: str | None = None) -> None:
        self.chunks[chunk.writer].discard(chunk)
        self.checked.pop(chunk.name, None)
        self.flaws.append(RemoteDefect(chunk, altered))

    def refuse_fork(self, chunk: Chunk, rival: str) -> None:
        self.forked.add(chunk.writer)
        reason = (
            f"the chain is forked: {chunk.name} and {rival} hold different events under the same "
            "ids. Two machines have written under this name, as after cloning a disk."
        )
        self.report.refused.append(SyncWarning(chunk.writer, reason))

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
