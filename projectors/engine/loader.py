"""Moves new events from the log into the history tables."""

from collections import defaultdict
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection

from ledger.log.clock import recorded_at
from ledger.log.format import Line, Link
from ledger.log.log import Log
from ledger.projectors.engine import catalog
from ledger.projectors.engine.memory import trim_cache
from ledger.schemas.base import type_name
from ledger.schemas.history import EventsSwitched, Span
from ledger.schemas.runs import EventRetracted

FLUSH_EVERY_EVENTS = 20_000
FLUSH_EVERY_BYTES = 48_000_000
LONG_EVENT_BYTES = 16_000
Links = dict[str, Link]
_HIDING = {type_name(EventsSwitched), type_name(EventRetracted)}
_TOO_LATE = """
    CREATE TEMPORARY TABLE too_late AS
    WITH bounds AS (
        SELECT clock, min(min(stamp)) OVER (ORDER BY clock DESC) AS latest
        FROM history.outlines WHERE stamp < clock GROUP BY clock
    )
    SELECT writer, seq, type, latest
    FROM (FROM history.outlines WHERE stamp > (SELECT min(latest) FROM bounds)) AS event
    ASOF JOIN bounds ON event.clock <= bounds.clock
    WHERE stamp > latest
"""


class PendingErasureError(Exception):
    """The log holds bodies that an erasure names. They must go before any view is kept."""

    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans


def load(connection: DuckDBPyConnection, log: Log, after: Links) -> set[str]:
    """Add all events past `after`, in the caller's transaction. Returns the tables that changed."""
    stamp = log.stamp()  # Taken first: if the log grows meanwhile, the views will look behind.
    links = dict(after)
    loader = _Loader(connection, after)
    for batch in log.batches(after):
        loader.add(batch)
        links[batch[-1].head.writer] = Link(batch[-1].head.seq, batch[-1].hash)
    loader.finish()
    connection.execute(
        "UPDATE progress SET fingerprint = ?, stamp = ?, links = ?, long_bytes = long_bytes + ?",
        [catalog.fingerprint(), stamp, msgspec.json.encode(links).decode(), loader.long_bytes],
    )
    return loader.changed_tables()


