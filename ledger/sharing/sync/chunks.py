"""The files of a remote. A *chunk* holds some whole batches of one writer, and never changes:

    chains/<writer>/<first seq>-<last seq>-<hash of the last line>-<bytes>-<digest>.jsonl

Its first line is `{"after": FRONTIER}`, all that the sender held. The rest are the log's own lines.

The name says enough to tell what is new, forked or half copied from a listing alone. And since the
name follows from the content, two machines never write different bytes under one name, so the
remote needs no lock and whatever carries it meets no conflict. Chunks may overlap.
"""

import re
from hashlib import sha256
from io import BytesIO

import msgspec
from msgspec import Struct

from ledger.log.format import UNKNOWN_HASH, Link, line_prefix, parse
from ledger.schemas.base import Count, Frontier

FOLDER = "chains"
FULL_BYTES = 4 << 20
"""A chunk ends with the batch that takes it past this size."""
MAX_BYTES = 2 << 30

_DIGITS = 16
_WRITER = rf"{FOLDER}/([0-9a-z]{{1,64}})/"
_SEQS = r"([0-9]{12})-([0-9]{12})-"
_NAME = re.compile(rf"{_WRITER}{_SEQS}([0-9a-fx]{{16}})-([0-9]{{1,12}})-([0-9a-f]{{16}})\.jsonl")
_COPY = re.compile(rf"{_WRITER}[^/]*?{_SEQS}[^/]*")


class Chunk(Struct, frozen=True):
    name: str
    writer: str
    first: int
    last: int
    tip: str = ""
    size_bytes: int = 0
    digest: str = ""

    def contradicts(self, last_hash: str) -> bool:
        """Whether its last line is another than the one with that hash. A lost line has none."""
        tips = {self.tip, _tip(last_hash)}
        return len(tips) == 2 and _tip(UNKNOWN_HASH) not in tips


class Content(Struct, frozen=True):
    after: Frontier
    lines: bytes

    def lines_from(self, writer: str, seq: int) -> bytes:
        start = self.lines.find(line_prefix(writer, seq))
        return self.lines[max(start, 0) :]


class _Label(Struct):
    after: dict[str, Count]


class HalfCopiedError(Exception):
    """What there is of the file is right."""


def named(name: str) -> Chunk | None:
    """Only names of exactly this shape are ever used, so none can lead out of a folder."""
    if (match := _NAME.fullmatch(name)) and 0 < int(match[2]) <= int(match[3]):
        writer, first, last, tip, size_bytes, digest = match.groups()
        return Chunk(name, writer, int(first), int(last), tip, int(size_bytes), digest)
    return None


def copy_named(name: str) -> Chunk | None:
    """A temporary file or conflict copy, as a writer or carrier of chunks may leave behind."""
    match = _COPY.fullmatch(name)
    return match and Chunk(name, match[1], int(match[2]), int(match[3]))


def pack(writer: str, first: int, end: Link, content: Content) -> tuple[Chunk, bytes]:
    data = msgspec.json.encode(_Label(content.after), order="sorted") + b"\n" + content.lines
    tip, digest = _tip(end.hash), _digest(data)
    name = f"{FOLDER}/{writer}/{first:012}-{end.seq:012}-{tip}-{len(data)}-{digest}.jsonl"
    return Chunk(name, writer, first, end.seq, tip, len(data), digest), data


def unpack(chunk: Chunk, data: bytes) -> Content:
    """Raises `HalfCopiedError`, or `ValueError` with what was altered."""
    label, _, lines = data.partition(b"\n")
    if _digest(data) == chunk.digest and len(data) == chunk.size_bytes:
        return Content(msgspec.json.decode(label, type=_Label).after, lines)
    if b"\0" in data:  # Space that was set aside for the copy. JSON has no such byte.
        raise HalfCopiedError
    seq = 0
    for seq, raw in enumerate(BytesIO(lines[: lines.rfind(b"\n") + 1]), chunk.first):
        try:
            line = parse(raw)
        except ValueError as error:
            raise ValueError(f"at event {chunk.writer}:{seq}, {error}") from None
        if line.head.seq != seq:
            raise ValueError(f"event {chunk.writer}:{seq} is missing")
    if len(data) < chunk.size_bytes and seq < chunk.last:
        raise HalfCopiedError
    raise ValueError("the content does not match the name")


def _tip(line_hash: str) -> str:
    return line_hash[:_DIGITS].replace("-", "x")


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:_DIGITS]
