"""Picks lines out of the log by their bytes, for callers that have no time to open the views."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledger.home import Home
from ledger.log import segments
from ledger.log.format import BATCH_END, Line, parse


def segment_paths(home: Home) -> list[Path]:
    return [
        segments.segment_path(home, writer, first)
        for writer in segments.writers(home)
        for first in segments.first_seqs(home, writer)
    ]


class Segment:
    """`end` is where its last whole batch ends."""

    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data = data
        self.end = len(data)
        while (mark := data.rfind(BATCH_END, 0, self.end)) >= 0:
            if line_end := data.find(b"\n", mark) + 1:
                self.end = line_end
                return
            self.end = mark
        self.end = 0

    def holding(self, needle: bytes, start: int = 0) -> Iterator[tuple[int, Line]]:
        """The sound, unerased lines that hold `needle`, each with its offset."""
        while (found := self.data.find(needle, start, self.end)) >= 0:
            offset = self.data.rfind(b"\n", 0, found) + 1
            start = self.data.find(b"\n", found) + 1
            if line := self.line_at(offset):
                yield offset, line

    def line_at(self, offset: int) -> Line | None:
        try:
            line = parse(self.data[offset : self.data.find(b"\n", offset) + 1])
        except ValueError:  # Damage is for `ledger verify` to report.
            return None
        return line if line.salt else None


@contextmanager
def opened(path: Path) -> Iterator[Segment]:
    """The caller holds the log's lock, so that no append cuts off a torn tail meanwhile."""
    if not path.stat().st_size:
        yield Segment(b"")
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield Segment(data)


def of_type(name: str) -> bytes:
    """In the head of every line whose type starts with `name`, and in no string of a body."""
    return b',"type":"%b' % name.encode()
