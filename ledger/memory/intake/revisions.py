"""What changes when a conversation that the ledger holds is read again."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.memory.harvest.rules import RULES_VERSION
from ledger.memory.intake.stored import StoredConversation
from ledger.schemas.base import Event, Evidence
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, TokensUsed, ToolCalled
from ledger.schemas.history import FINAL_REVISION
from ledger.schemas.runs import EventRetracted
from ledger.sources import chat
from ledger.sources.claude_code import reader
from ledger.sources.codex import reader as codex
from ledger.sources.hermes import reader as hermes
from ledger.sources.inputs import Input
from ledger.sources.keys import digest
from ledger.sources.records import Turn
from ledger.sources.repos.checkouts import FOLDER_PREFIX
from ledger.sources.times import parse_time

_ONE_RECORD_A_LINE = (reader.SOURCE, codex.SOURCE)
_DELETE_ON_REWIND = ("copilot", "copilot-vscode", "cursor", "opencode")


class Corrections(Struct):
    """`corrected` holds keys whose stored account gives way, and `dropped` what is gone.

    `rewound` are stored turns that their host has taken back and deleted, now marked as withdrawn.
    """

    corrected: set[str] = set()
    dropped: list[Event] = []
    rewound: list[Turn] = []


def retraction(session: str, event: Event) -> EventRetracted:
    assert event.key
    key = f"retraction:{digest(event.key)}"
    return EventRetracted(session, (Evidence(event.key),), key=key, revision=event.revision)


def differs(stored: Event, read: Event) -> bool:
    incidental = ("revision", "time", "line", "duration_ms")
    same = {name: getattr(stored, name) for name in incidental if hasattr(stored, name)}
    return replace(read, **same) != stored


def revised_head(
    stored: StoredConversation, head: SessionRecorded, *, is_named: bool
) -> SessionRecorded:
    """A conversation keeps its repo unless a person names another: its folder may have changed."""
    known = stored.head
    if known.revision >= FINAL_REVISION:
        head = replace(known, repo=head.repo, revision=0)
    if head.source == hermes.SOURCE and known.cwd and not head.cwd and _is_older(stored, known):
        # A messenger chat, which an older reader put in the folder that Hermes ran in.
        return replace(head, revision=max(head.revision, known.revision + 1))
    settled = known.path and known.repo and not known.repo.startswith(FOLDER_PREFIX)
    if settled and not is_named:
        return replace(head, repo=known.repo)
    is_found = head.repo and not head.repo.startswith(FOLDER_PREFIX)
    if head.repo != known.repo and (is_named or (is_found and _is_older(stored, known))):
        return replace(head, revision=max(head.revision, known.revision + 1))
    return head


def compare(
    stored: StoredConversation, read: Sequence[Event], input: Input, *, has_grown: bool
) -> Corrections:
    """A copy that is shorter or damaged drops nothing that it lacks, and takes back no news."""
    if any(version > RULES_VERSION for version in stored.versions.values()):
        return Corrections()
    by_key = {event.key: event for event in read}
    missing = [turn for turn in stored.turns if turn.key not in by_key and turn.line is not None]
    rewound = []
    if stored.head.source in _DELETE_ON_REWIND:
        rewound = _rewound(stored, by_key)
        gone = {turn.key for turn in rewound}
        missing = [turn for turn in missing if not (turn.withdrawn or turn.key in gone)]
    dropped: list[Event] = [*_left_out(stored, missing, by_key, input)]
    is_whole = len(dropped) == len(missing)
    changes = Corrections(dropped=dropped, rewound=rewound)
    has_usage = any(isinstance(event, TokensUsed) for event in read)
    older_usage = [tokens for tokens in stored.usage if is_whole and _is_older(stored, tokens)]
    changes.dropped += [tokens for tokens in older_usage if has_usage and tokens.key not in by_key]
    for old in (*stored.turns, *older_usage):
        new = by_key.get(old.key)
        if not (old.key and new and differs(old, new)):
            continue
        if _may_replace(old, new, _is_older(stored, old) or (is_whole and has_grown)):
            changes.corrected.add(old.key)
    if is_whole and has_grown:
        changes.corrected |= {key for key in stored.retracted if key in by_key}
    # What a hook captured hides behind its twin only while that says the same.
    gone = {event.key for event in changes.dropped}
    for old in stored.turns:
        if old.key in stored.captured and (
            old.key in gone or (old.key in changes.corrected and _reworded(old, by_key[old.key]))
        ):
            changes.dropped.append(stored.captured[old.key])
    return changes


def _rewound(stored: StoredConversation, read: dict[str | None, Event]) -> list[Turn]:
    """The last stored turns from a prompt on, if they are gone and later ones have their place."""
    standing = [turn for turn in stored.turns if turn.line is not None and not turn.withdrawn]
    gone = [*takewhile(lambda turn: turn.key not in read, reversed(standing))][::-1]
    times = [event.time for event in read.values() if isinstance(event, Turn) and event.time]
    match gone:
        case [MessageRecorded(role="user"), *_] if times and (last := gone[-1].time):
            if max(times) > last:
                return [replace(turn, withdrawn=True, revision=turn.revision + 1) for turn in gone]
    return []


def replaced_whole(stored: StoredConversation, read: Sequence[Event]) -> Corrections:
    """For an account that outranks the stored one, such as the user's own copy of a checkpoint."""
    by_key = {event.key: event for event in read}
    changes = Corrections()
    for old in (*stored.turns, *stored.usage):
        if old.key not in by_key:
            changes.dropped.append(old)
        elif old.key and differs(old, by_key[old.key]):
            changes.corrected.add(old.key)
    return changes


