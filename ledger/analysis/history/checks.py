"""When each command last passed, which closes the errors that it gave before."""

import re
from collections.abc import Iterable

from ledger.analysis.session_turns import SessionTurns
from ledger.memory.harvest.call_sequence import ObservedCall, ShellStep
from ledger.schemas.findings import digest_of

FAILED_TEST = re.compile(r"--- FAIL: |FAILED \S+::|\(fail\) (?!\(unnamed)|test \S+ \.\.\. FAILED")


def command_key(step: ShellStep) -> str:
    """A launcher is no part of it, but its options are: they may pick another package."""
    options = step.command.words[1 : step.start]
    picked = options if any(word.startswith("-") for word in options) else []
    return digest_of(step.folder, step.command.env, picked, step.words)


def last_passed(session: SessionTurns) -> dict[str, float]:
    """By `command_key`."""
    return {
        command_key(step): call.turn.time.timestamp()
        for call, steps in session.work.items()
        if steps and call.turn.time and has_passed(call)
        for step in steps
    }


def latest(of_sessions: Iterable[dict[str, float]]) -> dict[str, float]:
    """Join what `last_passed` gave for several sessions."""
    passed: dict[str, float] = {}
    for times in of_sessions:
        passed |= {key: max(time, passed.get(key, 0)) for key, time in times.items()}
    return passed


def has_passed(call: ObservedCall) -> bool:
    """A search of the output may have hidden the error."""
    is_searched = any(step.command.program in ("grep", "rg") for step in call.steps)
    looks_failed = call.looks_failed or FAILED_TEST.search(call.edges)
    return call.turn.outcome == "ok" and not (is_searched or looks_failed)
