"""What makes a repo slow to test, build and clone."""

import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import median_low

from ledger.analysis.analyzers.perf.pipelines import uncached_installs
from ledger.analysis.code import reports
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.project import is_test
from ledger.analysis.history import activity
from ledger.analysis.history.activity import Call
from ledger.analysis.protocol import Analyzer, Context, Finding
from ledger.codebase.git import literal
from ledger.harvest import programs, shell, tasks
from ledger.projectors.findings import duration
from ledger.schemas.findings import Severity

SLOW_TEST_SECONDS = 1
SLOW_COMMAND_SECONDS = 10
SLOW_CI_SECONDS = 120
LONG_SLEEP_SECONDS = 0.1
LONGEST_CREDIBLE_SECONDS = 86_400
HEAVY_BYTES = 1_000_000
VERY_HEAVY_BYTES = 10_000_000
LFS_POINTER_BYTES = 1024

_TIMED = "action = 'run' AND outcome IN ('ok', 'failed')"
_CLOCK = r"(?:(?P<minutes>\d{1,4})m)?(?P<seconds>\d{1,6}(?:\.\d+)?)s"
# What runners print: pytest's --durations, Go's -v and its totals, and `gh`'s checks and runs.
_PRINTED = [
    ("test", re.compile(rf"(?m)^{_CLOCK} call +(?P<name>\S+::\S+)")),
    ("test", re.compile(rf"(?m)^--- PASS: (?P<name>\S+) \({_CLOCK}\)")),
    ("test package", re.compile(rf"(?m)^ok +\t(?P<name>\S+)\t{_CLOCK}")),
    ("CI job", re.compile(rf"(?m)^(?P<name>[^\t\n]+)\t(?:pass|fail)\t{_CLOCK}\t")),
    ("CI job", re.compile(rf"(?m)^[✓X] (?P<name>.+) in {_CLOCK} \(ID \d+\)")),
]
_SLOW_SECONDS = {
    "test": SLOW_TEST_SECONDS,
    "test package": SLOW_COMMAND_SECONDS,
    "command": SLOW_COMMAND_SECONDS,
    "CI job": SLOW_CI_SECONDS,
    "CI step": SLOW_CI_SECONDS / 2,
}
_ACTIONS = {
    "test": "Profile it, and share or fake what it waits for.",
    "test package": "Run its tests in parallel, or share their set-up.",
    "command": "Speed it up, or give agents a narrower command for use between edits.",
    "CI job": "Cache what it builds, or split it into jobs that run side by side.",
    "CI step": "Cache what it builds, or split it into jobs that run side by side.",
}


def find(context: Context) -> Iterator[Finding]:
    code = context.code
    yield from _from_reports(code)
    yield from _from_history(context)
    yield from _sleeps(code)
    yield from uncached_installs(code)
    yield from _heavy_files(code)


def _severity(sort: str, seconds: float) -> Severity:
    times = seconds / _SLOW_SECONDS[sort]
    return "high" if times >= 30 else "medium" if times >= 2 else "low"


