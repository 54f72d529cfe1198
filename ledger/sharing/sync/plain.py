"""Version 1 of the remote, which is not encrypted. No new one is made.

chains/<writer>/<first seq>-<last seq>-<hash of the last line>-<bytes>-<digest>.jsonl
"""

import re
from hashlib import sha256
from io import BytesIO

from ledger.log.format import ERASED_CONTENT, Link, line_prefix, parse
from ledger.sharing.sync.chunks import Chunk, Content, HalfCopiedError, tip_of

FOLDER = "chains"

_WRITER = rf"{FOLDER}/([0-9a-z]{{1,64}})/"
_SEQS = r"([0-9]{12})-([0-9]{12})-"
_NAME = re.compile(rf"{_WRITER}{_SEQS}([0-9a-fx]{{16}})-([0-9]{{1,12}})-[0-9a-f]{{16}}\.jsonl")
_COPY = re.compile(rf"{_WRITER}[^/]*?{_SEQS}[^/]*")


class PlainLayout:
    folder = FOLDER

    def named(self, name: str) -> Chunk | None:
        if (match := _NAME.fullmatch(name)) and 0 < int(match[2]) <= int(match[3]):
            writer, first, last, tip, size_bytes = match.groups()
            return Chunk(name, writer, int(first), int(last), tip, int(size_bytes))
        return None

    def copy_named(self, name: str) -> Chunk | None:
        match = _COPY.fullmatch(name)
        return match and Chunk(name, match[1], int(match[2]), int(match[3]))

    def pack(
        self, writer: str, first: int, end: Link, content: Content, erased: int
    ) -> tuple[Chunk, bytes]:
        data, tip = content.encode(), tip_of(end.hash)
        name = f"{FOLDER}/{writer}/{first:012}-{end.seq:012}-{tip}{_ending(data)}"
        return Chunk(name, writer, first, end.seq, tip, len(data)), data

    def unpack(self, chunk: Chunk, data: bytes) -> Content:
        if chunk.name.endswith(_ending(data)):
            return Content.decode(data)
        if b"\0" in data:  # Space that was set aside for the copy. JSON has no such byte.
            raise HalfCopiedError
        seq, lines = 0, data.partition(b"\n")[2]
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

    def may_hold(self, chunk: Chunk, data: bytes, erased: list[int]) -> bool:
        starts = {line_prefix(chunk.writer, seq) for seq in erased}
        lines = (raw for raw in BytesIO(data) if ERASED_CONTENT not in raw)
        return any(raw.partition(b'"clock":')[0] in starts for raw in lines)


def _ending(data: bytes) -> str:
    return f"-{len(data)}-{sha256(data).hexdigest()[:16]}.jsonl"
