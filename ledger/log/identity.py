"""What this machine knows apart from the log: which chain is its own, and how long chains were."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from ledger.home import Home
from ledger.log.disk import Disk
from ledger.log.format import Link
from ledger.log.segments import WRITER_NAME

_LETTERS = "abcdefghjkmnpqrstvwxyz0123456789"
_MACHINE_ID = Path("/etc/machine-id")


def random_name(length: int) -> str:
    """Return a random name of `length` characters, as for a writer or a run."""
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in os.urandom(length))


def own_writers(home: Home) -> list[str]:
    """The chains that this very folder has written, oldest first."""
    try:
        return WRITER_NAME.findall(_identity_file(home).read_text("ascii", "replace"))
    except FileNotFoundError:
        return []


def own_writer(home: Home) -> str | None:
    """The chain to extend. Without its saved head, nothing would show that it had been longer."""
    writers = own_writers(home)
    return writers[-1] if writers and known_head(home, writers[-1]) is not None else None


def start_writer(home: Home, disk: Disk) -> str:
    """Take a new name. Any earlier chain of this machine is left as it is."""
    writer = random_name(8)
    if not (home.state / "anchor").exists():
        disk.replace(home.state / "anchor", b"\n")
    disk.make_folder(home.state / "heads")
    disk.replace(home.state / "heads" / writer, _record(Link()))
    disk.replace(_identity_file(home), "\n".join([*own_writers(home), writer]).encode())
    return writer


def _identity_file(home: Home) -> Path:
    # Named for the machine and the very folder, so that a copied home starts a chain of its own.
    # A backup restored in place may get the old inode number, but never the old change time.
    machine = _MACHINE_ID.read_text() if _MACHINE_ID.exists() else ""
    anchor = (home.state / "anchor").stat()
    place = os.fsencode(f"{machine} {home.root} {anchor.st_ino} {anchor.st_ctime_ns}")
    return home.state / f"writer-{sha256(place).hexdigest()[:12]}"


def known_head(home: Home, writer: str) -> Link | None:
    """How far the chain is known to have been durable. It may lag, but is never ahead."""
    with suppress(FileNotFoundError, ValueError):
        check, _, content = (home.state / "heads" / writer).read_bytes().partition(b" ")
        if check == _checksum(content):
            return msgspec.json.decode(content, type=Link)
    return None


def saved_head(home: Home, writer: str) -> Link:
    return known_head(home, writer) or Link()


def saved_heads(home: Home) -> dict[str, Link]:
    names = (path.name for path in (home.state / "heads").glob("*"))
    found = {name: known_head(home, name) for name in names if WRITER_NAME.fullmatch(name)}
    return {writer: head for writer, head in found.items() if head is not None}


def save_head(home: Home, disk: Disk, writer: str, head: Link) -> None:
    # Written in place and not synced: a lost or garbled record only means knowing less.
    with suppress(OSError):
        disk.write(home.ensure(home.state / "heads") / writer, 0, _record(head))


def witness(home: Home, disk: Disk, writer: str, head: Link) -> None:
    """Save a head that was read rather than written. The log's lock must be held."""
    known = known_head(home, writer)
    if known is None and writer in own_writers(home)[-1:]:
        return  # The log may be an older copy, so this chain must not look safe to extend.
    if known is None or head.seq >= known.seq:
        save_head(home, disk, writer, head)


def _record(head: Link) -> bytes:
    content = msgspec.json.encode(head).ljust(96)
    return _checksum(content) + b" " + content


def _checksum(content: bytes) -> bytes:
    return sha256(content).hexdigest()[:16].encode()
