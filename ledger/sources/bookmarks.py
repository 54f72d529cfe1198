"""Reading a transcript that only grows from where an earlier reading left off.

A bookmark lies at a prompt. Reading from it gives the same turns as reading it all, provided that
the bytes up to there are the same, and that no later line mentions an id of the earlier ones: as a
late result does, or a rewind. Otherwise the whole is read.
"""

from binascii import crc32
from typing import IO, NamedTuple

from msgspec import Struct

from ledger.text.digest_set import DigestSet

_BLOCK_BYTES = 1 << 20


class LinePlace(NamedTuple):
    """A line's number and offset, and the checksums of the file up to its start and its end."""

    line: int = 1
    offset: int = 0
    before: int = 0
    through: int = 0


class Bookmark(Struct, frozen=True, eq=False):
    """`state` is what the reader knew at `place`, as JSON. A blank one asks for a first."""

    place: LinePlace = LinePlace()
    state: str = ""
    ids: DigestSet = DigestSet()


class LineStream:
    """A stream that knows its last line, and where that lies."""

    def __init__(self, stream: IO[bytes], *, is_summed: bool) -> None:
        self._stream, self._is_summed = stream, is_summed
        self.last = b""
        self._offset = self._before = 0
        self._ahead: list[bytes] = []

    def readline(self, most: int) -> bytes:
        if self._ahead:
            return self._ahead.pop()
        self._offset += len(self.last)
        if self._is_summed:
            self._before = crc32(self.last, self._before)
        self.last = self._stream.readline(most)
        return self.last

    def place(self, line: int) -> LinePlace:
        return LinePlace(line, self._offset, self._before, crc32(self.last, self._before))

    def skip_to(self, place: LinePlace, most: int) -> bool:
        """False if the file is no longer the same up to the end of that line."""
        while block := self._stream.read(min(_BLOCK_BYTES, place.offset - self._offset)):
            self._offset += len(block)
            self._before = crc32(block, self._before)
        self._ahead = [self.readline(most)]
        return self.place(place.line) == place


class Mentions:
    """The ids that a reading meets, in order, and the places at which a later one might start."""

    def __init__(self, earlier: Bookmark) -> None:
        self.ids: list[str | None] = []
        self._earlier = earlier
        self._cuts: list[tuple[int, LinePlace, bytes]] = []
        self._own_from = 0

    def begin(self) -> None:
        """What was mentioned up to now may well be among the earlier ids."""
        self._own_from = len(self.ids)

    def offer_cut(self, ids_before: int, place: LinePlace, state: bytes) -> None:
        self._cuts.append((ids_before, place, state))

    def drop_cuts(self) -> None:
        self._cuts.clear()

    def reach_back(self) -> bool:
        return self._earlier.ids.has_any(filter(None, self.ids[self._own_from :]))

    def bookmark(self) -> Bookmark:
        """At the last place across which nothing has been mentioned so far."""
        first = {id: at for at, id in reversed([*enumerate(self.ids)]) if id}
        earliest = end = len(self.ids)
        for at, place, state in reversed(self._cuts):
            earliest = min([earliest, *(first[id] for id in self.ids[at:end] if id)])
            if earliest >= (end := at):
                ids = self._earlier.ids.plus(filter(None, self.ids[:at]))
                return Bookmark(place, state.decode(), ids)
        return self._earlier
