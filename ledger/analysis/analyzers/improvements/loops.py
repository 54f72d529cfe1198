"""Calls that are tried again and again."""

from collections.abc import Iterator

from msgspec import Struct

from ledger.analysis.analyzers.improvements.errors import error_line
from ledger.analysis.history.tallies import tallies
from ledger.analysis.protocol import Context, Finding, HistoryRule
from ledger.analysis.session_turns import SessionTurns, Sighting, is_typed
from ledger.memory.harvest import tasks
from ledger.memory.harvest.call_sequence import ObservedCall

MIN_TRIES = 3
MAX_CALLS_BETWEEN_TRIES = 12

_FOR_RETRIES = "Make its error say what to do, or tell agents to stop and ask after two tries."
_FOR_FIXES = "Have it report all problems at once, and record the rules that agents trip on."


class _Loop(Struct, frozen=True):
    sighting: Sighting
    has_edits: bool


def _loops(session: SessionTurns) -> Iterator[_Loop]:
    for tries in _streaks(session):
        first, last = tries[0], tries[-1]
        has_edits = any(
            call.turn.action == "edit" and call.turn.outcome == "ok"
            for call in session.trail.calls[first.index : last.index]
        )
        turns = session.turns[session.place(first.turn) : session.place(last.turn) + 1]
        cost = session.cost(turns if has_edits else (call.turn for call in tries))
        quote = f"{len(tries)} tries: {error_line(last) or last.turn.target}"
        yield _Loop(session.sighting(session.name(first), last.turn, quote, *cost), has_edits)


def _findings(loops: list[_Loop], _: Context) -> Iterator[Finding]:
    for name, tally in tallies(loop.sighting for loop in loops if not loop.has_edits).items():
        title = f"`{name}` was retried in vain with no edit between, {tally.spread}"
        yield tally.finding("retry-loop", name, title, _FOR_RETRIES, is_waste=False)
    for name, tally in tallies(loop.sighting for loop in loops if loop.has_edits).items():
        if tally.count > 1:
            rounds = f"{MIN_TRIES} or more rounds of edits"
            title = f"`{name}` kept failing through {rounds}, {tally.spread}"
            yield tally.finding("fix-loop", name, title, _FOR_FIXES, is_waste=False)


def _streaks(session: SessionTurns) -> Iterator[list[ObservedCall]]:
    """Failures of one attempt, close together, with no success of it and no new prompt between."""
    running: dict[str, list[ObservedCall]] = {}
    ended: list[list[ObservedCall]] = []
    for call in session.trail.calls:
        if not running and call.turn.outcome == "ok":
            continue
        attempt = _attempt(session, call)
        tries = running.pop(attempt, [])
        if call.turn.outcome == "failed" and (not tries or _follows(session, tries[-1], call)):
            running[attempt] = [*tries, call]
            continue
        ended.append(tries)
        if call.turn.outcome == "failed":
            running[attempt] = [call]
    return (tries for tries in (*ended, *running.values()) if len(tries) >= MIN_TRIES)


def _attempt(session: SessionTurns, call: ObservedCall) -> str:
    """The same for a command that is run again with other flags or filters."""
    if work := session.work[call]:
        is_named = all(len(step.name) > 1 or tasks.purpose(step.words) for step in work)
        return " ; ".join(" ".join(step.name if is_named else step.words) for step in work)
    return f"{call.turn.tool} {call.turn.target}"


def _follows(session: SessionTurns, earlier: ObservedCall, call: ObservedCall) -> bool:
    if call.index - earlier.index > MAX_CALLS_BETWEEN_TRIES:
        return False
    between = session.turns[session.place(earlier.turn) : session.place(call.turn)]
    return not any(map(is_typed, between))


LOOPS = HistoryRule(_Loop, _loops, _findings)
