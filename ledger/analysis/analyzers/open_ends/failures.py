"""Checks that agents found failing, called somebody else's, and went on without mending."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from ledger.analysis.code import git_history
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.history import checks
from ledger.analysis.history.files import is_among, sources_named
from ledger.analysis.history.tallies import Recurrences, latest_first
from ledger.analysis.protocol import Context, Finding, HistoryRule
from ledger.analysis.session_turns import SessionTurns, Sighting
from ledger.codebase.files import is_test
from ledger.codebase.symbols import is_source
from ledger.memory.harvest import tasks
from ledger.memory.harvest.call_sequence import ObservedCall, ShellStep
from ledger.projectors.progress import signs
from ledger.schemas.base import Evidence
from ledger.schemas.conversations import MessageRecorded
from ledger.schemas.findings import Severity
from ledger.text.formats import counted, one_line

REMARK_CHARS = 600
LINE_CHARS = 160
MAX_LINES = 20
CALLS_BEFORE_REMARK = 3
ERROR_HOLDS_DAYS, TEST_HOLDS_DAYS = 30, 3
"""What mends an error may lie in another file, and what mends a test usually does."""

_passes_over = signs.Sign(
    r"\b(?:pre-?exist\w*|(?:unrelated to|not related to|not caused by|not from) (?:my|our|this|the)"
    r"|(?:already|also) fail\w* (?:on|before|without))\b"
)
_blames_the_machine = signs.Sign(
    r"\b(?:running (?:\w+ )?(?:server|database)|network|credentials?|api keys?|env(?:ironment)?"
    r"|sandbox|docker|not installed|timeouts?|timed out)\b"
)
_LOCATED_ERROR = re.compile(r"\S+\.\w+(?:\(\d+,\d+\)|:\d+(?::\d+)?)(?::| -) error\b")
_TEST_NAME = re.compile(r"(?:--- FAIL: |FAILED \S+::|test \S+::)(\w+)|\(fail\) (?:.* > )?([^\[]+)")


class _PassedOver(Struct, frozen=True):
    """The subject of `sighting` is a check. It printed the errors `lines` in the call `call`."""

    sighting: Sighting
    call: str
    command: str
    lines: list[str]
    edited: list[str]


class _Checks(Struct, frozen=True):
    passed_over: list[_PassedOver]
    passed: dict[str, float]


def _checks(session: SessionTurns) -> Iterator[_Checks]:
    calls = {call.turn.key: call for call in session.trail.calls}
    recent: list[ObservedCall] = []
    found = []
    for turn in session.turns:
        if turn.key in calls:
            recent = [calls[turn.key], *recent][:CALLS_BEFORE_REMARK]
        elif isinstance(turn, MessageRecorded) and turn.role == "assistant":
            remark = turn.text[:REMARK_CHARS]
            if _passes_over(remark) and not _blames_the_machine(remark):
                for call, step, lines in list(_failed_checks(session, recent))[:1]:
                    sighting = session.sighting(" ".join(step.name), turn, remark)
                    about = (call.turn.key or "", checks.command_key(step), lines)
                    found.append(_PassedOver(sighting, *about, session.edited_after(turn)))
    yield _Checks(found, checks.last_passed(session))


def _failed_checks(
    session: SessionTurns, calls: list[ObservedCall]
) -> Iterator[tuple[ObservedCall, ShellStep, list[str]]]:
    for call in calls:
        steps = [step for step in session.work[call] if tasks.purpose(step.words)]
        printed = (line.strip()[:400] for line in call.turn.output.splitlines())
        lines = [x for x in printed if _LOCATED_ERROR.match(x) or checks.FAILED_TEST.match(x)]
        if len(steps) == 1 and lines and not _skips_settings(steps[0], lines[0]):
            yield call, steps[0], [session.portable(call, line) for line in lines[:MAX_LINES]]


def _skips_settings(step: ShellStep, error: str) -> bool:
    """A compiler that is handed single files may give errors that the project's build does not."""
    return not checks.FAILED_TEST.match(error) and any(map(is_source, step.words[1:]))


def _findings(sessions: list[_Checks], context: Context) -> Iterator[Finding]:
    code = context.code
    passed = checks.latest(session.passed for session in sessions)
    by_check: dict[str, list[tuple[_PassedOver, dict[str, str]]]] = defaultdict(list)
    for each in (each for session in sessions for each in session.passed_over):
        if passed.get(each.command, 0) <= each.sighting.time and (left := _untouched(code, each)):
            by_check[each.sighting.subject].append((each, left))
    for check, seen in by_check.items():
        last, left = max(seen, key=lambda one: one[0].sighting.time)
        tally = Recurrences(latest_first(each.sighting for each, _ in seen))
        files = {path for _, errors in seen for path in errors}
        path, line = next(iter(left.items()))
        yield Finding(
            rule="passed-over",
            subject=check,
            title=f"`{check}` fails in {counted(len(files), 'file')}, which agents passed over in"
            f' {counted(tally.conversations, "conversation")}: "{one_line(line, LINE_CHARS)}"',
            action="Run it, and mend what it reports: while it fails, it hides new faults.",
            severity=_severity(code, line, tally),
            path=path,
            observed=(f"{last.sighting.source}; the file is unchanged since", *sorted(files)),
            evidence=(Evidence(last.call, one_line(line, LINE_CHARS)), *tally.evidence),
            occurrences=tally.count,
            score=last.sighting.time,
        )


def _severity(code: Checkout, error: str, tally: Recurrences) -> Severity:
    """Low unless it is likely to fail today. One failure of a test may be its machine's."""
    is_of_a_test = checks.FAILED_TEST.match(error)
    days = TEST_HOLDS_DAYS if is_of_a_test else ERROR_HOLDS_DAYS
    if git_history.commits_since(code, tally.sightings[0].time + days * 86_400):
        return "low"
    return "high" if tally.conversations > 1 else "low" if is_of_a_test else "medium"


def _untouched(code: Checkout, failure: _PassedOver) -> dict[str, str]:
    """The first error in each file that nobody has changed since."""
    errors: dict[str, str] = {}
    for line in failure.lines:
        if path := _file_of(code, line):
            errors.setdefault(path, line)
    return {
        path: line
        for path, line in errors.items()
        if not is_among(path, failure.edited)
        if not git_history.has_changed_since(code, path, None, failure.sighting.time)
    }


def _file_of(code: Checkout, error: str) -> str | None:
    """The file that an error starts with, or the only one that has the test that failed."""
    if not (test := _TEST_NAME.match(error)):
        return next(iter(sources_named(code, error.split()[0])), None)
    name = (test[1] or test[2]).strip()
    tests = (path for path in code.project.sources if is_test(path) or path.endswith(".rs"))
    holders = [path for path in tests if name in code.text(path)]
    return holders[0] if len(holders) == 1 else None


PASSED_OVER = HistoryRule(_Checks, _checks, _findings, reads_contributed=True)