def _is_older(stored: StoredConversation, event: Event) -> bool:
    return stored.versions.get(event.key, 0) < RULES_VERSION


def _reworded(old: Turn, new: Event) -> bool:
    return any(getattr(old, name, None) != getattr(new, name, None) for name in ("text", "target"))


def _may_replace(old: Event, new: Event, knows_more: bool) -> bool:
    if isinstance(old, Turn) and isinstance(new, Turn) and new.withdrawn and not old.withdrawn:
        return True
    if (
        isinstance(old, ToolCalled)
        and isinstance(new, ToolCalled)
        and old.tool == "exec" != new.tool
    ):
        # A script gives way to the first call in it, whatever that one's result.
        return knows_more or old.outcome == "pending"
    if isinstance(old, ToolCalled) and isinstance(new, ToolCalled) and old.outcome != new.outcome:
        if new.outcome == "pending":
            return False
        return knows_more or old.outcome == "pending" or new.outcome != "ok"
    if isinstance(old, ToolCalled) and isinstance(new, ToolCalled) and not new.own_output:
        # An output that the host saved aside may have been deleted since.
        return knows_more and not (old.line and new.output_chars < old.output_chars / 2)
    return knows_more


def _left_out(
    stored: StoredConversation, missing: list[Turn], read: dict[str | None, Event], input: Input
) -> list[Turn]:
    """Those of the `missing` turns that the input still holds, so that the reader left them out."""
    # What a plain chat lacks is another file's, which an older release put in the same session.
    if not missing or stored.head.source == chat.SOURCE:
        return []
    shared = [turn.line for turn in stored.turns if turn.key in read and turn.line is not None]
    first, last = min(shared, default=0), max(shared, default=0)
    places = {(turn.line, turn.time) for turn in read.values() if isinstance(turn, Turn)}

    def is_in_span(turn: Turn) -> bool:
        inside = first < (turn.line or 0) < last or (turn.line, turn.time) in places
        return inside and _is_older(stored, turn)

    if stored.head.source not in _ONE_RECORD_A_LINE:
        return list(filter(is_in_span, missing))
    records = _records(input, {turn.line for turn in missing})
    return [
        turn
        for turn in missing
        if (record := records.get(turn.line)) is not None
        and (_was_read_from(turn, record) if record.get("timestamp") else is_in_span(turn))
    ]


def _records(input: Input, lines: Collection[int | None]) -> dict[int | None, dict[str, Any]]:
    records: dict[int | None, dict[str, Any]] = {}
    with suppress(OSError, EOFError), input.open() as stream:
        for number, line in enumerate(stream, 1):
            if number in lines:
                with suppress(ValueError, RecursionError):
                    records[number] = msgspec.json.decode(line, type=dict[str, Any])
    return records


def _was_read_from(turn: Turn, record: dict[str, Any]) -> bool:
    if isinstance(turn, MessageRecorded) and turn.source_id and "uuid" in record:
        return bool(record["uuid"] == turn.source_id)
    with suppress(ValueError, TypeError):
        return parse_time(record["timestamp"]) == turn.time
    return False
