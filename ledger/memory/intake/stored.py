"""Conversations as the ledger holds them now."""

from collections.abc import Collection, Iterator
from typing import TypeVar

import msgspec
from msgspec import Struct

from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Event
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, TokensUsed, ToolCalled
from ledger.schemas.facts import FactStated
from ledger.sources.records import Turn

E = TypeVar("E", bound=Event)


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


def load_stored(reading: Reading, sessions: Collection[str]) -> dict[str, StoredConversation]:
    """Load these sessions' conversations as the ledger now holds them."""
    if not sessions:
        return {}
    versions: dict[str | None, int] = {}

    def events(kind: type[E], table: str, condition: str = "true") -> Iterator[tuple[str, E]]:
        for row in reading.rows(
            f"""FROM live.{table} LEFT JOIN rule_versions USING (run)
                WHERE session IN (SELECT unnest($sessions)) AND {condition} ORDER BY clock, seq""",
            sessions=list(sessions),
        ):
            # A turn that was corrected without its transcript has still to be read from it.
            is_guess = row["kind"] == "harvest" and kind is not FactStated
            versions[row["key"]] = (row["version"] or 0) - is_guess
            yield row["id"], msgspec.convert(row, kind)

    found = {
        head.session: StoredConversation(head)
        for _, head in events(SessionRecorded, "session_recorded")
    }
    if not found:
        return {}
    sessions = found.keys()
    turns: dict[str, Turn] = dict(events(MessageRecorded, "message_recorded"))
    turns.update(events(ToolCalled, "tool_called"))
    for captured, twin in reading.execute("SELECT id, twin FROM captured_twins"):
        # A twin that is a subagent's may not be among these.
        if (copy := turns.pop(captured, None)) and twin in turns:
            found[copy.session].captured[turns[twin].key] = copy
    for turn in turns.values():
        found[turn.session].turns.append(turn)
    for _, tokens in events(TokensUsed, "tokens_used"):
        found[tokens.session].usage.append(tokens)
    for _, sighting in events(FactStated, "fact_stated", "version IS NOT NULL"):
        found[sighting.session or ""].sightings.append(sighting)
    for session, key, revision in reading.execute(
        "SELECT session, key, revision FROM retracted_keys WHERE session IN (SELECT unnest($ids))",
        ids=list(sessions),
    ):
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


def _put_in_order(turns: list[Turn]) -> None:
    """Only time orders what hooks saw, and only lines order a source that keeps no times."""
    if all(turn.line is not None for turn in turns) and not all(turn.time for turn in turns):
        turns.sort(key=lambda turn: turn.line or 0)
    else:
        turns.sort(key=lambda turn: (turn.time.timestamp() if turn.time else 0, turn.line or 0))
