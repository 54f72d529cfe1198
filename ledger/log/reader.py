"""Reading a chain while others append to it.

A reader changes no byte of the log. But what it passes on must not vanish afterwards, so it makes
batches past the saved head durable first, and then saves the head that it saw as a witness.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledger.home import Home, is_read_only
from ledger.log import appender, identity, segments
from ledger.log.disk import Disk
from ledger.log.format import BATCH_END, Line, Link, line_prefix
from ledger.log.segments import BrokenChainError


def batches(home: Home, disk: Disk, writer: str, link: Link) -> Iterator[list[Line]]:
    """One writer's whole batches past `link`, verified."""
    # Read first, so that it cannot be ahead of the bytes that follow.
    known = identity.known_head(home, writer)
    saved = known or Link()
    paths = segments.paths(home, writer)
    if link.seq and not paths:
        raise BrokenChainError(home.log / writer, 0, "the writer's segments are missing")
    extends_saved = link == saved or link.seq > saved.seq
    maybe_unsynced = segments.starting_with(paths, saved.seq)
    for path in segments.starting_with(paths, link.seq):
        # While the lock is shared, no batch is half written or can still be undone.
        with home.lock(appender.LOCK, shared=True):
            offset, data = segments.read_after(path, writer, link)
            if path in maybe_unsynced:
                _secure(home, disk, path, offset, data, link)
        try:
            for batch, _ in segments.walk(path, offset, data, writer, link):
                link = batch[-1].link
                extends_saved = extends_saved or link == saved
                yield batch
        except BrokenChainError as damage:
            # Only a write of our own can have been garbled by a crash.
            unfinished = damage.cut or (damage.torn and writer in identity.own_writers(home))
            if not unfinished or path != paths[-1] or link.seq < saved.seq:
                raise
            if known is None:
                return  # A head saved here would make a cut tail look like an unfinished write.
    if extends_saved and link.seq > saved.seq:
        with _unless_read_only(), home.lock(appender.LOCK):
            identity.witness(home, disk, writer, link)


def _secure(home: Home, disk: Disk, path: Path, offset: int, data: bytes, after: Link) -> None:
    """Make the batches in `data` durable, as far as they lie past the saved head."""
    writer = path.parent.name
    durable_seq = identity.saved_head(home, writer).seq
    start = 0
    if durable_seq > after.seq:
        durable = data.rfind(line_prefix(writer, durable_seq))
        start = data.find(b"\n", durable) + 1
        if durable < 0 or not start:
            return
    if data.find(BATCH_END, start) < 0:
        return
    with _unless_read_only():
        if writer in identity.own_writers(home):  # Its writer's fsync may have failed.
            appender.make_durable(home, disk, path, offset + start, data[start:])
        else:
            disk.sync(path)


@contextmanager
def _unless_read_only() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_read_only(error):
            raise
