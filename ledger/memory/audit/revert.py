"""Undoing things by appending switches, which can be undone in turn."""

from collections.abc import Callable

from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.memory.audit.diff import ViewChange, compare
from ledger.memory.audit.targets import Targets, count_by_type, span_pieces
from ledger.memory.facts.reconcile import reconcile
from ledger.projectors import facts
from ledger.projectors.engine.names import find
from ledger.projectors.engine.points import frontier_at
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection
from ledger.schemas.base import Event, type_name
from ledger.schemas.history import EventsSwitched, ReasonGiven
from ledger.schemas.registry import event_types
from ledger.store import Point, Store, whoami

# History's own events stay as they are, and with them the run and the reason of each switch.
_SWITCHABLE = """
    type NOT IN (SELECT unnest($structural))
    AND coalesce(run NOT IN (SELECT run FROM history.events_switched WHERE run IS NOT NULL), true)
    AND (writer, seq) NOT IN (SELECT (writer, seq) FROM history.unread WHERE erased)
"""


# A copy is late if the switch's author had not seen it. It stays if they left another one standing,
# if a person asked for it afterwards, or if any switch has named it.
_LATE_COPIES = """
    WITH named AS (
        SELECT span.writer, unnest(range(span.first, span.last + 1)) AS seq, seen,
               switch.writer AS undoer, clock AS undone_clock, recorded AS undone_at
        FROM (SELECT *, unnest("off") AS span FROM live.events_switched) AS switch
    ), twins AS (
        SELECT captured.id, imported.key AS same
        FROM captured_twins AS captured JOIN known_events AS imported ON imported.id = twin
    ), things AS (
        SELECT event.*, coalesce(same, key) AS thing,
               (writer, seq) IN (SELECT (writer, seq) FROM reverted) AS is_off
        FROM known_events AS event LEFT JOIN twins USING (id)
        WHERE key IS NOT NULL AND type <> 'repo.linked'
    ), undone AS (
        SELECT thing, ref, seen, undoer, undone_clock, undone_at
        FROM things JOIN named USING (writer, seq) WHERE is_off AND cardinality(seen) > 0
    ), copies AS (
        SELECT copy.id, type, time, clock, run, writer, seq, undone.*
        FROM things AS copy JOIN undone USING (thing) WHERE NOT is_off
    ), standing AS (
        SELECT thing, undone_clock FROM copies
        WHERE seq <= coalesce(seen[writer], 0) OR writer = undoer
           OR clock > undone_clock AND run IN (
               SELECT run FROM history.run_started WHERE kind = 'ingest' AND NOT automatic
           )
    )
    SELECT id FROM copies ANTI JOIN standing USING (thing, undone_clock)
    ANTI JOIN named USING (writer, seq)
    WHERE type <> 'fact.stated' OR time <= undone_at  -- Else it was learned from a later turn.
    UNION ALL
    SELECT id
    FROM (SELECT id, writer, seq, unnest(evidence).ref AS ref FROM live.fact_stated) AS sighting
    JOIN undone USING (ref) ANTI JOIN named USING (writer, seq)
    WHERE seq > coalesce(seen[writer], 0) AND writer <> undoer
      AND thing NOT IN (SELECT thing FROM standing)
"""
_HEADS_OF_TURNS_THAT_STAY = """
    DELETE FROM targets WHERE type = 'session.recorded' AND session IN (
        SELECT session FROM known_events
        ANTI JOIN targets USING (writer, seq) ANTI JOIN reverted USING (writer, seq)
        WHERE type IN ('message.recorded', 'tool.called')
    )
"""


class Switch(Struct):
    """The events turned off and back on, counted by type, and what that does to the facts.

    `id` is the event to revert in order to undo it, and None if nothing was written.
    """

    reverted: dict[str, int]
    restored: dict[str, int]
    facts: list[ViewChange]
    id: str | None = None


Approval = Callable[[Switch], None]
"""Sees the effect before anything is written, and raises to stop it."""


def revert(
    store: Store,
    id: str,
    *,
    reason: str = "",
    dry_run: bool = False,
    confirm: Approval | None = None,
) -> Switch:
    """Undo an event, a run or an item, with all that was derived from it, or undo an undo.

    `dry_run` only returns the plan. `confirm` sees the plan first, and raises to stop it.
    """
    with store.read() as reading:
        reading.travel(reading.head, with_hidden=True)
        named = find(reading, id)
        targets = Targets(reading)
        targets.add_named(named)
        if reading.execute("FROM targets WHERE type = $type", type=type_name(EventsSwitched)):
            _choose_opposite(reading)
        else:
            if named.kind != "run":  # What another run also recorded stands on its own.
                targets.add_twins()
            _choose_with_descendants(reading, targets)
        plan = _plan(reading)
    if not plan.switches:
        raise InvalidInputError(
            f"There is nothing to revert in {id}: it is undone already, or is a mark or erasure.",
            f"`ledger log {id}` tells its story.",
        )
    return _apply(store, plan, ("revert", named.id), reason, dry_run, confirm)


