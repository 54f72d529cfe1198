"""Appending a batch so that, once acknowledged, it survives anything short of losing the disk.

Each append first settles whatever lies past the saved head of this machine's chain:

| Found there                          | Cause                    | Action                        |
|--------------------------------------|--------------------------|-------------------------------|
| nothing                              | the usual case           | none                          |
| whole batches                        | a crash around the fsync | write them again, and sync    |
| part of one batch, or a garbled one  | a crash in the write     | move it to `quarantine/`      |
| anything else, or no saved head line | damage, or an old backup | leave it; start another chain |
| unknown, as the saved head is lost   | any of the above         | leave it; start another chain |

Whole batches are written again because, after a failed fsync, Linux shows bytes that it will never
store and reports the next fsync as a success. Damage is never cut off: there is no replica.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from ledger.errors import ConflictError, WriteError
from ledger.home import Home
from ledger.log import identity, segments
from ledger.log.clock import stamp
from ledger.log.disk import Disk
from ledger.log.format import Link, Sealed, chain
from ledger.log.segments import BrokenChainError
from ledger.schemas.base import Frontier

LOCK = "log"


class Tip(Struct, frozen=True):
    """Where a writer's next line goes."""

    writer: str
    link: Link
    path: Path
    offset: int


def append(
    home: Home, disk: Disk, batch: Sequence[Sealed], run: str | None, expected: Frontier | None
) -> list[str]:
    """Write one batch and return the ids of its events."""
    with writing(home, "Nothing was acknowledged."):
        tip = _own_tip(home, disk)
        frontier, clock = latest(home)
        if expected is not None and expected != frontier:
            raise ConflictError("The log has changed since it was read.", "Try again.")
        batch, clock = stamp(batch, clock)
        write_at(home, disk, tip, *chain(batch, tip.writer, tip.link, clock, run))
    writer, first = tip.writer, tip.link.seq + 1
    return [f"{writer}:{seq}" for seq in range(first, first + len(batch))]


@contextmanager
def writing(home: Home, outcome: str) -> Iterator[None]:
    """Hold the log's lock. `outcome` tells the user what it means if the disk refuses."""
    try:
        with home.lock(LOCK):
            yield
    except OSError as error:
        raise WriteError(
            f"Could not write to {error.filename or home.log}: {error.strerror or error}.",
            f"{outcome} Free some space or fix the permissions, and try again.",
        ) from error


def latest(home: Home) -> tuple[Frontier, int]:
    """Where each writer's last batch ends, and the highest clock there."""
    frontier, clock = {}, 0
    for writer in segments.writers(home):
        if head := segments.last_batch_end(home, writer):
            frontier[writer], clock = head.seq, max(clock, head.clock)
    return frontier, clock


def write_at(home: Home, disk: Disk, tip: Tip, lines: bytes, end: Link) -> None:
    """Extend a chain durably with whole batches, or leave it as it was. The lock must be held."""
    path, offset = tip.path, tip.offset
    if offset >= segments.ROTATE_AT_BYTES:
        path, offset = segments.segment_path(home, tip.writer, tip.link.seq + 1), 0
    try:
        if not offset:
            disk.make_folder(home.log)
            disk.make_folder(path.parent)
        disk.write(path, offset, lines)
        _sync(home, disk, path, offset)
    except BaseException:
        with suppress(OSError):
            disk.truncate(path, offset)
            disk.sync(path)  # Or a power cut could mix these lines with the next batch.
        raise
    identity.save_head(home, disk, tip.writer, end)


def settle(home: Home, disk: Disk, writer: str, link: Link | None = None) -> Tip:
    """Apply the table above to a chain, raising `BrokenChainError` where it must be left.

    It starts from `link`, which is the saved head unless given.
    """
    link = link or identity.saved_head(home, writer)
    paths = segments.paths(home, writer)
    if not paths:
        path = segments.segment_path(home, writer, 1)
        if link.seq:
            raise BrokenChainError(path, 0, "the segment is missing")
        return Tip(writer, link, path, 0)
    for path in segments.starting_with(paths, link.seq):
        start, data = segments.read_after(path, writer, link)
        end = start
        try:
            for batch, batch_end in segments.walk(path, start, data, writer, link):
                link, end = batch[-1].link, batch_end
        except BrokenChainError as damage:
            if not damage.torn or path != paths[-1]:
                raise
            quarantine(home, disk, f"{writer}-{link.seq + 1}", ".torn", data[end - start :])
            disk.truncate(path, end)
        if data:
            make_durable(home, disk, path, start, data[: end - start])
    if not end and segments.first_seq(path) != link.seq + 1:
        raise BrokenChainError(path, 0, "the segment is empty")
    return Tip(writer, link, path, end)


def make_durable(home: Home, disk: Disk, path: Path, offset: int, data: bytes) -> None:
    """Store for certain the bytes that a segment shows at `offset`."""
    disk.write(path, offset, data)
    _sync(home, disk, path, 0)


def quarantine(home: Home, disk: Disk, stem: str, suffix: str, data: bytes) -> Path:
    """Keep bytes in quarantine, durably, before they leave the log."""
    disk.make_folder(home.quarantine)
    path = home.quarantine / f"{stem}-{identity.random_name(6)}{suffix}"
    disk.replace(path, data)
    disk.sync(home.root)
    return path


def _own_tip(home: Home, disk: Disk) -> Tip:
    if writer := identity.own_writer(home):
        with suppress(BrokenChainError):
            return settle(home, disk, writer)
    return settle(home, disk, identity.start_writer(home, disk))


def _sync(home: Home, disk: Disk, path: Path, offset: int) -> None:
    disk.sync(path)
    if not offset:  # A new file is durable only once the names that lead to it are.
        # `state` too: the sync of a new writer's name may have failed in an earlier append.
        for folder in (path.parent, home.log, home.state, home.root):
            disk.sync(folder)
        with suppress(PermissionError):  # Not ours, so we did not make the home in it just now.
            disk.sync(home.root.parent)
