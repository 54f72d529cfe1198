"""Moves new events from the log into the history tables."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection

from ledger.log.clock import recorded_at
from ledger.log.format import Line, Link
from ledger.log.identity import random_name
from ledger.log.log import Log
from ledger.projectors.engine import catalog, materialized
from ledger.projectors.engine.connections import transaction
from ledger.projectors.engine.memory import streaming, trim_cache
from ledger.projectors.engine.position import Links, ViewPosition, write_position
from ledger.schemas.base import type_name
from ledger.schemas.history import EventsSwitched, Span
from ledger.schemas.runs import EventRetracted

FLUSH_EVERY_EVENTS = 20_000
FLUSH_EVERY_BYTES = 48_000_000
LONG_EVENT_BYTES = 16_000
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


def update(
    connection: DuckDBPyConnection, log: Log, after: ViewPosition, materialize: Collection[str]
) -> ViewPosition:
    """Add the new events and save those views. Nothing is on disk before the next checkpoint."""
    with transaction(connection):
        reached = load(connection, log, after)
    return materialized.save(connection, materialize, reached)


def load(connection: DuckDBPyConnection, log: Log, after: ViewPosition) -> ViewPosition:
    """Add all events past `after`, in the caller's transaction."""
    stamp = log.stamp()  # Taken first: if the log grows meanwhile, the views will look behind.
    links = dict(after.links)
    loader = _Loader(connection, after)
    for batch in log.batches(after.links):
        loader.add(batch)
        links[batch[-1].head.writer] = Link(batch[-1].head.seq, batch[-1].hash)
    return _finish(loader, after, stamp, links)


def adopt(connection: DuckDBPyConnection, links: Links, kinds: Iterable[str]) -> ViewPosition:
    """Like a first `load` up to `links`, where the tables of those `kinds` are filled already."""
    loader = _Loader(connection, ViewPosition())
    for kind in kinds:
        table = catalog.history(kind)
        [(oldest,)] = connection.execute(f"SELECT min(clock) FROM {table}").fetchall()
        if oldest is not None:
            loader.filled.add(table)
            loader.oldest_clock[kind] = oldest
    return _finish(loader, ViewPosition(), "", links)


def _finish(loader: "_Loader", after: ViewPosition, stamp: str, links: Links) -> ViewPosition:
    loader.finish()
    changed = loader.changed_tables()
    changes = after.changes | dict.fromkeys(changed, sum(link.seq for link in links.values()))
    current = materialized.unaffected(after.materialized, changed, changes)
    generation = after.generation or random_name(16)
    facts_saved = None if loader.may_change_any_event() else after.facts_saved
    reached = ViewPosition(stamp, links, generation, changes, current, facts_saved)
    write_position(loader.connection, reached)
    return reached


_Reader = tuple[Callable[[Any], Any], Callable[[Any], tuple[Any, ...]]]


class _Readers(dict[str, _Reader]):
    """For each type that is met, what decodes a body and what makes that a row."""

    def __missing__(self, kind: str) -> _Reader:
        if (table := catalog.table(kind)) is None:
            raise KeyError(kind)
        return self.setdefault(kind, (msgspec.json.Decoder(table.kind).decode, table.values))


class _Loader:
    def __init__(self, connection: DuckDBPyConnection, after: ViewPosition) -> None:
        self.connection = connection
        links = after.links
        self.start = {"writers": list(links), "seqs": [link.seq for link in links.values()]}
        self.filled = set(after.changes)
        self.readers = _Readers()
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
            self.filled.add(catalog.history(kind))
            oldest = min(row[2] for row in rows)
            self.oldest_clock[kind] = min(oldest, self.oldest_clock.get(kind, oldest))
        self.rows.clear()
        self.pending = self.pending_bytes = 0

    def finish(self) -> None:
        self.flush()
        if not self.oldest_clock:
            return
        if self.long_bytes:
            self.connection.execute(
                "UPDATE progress SET long_bytes = long_bytes + ?", [self.long_bytes]
            )
        with streaming(self.connection):
            for kind, clock in self.oldest_clock.items():
                self._outline(kind, clock)
            self._refuse_erased_bodies()
            twins = self._record_twins()
        self._correct_stamps()
        if twins or _HIDING & self.oldest_clock.keys() or self._any_arrived_retracted():
            self.connection.execute("DELETE FROM hidden; INSERT INTO hidden FROM not_counted")

    def changed_tables(self) -> set[str]:
        # These are also all whose share of `hidden` changed: a twin hides only an event of its own
        # type, a retraction only those with its key, and a switch may hide any.
        if not self.oldest_clock:
            return set()
        changed = {"history.outlines", *map(catalog.history, {*self.oldest_clock, *self.restamped})}
        if type_name(EventsSwitched) in self.oldest_clock:
            changed |= self.filled - {catalog.RECORDED_REPOS}
        elif type_name(EventRetracted) in self.oldest_clock:
            changed |= set(map(catalog.history, self._retracted_types()))
        if self._any_repo_is_new():
            changed.add(catalog.RECORDED_REPOS)
        if "history.session_recorded" in changed and self._record_session_traits():
            changed.add(catalog.SESSION_TRAITS)
        return changed

    def may_change_any_event(self) -> bool:
        """Other than by its key: whether it counts, or when it was recorded."""
        return bool(self.restamped) or type_name(EventsSwitched) in self.oldest_clock

    def _retracted_types(self) -> list[str]:
        query = """SELECT DISTINCT type FROM history.outlines WHERE key IN (
                       SELECT evidence[1].ref FROM history.event_retracted
                       WHERE is_past(writer, seq, $writers, $seqs)
                   )"""
        return [kind for (kind,) in self.connection.execute(query, self.start).fetchall()]

    def _record_session_traits(self) -> bool:
        """Whether they differ from those of the last load."""
        query = """UPDATE progress SET traits_digest = digest
                   FROM (SELECT sum(hash(traits)) AS digest FROM session_traits AS traits)
                   WHERE traits_digest IS DISTINCT FROM digest"""
        return self.connection.execute(query).fetchall() != [(0,)]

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
        if not execute("SELECT 1 FROM history.outlines WHERE stamp < clock LIMIT 1").fetchall():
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
        if "history.events_erased" in self.filled:
            pending = self.connection.execute("FROM spans_of(pending_erasures)").fetchall()
            if pending:
                raise PendingErasureError([Span(*span) for span in pending])

    def _any_arrived_retracted(self) -> bool:
        """A peer's event may arrive after the retraction that cites it."""
        if "history.event_retracted" not in self.filled:
            return False
        query = """FROM history.outlines WHERE clock >= ?
                   AND key IN (SELECT evidence[1].ref FROM history.event_retracted) LIMIT 1"""
        return bool(self.connection.execute(query, [min(self.oldest_clock.values())]).fetchall())

    def _record_twins(self) -> int:
        columns = "SELECT type, key, revision, clock, writer, seq FROM history.outlines"
        alike = f"NOT MATERIALIZED ({columns} WHERE clock >= $since)"  # At first, all are new.
        if self.start["writers"]:
            alike = f"""MATERIALIZED (
                {columns} SEMI JOIN (FROM history.outlines WHERE clock >= $since) USING (type, key)
            )"""
        [(added,)] = self.connection.execute(
            f"""
            INSERT INTO history.twins
            WITH alike AS {alike}
            FROM alike
            SEMI JOIN (SELECT type, key FROM alike GROUP BY ALL HAVING count(*) > 1)
            USING (type, key)
            ANTI JOIN history.twins USING (writer, seq)
            """,
            {"since": min(self.oldest_clock.values())},
        ).fetchall()
        return int(added)
