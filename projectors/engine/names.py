"""Finds what an id, or the start of one, refers to."""

import re

from msgspec import Struct

from ledger.errors import AmbiguousError, NotFoundError
from ledger.projectors.engine.reader import Reading

MIN_PREFIX_CHARS = 4
_EVENT_ID = re.compile(r"([a-z0-9]*):([0-9]{1,18})")


class Named(Struct, frozen=True):
    """`kind` is `event`, or one that a `members` view declares, such as `fact` or `session`."""

    id: str
    kind: str


def is_event_id(reading: Reading, text: str) -> bool:
    match = _EVENT_ID.fullmatch(text)
    return match is not None and any(writer.startswith(match[1]) for writer in reading.head)


def find_event(reading: Reading, text: str) -> str:
    """The full id for `writer:seq`, where the writer may be cut short or, as in `:12`, left out."""
    start, _, seq = text.partition(":")
    ids = [
        f"{writer}:{int(seq)}"
        for writer, last in reading.frontier.items()
        if writer.startswith(start) and 0 < int(seq) <= last
    ]
    return _only(text, [Named(id, "event") for id in ids]).id


def find(reading: Reading, text: str) -> Named:
    """The event or item that `text` names, at the point being read."""
    text = text.strip().strip("[]")
    if is_event_id(reading, text.lower()):
        id = find_event(reading, text.lower())
        if reading.is_confined and not reading.execute("FROM known_events WHERE id = $id", id=id):
            return _only(text, [])
        return Named(id, "event")
    found = reading.rows(
        """SELECT item AS id, kind, bool_or($text IN (item, alias)) AS is_exact
           FROM item_events
           WHERE $text IN (item, alias) OR length($text) >= $least
                 AND (lower(item) ^@ lower($text) OR alias ^@ lower($text))
           GROUP BY item, kind ORDER BY is_exact DESC, item LIMIT 5""",
        text=text,
        least=MIN_PREFIX_CHARS,
    )
    best = [row for row in found if row["is_exact"]] or found
    return _only(text, [Named(row["id"], row["kind"]) for row in best])


def _only(text: str, found: list[Named]) -> Named:
    if not found:
        raise NotFoundError(
            f"Nothing has the id {text!r}.",
            "`ledger search`, `ledger log` and `ledger project facts` show ids.",
        )
    if len(found) > 1:
        matches = ", ".join(f"{named.id} ({named.kind})" for named in found)
        raise AmbiguousError(f"{text!r} could be {matches}.", "Give more of the id.")
    return found[0]
