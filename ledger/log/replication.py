"""Taking lines that were verified elsewhere into the log."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

from ledger.errors import ConflictError
from ledger.log import appender, identity, segments
from ledger.log.format import ERASED_CONTENT, LOST, Link, parse, placeholder
from ledger.log.log import Log
from ledger.log.segments import BrokenChainError

_BODILESS_END = ERASED_CONTENT + b"}\n"


def extend(log: Log, writer: str, after: Link, lines: bytes, end: Link) -> None:
    """Add whole batches to a chain that ends at `after`.

    If it is this machine's own chain, someone else has been writing it, so ours starts anew.
    """
    home, disk = log.home, log.disk
    with appender.writing(home, "The next sync goes on from here."):
        saved = identity.saved_head(home, writer)
        # Unlike an append, an import may go on from a chain that was put back to an older copy.
        tip = appender.settle(home, disk, writer, after if after.seq < saved.seq else saved)
        if tip.link != after:
            raise ConflictError(f"The chain of {writer} grew during the sync.", "Sync again.")
        if writer in identity.own_writers(home)[-1:]:
            identity.start_writer(home, disk)
        appender.write_at(home, disk, tip, lines, end)
        identity.witness(home, disk, writer, saved)  # A chain that is still short must show it.


def fill_in(log: Log, writer: str, found: Mapping[int, bytes]) -> tuple[int, dict[int, str]]:
    """Put lost lines back, in each segment where the chain then still holds.

    Returns how many, and the new `prev` of each placeholder that now follows one of them.
    """
    count = 0
    relinked: dict[int, str] = {}
    with appender.writing(log.home, "Nothing more was lost."):
        paths = segments.paths(log.home, writer)
        for path in {segments.starting_with(paths, seq)[0] for seq in found}:
            old = list(BytesIO(path.read_bytes()))
            new, links = _filled(old, segments.first_seq(path), found)
            if new != old and _same_chain(path, writer, old, new):
                log.disk.replace(path, b"".join(new))
                count += sum(map(bytes.__ne__, old, new)) - len(links)
                relinked |= links
    return count, relinked


def _filled(
    old: list[bytes], first: int, found: Mapping[int, bytes]
) -> tuple[list[bytes], dict[int, str]]:
    new: list[bytes] = []
    relinked = {}
    for seq, raw in enumerate(old, first):
        if raw.endswith(_BODILESS_END):
            head = parse(raw).head
            if seq in found:
                raw = found[seq]
            elif head.type == LOST and new and (previous := parse(new[-1]).hash) != head.prev:
                raw = placeholder(head.writer, seq, head.clock, previous, head.digest)
                relinked[seq] = previous
        new.append(raw)
    return new, relinked


def _same_chain(path: Path, writer: str, old: list[bytes], new: list[bytes]) -> bool:
    head = parse(old[0]).head
    try:
        for _ in segments.walk(path, 0, b"".join(new), writer, Link(head.seq - 1, head.prev)):
            pass
    except BrokenChainError:
        return False
    return parse(old[-1]).hash == parse(new[-1]).hash
