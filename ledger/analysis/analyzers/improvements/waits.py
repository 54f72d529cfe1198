"""Commands and tools that agents spend their time waiting for."""

import re
from collections.abc import Iterator
from statistics import median, quantiles

from msgspec.structs import replace

from ledger.analysis.history.tallies import MEDIUM_CONVERSATIONS, around, tallies
from ledger.analysis.protocol import Context, Finding, HistoryRule
from ledger.analysis.session_turns import SessionTurns, Sighting
from ledger.memory.harvest import tasks
from ledger.memory.harvest.call_sequence import ObservedCall
from ledger.projectors.findings import duration

SLOW_SECONDS, LONG_SECONDS = 10, 60
MIN_RUNS, MIN_CONVERSATIONS = 3, 2
MIN_TOTAL_SECONDS = 120
MAX_SPREAD = 1.5

_ADVICE = {
    "test": "Find its slowest tests, run them in parallel, or give agents a target for a subset.",
    "build": "Cache it, or give agents an incremental build.",
    "lint": "Keep its cache, or have it look only at changed files.",
}


def _waits(session: SessionTurns) -> Iterator[Sighting]:
    for call in session.trail.calls:
        turn = call.turn
        if turn.duration_ms and (name := _waited_for(session, call)):
            seconds = turn.duration_ms / 1000
            quote = f"{duration(seconds)}: {turn.target or turn.tool}"
            yield session.sighting(name, turn, quote, seconds)


def _findings(waits: list[Sighting], _: Context) -> Iterator[Finding]:
    for name, every in tallies(waits).items():
        usual = median(times := sorted(sighting.seconds for sighting in every.sightings))
        tally = around(usual, every.sightings)
        is_common = tally.count >= MIN_RUNS and tally.conversations >= MIN_CONVERSATIONS
        if not is_common or usual < SLOW_SECONDS or tally.seconds < MIN_TOTAL_SECONDS:
            continue
        purpose = (tasks.purpose(name.split()) or ("", 0))[0]
        if purpose != "format" and (purpose or _is_steady(times)):
            title = f"`{name}` usually takes {duration(usual)}, and ran {tally.spread}"
            advice = _ADVICE.get(purpose, "Cache or narrow it, or run it in the background.")
            found = tally.finding("slow-tool", name, title, advice)
            is_felt = usual >= LONG_SECONDS and tally.conversations >= MEDIUM_CONVERSATIONS
            yield replace(found, severity="medium" if purpose and is_felt else "low")


def _is_steady(times: list[float]) -> bool:
    """A machine takes much the same time on each run. A person who grants permission does not."""
    low, _, high = quantiles(times, method="inclusive")
    return high <= MAX_SPREAD * low and min(times) >= SLOW_SECONDS / 2


def _waited_for(session: SessionTurns, call: ObservedCall) -> str:
    """Edits, questions and subagents are left out: they wait on a person, or are the work."""
    turn = call.turn
    if turn.action != "run":
        is_service = turn.action == "fetch" or turn.tool.startswith("mcp__")
        return turn.tool if is_service and not re.search("(?i)question|approv", turn.tool) else ""
    if any(step.command.program == "sleep" for step in call.steps):
        return ""
    names = list(dict.fromkeys(" ".join(step.full_name) for step in session.work[call]))
    return names[0] if len(names) == 1 else ""


SLOW_TOOLS = HistoryRule(Sighting, _waits, _findings)
