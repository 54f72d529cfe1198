"""Functions that are hard to follow, weighed by how often people and agents must follow them."""

import re
from collections.abc import Iterator
from math import log2

from msgspec import Struct

from ledger.analysis.code import git_history, reports
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.history.files import FileSighting, by_file
from ledger.analysis.history.tallies import cited
from ledger.analysis.protocol import Analyzer, Context, Finding, HistoryRule
from ledger.analysis.session_turns import SessionTurns, Sighting
from ledger.text.formats import counted

COMPLEX = 15
COMPLEX_IN_A_BUSY_FILE = 10
BUSY_COMMITS = 5
LINE_CHARS = 300

_LOCATED = re.compile(r"""(?m)^.*?([\w./\\-]+\.\w+)(?::\d+|", line \d+|\(\d+,\d+\)).*""")


class _Function(Struct, frozen=True):
    """`commits` changed its file lately, and tests run `share_run` of it, if that is known."""

    path: str
    name: str
    line: int
    length: int
    complexity: int
    commits: int
    share_run: float | None


def _candidates(code: Checkout) -> list[_Function]:
    churn, coverage = git_history.churn(code), reports.coverage(code)
    return [
        _Function(
            path,
            symbol.full_name,
            symbol.line,
            symbol.length,
            symbol.complexity,
            churn[path],
            reports.share_run(coverage.get(path, {}), symbol.line, symbol.end),
        )
        for path, source in code.project.product()
        for symbol in source.symbols
        if symbol.complexity >= COMPLEX_IN_A_BUSY_FILE
    ]


def _failures(session: SessionTurns) -> Iterator[FileSighting]:
    """The edits that failed, and the files that a failed command points into."""
    for call in session.trail.calls:
        turn = call.turn
        if turn.outcome == "failed" and turn.action in ("edit", "run"):
            named = {turn.target: turn.output} if turn.action == "edit" else _located(turn.output)
            for path, words in named.items():
                sighting = session.sighting(path, turn, session.portable(call, words))
                yield FileSighting(sighting, session.folder(call))


def _located(output: str) -> dict[str, str]:
    short_lines = "\n".join(line[:LINE_CHARS] for line in output.split("\n"))
    return {match[1]: match[0] for match in _LOCATED.finditer(short_lines)}


def _findings(seen: list[FileSighting], context: Context) -> Iterator[Finding]:
    code = context.code
    failures = by_file(code, seen)
    for each in code.cache.get_or_compute(
        "complex", list[_Function], code.stamp, lambda: _candidates(code)
    ):
        if each.complexity >= COMPLEX or each.commits >= BUSY_COMMITS or each.path in failures:
            yield _finding(each, failures.get(each.path, []))


def _finding(function: _Function, failures: list[Sighting]) -> Finding:
    commits, share_run = function.commits, function.share_run
    score = function.complexity * (1 + log2(1 + commits)) * (1 + log2(1 + len(failures)) / 4)
    measures = [counted(function.length, "line")]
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
        subject=function.name,
        title=f"`{function.name}` has a cognitive complexity of {function.complexity}",
        action=f"{'Test it, then split' if needs_tests else 'Split'} it into named steps, "
        "starting with the most deeply nested.",
        path=function.path,
        line=function.line,
        observed=("; ".join(measures),),
        evidence=cited(failures),
        score=round(score, 1),
    )


ANALYZER = Analyzer(
    in_history=(HistoryRule(FileSighting, _failures, _findings),), brings=("syntax",)
)