def rollback(
    store: Store,
    point: Point,
    *,
    reason: str = "",
    dry_run: bool = False,
    confirm: Approval | None = None,
) -> Switch:
    """Make every view as it was at `point`: a mark, event id, run or time.

    Marks and erasures stay. `dry_run` and `confirm` are as for `revert`.
    """
    with store.read() as reading:
        reading.travel(frontier_at(reading, point))
        reading.execute(
            """CREATE TEMPORARY TABLE wanted AS
               SELECT writer, seq FROM known_events ANTI JOIN reverted USING (writer, seq)"""
        )
        reading.travel(reading.head)
        _choose(
            reading,
            off="FROM known_events ANTI JOIN wanted USING (writer, seq)",
            on="FROM wanted",
        )
        plan = _plan(reading)
    return _apply(store, plan, ("rollback", str(point)), reason, dry_run, confirm)


def revert_late_copies(store: Store) -> None:
    """Extend past reverts and rollbacks to what a peer recorded unaware of them."""
    with store.read() as reading:
        if not reading.execute("FROM history.events_switched LIMIT 1"):
            return
        reading.travel(reading.head, with_hidden=True)
        targets = Targets(reading)
        targets.add(f"id IN ({_LATE_COPIES})")
        reading.execute(_HEADS_OF_TURNS_THAT_STAY)
        _choose_with_descendants(reading, targets)
        switches = [EventsSwitched(off=piece) for piece in span_pieces(reading, "turned_off")]
    store.run("sync").append(switches)


class _Plan(Struct):
    switches: list[Event]
    effect: Switch


def _choose(reading: Reading, off: str, on: str = "FROM known_events LIMIT 0") -> None:
    """Fill `turned_off` and `turned_on` with those of two queries' events that would change."""
    structural = [name for name, kind in event_types().items() if kind.structural]
    for table, query, join in (("turned_off", off, "ANTI"), ("turned_on", on, "SEMI")):
        reading.execute(
            f"""CREATE TEMPORARY TABLE {table} AS
                SELECT writer, seq, type
                FROM known_events SEMI JOIN ({query}) AS chosen USING (writer, seq)
                {join} JOIN reverted USING (writer, seq)
                WHERE {_SWITCHABLE}""",
            structural=structural,
        )


def _choose_opposite(reading: Reading) -> None:
    def events_in(column: str) -> str:
        return f"""
            SELECT span.writer, unnest(range(span.first, span.last + 1)) AS seq
            FROM (
                SELECT unnest("{column}") AS span
                FROM live.events_switched SEMI JOIN targets USING (run)
            )
        """

    _choose(reading, off=events_in("on"), on=events_in("off"))


def _choose_with_descendants(reading: Reading, targets: Targets) -> None:
    lost_refs = """
        SELECT ref FROM targets EXCEPT
        SELECT ref FROM known_events
        ANTI JOIN targets USING (writer, seq) ANTI JOIN reverted USING (writer, seq)
    """
    while targets.add_citing(lost_refs):
        pass
    _choose(reading, off="FROM targets")


def _plan(reading: Reading) -> _Plan:
    reading.travel(reading.head)
    before = _facts(reading)
    reading.suppose(
        reverted="""FROM reverted ANTI JOIN turned_on USING (writer, seq)
                    UNION ALL SELECT writer, seq FROM turned_off"""
    )
    effect = Switch(
        count_by_type(reading, "turned_off"),
        count_by_type(reading, "turned_on"),
        compare(before, _facts(reading)),
    )
    pieces = span_pieces(reading, "turned_off")
    off = [EventsSwitched(off=piece, by=whoami(), seen=reading.head) for piece in pieces]
    on = [EventsSwitched(on=piece, by=whoami()) for piece in span_pieces(reading, "turned_on")]
    return _Plan([*off, *on], effect)


def _facts(reading: Reading) -> list[Item]:
    return list(facts.VIEW.items(facts.load(reading, Selection())))


def _apply(
    store: Store,
    plan: _Plan,
    action: tuple[str, str],
    reason: str,
    dry_run: bool,
    confirm: Approval | None,
) -> Switch:
    if dry_run or not plan.switches:
        return plan.effect
    if confirm:
        confirm(plan.effect)
    events = [*plan.switches, ReasonGiven(reason)] if reason else plan.switches
    kind, target = action
    plan.effect.id = store.run(kind, [target]).append(events)[0]
    reconcile(store)  # A conflict may have lost the statement that it quoted, and still hold.
    store.refresh()
    return plan.effect
