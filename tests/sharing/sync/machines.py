"""Ledgers that stand for machines, and ways to look at them and at a remote."""

from contextlib import suppress
from functools import partial
from unittest.mock import patch

from ledger import Ledger
from ledger.schemas.observations import ObservationRecorded
from ledger.sharing.storage import FolderStorage, RemoteError
from ledger.sharing.sync.chunks import HalfCopiedError
from ledger.sharing.sync.keys import read_key
from ledger.sharing.sync.plain import PlainLayout
from ledger.sharing.sync.remote import Remote
from ledger.sharing.sync.sealed import SealedLayout
from tests.log.faults import QuickDisk

KEY_FILE = "sync.key"


def stranger(folder):
    ledger = Ledger(folder)
    ledger.log.disk = QuickDisk()
    return ledger


def machine(folder):
    """It shares a key file with the machines beside it."""
    ledger = stranger(folder)
    ledger.sync = partial(ledger.sync, key_file=folder.parent / KEY_FILE)
    return ledger


def say(ledger, *texts):
    return ledger.log.append([ObservationRecorded(text) for text in texts])


def writer_of(ids):
    return ids[0].partition(":")[0]


def lines(ledger):
    return {line.head.id: line for batch in ledger.log.batches() for line in batch}


def connection_lost_after(transfers):
    left = iter(range(transfers))

    def failing(call):
        def maybe(*arguments):
            if next(left, None) is None:
                raise RemoteError("The connection was lost.")
            return call(*arguments)

        return maybe

    calls = {name: failing(getattr(FolderStorage, name)) for name in ("read", "write", "remove")}
    return patch.multiple(FolderStorage, **calls)


def stay_plain():
    """Every remote is taken for one that an earlier release began, even while it is empty."""
    opening = Remote.__init__

    def as_plain(self, home, address, _key_file):
        opening(self, home, address, None)
        self.is_plain = not (self.key or self.state.family)

    return patch.object(Remote, "__init__", as_plain)


def layout_of(remote):
    key_file = remote.parent / KEY_FILE
    return SealedLayout(read_key(key_file)) if key_file.exists() else PlainLayout()


def stored(remote):
    return sorted(path for path in remote.rglob("*") if path.is_file())


def named(remote):
    """The chunks that hold events, in order."""
    layout = layout_of(remote)
    found = (layout.named(str(path.relative_to(remote))) for path in stored(remote))
    return sorted((c for c in found if c and c.first), key=lambda c: (c.writer, c.first, c.last))


def chunks(remote, writer=None):
    return [remote / chunk.name for chunk in named(remote) if writer in (None, chunk.writer)]


def plant(remote, writer, first, end, content):
    """Write a chunk as only a holder of the key can."""
    chunk, data = layout_of(remote).pack(writer, first, end, content, 0)
    (remote / chunk.name).parent.mkdir(parents=True, exist_ok=True)
    (remote / chunk.name).write_bytes(data)
    return remote / chunk.name


def holds(folder, text):
    """Whether a home or a remote has the text, for a reader with the key."""
    found = [path.read_bytes() for path in stored(folder)]
    layout = layout_of(folder)
    for chunk in named(folder):
        with suppress(HalfCopiedError, ValueError):
            found.append(layout.unpack(chunk, (folder / chunk.name).read_bytes()).lines)
    return any(text.encode() in data for data in found)