class _Loader:
    def __init__(self, connection: DuckDBPyConnection, after: Links) -> None:
        self.connection = connection
        self.start = {"writers": list(after), "seqs": [link.seq for link in after.values()]}
        self.readers = {
            name: (msgspec.json.Decoder(table.kind).decode, table.values)
            for name, table in catalog.tables().items()
        }
        self.rows: defaultdict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self.pending = self.pending_bytes = self.long_bytes = 0
        self.oldest_clock: dict[str, int] = {}
        self.restamped: set[str] = set()

    def add(self, batch: list[Line]) -> None:
        rows, readers = self.rows, self.readers
        stamp = recorded_at(batch)
        for line in batch:
            head = line.head
            envelope = (head.writer, head.seq, head.clock, head.run, stamp)
            try:
                decode, values = readers[head.type]
                row = envelope + values(decode(line.body))
            except (KeyError, msgspec.ValidationError):
                rows["unread"].append((*envelope, head.type, line.salt is None))
            else:
                rows[head.type].append(row)
        sizes = [len(line.body) for line in batch]
        self.pending += len(batch)
        self.pending_bytes += sum(sizes)
        self.long_bytes += sum(size for size in sizes if size > LONG_EVENT_BYTES)
        if self.pending >= FLUSH_EVERY_EVENTS or self.pending_bytes >= FLUSH_EVERY_BYTES:
            self.flush()
            trim_cache(self.connection)

    def flush(self) -> None:
        for kind, rows in self.rows.items():
            appender = self.connection.appender(catalog.history(kind))
            appender.append_rows(rows)
            appender.flush()
            oldest = min(row[2] for row in rows)
            self.oldest_clock[kind] = min(oldest, self.oldest_clock.get(kind, oldest))
        self.rows.clear()
        self.pending = self.pending_bytes = 0

    def finish(self) -> None:
        self.flush()
        if not self.oldest_clock:
            return
        for kind, clock in self.oldest_clock.items():
            self._outline(kind, clock)
        self._refuse_erased_bodies()
        self._correct_stamps()
        twins = self._record_twins()
        if twins or _HIDING & self.oldest_clock.keys() or self._any_arrived_retracted():
            self.connection.execute("DELETE FROM hidden; INSERT INTO hidden FROM not_counted")

    def changed_tables(self) -> set[str]:
        # These are also all whose share of `hidden` changed: a twin hides only an event of its own
        # type, and a switch or a retraction may hide any.
        kinds = catalog.tables() if _HIDING & self.oldest_clock.keys() else self.oldest_clock
        changed = {"history.outlines", *map(catalog.history, {*kinds, *self.restamped})}
        if self.oldest_clock and self._any_repo_is_new():
            changed.add(catalog.RECORDED_REPOS)
        return changed

    def _any_repo_is_new(self) -> bool:
        query = """SELECT repo FROM history.outlines WHERE repo IS NOT NULL GROUP BY repo
                   HAVING bool_and(is_past(writer, seq, $writers, $seqs)) LIMIT 1"""
        return bool(self.connection.execute(query, self.start).fetchall())

    def _outline(self, kind: str, since_clock: int) -> None:
        self.connection.execute(
            f"""
            INSERT INTO history.outlines {catalog.outlines(kind)}
            WHERE clock >= $since  -- Needless, but it passes over the old rows at once.
              AND is_past(writer, seq, $writers, $seqs)
            """,
            {"since": since_clock, **self.start},
        )

    def _correct_stamps(self) -> None:
        """No event was recorded later than one that follows it and has a time of its own."""
        execute = self.connection.execute
        if not execute("FROM history.outlines WHERE stamp < clock LIMIT 1").fetchall():
            return
        execute(_TOO_LATE)
        for (kind,) in execute("SELECT DISTINCT type FROM too_late").fetchall():
            self.restamped |= {kind, "unread"} & {*catalog.tables(), "unread"}
        for table in (*self.restamped, "outlines") if self.restamped else ():
            execute(
                f"""UPDATE {catalog.history(table)} AS event SET stamp = latest FROM too_late
                    WHERE event.writer = too_late.writer AND event.seq = too_late.seq"""
            )
        execute("DROP TABLE too_late")

    def _refuse_erased_bodies(self) -> None:
        # Checked for new events too: a peer's copy may arrive after the erasure that names it.
        if self.connection.execute("FROM history.events_erased LIMIT 1").fetchall():
            pending = self.connection.execute("FROM spans_of(pending_erasures)").fetchall()
            if pending:
                raise PendingErasureError([Span(*span) for span in pending])

    def _any_arrived_retracted(self) -> bool:
        """A peer's event may arrive after the retraction that cites it."""
        query = """FROM history.outlines WHERE clock >= ?
                   AND key IN (SELECT evidence[1].ref FROM history.event_retracted) LIMIT 1"""
        return bool(self.connection.execute(query, [min(self.oldest_clock.values())]).fetchall())

    def _record_twins(self) -> int:
        [(added,)] = self.connection.execute(
            """
            INSERT INTO history.twins
            WITH alike AS MATERIALIZED (
                SELECT type, key, revision, clock, writer, seq FROM history.outlines
                SEMI JOIN (FROM history.outlines WHERE clock >= $since) USING (type, key)
            )
            FROM alike
            SEMI JOIN (SELECT type, key FROM alike GROUP BY ALL HAVING count(*) > 1)
            USING (type, key)
            ANTI JOIN history.twins USING (writer, seq)
            """,
            {"since": min(self.oldest_clock.values())},
        ).fetchall()
        return int(added)
