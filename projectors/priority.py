"""What is worth doing next: open issues and findings in one ranking, each with its reasons."""

import re
from collections import Counter
from datetime import datetime
from itertools import groupby
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import InvalidInputError
from ledger.projectors import findings
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.projectors.priority_links import code_spans
from ledger.projectors.priority_scores import Backlog, Ranked, RelatedFact, Scorer, open_issues
from ledger.text.formats import counted, day, one_line, short
from ledger.text.markdown import escaped

SUGGESTIONS = ("raise", "lower", "keep")
KINDS = ("issues", "findings")
SHOWN_AS_TEXT = 10
SHOWN_AS_MARKDOWN = 30
TITLE_CHARS = 320
ALIKE_NAMED = 3
EACH_ITS_OWN = ("left-open", "passed-over", "repeated-error", "undeclared")
"""Rules whose findings share their advice, and yet are different problems."""
STALE_DOC = "missing-"
"""How the rules begin whose title is a page and the name that it should not have."""

_NOTHING = (
    "Nothing to rank. `ledger analyze` looks for findings, and `ledger issues pull` for issues."
)
_FACTS = """
    SELECT id, repo, text, category, freshness FROM facts
    WHERE status = 'active' AND repo IS NOT NULL
      AND (category = 'pitfall' OR freshness IN ('stale', 'drifting'))
    ORDER BY confidence DESC, id
"""


class PriorityReport(Struct, frozen=True):
    """Ages are measured from `as_of`, when the latest event in view was recorded.

    `total` counts the entries before any `limit`.
    """

    as_of: datetime | None
    entries: list[Ranked]
    limit: int | None = None
    total: int = 0


def load(reading: Reading, selection: Selection) -> PriorityReport:
    """`status` picks a suggestion, and `name` either `issues` or `findings`."""
    for given, known in ((selection.status, SUGGESTIONS), (selection.name, KINDS)):
        if given not in (None, *known):
            raise InvalidInputError(f"Priority has no {given!r}.", f"Try: {', '.join(known)}.")
    [now] = reading.column("SELECT max(recorded) FROM known_events")
    issues = open_issues(reading)
    backlog = Backlog(issues)
    found = findings.load(reading, Selection(repo=selection.repo))
    repos = {issue.repo for issue in issues} | {finding.repo for finding in found}
    if selection.repo or selection.only_global:
        repos &= {selection.repo}
    facts = reading.fetch(RelatedFact, _FACTS) if repos else []
    entries = []
    for repo in repos:
        its_issues = [issue for issue in issues if issue.repo == repo]
        its_findings = [finding for finding in found if finding.repo == repo]
        scorer = Scorer(its_issues, its_findings, [f for f in facts if f.repo == repo], now)
        entries += [scorer.issue(issue, backlog) for issue in its_issues]
        entries += map(scorer.finding, its_findings)
    opened = {issue.id: issue.created for issue in issues} | {f.id: f.first_seen for f in found}
    # At one score, each analyzer's worst comes before any analyzer's second.
    nth = {f.id: n for _, same in groupby(found, lambda f: f.kind) for n, f in enumerate(same)}
    turn = {id: (nth.get(id, 0), index) for index, id in enumerate(opened)}
    chosen = [
        entry
        for entry in sorted(entries, key=lambda entry: (-entry.score, turn[entry.id]))
        if selection.status in (None, entry.suggestion)
        if selection.name in (None, f"{entry.kind}s")
        if (selection.since or opened[entry.id]) <= opened[entry.id]
        if (selection.until or opened[entry.id]) >= opened[entry.id]
    ]
    chosen = _folded(chosen, {finding.id: finding for finding in found})
    return PriorityReport(now, chosen[: selection.limit], selection.limit, len(chosen))


def _folded(entries: list[Ranked], found: dict[str, findings.FindingRow]) -> list[Ranked]:
    """Findings of one level that take the same action are one entry, under the worst of them."""
    groups: dict[str, list[Ranked]] = {}
    firsts: dict[object, str] = {}
    for entry in entries:
        keys = _fold_keys(entry, found.get(entry.id))
        first = next((firsts[key] for key in keys if key in firsts), entry.id)
        firsts |= {key: first for key in keys if key not in firsts}
        groups.setdefault(first, []).append(entry)
    return [
        replace(
            first,
            alike=tuple(each.id for each in rest),
            elsewhere=tuple(_apart(found[each.id], found[first.id]) for each in rest[:ALIKE_NAMED]),
        )
        for first, *rest in groups.values()
    ]


def _fold_keys(entry: Ranked, row: findings.FindingRow | None) -> list[object]:
    """Entries that share a key are one. Mending one page, or one name on every page, is one job."""
    if not row or row.confirmed or (row.rule in EACH_ITS_OWN and entry.level != "low"):
        return []
    action = (entry.repo, entry.name, entry.level, entry.action)
    if row.rule.startswith(STALE_DOC) and entry.level != "low":
        return [(action, row.path), (action, *code_spans(row.title)[-1:])]
    return [action]


