"""The files of a remote. A *chunk* holds some whole batches of one writer, and never changes.

Its name says enough to tell what is new, forked or half copied from a listing alone. Two machines
never write different bytes under one name, so the remote needs no lock and whatever carries it
meets no conflict. Chunks may overlap. `sealed.py` and `plain.py` have the two ways to store them.
"""

from typing import Protocol

import msgspec
from msgspec import Struct

from ledger.log.format import UNKNOWN_HASH, Link, line_prefix
from ledger.schemas.base import Count, Frontier
from ledger.sharing.sync.signatures import Signature

FULL_BYTES = 4 << 20
"""A chunk ends with the batch that takes it past this size."""
MAX_BYTES = 2 << 30
TIP_DIGITS = 16


class Chunk(Struct, frozen=True):
    """What a file's name tells. `erased` counts the erasures that its sender knew of in it."""

    name: str
    writer: str
    first: int
    last: int
    tip: str = ""
    size_bytes: int = 0
    erased: int = 0
    is_signed: bool = False

    def contradicts(self, last_hash: str) -> bool:
        """Whether its last line is another than the one with that hash. A lost line has none."""
        tips = {self.tip, tip_of(last_hash)}
        return len(tips) == 2 and tip_of(UNKNOWN_HASH) not in tips


class _Label(Struct, omit_defaults=True):
    after: dict[str, Count]
    signature: Signature | None = None


class Content(Struct, frozen=True):
    """`after` is all that the sender held, and `signature` that of the last line's own machine."""

    after: Frontier
    lines: bytes
    signature: Signature | None = None

    def encode(self) -> bytes:
        label = msgspec.json.encode(_Label(self.after, self.signature), order="sorted")
        return b"\n".join((label, self.lines))

    @classmethod
    def decode(cls, data: bytes) -> "Content":
        first_line, _, lines = data.partition(b"\n")
        label = msgspec.json.decode(first_line, type=_Label)
        return cls(label.after, lines, label.signature)

    def lines_from(self, writer: str, seq: int) -> bytes:
        start = self.lines.find(line_prefix(writer, seq))
        return self.lines[max(start, 0) :]


class HalfCopiedError(Exception):
    """The file lacks its end."""


class Layout(Protocol):
    """How chunks are named and stored, in one `folder` of a remote."""

    folder: str

    def named(self, name: str) -> Chunk | None:
        """Only names of exactly this shape are ever used, so none can lead out of a folder."""

    def copy_named(self, name: str) -> Chunk | None:
        """A temporary file or conflict copy, as a writer or carrier of chunks may leave behind."""

    def pack(
        self, writer: str, first: int, end: Link, content: Content, erased: int
    ) -> tuple[Chunk, bytes]: ...

    def unpack(self, chunk: Chunk, data: bytes) -> Content:
        """Raises `HalfCopiedError`, or `ValueError` with what was altered."""

    def may_hold(self, chunk: Chunk, data: bytes, erased: list[int]) -> bool:
        """Whether a file that is a copy, cut short or altered may hold any of those bodies."""


def tip_of(line_hash: str) -> str:
    return line_hash[:TIP_DIGITS].replace("-", "x")
