"""A set of events to act on, grown inside a reading from what someone named."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypeVar

from ledger.projectors.engine.names import Named
from ledger.projectors.engine.reader import Reading
from ledger.schemas.history import MAX_NAMED_EVENTS, Span

T = TypeVar("T")

ITEMS_PER_EVENT = 5_000
"""Spans or digests in one event, so that it stays far below the limit on an event's size."""

Reason = Literal["named", "source", "copy", "derived", "about", "title", "leftover"]
"""Why an event is a target. The `source` of a fact is a turn that it quotes or that says it."""


def place_columns(id: str) -> str:
    """SQL for the `writer` and `seq` in an id. To join on them is far cheaper than on the id."""
    return (
        f"split_part({id}, ':', 1) AS writer, try_cast(split_part({id}, ':', 2) AS BIGINT) AS seq"
    )


class Targets:
    """The temporary table `targets`, with the columns of `known_events` and a `reason`."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        reading.execute(
            """CREATE OR REPLACE TEMPORARY TABLE targets AS
               SELECT *, '' AS reason FROM known_events LIMIT 0"""
        )

    def add(self, condition: str, reason: Reason = "named", **parameters: object) -> int:
        """Add the known events that meet a condition, and say how many of them were new."""
        return self._insert(f"WHERE {condition}", reason, parameters)

    def add_ids(self, query: str, reason: Reason = "named", **parameters: object) -> int:
        """Likewise, the events whose ids a query gives."""
        # In a table, since DuckDB may guess that they are many, and hash all events instead.
        [count] = self.reading.column(
            f"""CREATE OR REPLACE TEMPORARY TABLE arriving AS
                FROM (SELECT {place_columns("id")} FROM ({query}) AS ids(id))
                ANTI JOIN targets USING (writer, seq)""",
            **parameters,
        )
        return self._insert("SEMI JOIN arriving USING (writer, seq)", reason, {}) if count else 0

    def _insert(self, choice: str, reason: Reason, parameters: dict[str, object]) -> int:
        [added] = self.reading.column(
            f"""INSERT INTO targets SELECT *, '{reason}'
                FROM (FROM known_events {choice}) ANTI JOIN targets USING (writer, seq)""",
            **parameters,
        )
        return int(added)

    def add_named(self, named: Named) -> None:
        """An event, a run, a conversation with its subagents, or all that makes up an item."""
        conditions = {
            "run": "run = $id",
            "session": "session IN (SELECT id FROM session_heads WHERE $id IN (id, parent))",
        }
        if named.kind in conditions:
            self.add(conditions[named.kind], id=named.id)
        elif named.kind == "event":
            self.add_ids("SELECT $id", id=named.id)
        else:
            self.add_ids("SELECT event FROM item_events WHERE item = $id", id=named.id)

    def add_twins(self, reason: Reason = "copy") -> int:
        """Else a repeat of the same event would simply take its place."""
        return self.add_ids(
            """SELECT writer || ':' || seq FROM history.twins SEMI JOIN targets USING (type, key)
               UNION ALL
               SELECT unnest([id, twin]) FROM captured_twins
               WHERE id IN (SELECT id FROM targets) OR twin IN (SELECT id FROM targets)""",
            reason,
        )

    def add_citing(self, refs: str = "SELECT ref FROM targets", **parameters: object) -> int:
        return self.add_ids(
            f"""SELECT id FROM (
                    SELECT id, unnest(evidence).ref AS cited
                    FROM known_events WHERE evidence IS NOT NULL
                ) WHERE cited IN ({refs})""",
            "derived",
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
