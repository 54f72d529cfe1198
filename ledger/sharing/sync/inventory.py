"""What the local log holds: where each chain ends, and which events it says are erased or lost.

The answer is kept in `state/`, so a chain that has not changed is not read.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from operator import itemgetter

from msgspec import Struct

from ledger.errors import DamagedLogError
from ledger.log import reader
from ledger.log.format import Link
from ledger.log.log import Log
from ledger.log.notices import NOTICE_TYPES, RemovalNotice, notice_in
from ledger.projectors.engine.cache import Cache
from ledger.schemas.base import Frontier
from ledger.schemas.history import Span


class EventSet:
    def __init__(self, spans: Iterable[Span]) -> None:
        self._runs: defaultdict[str, list[list[int]]] = defaultdict(list)
        for span in sorted(spans, key=lambda span: span.first):
            runs = self._runs[span.writer]
            if runs and span.first <= runs[-1][1] + 1:
                runs[-1][1] = max(runs[-1][1], span.last)
            else:
                runs.append([span.first, span.last])

    def among(self, writer: str, first: int, last: int) -> list[int]:
        """The seqs from `first` to `last` that are in the set, ascending."""
        return [seq for run in self._within(writer, first, last) for seq in run]

    def count(self, writer: str, first: int, last: int) -> int:
        return sum(map(len, self._within(writer, first, last)))

    def _within(self, writer: str, first: int, last: int) -> Iterable[range]:
        runs = self._runs[writer]
        for index in range(bisect_left(runs, first, key=itemgetter(1)), len(runs)):
            if runs[index][0] > last:
                return
            yield range(max(runs[index][0], first), min(runs[index][1], last) + 1)


class _Chain(Struct, array_like=True):
    stamp: str = ""
    end: Link = Link()
    notices: list[RemovalNotice] = []


class Holdings:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._cache = Cache(log.home, log.home.state / "sync", version="")
        self._chains = self._cache.get("holdings.json", dict[str, _Chain]) or {}
        self.update()

    def update(self) -> None:
        stamps = {stamp.partition(":")[0]: stamp for stamp in self._log.stamp().split()}
        self._chains = {writer: self._level(writer, stamp) for writer, stamp in stamps.items()}
        self.notices = [notice for chain in self._chains.values() for notice in chain.notices]
        self.erased = EventSet(span for notice in self.notices for span in notice.erased)
        self.lost = EventSet(span for notice in self.notices for span in notice.lost)

    def forget(self, writer: str) -> None:
        """For a chain that changed before its end."""
        self._chains.pop(writer, None)

    def save(self) -> None:
        self._cache.put("holdings.json", self._chains)

    def end(self, writer: str) -> Link:
        return self._chains[writer].end if writer in self._chains else Link()

    def frontier(self) -> Frontier:
        return {writer: chain.end.seq for writer, chain in self._chains.items() if chain.end.seq}

    def _level(self, writer: str, stamp: str) -> _Chain:
        if known := self._chains.get(writer):
            if known.stamp == stamp:
                return known
            with suppress(DamagedLogError):  # It may only have been put back to an older copy.
                return self._read_on(writer, _Chain(stamp, known.end, list(known.notices)))
        return self._read_on(writer, _Chain(stamp))

    def _read_on(self, writer: str, chain: _Chain) -> _Chain:
        for batch in reader.batches(self._log.home, self._log.disk, writer, chain.end):
            chain.notices += (notice_in(x) for x in batch if x.head.type in NOTICE_TYPES)
            chain.end = batch[-1].link
        return chain
