"""Puts one writer's chain together from the stretches that a scan found, wherever they stood.

It works from the end, because a line vouches for the one before it and not the other way round: a
line that was changed and given new hashes is found out by its successor, or by the saved head.
"""

from bisect import bisect_left

from msgspec import Struct

from ledger.log.format import GENESIS, UNKNOWN_HASH, Link
from ledger.log.scanner import Stretch


class Gap(Struct):
    """Events that must have been there. `hash` is that of the last, if anything recorded it."""

    first: int
    last: int
    hash: str


class Chain(Struct):
    writer: str
    parts: list[Stretch | Gap]
    """Every event from the first to the last, in order."""
    unused: list[Stretch]
    """Sound lines that are repeats, or that the rest of the chain disowns."""

    @property
    def stretches(self) -> list[Stretch]:
        return [part for part in self.parts if isinstance(part, Stretch)]

    @property
    def end(self) -> Link:
        return Link(self.parts[-1].last, self.parts[-1].hash) if self.parts else Link()

    def holding(self, seq: int) -> Stretch | Gap | None:
        index = bisect_left(self.parts, seq, key=lambda part: part.last)
        return self.parts[index] if index < len(self.parts) else None

    def line(self, seq: int) -> Stretch | None:
        part = self.holding(seq)
        return part.part(seq, seq) if isinstance(part, Stretch) else None

    def repeats(self, stretch: Stretch) -> bool:
        own = self.line(stretch.last)
        return own is not None and own.hash == stretch.hash


def assemble(writer: str, stretches: list[Stretch], saved: Link, at_least: int = 0) -> Chain:
    """`at_least` is a seq that the chain must have reached, though its hash is not known."""
    chain = Chain(writer, [], [])
    waiting = [part for each in stretches for part in _trusted(each, saved, chain.unused)]
    waiting.sort(key=lambda stretch: stretch.last)
    unended = [stretch.last + (not stretch.ended) for stretch in waiting]
    seq = max(saved.seq, at_least, *unended, *(stretch.last for stretch in chain.unused))
    expected = None
    while seq:
        if expected is None and seq == saved.seq:
            expected = saved.hash
        candidates = _ending_at(seq, waiting, chain.unused)
        fitting = [each for each in candidates if expected in (None, each.hash)]
        best = min(fitting, key=lambda each: (each.cure == "blank", each.first), default=None)
        waiting += (each for each in candidates if each is not best)
        if best:
            chain.parts.append(best)
            seq, expected = best.first - 1, best.prev
        else:
            below = min(seq - 1, waiting[-1].last if waiting else 0)
            chain.parts.append(Gap(below + 1, seq, expected or UNKNOWN_HASH))
            seq, expected = below, None
    chain.parts.reverse()
    chain.unused += waiting
    return chain


def _ending_at(seq: int, waiting: list[Stretch], unused: list[Stretch]) -> list[Stretch]:
    """Take the stretches that reach `seq`, less their later lines: that place is filled."""
    found = []
    while waiting and waiting[-1].last >= seq:
        stretch = waiting.pop()
        if stretch.last > seq:
            unused.append(stretch.part(max(stretch.first, seq + 1), stretch.last))
        if stretch.first <= seq:
            found.append(stretch.part(stretch.first, seq))
    return found


def _trusted(stretch: Stretch, saved: Link, unused: list[Stretch]) -> list[Stretch]:
    """A stretch without any line that the start of the chain or the saved head contradicts."""
    if stretch.first == 1 and stretch.prev != GENESIS:
        wrong = 1
    elif (
        stretch.first <= saved.seq <= stretch.last
        and saved.seq not in stretch.placeholders
        and stretch.part(saved.seq, saved.seq).hash != saved.hash
    ):
        wrong = saved.seq
    else:
        return [stretch]
    unused.append(stretch.part(wrong, wrong))
    sides = ((stretch.first, wrong - 1), (wrong + 1, stretch.last))
    rest = [stretch.part(first, last) for first, last in sides if first <= last]
    return [part for side in rest for part in _trusted(side, saved, unused)]
