"""One sync in progress: both sides as they stand, and the report so far."""

from collections import defaultdict

from msgspec import Struct

from ledger.log.format import Link
from ledger.log.log import Log
from ledger.schemas.base import Frontier
from ledger.sharing.sync import chunks, sealed
from ledger.sharing.sync.chunks import Chunk, Content, HalfCopiedError, Layout
from ledger.sharing.sync.inventory import Holdings
from ledger.sharing.sync.plain import PlainLayout
from ledger.sharing.sync.remote import Remote, VerifiedFile
from ledger.sharing.sync.signatures import Signatures


class SyncWarning(Struct, frozen=True):
    """`writer` is empty if it is about the remote as a whole."""

    writer: str
    reason: str

    def __str__(self) -> str:
        return f"writer {self.writer}: {self.reason}" if self.writer else self.reason


class Synced(Struct):
    """`pulled` and `pushed` count events by writer, and `scrubbed` remote files rid of erased text.

    `restored` events had been lost here. `erased` ones were recorded unaware of an erasure that
    covers them. Chains that are `waiting` need only a later sync; `refused` ones need a person.
    `key_file` is there if the key is new. `outdated` files were plain or had an earlier key,
    and were removed.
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
    key_file: str | None = None
    outdated: int = 0


class RemoteDefect(Struct, frozen=True):
    """`altered` says how, and is None for a file that is only half copied."""

    chunk: Chunk
    altered: str | None = None


class SyncSession:
    """It deals with the files of the remote's key alone, or with the plain ones if it has none."""

    def __init__(self, log: Log, remote: Remote, report: Synced) -> None:
        self.log = log
        self.remote = remote
        self.storage = remote.storage
        self.report = report
        self.dry_run = report.dry_run
        self.layout: Layout = sealed.SealedLayout(remote.key) if remote.key else PlainLayout()
        self.signatures = Signatures(log.home) if remote.key else None
        self.retired = remote.retired()
        self.holdings = Holdings(log)
        folder, remembered = f"{self.layout.folder}/", remote.state.files
        self.listing = {n: file for n, file in remote.listing.items() if n.startswith(folder)}
        self.checked = {name: remembered[name] for name in remembered.keys() & self.listing.keys()}
        self.vanished = list(filter(None, map(self.layout.named, remembered.keys() - self.checked)))
        """The chunks that were there at the last sync, and are not now."""
        self.chunks: defaultdict[str, set[Chunk]] = defaultdict(set)
        """Those that are not known to be flawed."""
        self.label_files: set[Chunk] = set()
        """They hold no event, and so run from 0 to 0."""
        self.copies: list[Chunk] = []
        self.flaws: list[RemoteDefect] = []
        self.forked: set[str] = set()
        for name in self.listing:
            if chunk := self.layout.named(name):
                self._group(chunk).add(chunk)
            elif copy := self.layout.copy_named(name):
                self.copies.append(copy)
            elif sealed.is_sealed_name(name):
                reason = f"{name} was renamed, or not written with the key. Delete it."
                report.refused.append(SyncWarning("", reason))

    def sendable(self) -> Frontier:
        """What the log holds, less forked chains and what retired machines wrote too late."""
        held = self.holdings.frontier().items()
        ends = {w: min(seq, self.retired.get(w, seq)) for w, seq in held if w not in self.forked}
        return {writer: seq for writer, seq in ends.items() if seq}

    def remote_frontier(self) -> Frontier:
        return {w: max(chunk.last for chunk in some) for w, some in self.chunks.items() if some}

    def in_order(self, writer: str) -> list[Chunk]:
        """Of those that start alike, the longest is first, and then a signed one."""
        return sorted(
            self.chunks[writer],
            key=lambda c: (c.first, -c.last, not c.is_signed, c.size_bytes, c.name),
        )

    def read(self, chunk: Chunk) -> Content | None:
        """None if the file is flawed, or has gone since it was listed."""
        try:
            if self.listing[chunk.name].size_bytes > chunks.MAX_BYTES:
                raise ValueError(f"it has more than {chunks.MAX_BYTES:,} bytes")
            if (data := self.storage.read(chunk.name)) is not None:
                return self.layout.unpack(chunk, data)
            self._group(chunk).discard(chunk)
        except HalfCopiedError:
            self.mark_defective(chunk)
        except ValueError as error:
            self.mark_defective(chunk, str(error))
        return None

    def write(self, writer: str, first: int, end: Link, content: Content, *, sent: bool) -> Chunk:
        """`sent` says that the lines are the log's own, and so need no check against it."""
        erased = self.holdings.erased.count(writer, first, end.seq)
        chunk, data = self.layout.pack(writer, first, end, content, erased)
        if not self.dry_run:
            self.listing[chunk.name] = self.storage.write(chunk.name, data)
            if sent:
                self.checked[chunk.name] = VerifiedFile(self.listing[chunk.name].version, erased)
        self._group(chunk).add(chunk)
        return chunk

    def remove(self, chunk: Chunk) -> None:
        if not self.dry_run:
            self.storage.remove(chunk.name)
        self.listing.pop(chunk.name, None)
        self.remote.listing.pop(chunk.name, None)
        self.checked.pop(chunk.name, None)
        self._group(chunk).discard(chunk)

    def accept(self, chunk: Chunk) -> None:
        self.checked[chunk.name] = VerifiedFile(self.listing[chunk.name].version)

    def mark_defective(self, chunk: Chunk, altered: str | None = None) -> None:
        self._group(chunk).discard(chunk)
        self.checked.pop(chunk.name, None)
        self.flaws.append(RemoteDefect(chunk, altered))

    def refuse_fork(self, chunk: Chunk, rival: str) -> None:
        self.refuse_chain(
            chunk.writer,
            f"the chain is forked: {chunk.name} and {rival} hold different events under the same "
            "ids. Two machines have written under this name, as after cloning a disk.",
        )

    def refuse_chain(self, writer: str, reason: str) -> None:
        self.forked.add(writer)
        self.report.refused.append(SyncWarning(writer, reason))

    def remember(self) -> None:
        if not self.dry_run:
            self.holdings.save()
            if self.signatures:
                self.signatures.save()
            self.remote.state.files = self.checked
            self.remote.save()

    def _group(self, chunk: Chunk) -> set[Chunk]:
        return self.chunks[chunk.writer] if chunk.first else self.label_files
