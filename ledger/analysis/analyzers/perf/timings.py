"""Slow tests, commands and CI, from the reports in a checkout and from what agents ran."""

import re
from collections.abc import Iterator
from statistics import median_low

from ledger.analysis.code import reports
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.history.tallies import around, cited, latest_first, tallies
from ledger.analysis.protocol import Context, Finding, HistoryRule
from ledger.analysis.session_turns import SessionTurns, Sighting
from ledger.memory.harvest import tasks
from ledger.memory.harvest.call_sequence import ObservedCall
from ledger.projectors.findings import duration
from ledger.schemas.findings import Severity

LONGEST_CREDIBLE_SECONDS = 86_400

_CLOCK = r"(?:(?P<minutes>\d{1,4})m)?(?P<seconds>\d{1,6}(?:\.\d+)?)s"
# What runners print: pytest's --durations, Go's -v and its totals, and `gh`'s checks and runs.
# Each comes with a piece of its text, which is much quicker to look for.
_PRINTED = [
    ("test", "s call ", rf"(?m)^{_CLOCK} call +(?P<name>\S+::\S+)"),
    ("test", "--- PASS", rf"(?m)^--- PASS: (?P<name>\S+) \({_CLOCK}\)"),
    ("test package", " \t", rf"(?m)^ok +\t(?P<name>\S+)\t{_CLOCK}"),
    ("CI job", "s\t", rf"(?m)^(?P<name>[^\t\n]+)\t(?:pass|fail)\t{_CLOCK}\t"),
    ("CI job", "s (ID ", rf"(?m)^[✓X] (?P<name>.+) in {_CLOCK} \(ID \d+\)"),
]
_SLOW_SECONDS = {"test": 1, "test package": 10, "command": 10, "CI job": 120, "CI step": 60}
_ACTIONS = {
    "test": "Profile it, and share or fake what it waits for.",
    "test package": "Run its tests in parallel, or share their set-up.",
    "command": "Speed it up, or give agents a narrower command for use between edits.",
    "CI job": "Cache what it builds, or split it into jobs that run side by side.",
    "CI step": "Cache what it builds, or split it into jobs that run side by side.",
}


def slow_in_reports(code: Checkout) -> Iterator[Finding]:
    timings = [("test", each) for each in reports.junit_timings(code)]
    timings += [("CI step", each) for each in reports.step_timings(code)]
    for sort, timing in sorted(timings, key=lambda pair: pair[1].seconds):
        if _SLOW_SECONDS[sort] <= timing.seconds <= LONGEST_CREDIBLE_SECONDS:
            path, line = _place_of_test(code, timing) if sort == "test" else (None, None)
            yield Finding(
                rule=_rule(sort),
                subject=f"{timing.group} {timing.name}",
                title=f"The {sort} `{timing.name}` takes {duration(timing.seconds)}",
                action=_ACTIONS[sort],
                severity=_severity(sort, timing.seconds),
                path=path or timing.report,
                line=line,
                observed=(f"{timing.report}: {timing.group} {timing.name}, {timing.seconds:g} s",),
                seconds=timing.seconds,
                score=timing.seconds,
            )


def _place_of_test(code: Checkout, timing: reports.Timing) -> tuple[str | None, int | None]:
    name = re.split(r"[\[(/]", timing.name)[0]
    hints = set(re.findall(r"\w+", f"{timing.group} {timing.file}"))
    defined = [
        (len(hints.intersection([symbol.owner, *re.findall(r"\w+", path)])), path, symbol.line)
        for path, source in code.project.sources.items()
        if name in source.words
        for symbol in source.symbols
        if symbol.name == name
    ]
    if defined:
        return max(defined)[1:]
    return reports.locate(code, timing.file or timing.group), None


def _timings(session: SessionTurns) -> Iterator[Sighting]:
    """Each subject is a sort of thing, a colon, and its name."""
    for call in (call for call in session.trail.calls if call.turn.action == "run"):
        for sort, name, seconds, words in _timed_in(call):
            quote = session.portable(call, words)
            yield session.sighting(f"{sort}:{name}", call.turn, quote, seconds)


def _timed_in(call: ObservedCall) -> Iterator[tuple[str, str, float, str]]:
    turn = call.turn
    if turn.duration_ms and (task := _task(call)):
        seconds = turn.duration_ms / 1000
        yield "command", task, seconds, f"{duration(seconds)}: {turn.target}"
    for sort, sign, pattern in _PRINTED:
        for match in re.finditer(pattern, turn.output) if sign in turn.output else ():
            seconds = 60 * int(match["minutes"] or 0) + float(match["seconds"])
            yield sort, match["name"], seconds, match[0]


def _task(call: ObservedCall) -> str | None:
    """The one test, build or check that a call runs. With several, its time is nobody's."""
    found = [step.words for step in call.steps if tasks.purpose(step.words)]
    if len(found) != 1 or any(step.command.program == "sleep" for step in call.steps):
        return None
    return " ".join(word for word in found[0] if word not in ("-v", "-q"))


def _findings(timings: list[Sighting], _: Context) -> Iterator[Finding]:
    for subject, every in tallies(timings).items():
        sort, name = subject.split(":", 1)
        usual = median_low(sighting.seconds for sighting in every.sightings)
        # A call's time includes any wait for permission, so one slow run proves nothing.
        if usual < _SLOW_SECONDS[sort] or (sort == "command" and every.count == 1):
            continue
        runs = around(usual, latest_first(every.sightings))
        yield Finding(
            rule=_rule(sort),
            subject=name,
            title=f"The {sort} `{name}` takes {duration(usual)}",
            action=_ACTIONS[sort],
            # `improvements` weighs what agents lose to a command, and one run may be chance.
            severity="low" if sort == "command" or runs.count == 1 else _severity(sort, usual),
            observed=(f"the median of {runs.count} runs" if runs.count > 1 else "in one run",),
            evidence=cited(runs.sightings),
            seconds=runs.seconds,
            occurrences=runs.count,
            score=runs.seconds,
        )


def _rule(sort: str) -> str:
    return f"slow-{sort.lower().replace(' ', '-')}"


def _severity(sort: str, seconds: float) -> Severity:
    times = seconds / _SLOW_SECONDS[sort]
    return "high" if times >= 30 else "medium" if times >= 6 else "low"


SLOW_IN_HISTORY = HistoryRule(Sighting, _timings, _findings)
