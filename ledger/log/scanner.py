"""Sorts a file's bytes into stretches of sound, linked lines and the flaws between them.

Unlike a reader, a scan assumes nothing about what should come next and goes on past damage. Any
range of lines can therefore be scanned apart from the rest, on another core.
"""

import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from operator import attrgetter
from pathlib import Path

from msgspec import Struct, field

from ledger.log import segments
from ledger.log.format import CRLF, LINE_START, LOST, Line, NewerFormatError, parse, without_body
from ledger.log.notices import NOTICE_TYPES, RemovalNotice, notice_in

CHUNK_BYTES = 1 << 20
WORTH_FORKING_BYTES = 8 << 20
MAX_WORKERS = 8

_BEFORE_EACH_LINE = re.compile(b"(?=%b)" % re.escape(LINE_START))
_CURES: dict[str, Callable[[bytes], bytes]] = {
    "trim": lambda raw: raw.rstrip() + b"\n",
    "terminate": lambda raw: raw[:-1] + b"\n",
    "blank": without_body,
}
"""Ways to get a sound line out of a flawed one, in order of how much they keep."""


class Defect(Struct):
    path: Path
    start: int
    stop: int
    reason: str


class Stretch(Struct):
    """Lines that stand side by side and each follow from the one before."""

    path: Path
    start: int
    stop: int
    cure: str | None
    writer: str
    first: int
    prev: str
    clock: int
    last: int
    hash: str
    ended: bool
    types: Counter[str] = field(default_factory=Counter)
    bodiless: list[int] = []
    placeholders: dict[int, str] = {}
    """The `prev` of each, by seq."""
    notices: list[RemovalNotice] = []

    def stored(self) -> bytes:
        return read(self.path, self.start, self.stop)

    def lines(self) -> Iterator[bytes]:
        """Each line as it should be."""
        stored = BytesIO(self.stored())
        return map(_CURES[self.cure], stored) if self.cure else stored

    def part(self, first: int, last: int) -> "Stretch":
        if (first, last) == (self.first, self.last):
            return self
        sizes = [len(raw) for raw in BytesIO(self.stored())]
        start = self.start + sum(sizes[: first - self.first])
        stop = self.start + sum(sizes[: last + 1 - self.first])
        return scan(self.path, start, stop).stretches[0]


class Scan(Struct):
    stretches: list[Stretch] = []
    flaws: list[Defect] = []

    def add_stretch(self, new: Stretch) -> None:
        old = self.stretches[-1] if self.stretches else None
        if old is None or not _continues(old, new):
            self.stretches.append(new)
            return
        old.stop, old.last, old.hash, old.ended = new.stop, new.last, new.hash, new.ended
        old.types.update(new.types)
        old.bodiless += new.bodiless
        old.placeholders |= new.placeholders
        old.notices += new.notices

    def add_flaw(self, new: Defect) -> None:
        old = self.flaws[-1] if self.flaws else None
        touches = old and (old.path, old.stop) == (new.path, new.start)
        if old and touches and (old.reason == CRLF) == (new.reason == CRLF):
            old.stop = new.stop
        else:
            self.flaws.append(new)


