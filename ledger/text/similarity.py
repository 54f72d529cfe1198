"""How alike two sequences are, by their longest common subsequence.

A row of the usual table is held as the bits of one integer (Hyyrö, 2004), so a step costs a few
operations however long the row is. `difflib` takes quadratic time in Python.
"""

from collections.abc import Hashable, Iterator, Sequence

Items = Sequence[Hashable]


class Matcher:
    """Compares one sequence, of characters, words or lines, with others."""

    def __init__(self, items: Items) -> None:
        self._length = len(items)
        self._ones = (1 << self._length) - 1
        self._places: dict[Hashable, int] = {}
        for place, item in enumerate(items):
            self._places[item] = self._places.get(item, 0) | 1 << place

    def similarity(self, other: Items) -> float:
        """The share of the items of both that they have in common, in order: from 0 to 1."""
        row = ones = self._ones
        for places in filter(None, map(self._places.get, other)):
            matches = row & places
            row = (row + matches | row - matches) & ones
        total = self._length + len(other)
        return 2 * (self._length - row.bit_count()) / total if total else 1

    def pairs(self, other: Items) -> list[tuple[int, int]]:
        """The place of each common item in this sequence and in the other, in order."""
        rows, found = [self._ones, *self._rows(other)], []
        own, theirs = self._length, len(other)
        while own and theirs:
            if rows[theirs] >> own - 1 & 1:  # The subsequence is as long without this item.
                own -= 1
                continue
            theirs -= 1
            if rows[theirs] >> own - 1 & 1:
                own -= 1
                found.append((own, theirs))
        return found[::-1]

    def _rows(self, other: Items) -> Iterator[int]:
        row = self._ones
        for item in other:
            matches = row & self._places.get(item, 0)
            row = (row + matches | row - matches) & self._ones
            yield row
