"""Errors that come back across conversations, and whose commands have not passed since."""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise

from msgspec import Struct
from msgspec.structs import replace

from ledger.analysis.history import checks
from ledger.analysis.history.tallies import tallies
from ledger.analysis.protocol import Context, Finding, HistoryRule
from ledger.analysis.session_turns import SessionTurns, Sighting
from ledger.analysis.shell_commands import only_looks
from ledger.memory.harvest import tasks
from ledger.memory.harvest.call_sequence import ObservedCall
from ledger.text.formats import one_line

MIN_ERRORS, MIN_CONVERSATIONS = 3, 2
ERROR_CHARS, TARGET_CHARS = 110, 70
SIGNATURE_WORDS = 14
STOPPED_SECONDS = 30 * 86_400

_SAYS_WHAT = re.compile(
    r"(?<!-)error\b(?!-)|exception\b|fatal|panic:|denied|not found|no such"
    r"|cannot|can't|could not|couldn't|unable to|unknown |unrecognized|invalid|undefined"
    r"|does not exist|no matches|refused|timed out"
    r"|rejected|are ignored|not a |conflict \(|^--- fail|^failed |^\S+:\d+:\d+: ",
    re.IGNORECASE,
)
# What a runner prints after any failure at all.
_SAYS_NOTHING = re.compile(
    r"exit(?:ed)?(?: with)? (?:code|status)|(?:task|command|build|tests?|script|recipe \S+) failed"
    r"|^make.*\*\*\* \[|^npm (?:err!|error) (?:code|path|command|a complete|lifecycle|workspace)"
    r"|elifecycle|^traceback|^found \d+ error|\d+ (?:errors?|problems?|failed)\b|could not compile"
    r"|^(?:ok|===|--- pass|pass|\u2713|warn\w*|hint:|at )|errors? occurred|^\W*errors?\W*$|^[{\"]"
    r"|^(?:\[\S+\] )?(?:[$>] |warning:)|^\d+ \|",
    re.IGNORECASE,
)
_VARIES = (
    (r"^(\(fail\) .*?) > .*|^(--- FAIL: \w+)/.*", r"\1\2"),  # The cases of one suite fail together.
    (r"^(?:\(eval\)|zsh|(?:/\S+/)?(?:ba)?sh):(?: ?line \d+:| ?eval:|\d+:)* ?", ""),
    (r"^\S+\.\w+(?::\d+)+:? |^\S+\(\d+,\d+\): ", ""),
    (r"[^\s:]*[/\\*][^\s:]*|\b[\w-]+\.[a-z]{1,4}\b(?!\()", "<path>"),
    (r"\b[0-9a-f]{7,}\b|(?<![A-Za-z\d])\d+(?:\.\d+)?", "<n>"),
)
_ADVICE = (
    (
        r"command not found|no module named|cannot find module|executable file not found",
        "Install it where agents work, or say in the agents' instructions what to use instead.",
    ),
    (
        r"not been read|modified since",
        "Tell agents to read a file again before editing it, above all after a formatter has run.",
    ),
    (
        r"matches of the string|string to replace",
        "Tell agents to copy the text to replace from a fresh read, with enough to be unique.",
    ),
    (
        r"(?:file|path|directory) does not exist|no such file",
        "Agents guess at paths: put a short map of the repo in their instructions.",
    ),
    (
        r"unknown (?:flag|option|command)|unrecognized|invalid option",
        "Record the right usage with `ledger remember --category pitfall`.",
    ),
    (r"^conflict ", "Keep branches short, or split the files that everybody changes."),
    (r"no matches found", "Tell agents to quote arguments that hold `*`, `?` or `[`."),
    (r"^\S+:\d+:\d+: ", "Put the rule behind it in the agents' instructions, with an example."),
    (
        r"^--- fail|^failed |^\(fail\)",
        "See whether this test is flaky, or coupled to unrelated code.",
    ),
    (
        r"",
        "Remove the cause, or record the way round it with `ledger remember --category pitfall`.",
    ),
)


class _Failure(Struct, frozen=True):
    """`who` failed, and `line` is what it said. It `is_work` unless it only looked.

    A test `is_mended` if its session went on to edit and then to pass tests, by any command.
    """

    sighting: Sighting
    who: str
    line: str
    is_work: bool
    commands: list[str]
    is_mended: bool


class _Results(Struct, frozen=True):
    """What failed in a session, and when each of its commands last passed."""

    failures: list[_Failure]
    passed: dict[str, float]


def _results(session: SessionTurns) -> Iterator[_Results]:
    """With the commands whose status a pipe hid, unless they only printed someone's text."""
    hidden = {call for call in session.trail.shell_failures() if _did_only_work(session, call)}
    results = _Results([], checks.last_passed(session))
    for call in session.trail.calls:
        turn, commands = call.turn, [checks.command_key(step) for step in session.work[call]]
        if (turn.outcome == "failed" or call in hidden) and (line := error_line(call)):
            subject, cost = f"{turn.action} {_signature(line)}", session.cost([turn])
            sighting = session.sighting(subject, turn, _with_target(call, line), *cost)
            is_work = bool(commands) and not only_looks([line.partition(":")[0]])
            is_mended = bool(checks.FAILED_TEST.match(line)) and _tests_pass_after_edit(call)
            failure = _Failure(sighting, session.name(call), line, is_work, commands, is_mended)
            results.failures.append(failure)
    yield results


