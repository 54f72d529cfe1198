"""What changed in a view between two points, and which events caused it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from operator import attrgetter
from typing import Literal, Unpack

from msgspec import Struct
from msgspec.structs import replace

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

_MERGED = "SELECT alias, fact FROM fact_aliases WHERE alias <> fact"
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

    @property
    def moves(self) -> list[list[str]]:
        """Its states, and its categories if they differ, each in the order of time."""
        sides = [side for side in (self.before, self.after) if side]
        states = list(dict.fromkeys(side.state for side in sides if side.state))
        categories = list(dict.fromkeys(side.category for side in sides))
        return [states] * bool(states) + [categories] * (len(categories) > 1)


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
        last = reading.head if end is None else frontier_at(reading, end)
        points = [_starting_point(reading, start), last]
        sides = []
        merged: dict[str, str] = {}
        for point in points:
            reading.travel(point)
            sides.append(list(found.items(found.load(reading, selection))))
            merged |= dict(reading.execute(_MERGED))
        changes = compare(sides[0], sides[1], merged)
        _explain(reading, changes[:EXPLAINED_CHANGES], *points)
    return changes


def _starting_point(reading: Reading, start: Point) -> Frontier:
    try:
        return frontier_at(reading, start)
    except BeforeFirstEventError:  # Since last week, a ledger made today has gained all it holds.
        return {}


def compare(
    before: list[Item], after: list[Item], merged: Mapping[str, str] | None = None
) -> list[ViewChange]:
    """`merged` maps the id of each fact that is one with another, on either side, to that other."""

    def fact(item: Item) -> str:
        return (merged or {}).get(item.id, item.id)

    pairs, lost, gained = [], before, after
    for key in (attrgetter("id"), fact):
        paired, lost, gained = _paired(lost, gained, key)
        pairs += paired
    changes = [ViewChange("added", item.id, None, item) for item in gained]
    for was, item in pairs:
        if _content(was) != _content(item):
            retired = item.state in _RETIRED_STATES and was.state not in _RETIRED_STATES
            changes.append(ViewChange("retired" if retired else "changed", item.id, was, item))
    heirs = {fact(item): item for item in after}
    for item in lost:
        if not (heir := heirs.get(fact(item))):
            changes.append(ViewChange("retired", item.id, item, None))
        elif heir.text != item.text:
            changes.append(ViewChange("changed", item.id, item, replace(heir, state="merged")))
    return sorted(changes, key=lambda change: change.change)


def _content(item: Item) -> Hashable:
    return item.text, item.state, item.category


def _paired(
    before: list[Item], after: list[Item], key: Callable[[Item], Hashable]
) -> tuple[list[tuple[Item, Item]], list[Item], list[Item]]:
    """The pairs with one key, and what is left of each side."""
    waiting = defaultdict(list)
    for item in before:
        waiting[key(item)].append(item)
    pairs, gained = [], []
    for item in after:
        if alike := waiting.get(key(item)):
            pairs.append((alike.pop(0), item))
        else:
            gained.append(item)
    return pairs, [item for alike in waiting.values() for item in alike], gained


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
