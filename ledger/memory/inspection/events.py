"""The log as a list, whole or for one item."""

from ledger.projectors.engine.moments import When, period
from ledger.projectors.engine.names import find
from ledger.projectors.engine.reader import EventRow, Reading
from ledger.store import Point, Store


class LogEntry(EventRow, frozen=True):
    """`state` is `reverted` or `repeated` for an event that does not count, and else empty."""

    state: str = ""


def events(
    store: Store,
    item: str | None = None,
    *,
    type: str | None = None,
    limit: int | None = 50,
    at: Point | None = None,
    since: When | None = None,
    until: When | None = None,
) -> list[LogEntry]:
    """Return the latest `limit` events, oldest first.

    `item` keeps those that concern one id, and `type` those whose type starts with it.
    """
    start, end = period(since, until)
    with store.read(at) as reading:
        reading.execute("CREATE TEMPORARY TABLE uncounted AS FROM hidden")
        about = _about(reading, item) if item else "true"
        return reading.entries(
            LogEntry,
            f"""
            WITH latest AS (
                FROM known_events
                WHERE ({about}) AND ($type IS NULL OR type ^@ $type)
                  AND ($start IS NULL OR time >= $start) AND ($end IS NULL OR time <= $end)
                ORDER BY clock DESC, writer DESC, seq DESC
                LIMIT $limit
            )
            SELECT latest.*, CASE
                       WHEN reverted.seq IS NOT NULL THEN 'reverted'
                       WHEN uncounted.seq IS NOT NULL THEN 'repeated'
                       ELSE ''
                   END AS state
            FROM latest
            LEFT JOIN reverted USING (writer, seq) LEFT JOIN uncounted USING (writer, seq)
            ORDER BY clock, writer, seq
            """,
            type=type,
            start=start,
            end=end,
            limit=limit,
        )


def _about(reading: Reading, item: str) -> str:
    """A condition for an item's events, reverted ones too, and the switches that touched them."""
    reading.travel(reading.frontier, with_hidden=True)
    named = find(reading, item)
    reading.execute(
        """
        CREATE TEMPORARY TABLE own AS
        SELECT id, writer, seq FROM known_events
        WHERE $id IN (id, run, session) OR id IN (SELECT event FROM item_events WHERE item = $id)
        """,
        id=named.id,
    )
    return "id IN (SELECT id FROM own) OR run IN (SELECT run FROM switches_of(own))"
