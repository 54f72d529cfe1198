"""A set of events to act on, grown inside a reading from what someone named."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from ledger.projectors.engine.names import Named
from ledger.projectors.engine.reader import Reading
from ledger.schemas.history import MAX_NAMED_EVENTS, Span

T = TypeVar("T")

ITEMS_PER_EVENT = 5_000
"""Spans or digests in one event, so that it stays far below the limit on an event's size."""


class Targets:
    """The temporary table `targets`, with the columns of `known_events`."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        reading.execute("CREATE OR REPLACE TEMPORARY TABLE targets AS FROM known_events LIMIT 0")

    def add(self, condition: str, **parameters: object) -> int:
        """Add the known events that meet a condition, and say how many of them were new."""
        [added] = self.reading.column(
            f"""INSERT INTO targets
                FROM known_events ANTI JOIN targets USING (writer, seq) WHERE {condition}""",
            **parameters,
        )
        return int(added)

    def add_named(self, named: Named) -> None:
        """An event, a run, a conversation with its subagents, or all that makes up an item."""
        conditions = {
            "event": "id = $id",
            "run": "run = $id",
            "session": "session IN (SELECT id FROM session_heads WHERE $id IN (id, parent))",
        }
        members = "id IN (SELECT event FROM item_events WHERE item = $id)"
        self.add(conditions.get(named.kind, members), id=named.id)

    def add_twins(self) -> int:
        """Else a repeat of the same event would simply take its place."""
        return self.add(
            """(type, key) IN (SELECT (type, key) FROM targets WHERE key IS NOT NULL)
               OR id IN (
                   SELECT unnest([id, twin]) FROM captured_twins
                   WHERE id IN (SELECT id FROM targets) OR twin IN (SELECT id FROM targets)
               )"""
        )

    def add_citing(self, refs: str = "SELECT ref FROM targets", **parameters: object) -> int:
        return self.add(
            f"""id IN (
                SELECT id FROM (
                    SELECT id, unnest(evidence).ref AS cited
                    FROM known_events WHERE evidence IS NOT NULL
                ) WHERE cited IN ({refs})
            )""",
            **parameters,
        )


def span_pieces(reading: Reading, table: str) -> Iterator[tuple[Span, ...]]:
    """A table's events as spans, in pieces that each fit one switch or erasure."""
    piece: list[Span] = []
    size = 0
    for writer, start, end in reading.execute(f"FROM spans_of({table})"):
        for first in range(start, end + 1, MAX_NAMED_EVENTS):
            span = Span(writer, first, min(end, first + MAX_NAMED_EVENTS - 1))
            if size + span.size > MAX_NAMED_EVENTS or len(piece) == ITEMS_PER_EVENT:
                yield tuple(piece)
                piece, size = [], 0
            piece.append(span)
            size += span.size
    if piece:
        yield tuple(piece)


def count_by_type(reading: Reading, table: str) -> dict[str, int]:
    return dict(
        reading.execute(f"SELECT type, count(*) FROM {table} GROUP BY 1 ORDER BY 2 DESC, 1")
    )


def chunked(items: Sequence[T]) -> Iterator[tuple[T, ...]]:
    """Split items into tuples that each fit one event."""
    for start in range(0, len(items), ITEMS_PER_EVENT):
        yield tuple(items[start : start + ITEMS_PER_EVENT])
