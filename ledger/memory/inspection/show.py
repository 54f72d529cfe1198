"""One event or item, in full."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import NotFoundError
from ledger.memory.blame.origins import (
    Origin,
    commit_origin,
    origin_of,
    present_work,
    recorded_work,
)
from ledger.memory.blame.trace import Work
from ledger.projectors.engine.names import find
from ledger.projectors.engine.reader import EventRow, Reading
from ledger.store import Point, Store

_TURNS = """
    SELECT id, type, time, recorded, run, row_number() OVER (ORDER BY line, said, type, seq) AS turn
    FROM (
        SELECT id, 'message.recorded' AS type, run, recorded, time AS said, line, seq, session
        FROM live.message_recorded WHERE NOT withdrawn
        UNION ALL
        SELECT id, 'tool.called', run, recorded, time, line, seq, session FROM live.tool_called
        WHERE NOT withdrawn
    ), (SELECT coalesce(said, recorded) AS time)
    WHERE session = $session AND id NOT IN (SELECT id FROM captured_twins)
"""
_LINKS = "FROM events WHERE id IN (SELECT id FROM live.commit_linked WHERE sha = $sha) ORDER BY id"


class Shown(Struct, frozen=True):
    """`details` is an item's row in its view. `events` holds an event with the turns around it,
    a session's turns, or a commit's links. A file or commit has an `origin`, a session `work`."""

    id: str
    kind: str
    details: dict[str, Any]
    events: list[EventRow]
    origin: Origin | None = None
    work: Work | None = None


def show(store: Store, id: str, *, context: int = 0, at: Point | None = None) -> Shown:
    """Return the event, fact, conversation or other item with this id, or this start of an id.

    For a turn of a conversation, `context` more turns are included on each side. `id` may also
    be a commit of the current checkout, or a file as `blame` takes it.
    """
    try:
        shown = _show(store, id, context, at)
    except NotFoundError:
        if store.caller.agent and _is_ticket(store, id):
            return _show(store.unconfined(), id, context, at)
        if at is None and (origin := origin_of(store, id)):
            return Shown(origin.id, origin.kind, {}, [], origin)
        raise
    if at is None and shown.kind == "commit":
        return replace(shown, origin=commit_origin(store, shown.id))
    if at is None and shown.kind == "session" and not shown.work:
        return replace(shown, work=present_work(store, shown.id))
    return shown


def _show(store: Store, id: str, context: int, at: Point | None) -> Shown:
    with store.read(at) as reading:
        named = find(reading, id)
        if named.kind == "event":
            return Shown(named.id, "event", {}, _around(reading, named.id, context))
        turns, work = [], None
        if named.kind == "session":
            turns = reading.entries(EventRow, f"{_TURNS} ORDER BY turn", session=named.id)
            work = recorded_work(reading, named.id)
        elif named.kind == "commit":
            turns = reading.entries(EventRow, _LINKS, sha=named.id)
        return Shown(named.id, named.kind, details(reading, named.id, named.kind), turns, work=work)


def _is_ticket(store: Store, id: str) -> bool:
    """Whether it is the whole id of something compacted, which only that window was given."""
    with store.unconfined().read() as reading:
        query = "FROM item_events WHERE item = $id AND kind IN ('archive', 'compaction')"
        return bool(reading.execute(query, id=id.strip().strip("[]")))


def details(reading: Reading, id: str, kind: str) -> dict[str, Any]:
    """Items of a kind are the rows of the view with its plural name."""
    rows = reading.rows(f"FROM {kind}s WHERE id = $id", id=id)
    return rows[0] if rows else {"id": id}


def _around(reading: Reading, id: str, context: int) -> list[EventRow]:
    writer, _, seq = id.partition(":")
    found = reading.entries(
        EventRow,
        "FROM known_events WHERE writer = $writer AND seq = $seq",
        writer=writer,
        seq=int(seq),
    )
    if not found:
        raise NotFoundError(f"Event {id} is not in the views.", "Run `ledger verify`.")
    session = getattr(found[0].event, "session", None)
    if not (context and session):
        return found
    query = f"""
        WITH turns AS ({_TURNS})
        FROM turns WHERE abs(turn - (SELECT turn FROM turns WHERE id = $id)) <= $context
        ORDER BY turn
    """
    return reading.entries(EventRow, query, session=session, id=id, context=context) or found