def read(path: Path, start: int, stop: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(stop - start)


def scan_files(sizes: Mapping[Path, int]) -> Scan:
    """Scan that many bytes of each file, on all cores if there are many."""
    ranges = [chunk for path, size in sizes.items() for chunk in _chunks(path, size)]
    whole = Scan()
    for part in _scan_each(ranges, sum(sizes.values())):
        for stretch in part.stretches:
            whole.add_stretch(stretch)
        for flaw in part.flaws:
            whole.add_flaw(flaw)
    return whole


def scan(path: Path, start: int, stop: int) -> Scan:
    found = Scan()
    stream = BytesIO(read(path, start, stop))
    run: list[Line] = []
    run_start, previous, seq, writer = start, "", 0, ""

    def close_run(at: int) -> None:
        if run:
            found.add_stretch(_stretch(path, run_start, at, run))
            run.clear()

    for raw in stream:
        try:
            line = parse(raw)
        except NewerFormatError as error:
            raise segments.too_new(path, error) from None
        except ValueError as error:
            line_start = start + stream.tell() - len(raw)
            close_run(line_start)
            _salvage(found, Defect(path, line_start, line_start + len(raw), str(error)), raw)
            previous = ""
            continue
        head = line.head
        seq += 1
        if head.prev != previous or head.seq != seq or head.writer != writer or not run:
            line_start = start + stream.tell() - len(raw)
            close_run(line_start)
            run_start, seq, writer = line_start, head.seq, head.writer
        run.append(line)
        previous = line.hash
    close_run(start + stream.tell())
    return found


def _salvage(found: Scan, flaw: Defect, raw: bytes) -> None:
    """Take what is sound out of a flawed line. With a line feed spoiled, that may be two events."""
    start = flaw.start
    for piece in filter(None, _BEFORE_EACH_LINE.split(raw)):
        stop = start + len(piece)
        stretch = _cured(flaw.path, start, piece)
        if stretch:
            found.add_stretch(stretch)
        if stretch is None:
            found.add_flaw(Defect(flaw.path, start, stop, flaw.reason))
        elif stretch.cure:
            reason = flaw.reason
            if stretch.cure == "blank":
                reason = f"the body of event {stretch.writer}:{stretch.first} has changed"
            elif reason != CRLF:
                reason = f"event {stretch.writer}:{stretch.first} does not end in a plain line feed"
            found.add_flaw(Defect(flaw.path, start, stop, reason))
        start = stop


def _cured(path: Path, start: int, piece: bytes) -> Stretch | None:
    for name, cure in ((None, bytes), *_CURES.items()):
        with suppress(ValueError):
            return _stretch(path, start, start + len(piece), [parse(cure(piece))], name)
    return None


def _stretch(
    path: Path, start: int, stop: int, lines: list[Line], cure: str | None = None
) -> Stretch:
    first, last = lines[0].head, lines[-1]
    stretch = Stretch(
        *(path, start, stop, cure),
        *(first.writer, first.seq, first.prev, first.clock),
        *(last.head.seq, last.hash, last.head.end),
        Counter(map(attrgetter("head.type"), lines)),
    )
    if not all(map(attrgetter("salt"), lines)):
        heads = [line.head for line in lines if line.salt is None]
        stretch.bodiless = [head.seq for head in heads]
        stretch.placeholders = {head.seq: head.prev for head in heads if head.type == LOST}
    if not NOTICE_TYPES.isdisjoint(stretch.types):
        stretch.notices = [notice_in(line) for line in lines if line.head.type in NOTICE_TYPES]
    return stretch


def _continues(old: Stretch, new: Stretch) -> bool:
    beside = (old.path, old.stop, old.cure) == (new.path, new.start, new.cure)
    linked = (old.writer, old.last + 1, old.hash) == (new.writer, new.first, new.prev)
    # A cured line may have lost its line feed, and then could not be told from the next.
    return beside and linked and (not old.cure or read(old.path, old.stop - 1, old.stop) == b"\n")


def _chunks(path: Path, size_bytes: int) -> Iterator[tuple[Path, int, int]]:
    with path.open("rb") as file:
        start = 0
        while start < size_bytes:
            stop = min(file.seek(start + CHUNK_BYTES) + len(file.readline()), size_bytes)
            yield path, start, stop
            start = stop


def _scan_each(ranges: list[tuple[Path, int, int]], total_bytes: int) -> Iterator[Scan]:
    workers = min(os.cpu_count() or 1, MAX_WORKERS)
    # Forking is safe only while no other thread can hold a lock.
    if workers < 2 or total_bytes < WORTH_FORKING_BYTES or threading.active_count() > 1:
        yield from (scan(*chunk) for chunk in ranges)
        return
    from ledger.log.processes import process_pool

    with process_pool(workers) as pool:
        yield from pool.map(scan, *zip(*ranges, strict=True), chunksize=4)
