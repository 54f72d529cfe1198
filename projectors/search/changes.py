"""Which buckets of the index can differ from one frontier to another."""

from collections.abc import Iterable, Iterator

from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Frontier

BATCH_EVENTS = 25_000

_IS_LATER = "seq > $least AND is_past(writer, seq, $writers, $seqs)"
_TOUCHED = f"""
    WITH spans AS (
        SELECT unnest("off" || "on", recursive := true) FROM history.events_switched
        WHERE {_IS_LATER}
    ), retracted AS (
        SELECT evidence[1].ref AS key FROM history.event_retracted
        WHERE {_IS_LATER} OR EXISTS (FROM spans)
    ), touched AS NOT MATERIALIZED (
        FROM search_buckets WHERE {_IS_LATER}
        UNION ALL
        FROM search_buckets
        SEMI JOIN (SELECT writer, unnest(range("first", "last" + 1)) AS seq FROM spans)
        USING (writer, seq)
        UNION ALL
        FROM search_buckets SEMI JOIN retracted USING (key)
    ), displaced AS (
        -- An event can hide, or bring back, another with its key that lies in another bucket.
        FROM search_buckets
        SEMI JOIN (FROM history.twins SEMI JOIN touched USING (key)) USING (writer, seq)
    )
    FROM touched UNION ALL FROM displaced
"""


def touched(reading: Reading, indexed: Frontier) -> dict[str, int]:
    """How many events may have changed in each bucket, in the order of the log."""
    common = {
        name: min(indexed.get(name, 0), reading.frontier.get(name, 0)) for name in reading.head
    }
    sizes = reading.execute(
        f"""SELECT bucket, count(*) FROM ({_TOUCHED if indexed else "FROM search_buckets"})
            GROUP BY bucket ORDER BY min(writer), min(seq)""",
        writers=list(common),
        seqs=list(common.values()),
        least=min(common.values(), default=0),
    )
    return dict(sizes)


def unborn(reading: Reading, buckets: Iterable[str]) -> set[str]:
    """Those of the buckets that had no event yet at the point being read."""
    if reading.frontier == reading.head:
        return set()
    born = reading.column(
        "SELECT DISTINCT bucket FROM search_buckets WHERE seq <= $most AND is_known(writer, seq)",
        most=max(reading.frontier.values(), default=0),
    )
    return set(buckets).difference(born)


def batches(sizes: dict[str, int]) -> Iterator[list[str]]:
    """Few enough buckets at a time to hold their places, since each query has a cost of its own."""
    batch, events = [], 0
    for bucket, size in sizes.items():
        batch.append(bucket)
        events += size
        if events >= BATCH_EVENTS:
            yield batch
            batch, events = [], 0
    if batch:
        yield batch
