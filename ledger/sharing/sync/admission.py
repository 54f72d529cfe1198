"""Which of the verified events may enter the log now, and which are held back.

An event is held back, with the rest of its batch and chain, while one of these is missing:

- an event of another writer that it cites, reverts or decides on;
- the erasure or loss event that accounts for its body being gone.

These needs can be mutual, and an erasure may stand behind the very event that it names. So all is
admitted at first, and chains are cut back until nothing that is left has an unmet need.
"""

from collections.abc import Iterator

from ledger.log.notices import RemovalNotice
from ledger.schemas.base import Frontier
from ledger.sharing.sync.exchange import SyncSession, SyncWarning
from ledger.sharing.sync.fetch import ChunkPart
from ledger.sharing.sync.inventory import EventSet


class Admission:
    """`reach` is the frontier that the log will have, and `erased` all that it will call erased."""

    def __init__(self, exchange: SyncSession, arrivals: dict[str, list[ChunkPart]]) -> None:
        self._exchange = exchange
        self._arrivals = {writer: pieces for writer, pieces in arrivals.items() if pieces}
        self.reach = exchange.holdings.frontier()
        for writer, pieces in self._arrivals.items():
            last = pieces[-1].chunk.last
            self.reach[writer] = min(last, exchange.retired.get(writer, last))
        self._offered = dict(self.reach)
        altered = [flaw for flaw in exchange.flaws if flaw.altered and flaw.chunk.first]
        # Waiting for these would let one bad chain stop all the others.
        self._refused = exchange.forked | {f.chunk.writer for f in altered}
        self.erased = EventSet(span for notice in self._notices() for span in notice.erased)
        self._explicable = self._accounted_for()
        self._held: dict[str, tuple[bool, str]] = {}
        while self._cut_back():
            pass
        for writer, (is_altered, reason) in self._held.items():
            concerns = exchange.report.refused if is_altered else exchange.report.waiting
            concerns.append(SyncWarning(writer, reason))

    def _cut_back(self) -> bool:
        accounted, before = self._accounted_for(), dict(self.reach)
        for writer, pieces in self._arrivals.items():
            for piece in pieces:
                first = min(self._unmet(piece, accounted), default=None)
                if first and first[0] <= self.reach[writer]:
                    ends = (end.seq for end in piece.ends if end.seq < first[0])
                    self.reach[writer] = max(ends, default=piece.start.seq)
                    self._held[writer] = first[1:]
                    break
        return self.reach != before

    def _unmet(self, piece: ChunkPart, accounted: EventSet) -> Iterator[tuple[int, bool, str]]:
        """The first event of each kind of need: its seq, whether it was altered, and the reason."""
        writer, last = piece.chunk.writer, piece.chunk.last
        for seq, causes in piece.causes.items():
            if others := [w for w in self._short_of(causes, self.reach) if w != writer]:
                reason = f"event {writer}:{seq} waits for events of {', '.join(others)}."
                yield seq, False, reason
                break
        # What a held-back erasure names waits too: its body must never reach this disk.
        gone = {*piece.bodiless, *self.erased.among(writer, piece.start.seq + 1, last)}
        if seq := min(gone.difference(accounted.among(writer, piece.start.seq, last)), default=0):
            is_coming = self._explicable.count(writer, seq, seq)
            if is_coming or self._short_of(piece.after, self._offered):
                yield seq, False, f"event {writer}:{seq} waits for the record of its erasure."
            else:
                reason = f"event {writer}:{seq} is blank, and no erasure names it."
                yield seq, True, f"the chain was altered: {reason}"

    def _short_of(self, needed: Frontier, reach: Frontier) -> list[str]:
        retired = self._exchange.retired
        return [
            writer
            for writer, seq in needed.items()
            if min(seq, retired.get(writer, seq)) > reach.get(writer, 0)
            and writer not in self._refused
        ]

    def _accounted_for(self) -> EventSet:
        return EventSet(span for each in self._notices() for span in each.erased + each.lost)

    def _notices(self) -> Iterator[RemovalNotice]:
        yield from self._exchange.holdings.notices
        for writer, pieces in self._arrivals.items():
            for piece in pieces:
                yield from (each for each in piece.notices if each.seq <= self.reach[writer])
