"""Segment files: finding them, and walking a chain through their bytes."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

from ledger.errors import DamagedLogError, LedgerError
from ledger.home import Home
from ledger.log.format import (
    BATCH_END,
    GENESIS,
    LINE_START,
    Head,
    Line,
    Link,
    NewerFormatError,
    line_prefix,
    parse,
    without_body,
)

ROTATE_AT_BYTES = 16 << 20
RECOVERY_HINT = "Run `ledger verify` to see all damage and how to recover."
WRITER_NAME = re.compile(r"[0-9A-Za-z]+")
_SEGMENT_NAME = re.compile(r"[0-9]{12}\.jsonl")
_FIRST_LOOK_BYTES = 16 << 10


class BrokenChainError(DamagedLogError):
    """A place where the chain does not go on.

    `torn` says that a crash alone could explain it; `cut`, that the bytes are right but stop short.
    """

    def __init__(
        self, path: Path, offset: int, reason: str, torn: bool = False, cut: bool = False
    ) -> None:
        super().__init__(f"{path} is damaged at byte {offset}: {reason}.", RECOVERY_HINT)
        self.path = path
        self.offset = offset
        self.reason = reason
        self.torn = torn
        self.cut = cut

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.offset, self.reason, self.torn, self.cut)


def too_new(path: Path, error: NewerFormatError) -> LedgerError:
    return LedgerError(f"{path} is in {error}, which this release cannot read.", "Upgrade ledger.")


def writers(home: Home) -> list[str]:
    if not home.exists():
        return []
    with os.scandir(home.log) as entries:
        return sorted(e.name for e in entries if WRITER_NAME.fullmatch(e.name) and e.is_dir())


def paths(home: Home, writer: str) -> list[Path]:
    """A writer's segments, in order."""
    try:
        names = os.listdir(folder := home.log / writer)
    except FileNotFoundError:
        return []
    return [folder / name for name in sorted(names) if _SEGMENT_NAME.fullmatch(name)]


def all_paths(home: Home) -> list[Path]:
    """Every segment of every writer."""
    return [path for writer in writers(home) for path in paths(home, writer)]


def first_seq(path: Path) -> int:
    """The seq at which a segment starts."""
    return int(path.stem)


def segment_path(home: Home, writer: str, first: int) -> Path:
    """Return the path of the writer's segment that starts at event number `first`."""
    return home.log / writer / f"{first:012}.jsonl"


def read_back_to(path: Path, marker: bytes, stop: int | None = None) -> tuple[int, bytes] | None:
    """The offset of the last line that holds `marker`, and all bytes from there to `stop`.

    It reads backwards, so that the cost follows the distance from the end.
    """
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END) if stop is None else stop
        length = _FIRST_LOOK_BYTES
        while True:
            start = file.seek(max(0, size - length))
            data = file.read(size - start)
            found = data.rfind(marker)
            line_start = data.rfind(b"\n", 0, max(found, 0)) + 1
            if found >= 0 and (line_start or not start):
                return start + line_start, data[line_start:]
            if not start:
                return None
            length *= 16


def last_batch_end(home: Home, writer: str) -> Head | None:
    """The last head that ends a batch and matches its hash."""
    for path in reversed(paths(home, writer)):
        stop = None
        while found := read_back_to(path, BATCH_END, stop):
            stop, data = found
            with suppress(ValueError):
                return parse(without_body(data)).head
    return None


def read_after(path: Path, writer: str, after: Link) -> tuple[int, bytes]:
    """The offset and bytes of whatever follows an event in a segment, or all of a later segment."""
    if first_seq(path) > after.seq:
        return 0, path.read_bytes()
    found = read_back_to(path, line_prefix(writer, after.seq))
    if found is None:
        raise BrokenChainError(path, path.stat().st_size, f"event {writer}:{after.seq} is missing")
    offset, data = found
    length = data.find(b"\n") + 1
    try:
        if parse(data[:length]).hash != after.hash:
            raise ValueError(f"event {writer}:{after.seq} is not the one that was there before")
    except ValueError as error:
        raise BrokenChainError(path, offset, str(error)) from None
    return offset + length, data[length:]


def walk(
    path: Path, offset: int, data: bytes, writer: str, after: Link
) -> Iterator[tuple[list[Line], int]]:
    """Yield each whole batch in `data`, verified, with the offset at which it ends."""
    seq, previous = after.seq, after.hash
    batch: list[Line] = []
    stream = BytesIO(data)
    batch_start = 0
    for raw in stream:
        seq += 1
        try:
            line = parse(raw)
        except NewerFormatError as error:
            raise too_new(path, error) from None
        except ValueError as error:
            at = offset + stream.tell() - len(raw)
            torn, cut = _one_batch(data, batch_start), _stops_short(raw, line_prefix(writer, seq))
            raise BrokenChainError(path, at, str(error), torn, torn and cut) from None
        head = line.head
        if head.seq != seq or head.prev != previous or head.writer != writer:
            # A crash can leave lines of an undone batch, but none from before it.
            recent = head.writer == writer and head.seq >= seq - len(batch)
            raise BrokenChainError(
                path,
                offset + stream.tell() - len(raw),
                _out_of_place(head, f"{writer}:{seq}", previous),
                torn=recent and _one_batch(data, batch_start),
            )
        batch.append(line)
        previous = line.hash
        if head.end:
            batch_start = stream.tell()
            yield batch, offset + batch_start
            batch = []
    if batch:
        raise BrokenChainError(
            path, offset + len(data), "the last batch has no end", torn=True, cut=True
        )


def _out_of_place(head: Head, expected_id: str, previous: str) -> str:
    if head.id != expected_id:
        return f"expected event {expected_id}, found {head.id}"
    before = "the start" if previous == GENESIS else "the line before"
    return f"event {head.id} does not follow from {before}"


def _stops_short(raw: bytes, prefix: bytes) -> bool:
    if raw.endswith(b"\n") or not prefix.startswith(raw[: len(prefix)]):
        return False
    try:
        parse(raw[:-1] + b"\n")
    except ValueError:
        return True
    return False  # The line is all there, and its line feed was changed.


def _one_batch(data: bytes, start: int) -> bool:
    """Whether no second batch follows. One is written only after the first was synced."""
    end_mark = data.find(BATCH_END, start)
    return end_mark < 0 or data.find(LINE_START, end_mark) < 0


def starting_with(segments: list[Path], seq: int) -> list[Path]:
    """Of a writer's segments, the one that holds `seq` and all later ones."""
    return segments[max(0, bisect_right(segments, seq, key=first_seq) - 1) :]
