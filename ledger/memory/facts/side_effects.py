"""What decisions would do to the facts that they do not name, worked out before any is written."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from ledger.memory.facts.reconcile import foreseen_conflicts
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.touched_facts import narrow, tied_to
from ledger.schemas.decisions import ItemDecided

_SERVED = ("active", "noted")
_IS_IN_A_CONFLICT = """
    FROM history.conflict_found
    WHERE list_has_any([item, rival], $aliases::VARCHAR[])
    LIMIT 1
"""


class SideEffect(Struct, frozen=True):
    """A fact that agents would start or cease to be given, with its status before and after.

    The status is None on the side where the fact does not exist.
    """

    id: str
    text: str
    before: str | None
    after: str | None


def side_effects(
    reading: Reading, decisions: Sequence[ItemDecided], named: Collection[str]
) -> list[SideEffect]:
    """`named` are the ids, with their aliases, of the items that the person knows will change.

    The reading is of no use afterwards: it may show only some facts, in the supposed state.
    """
    conflicts = foreseen_conflicts(reading, decisions)
    is_on_a_run = any(decided.kind == "run" for decided in decisions)
    if not (conflicts or is_on_a_run or reading.execute(_IS_IN_A_CONFLICT, aliases=list(named))):
        return []
    ids = {id for each in decisions for id in (each.item, each.successor) if id}
    ids |= {id for each in conflicts for id in (each.item, each.rival)}
    narrow(reading.connection, None if is_on_a_run else tied_to(reading.connection, ids))
    before = _statuses(reading)
    reading.suppose_appended(item_decisions=decisions, conflicts_found=conflicts)
    after = _statuses(reading)
    effects = [
        SideEffect(id, text, *(side[id][1] if id in side else None for side in (before, after)))
        for id, (text, _) in (before | after).items()
        if id not in named
    ]
    return [each for each in effects if (each.before in _SERVED) != (each.after in _SERVED)]


def _statuses(reading: Reading) -> dict[str, tuple[str, str]]:
    rows = reading.execute(
        "SELECT id, text, status FROM facts WHERE is_wanted(id) ORDER BY text, id"
    )
    return {id: (text, status) for id, text, status in rows}
