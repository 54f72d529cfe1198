"""Conversations as the ledger holds them now."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import TypeVar

import msgspec
from msgspec import Struct

from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Event, type_name
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, TokensUsed, ToolCalled
from ledger.schemas.facts import FactStated
from ledger.sources.records import Turn

E = TypeVar("E", bound=Event)

_BY_RULES = "version IS NOT NULL"
_WITH_KEYS = "key IN (SELECT unnest($keys::VARCHAR[]))"
_IN_END = f"(line >= $line::BIGINT OR time >= $time::TIMESTAMP OR {_WITH_KEYS})"
_TWINS = """
    WITH loaded AS (SELECT unnest($ids::VARCHAR[]))
    SELECT id, twin FROM captured_twins WHERE id IN (FROM loaded) OR twin IN (FROM loaded)
"""
_RETRACTED = """
    SELECT session, key, revision FROM retracted_keys WHERE session IN (SELECT unnest($ids))
"""


class StoredConversation(Struct):
    """`turns` are in order. `captured` gives a hook's copy of a turn by the key of its twin.

    `sightings` are those of the rules, `versions` says by key which release of the readers and
    rules made each event, and `retracted` up to which revision a key no longer counts. `repos` are
    all those that the conversation has ever been put in.
    """

    head: SessionRecorded
    turns: list[Turn] = []
    usage: list[TokensUsed] = []
    sightings: list[FactStated] = []
    captured: dict[str | None, Turn] = {}
    versions: dict[str | None, int] = {}
    retracted: dict[str, int] = {}
    repos: list[str] = []


class End(Struct, frozen=True):
    """The turns from a `line` or a `time` on, and those with some `keys`."""

    keys: Collection[str | None]
    line: int | None = None
    time: datetime | None = None


def load_stored(
    reading: Reading, sessions: Collection[str], end: End | None = None
) -> dict[str, StoredConversation]:
    """Load these sessions' conversations. Of an `end` come only turns: no usage or sightings."""
    if not sessions:
        return {}
    versions: dict[str | None, int] = {}

    def events(
        kind: type[E], condition: str = "true", **parameters: object
    ) -> Iterator[tuple[str, E]]:
        return _events(reading, kind, sessions, condition, versions, **parameters)

    def turns_where(condition: str, **parameters: object) -> dict[str, Turn]:
        kinds: tuple[type[Turn], ...] = (MessageRecorded, ToolCalled)
        return {id: turn for kind in kinds for id, turn in events(kind, condition, **parameters)}

    found = {head.session: StoredConversation(head) for _, head in events(SessionRecorded)}
    if not found:
        return {}
    sessions = found.keys()
    bounds = {"keys": [*end.keys], "line": end.line, "time": end.time} if end else {}
    turns = turns_where(_IN_END if end else "true", **bounds)
    twins = dict(reading.execute(_TWINS, ids=[*turns]))
    copies = {id: turns.pop(id) for id in twins.keys() & turns.keys()}
    if end and (earlier := [*twins.keys() - copies.keys()]):
        copies |= turns_where("id IN (SELECT unnest($ids))", ids=earlier)
    for id, copy in copies.items():
        if twins[id] in turns:  # A twin that is a subagent's may not be among these.
            found[copy.session].captured[turns[twins[id]].key] = copy
    for turn in turns.values():
        found[turn.session].turns.append(turn)
    for _, tokens in () if end else events(TokensUsed):
        found[tokens.session].usage.append(tokens)
    for _, sighting in () if end else events(FactStated, _BY_RULES):
        found[sighting.session or ""].sightings.append(sighting)
    if reading.has_any("history.event_retracted"):
        for session, key, revision in reading.execute(_RETRACTED, ids=list(sessions)):
            found[session].retracted[key] = revision
    for session, repo in reading.execute(
        """SELECT DISTINCT session, repo FROM history.session_recorded
           WHERE repo IS NOT NULL AND session IN (SELECT unnest($ids))""",
        ids=list(sessions),
    ):
        found[session].repos.append(repo)
    for stored in found.values():
        _put_in_order(stored.turns)
        events_held = (stored.head, *stored.turns, *stored.usage, *stored.sightings)
        stored.versions = {event.key: versions[event.key] for event in events_held}
    return found


def load_sightings(reading: Reading, session: str, keys: list[str | None]) -> list[FactStated]:
    found = _events(reading, FactStated, [session], f"{_BY_RULES} AND {_WITH_KEYS}", {}, keys=keys)
    return [sighting for _, sighting in found] if keys else []


def _events(
    reading: Reading,
    kind: type[E],
    sessions: Collection[str],
    condition: str,
    versions: dict[str | None, int],
    **parameters: object,
) -> Iterator[tuple[str, E]]:
    """Each after its id. `versions` is filled in by key."""
    for row in reading.rows(
        f"""FROM live.{type_name(kind).replace(".", "_")} LEFT JOIN rule_versions USING (run)
            WHERE session IN (SELECT unnest($sessions)) AND {condition} ORDER BY clock, seq""",
        sessions=list(sessions),
        **parameters,
    ):
        # A turn that was corrected without its transcript has still to be read from it.
        is_guess = row["kind"] == "harvest" and kind is not FactStated
        versions[row["key"]] = (row["version"] or 0) - is_guess
        yield row["id"], msgspec.convert(row, kind)


def _put_in_order(turns: list[Turn]) -> None:
    """Only time orders what hooks saw, and only lines order a source that keeps no times."""
    if all(turn.line is not None for turn in turns) and not all(turn.time for turn in turns):
        turns.sort(key=lambda turn: turn.line or 0)
    else:
        turns.sort(key=lambda turn: (turn.time.timestamp() if turn.time else 0, turn.line or 0))
