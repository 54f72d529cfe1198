"""Functions that are hard to follow, weighed by how often people and agents must follow them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import log2

from ledger.analysis.code import past, reports
from ledger.analysis.code.parsing.source import Symbol
from ledger.analysis.history import activity
from ledger.analysis.protocol import Analyzer, Context, Finding
from ledger.projectors.engine.text import counted
from ledger.schemas.base import Evidence

COMPLEX = 15
COMPLEX_IN_A_BUSY_FILE = 10
BUSY_COMMITS = 5
HIGH_SCORE = 700
MEDIUM_SCORE = 150

_LOCATED = re.compile(r"""(?m)^.*?([\w./\\-]+\.\w+)(?::\d+|", line \d+|\(\d+,\d+\)).*""")


def find(context: Context) -> Iterator[Finding]:
    churn = past.churn(context.code)
    coverage = reports.coverage(context.code)
    failures = _failures(context)
    for path, source in context.code.project.product():
        is_busy = churn[path] >= BUSY_COMMITS or path in failures
        for symbol in source.symbols:
            if symbol.complexity >= (COMPLEX_IN_A_BUSY_FILE if is_busy else COMPLEX):
                share = reports.share_run(coverage.get(path, {}), symbol.line, symbol.end)
                yield _finding(path, symbol, churn[path], share, failures.get(path, []))


def _finding(
    path: str, symbol: Symbol, commits: int, share_run: float | None, failures: list[Evidence]
) -> Finding:
    score = symbol.complexity * (1 + log2(1 + commits)) * (1 + log2(1 + len(failures)) / 4)
    measures = [counted(symbol.length, "line")]
    if commits:
        measures.append(f"its file changed in {counted(commits, 'recent commit')}")
    if share_run is not None:
        score *= 2 - share_run
        measures.append(f"tests run {share_run:.0%} of it")
    if failures:
        measures.append(f"{counted(len(failures), 'failed call')} by agents in its file")
    needs_tests = share_run is not None and share_run < 0.5
    return Finding(
        rule="complex-function",
        subject=symbol.full_name,
        title=f"`{symbol.full_name}` has a cognitive complexity of {symbol.complexity}",
        action=f"{'Test it, then split' if needs_tests else 'Split'} it into named steps, "
        "starting with the most deeply nested.",
        severity="high" if score >= HIGH_SCORE else "medium" if score >= MEDIUM_SCORE else "low",
        path=path,
        line=symbol.line,
        observed=("; ".join(measures),),
        evidence=tuple(failures[: activity.CITED_CALLS]),
        score=round(score, 1),
    )


def _failures(context: Context) -> dict[str, list[Evidence]]:
    """For each file, the edits of it that failed and the failed commands that point into it."""
    found = defaultdict(list)
    condition = "outcome = 'failed' AND action IN ('edit', 'run')"
    for call in activity.calls(context, condition, with_output=True):
        short_lines = "\n".join(line[:300] for line in call.output.split("\n"))
        located = {match[1]: match[0] for match in _LOCATED.finditer(short_lines)}
        named = {call.target: call.output} if call.action == "edit" else located
        paths = {activity.file_of(context, call, name): words for name, words in named.items()}
        for path, words in paths.items():
            if path:
                found[path].append(call.cited(words))
    return found


ANALYZER = Analyzer("Complex functions, by churn, coverage and failures", find, brings=("syntax",))
