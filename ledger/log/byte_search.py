"""Picks lines out of the log by their bytes, for hooks, which have no time to verify it all.

It takes no lock, so it never waits for a writer. Each line is checked against its own hashes.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ledger.log.format import BATCH_END, Line, parse


def whole_batches(path: Path, start: int = 0) -> bytes:
    """A segment's bytes from `start` to the end of its last whole batch."""
    with path.open("rb") as file:
        file.seek(start)
        data = file.read()
    last = data.rfind(BATCH_END, 0, data.rfind(b"\n") + 1)
    return data[: data.index(b"\n", last) + 1] if last >= 0 else b""


def lines_holding(data: bytes, needle: bytes) -> Iterator[tuple[int, Line]]:
    """The sound, unerased lines of `whole_batches` that hold `needle`, each with its offset."""
    end = 0
    while (found := data.find(needle, end)) >= 0:
        start, end = data.rfind(b"\n", 0, found) + 1, data.index(b"\n", found) + 1
        if line := _sound(data[start:end]):
            yield start, line


def line_at(path: Path, offset: int) -> Line | None:
    """Return the log line at a segment's byte offset, or None if it is not valid."""
    with path.open("rb") as file:
        file.seek(offset)
        return _sound(file.readline())


def of_type(name: str) -> bytes:
    """In the head of every line whose type starts with `name`, and in no string of a body."""
    return b',"type":"%b' % name.encode()


def _sound(raw: bytes) -> Line | None:
    with suppress(ValueError):  # Damage is for `ledger verify` to report.
        if (line := parse(raw)).salt:
            return line
    return None
