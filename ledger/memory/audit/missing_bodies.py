"""Holds the bodies that are missing from the log against the events that account for them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from ledger.log.chains import Chain, Gap
from ledger.log.format import UNKNOWN_HASH
from ledger.log.notices import RemovalNotice
from ledger.schemas.history import Span

Place = tuple[str, int]
"""An event's writer and seq."""


class Account:
    """What the chains, once mended, would lack, and whether the log says why."""

    def __init__(self, chains: Mapping[str, Chain]) -> None:
        self.chains = chains
        self.gaps: set[Place] = set()
        self.bodiless: set[Place] = set()
        self.before_gaps: dict[Place, str] = {}
        """The `prev` of each placeholder that follows a line whose hash is known."""
        self.placeholders: set[Place] = set()
        self.named_erased: set[Place] = set()
        self.named_lost: set[Place] = set()
        self.ties: defaultdict[str, list[Place]] = defaultdict(list)
        """The loss events that hold each hash."""
        for writer, chain in chains.items():
            for part in chain.parts:
                if isinstance(part, Gap):
                    self.gaps.update((writer, seq) for seq in range(part.first, part.last + 1))
                    continue
                self.bodiless.update((writer, seq) for seq in part.bodiless)
                for seq, previous in part.placeholders.items():
                    self.placeholders.add((writer, seq))
                    if previous != UNKNOWN_HASH:
                        self.before_gaps[writer, seq] = previous
                for notice in part.notices:
                    self._note(writer, notice)

    @property
    def erased(self) -> set[Place]:
        return (self.bodiless - self.placeholders) & self.named_erased

    @property
    def lost(self) -> set[Place]:
        return (self.bodiless - self.erased) & self.named_lost

    @property
    def unexplained(self) -> set[Place]:
        untied = {place for place, hash in self.before_gaps.items() if hash not in self.ties}
        return (self.bodiless - self.erased - self.named_lost) | untied

    @property
    def not_yet_erased(self) -> set[Place]:
        return self.named_erased - self.bodiless - self.gaps

    def _note(self, writer: str, notice: RemovalNotice) -> None:
        self.named_erased.update(self._places(notice.erased))
        self.named_lost.update(self._places(notice.lost))
        for hash in notice.before:
            self.ties[hash].append((writer, notice.seq))

    def _places(self, spans: Iterable[Span]) -> Iterator[Place]:
        for span in spans:
            if chain := self.chains.get(span.writer):
                for seq in range(span.first, min(span.last, chain.end.seq) + 1):
                    yield span.writer, seq


def spans_of(places: Iterable[Place]) -> list[Span]:
    runs = groupby(enumerate(sorted(places)), lambda each: (each[1][0], each[1][1] - each[0]))
    seqs = ((writer, [seq for _, (_, seq) in run]) for (writer, _), run in runs)
    return [Span(writer, run[0], run[-1]) for writer, run in seqs]
