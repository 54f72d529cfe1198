"""Why the ledger believes something: its events, their evidence, and their source lines."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import NotFoundError
from ledger.memory.blame.origins import Origin, commit_origin, origin_of
from ledger.memory.inspection.show import details
from ledger.projectors.engine.names import Named, find
from ledger.projectors.engine.reader import EventRow, Reading
from ledger.store import Point, Store

MAX_DEPTH = 6

_REVERT = """
    WITH own AS (
        SELECT writer, seq FROM known_events SEMI JOIN reverted USING (writer, seq)
        WHERE id IN (SELECT event FROM item_events WHERE item = $id)
    )
    SELECT id FROM known_events WHERE id IN (SELECT id FROM switches_of(own))
    ORDER BY clock DESC, seq DESC LIMIT 1
"""


class Reason(Struct):
    """An event, with the `quote` that was cited from it and the events that it cites in turn.

    `file` and `line` say where it stands in the source. `omitted` counts citations not listed.
    """

    entry: EventRow
    quote: str = ""
    file: str | None = None
    line: int | None = None
    cites: list["Reason"] = []
    omitted: int = 0


class Explanation(Struct, frozen=True):
    """`reasons` are the events that make up the item, latest first.

    An item that was reverted is shown as it stood, with the id of the revert in `reverted_by`.
    """

    id: str
    kind: str
    details: dict[str, Any]
    reasons: list[Reason]
    omitted: int
    origin: Origin | None = None
    reverted_by: str | None = None


def why(store: Store, id: str, *, limit: int | None = 5, at: Point | None = None) -> Explanation:
    """Trace an item down to its sources, listing at most `limit` events at each step.

    `id` may also be a commit of the current checkout, or a file as `blame` takes it.
    """
    try:
        found = _explain(store, id, limit, at)
    except NotFoundError:
        if at is None and (origin := origin_of(store, id)):
            return Explanation(origin.id, origin.kind, {}, [], 0, origin=origin)
        raise
    is_commit = at is None and found.kind == "commit"
    return replace(found, origin=commit_origin(store, found.id)) if is_commit else found


def _explain(store: Store, id: str, limit: int | None, at: Point | None) -> Explanation:
    with store.read(at) as reading:
        named, reverted_by = _find_even_if_reverted(reading, id)
        entries = reading.entries(
            EventRow,
            """FROM known_events
               WHERE id IN (SELECT event FROM item_events WHERE item = $id UNION SELECT $id)
               ORDER BY time DESC, clock DESC, seq DESC""",
            id=named.id,
        )
        reasons = [Reason(entry) for entry in entries[:limit]]
        trace(reading, reasons, limit)
        row = {} if named.kind == "event" else details(reading, named.id, named.kind)
        omitted = len(entries) - len(reasons)
        return Explanation(named.id, named.kind, row, reasons, omitted, reverted_by=reverted_by)


def _find_even_if_reverted(reading: Reading, id: str) -> tuple[Named, str | None]:
    try:
        return find(reading, id), None
    except NotFoundError:
        # What a person reverted stays out of an agent's reach.
        if reading.is_confined or not reading.has_any("history.events_switched"):
            raise
        reading.travel(reading.frontier, with_hidden=True)
        named = find(reading, id)
        for switch in reading.column(_REVERT, id=named.id):
            return named, switch
        raise


def trace(reading: Reading, reasons: list[Reason], limit: int | None) -> None:
    """Fill in what each reason cites, level by level, and where each stands in its source."""
    level, everything = reasons, list(reasons)
    for _ in range(MAX_DEPTH):
        level = _cited_by(reading, level, limit)
        everything += level
    sessions = [getattr(reason.entry.event, "session", "") for reason in everything]
    files = dict(
        reading.execute(
            "SELECT id, path FROM session_heads WHERE id IN (SELECT unnest($ids::VARCHAR[]))",
            ids=sessions,
        )
    )
    for reason, session in zip(everything, sessions, strict=True):
        reason.line = getattr(reason.entry.event, "line", None)
        reason.file = files.get(session) if reason.line is not None else None


def _cited_by(reading: Reading, level: list[Reason], limit: int | None) -> list[Reason]:
    citations = [(reason, getattr(reason.entry.event, "evidence", ())) for reason in level]
    refs = [evidence.ref for _, cited in citations for evidence in cited[:limit]]
    if not refs:
        return []
    entries = reading.entries(
        EventRow, "FROM events WHERE ref IN (SELECT unnest($refs))", refs=refs
    )
    by_ref = {(entry.event and entry.event.key) or entry.id: entry for entry in entries}
    for reason, cited in citations:
        reason.cites = [Reason(by_ref[e.ref], e.quote) for e in cited[:limit] if e.ref in by_ref]
        reason.omitted = len(cited) - len(reason.cites)
    return [cited for reason in level for cited in reason.cites]
