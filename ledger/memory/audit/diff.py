"""What changed in a view between two points, and which events caused it."""

from collections import defaultdict
from typing import Literal, Unpack

from msgspec import Struct

from ledger.memory.inspection.project import Filters, select
from ledger.memory.inspection.why import Reason, trace
from ledger.projectors.engine.points import BeforeFirstEventError, frontier_at
from ledger.projectors.engine.reader import EventRow, Reading
from ledger.projectors.engine.view import Item, find_view
from ledger.schemas.base import Frontier
from ledger.store import Point, Store

CAUSES_PER_CHANGE = 2
EXPLAINED_CHANGES = 500
_RETIRED_STATES = ("rejected", "deprecated", "superseded", "resolved", "retired")

_IS_LATER = "is_past(writer, seq, $writers, $seqs)"
_CAUSES = f"""
    WITH own AS (
        SELECT item, event AS id FROM item_events WHERE item IN (SELECT unnest($ids))
        UNION SELECT unnest($ids), unnest($ids)
    ), placed AS (
        SELECT item, id, writer, seq FROM own JOIN known_events USING (id)
    ), causes AS (
        SELECT item, id FROM placed UNION SELECT named.item, id FROM switches_of(placed)
    )
    SELECT item, known_events.*
    FROM causes JOIN known_events USING (id)
    WHERE {_IS_LATER}
    QUALIFY row_number() OVER (PARTITION BY item ORDER BY clock DESC, writer, seq DESC) <= $most
    ORDER BY clock, writer, seq
"""


class ViewChange(Struct):
    """`causes` are the latest events between the two points that bear on the item."""

    change: Literal["added", "changed", "retired"]
    id: str
    before: Item | None
    after: Item | None
    causes: list[Reason] = []


class _Cause(EventRow, frozen=True):
    item: str = ""


def diff(
    store: Store, view: str, start: Point, end: Point | None = None, **filters: Unpack[Filters]
) -> list[ViewChange]:
    """Return what a view gained, changed and lost from `start` to `end`, which defaults to now.

    Each is a mark, event id, run or time. `filters` are those of `project`.
    """
    found = find_view(view)
    with store.read() as reading:
        selection = select(store, reading, found, filters)
        points = [_starting_point(reading, start), frontier_at(reading, end or reading.head)]
        sides = []
        for point in points:
            reading.travel(point)
            sides.append(list(found.items(found.load(reading, selection))))
        changes = compare(*sides)
        _explain(reading, changes[:EXPLAINED_CHANGES], *points)
    return changes


def _starting_point(reading: Reading, start: Point) -> Frontier:
    try:
        return frontier_at(reading, start)
    except BeforeFirstEventError:  # Since last week, a ledger made today has gained all it holds.
        return {}


def compare(before: list[Item], after: list[Item]) -> list[ViewChange]:
    old = {item.id: item for item in before}
    changes = []
    for item in after:
        was = old.pop(item.id, None)
        if was is None:
            changes.append(ViewChange("added", item.id, None, item))
        elif was != item:
            retired = item.state in _RETIRED_STATES and was.state not in _RETIRED_STATES
            changes.append(ViewChange("retired" if retired else "changed", item.id, was, item))
    changes += [ViewChange("retired", item.id, item, None) for item in old.values()]
    return sorted(changes, key=lambda change: change.change)


def _explain(reading: Reading, changes: list[ViewChange], one: Frontier, other: Frontier) -> None:
    if not changes:
        return
    writers = sorted(one.keys() | other.keys())
    since = {"writers": writers, "seqs": [min(one.get(w, 0), other.get(w, 0)) for w in writers]}
    # What was reverted is slower to look among, and can be a cause only through a later switch.
    switched = bool(reading.execute(f"FROM history.events_switched WHERE {_IS_LATER}", **since))
    reading.travel({w: max(one.get(w, 0), other.get(w, 0)) for w in writers}, with_hidden=switched)
    ids = [change.id for change in changes]
    causes = reading.entries(_Cause, _CAUSES, ids=ids, most=CAUSES_PER_CHANGE, **since)
    by_item = defaultdict(list)
    for cause in causes:
        by_item[cause.item].append(Reason(cause))
    for change in changes:
        change.causes = by_item[change.id]
    trace(reading, [reason for change in changes for reason in change.causes], CAUSES_PER_CHANGE)