def _apart(row: findings.FindingRow, first: findings.FindingRow) -> str:
    """What tells a finding from the one that it is folded under."""
    if row.rule.startswith(STALE_DOC) and row.path == first.path:
        return f"`{code_spans(row.title)[-1]}` (line {row.line})"
    return row.place or row.title


def _shown(report: PriorityReport, usual: int) -> list[Ranked]:
    """Findings of low priority are only counted, unless a limit asks for more."""
    if report.limit:
        return report.entries
    return [e for e in report.entries if e.kind == "issue" or e.level != "low"][:usual]


def _alike(entry: Ranked) -> str:
    more = ", …" * (len(entry.alike) > len(entry.elsewhere))
    return f"And {len(entry.alike):,} like it: {one_line(', '.join(entry.elsewhere))}{more}"


def render(report: PriorityReport) -> str:
    if not report.entries:
        return _NOTHING
    shown = _shown(report, SHOWN_AS_TEXT)
    blocks = []
    for entry in shown:
        title = one_line(entry.title, TITLE_CHARS)
        about = filter(None, [entry.name, _verdict(entry), one_line(entry.place)])
        points = ", ".join(f"{reason.points:+} {reason.text}" for reason in entry.reasons)
        more = [_alike(entry)] if entry.alike else []
        more += (f"{r.signal}: {r.detail}" for r in entry.reasons if r.detail)
        more += [f"Seen: {one_line(entry.seen, findings.QUOTE_CHARS)}"] if entry.seen else []
        lines = [" · ".join(about), points, *more[: 1 if entry.action else 2]]
        lines += [f"Next: {one_line(entry.action)}"] if entry.action else []
        body = (f"{'':15}{line}" for line in lines)
        blocks.append("\n".join([f"{entry.score:3}  {short(entry.id)}  {title}", *body]))
    return "\n".join([*blocks, "", _totals(report, len(shown))]).lstrip("\n")


def markdown(report: PriorityReport) -> str:
    shown = _shown(report, SHOWN_AS_MARKDOWN)
    lines = ["# Priority", "", _totals(report, len(shown)) if report.entries else _NOTHING]
    for rank, entry in enumerate(shown, 1):
        name = escaped(entry.name)
        if re.match("https?://", entry.place):
            name = f"[{name}]({quote(entry.place, safe=':/')})"
        elif entry.place:
            name += f" · {escaped(entry.place)}"
        lines += ["", f"## {rank}. {escaped(one_line(entry.title, TITLE_CHARS))}", ""]
        lines += [f"Score **{entry.score}** · {_verdict(entry)} · {name} · `{short(entry.id)}`", ""]
        for reason in entry.reasons:
            detail = f": {escaped(reason.detail)}" if reason.detail else ""
            lines.append(f"- {reason.points:+} {reason.text}{detail}")
        lines += ["", f"Seen: {escaped(one_line(entry.seen))}"] if entry.seen else []
        lines += ["", escaped(_alike(entry))] if entry.alike else []
        lines += ["", f"Next: {escaped(entry.action)}"] if entry.action else []
    return "\n".join(lines)


def _verdict(entry: Ranked) -> str:
    if entry.suggestion == "keep":
        return f"keep at {entry.current}" if entry.current else "keep"
    start = f" from {entry.current}" if entry.current else ""
    return f"{entry.suggestion}{start} to {entry.level}"


def _totals(report: PriorityReport, shown: int) -> str:
    kinds = Counter(e.kind for e in report.entries for _ in (e.id, *e.alike))
    moves: Counter[str] = Counter(e.suggestion for e in report.entries for _ in (e.id, *e.alike))
    what = " and ".join(counted(count, kind) for kind, count in sorted(kinds.items(), reverse=True))
    advice = ", ".join(f"{moves[name]:,} to {name}" for name in SUGGESTIONS)
    totals = f"{what} as of {day(report.as_of)}"
    totals += "." if moves.keys() == {"keep"} else f": {advice}."
    if not shown:
        return f"Nothing is pressing among {totals} --limit shows those of low priority."
    cut = f" The list has the first {shown:,} of {report.total:,} entries; --limit shows more."
    return totals + cut * (shown < report.total)


VIEW = View(
    "Open issues and findings, ranked, with the reasons for each score",
    load,
    render,
    items=lambda report: (
        Item(entry.id, f"{entry.name}: {entry.title}", f"{entry.level} ({entry.suggestion})")
        for entry in report.entries
    ),
    formats={"markdown": markdown},
    takes=("name", "since", "until", "status", "limit"),
)