def _tests_pass_after_edit(call: ObservedCall) -> bool:
    later = dropwhile(lambda each: each.turn.action != "edit", call.trail.calls[call.index :])
    return any(_runs_tests(each) and checks.has_passed(each) for each in later)


def _runs_tests(call: ObservedCall) -> bool:
    purposes = (tasks.purpose(step.words) for step in call.steps)
    return any(found and found[0] == "test" for found in purposes)


def _still_open(sessions: list[_Results]) -> list[_Failure]:
    """An error is closed once a call that gave it has passed, later than it was last seen."""
    passed = checks.latest(session.passed for session in sessions)
    failures = [failure for session in sessions for failure in session.failures]
    last = {f.sighting.subject: f.sighting.time for f in sorted(failures, key=_time)}
    closed = {
        f.sighting.subject
        for f in failures
        if min((passed.get(key, 0) for key in f.commands), default=0) > last[f.sighting.subject]
        or (f.is_mended and f.sighting.time == last[f.sighting.subject])
    }
    return [failure for failure in failures if failure.sighting.subject not in closed]


def _time(failure: _Failure) -> float:
    return failure.sighting.time


def _findings(sessions: list[_Results], _: Context) -> Iterator[Finding]:
    failures = _still_open(sessions)
    told = {failure.sighting.ref: (failure.who, failure.line) for failure in failures}
    work = {failure.sighting.subject for failure in failures if failure.is_work}
    latest = max((_time(f) for session in sessions for f in session.failures), default=0)
    for subject, tally in tallies(failure.sighting for failure in failures).items():
        if tally.count >= MIN_ERRORS and tally.conversations >= MIN_CONVERSATIONS:
            names, lines = zip(*(told[seen.ref] for seen in tally.sightings), strict=True)
            who = " and ".join(f"`{name}`" for name in sorted(set(names)))
            who = "Commands" if len(set(names)) > 1 and subject.startswith("run ") else who
            how = "with" if len(set(lines)) == 1 else "with errors like"
            title = f'{who} failed {tally.spread} {how} "{one_line(lines[0], ERROR_CHARS)}"'
            advice = next(text for sign, text in _ADVICE if re.search(sign, lines[0], re.I))
            found = tally.finding("repeated-error", subject, title, advice)
            has_stopped = max(seen.time for seen in tally.sightings) < latest - STOPPED_SECONDS
            # Merge conflicts, and an agent's slips with its own tools, are not the repo's to mend.
            if has_stopped or subject not in work or subject.startswith("run conflict "):
                found = replace(found, severity="low")
            elif found.severity == "low" and checks.FAILED_TEST.match(lines[0]):
                found = replace(found, severity="medium")
            yield found


def _did_only_work(session: SessionTurns, call: ObservedCall) -> bool:
    filters = [step for before, step in pairwise(call.steps) if before.command.then == "|"]
    quiet = [*filters, *session.work[call]]
    return call.looks_failed and all(s in quiet or s.command.program == "cd" for s in call.steps)


def _with_target(call: ObservedCall, line: str) -> str:
    target = call.turn.target
    if call.turn.action in ("read", "edit"):
        target = call.trail.relative(target) or target
    return f"{one_line(target, TARGET_CHARS)} → {line}" if target else line


def error_line(call: ObservedCall) -> str:
    """The line of a failure's output that says what went wrong, if one does."""
    lines = [line.strip()[:400] for line in re.sub(r"</?\w*error>", "", call.edges).splitlines()]
    if call.turn.action != "run":
        first, second, *_ = *(x for x in lines if x and not _SAYS_NOTHING.match(x)), "", ""
        return f"{first} {second}".strip() if first.endswith(":") and "/" not in first else first
    # Passing tests print errors too.
    if failed_test := next(filter(checks.FAILED_TEST.match, lines), ""):
        return failed_test
    if call.turn.outcome == "ok" and _runs_tests(call):
        return ""
    passed = (at for at, line in enumerate(lines, 1) if re.search(r"\b0 fail", line))
    lines = lines[max(passed, default=0) :]
    if "Traceback (most recent call last):" in lines:
        lines.reverse()
    return next((x for x in lines if _SAYS_WHAT.search(x) and not _SAYS_NOTHING.search(x)), "")


def _signature(line: str) -> str:
    for pattern, replacement in _VARIES:
        line = re.sub(pattern, replacement, line)
    return " ".join(
        re.split(r"(?<=[a-z]{3})\. ", line)[0].lower().rstrip(".").split()[:SIGNATURE_WORDS]
    )


REPEATED_ERRORS = HistoryRule(_Results, _results, _findings)