def _from_reports(code: Checkout) -> Iterator[Finding]:
    timings = [("test", each) for each in reports.junit_timings(code)]
    timings += [("CI step", each) for each in reports.step_timings(code)]
    for sort, timing in sorted(timings, key=lambda pair: pair[1].seconds):
        if _SLOW_SECONDS[sort] <= timing.seconds <= LONGEST_CREDIBLE_SECONDS:
            path, line = _place_of_test(code, timing) if sort == "test" else (None, None)
            yield Finding(
                rule=f"slow-{sort.lower().replace(' ', '-')}",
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


def _from_history(context: Context) -> Iterator[Finding]:
    timed: dict[tuple[str, str], list[tuple[float, Call, str]]] = defaultdict(list)
    for call in activity.calls(context, _TIMED, with_output=True):
        if call.duration_ms and (task := _task(call.target)):
            seconds = call.duration_ms / 1000
            timed["command", task].append((seconds, call, f"{duration(seconds)}: {call.target}"))
        for sort, pattern in _PRINTED:
            for match in pattern.finditer(call.output):
                seconds = 60 * int(match["minutes"] or 0) + float(match["seconds"])
                timed[sort, match["name"]].append((seconds, call, match[0]))
    for (sort, name), runs in timed.items():
        # A call's time includes any wait for permission, so one slow run proves nothing.
        usual = median_low(seconds for seconds, _, _ in runs)
        if usual >= _SLOW_SECONDS[sort] and (sort != "command" or len(runs) > 1):
            total = round(sum(min(seconds, 3 * usual) for seconds, _, _ in runs), 1)
            runs.sort(key=lambda run: abs(run[0] - usual))
            yield Finding(
                rule=f"slow-{sort.lower().replace(' ', '-')}",
                subject=name,
                title=f"The {sort} `{name}` takes {duration(usual)}",
                action=_ACTIONS[sort],
                severity="medium" if total >= 30 * _SLOW_SECONDS[sort] else _severity(sort, usual),
                observed=(f"the median of {len(runs)} runs" if runs[1:] else "in one run",),
                evidence=tuple(
                    call.cited(words) for _, call, words in runs[: activity.CITED_CALLS]
                ),
                seconds=total,
                occurrences=len(runs),
                score=total,
            )


def _task(line: str) -> str | None:
    """The one test, build or check that a line runs. With several, its time is nobody's."""
    found = []
    for command in shell.split(line):
        words = command.words[programs.launched(command.words) :]
        if command.program == "sleep":
            return None
        if tasks.purpose(words):
            found.append(" ".join(word for word in words if word not in ("-v", "-q")))
    return found[0] if len(found) == 1 else None


def _sleeps(code: Checkout) -> Iterator[Finding]:
    for path, source in code.project.sources.items():
        by_test = defaultdict(list)
        for sleep in source.sleeps if is_test(path) else ():
            is_faked = source.words.keys() & {"useFakeTimers", "synctest"}
            if sleep.seconds >= LONG_SLEEP_SECONDS and not is_faked:
                by_test[sleep.within].append(sleep)
        for test, sleeps in by_test.items():
            seconds = round(sum(sleep.seconds for sleep in sleeps), 3)
            yield Finding(
                rule="sleep-in-test",
                subject=test,
                title=f"`{test or path}` sleeps for {duration(seconds)}",
                action="Wait for the condition itself, or use a fake clock.",
                severity="medium" if seconds >= SLOW_TEST_SECONDS else "low",
                path=path,
                line=sleeps[0].line,
                observed=tuple(sleep.call for sleep in sleeps[: activity.CITED_CALLS]),
                seconds=seconds,
                occurrences=len(sleeps),
                score=seconds,
            )


def _heavy_files(code: Checkout) -> Iterator[Finding]:
    for path in sorted(filter(str.isprintable, code.tree.files - code.tree.untracked)):
        size = code.size_bytes(path)
        is_needed = path in code.project.sources or re.search(r"lock(?:\.\w+)?$", path)
        if size >= (VERY_HEAVY_BYTES if is_needed else HEAVY_BYTES) and not _in_lfs(code, path):
            yield Finding(
                rule="heavy-file",
                title=f"`{path}` weighs {size / 1e6:,.1f} MB",
                action="Shrink it, build or download it when needed, or move it to Git LFS.",
                severity="medium" if size >= VERY_HEAVY_BYTES else "low",
                path=path,
                observed=(f"{size:,} bytes in every clone",),
                score=round(size / HEAVY_BYTES, 1),
            )


def _in_lfs(code: Checkout, path: str) -> bool:
    """git then holds only a pointer."""
    stored = (
        code.git and code.head and code.git.run("ls-tree", "-l", code.head, "--", literal(path))
    )
    size = stored.split()[3] if stored else ""
    return size.isdigit() and int(size) < LFS_POINTER_BYTES


ANALYZER = Analyzer(
    "Slow tests, builds and CI; sleeps; uncached installs; heavy files", find, brings=("syntax",)
)
