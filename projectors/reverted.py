"""Which events are reverted, for a hook that reads turns straight from the log."""

from typing import TYPE_CHECKING

from msgspec import Struct

from ledger.projectors.engine.snapshot import Snapshot
from ledger.schemas.base import Frontier
from ledger.schemas.history import Span

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading


class RevertedEvents(Struct, frozen=True):
    """As the view `reverted` had them when the log ended at `frontier`."""

    frontier: Frontier = {}
    spans: list[Span] = []

    def covers(self, writer: str, seq: int) -> bool:
        return any(s.first <= seq <= s.last and s.writer == writer for s in self.spans)


def _gather(reading: "Reading") -> RevertedEvents:
    return RevertedEvents(reading.head, reading.fetch(Span, "FROM spans_of('reverted')"))


SNAPSHOT = Snapshot("reverted", RevertedEvents, _gather)
