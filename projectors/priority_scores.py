"""Scores open issues and findings. A score is the sum of its reasons, and nothing else."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from ledger.projectors.engine.reader import Reading
from ledger.projectors.findings import FindingRow
from ledger.projectors.priority_links import Texts, code_spans
from ledger.schemas.issues import LEVELS, Criterion, Level
from ledger.text.formats import counted, one_line

BASE = 20
THRESHOLDS: dict[Level, int] = {"critical": 75, "high": 45, "medium": 10, "low": 0}
GIVEN: dict[str, int] = {"critical": 65, "high": 35, "medium": 5, "low": -15}
"""A priority that people set, or a finding's severity. Alone, each scores within its own level."""

LABELS = {
    "security": (35, r"security|vulnerability|cve"),
    "data loss": (35, r"data loss|corruption|outage"),
    "regression": (25, r"regression|crash"),
    "bug": (15, r"bug|defect"),
    "question": (-15, r"question|nice to have|someday"),
    "not planned": (-20, r"wont ?fix|won t fix|duplicate|invalid"),
}
HARM = {
    "left-open": (10, "a conversation left it open"),
    "repeated-error": (10, "it keeps failing"),
    "passed-over": (10, "it keeps failing"),
}
"""By a finding's rule. It orders those of one severity."""
PITFALL, MAX_PITFALLS = 10, 30
OUTDATED, MAX_OUTDATED = 5, 10
BLOCKS, MAX_BLOCKS = 10, 40
BLOCKED = -5
CONFIRMED = 10
COST_PER_DOUBLING, MAX_COST = 4, 24
COST_UNIT_SECONDS, COST_UNIT_TOKENS = 300, 100_000
DAYS_PER_POINT, MAX_AGE = 30, 4
DORMANT, DORMANT_DAYS = -12, 180
DETAILS_SHOWN, DETAIL_CHARS = 2, 100


class OpenIssue(Struct, frozen=True):
    id: str
    repo: str
    project: str
    number: int
    title: str
    body: str
    url: str
    labels: list[str]
    priority: Level | None
    given: Level | None
    overruled: bool
    criteria: list[Criterion]
    parent: str | None
    depends_on: list[str]
    blocks: list[str]
    created: datetime
    updated: datetime
    active: datetime
    comment_id: int | None

    @property
    def name(self) -> str:
        return f"{self.project.rpartition('/')[2]}#{self.number}"


class RelatedFact(Struct, frozen=True):
    id: str
    repo: str
    text: str
    category: str
    freshness: str | None


class ScoreReason(Struct, frozen=True):
    """`text` holds only numbers and fixed words, so it may be published. `detail` may not.

    `evidence` lists the ids of the facts, findings or issues behind it.
    """

    signal: str
    points: int
    text: str
    detail: str = ""
    evidence: tuple[str, ...] = ()


class Ranked(Struct, frozen=True):
    """`current` is an issue's priority label, or a finding's severity. No label counts as medium.

    `name` is `repo#number` or the analyzer, and `place` a URL or a path. `alike` has the ids
    of lesser findings that take the same action, and `elsewhere` what the first of them say.
    `seen` is what a finding rests on.
    """

    id: str
    kind: Literal["issue", "finding"]
    repo: str | None
    name: str
    title: str
    place: str
    score: int
    level: Level
    current: str | None
    suggestion: Literal["raise", "lower", "keep"]
    reasons: list[ScoreReason]
    action: str = ""
    alike: tuple[str, ...] = ()
    elsewhere: tuple[str, ...] = ()
    seen: str = ""


def open_issues(reading: Reading) -> list[OpenIssue]:
    """Return the open issues, by project and number."""
    return reading.fetch(OpenIssue, "FROM issues WHERE state = 'open' ORDER BY project, number")


class Backlog:
    """All open issues, since one may block another in a different repo."""

    def __init__(self, issues: Sequence[OpenIssue]) -> None:
        named = {f"{issue.project}#{issue.number}".lower(): issue for issue in issues}
        self._by_id = {issue.id: issue for issue in issues}
        self._waiting: dict[str, set[str]] = defaultdict(set)
        self._blockers: dict[str, set[str]] = defaultdict(set)

        def among(names: Iterable[str | None]) -> list[OpenIssue]:
            return [named[name.lower()] for name in names if name and name.lower() in named]

        for issue in issues:
            edges = [(other, issue) for other in among(issue.depends_on)]
            for first, then in edges + [(issue, other) for other in among(issue.blocks)]:
                self._waiting[first.id].add(then.id)
                self._blockers[then.id].add(first.id)
            for parent in among([issue.parent]):
                self._waiting[issue.id].add(parent.id)

    def reasons(self, issue: OpenIssue) -> Iterator[ScoreReason]:
        held_up, queue = set[str](), [issue.id]
        while queue:
            further = self._waiting[queue.pop()] - held_up - {issue.id}
            held_up |= further
            queue += further
        if held_up:
            points = min(MAX_BLOCKS, BLOCKS * len(held_up))
            yield self._reason("blocks", points, "holds up", held_up)
        if blockers := self._blockers[issue.id]:
            yield self._reason("blocked", BLOCKED, "waits for", blockers)

    def _reason(self, signal: str, points: int, verb: str, ids: set[str]) -> ScoreReason:
        issues = sorted((self._by_id[id] for id in ids), key=lambda i: (i.project, i.number))
        shown = issues[: MAX_BLOCKS // BLOCKS + 1]
        names = ", ".join(issue.name for issue in shown) + (", …" if shown != issues else "")
        text = f"{verb} {counted(len(ids), 'open issue')}"
        return ScoreReason(signal, points, text, names, tuple(issue.id for issue in shown))


class Scorer:
    """Scores the issues and findings of one repo, as of `now`."""

    def __init__(
        self,
        issues: list[OpenIssue],
        findings: list[FindingRow],
        facts: list[RelatedFact],
        now: datetime,
    ) -> None:
        self._now = now
        self._facts: dict[str, list[RelatedFact]] = defaultdict(list)
        self._costs: dict[str, list[FindingRow]] = defaultdict(list)
        of_issues = Texts({issue.id: f"{issue.title}\n{issue.body}" for issue in issues})
        of_findings = Texts({f.id: f"{f.title}\n{f.path or ''}" for f in findings})
        for fact in facts:
            for id in of_issues.about(fact.text) | of_findings.about(fact.text):
                self._facts[id].append(fact)
        for finding in findings:
            if finding.seconds or finding.tokens:
                named = of_issues.naming([*code_spans(finding.title), finding.path or ""])
                for id in named | of_issues.citing(finding.id):
                    self._costs[id].append(finding)

    def issue(self, issue: OpenIssue, backlog: Backlog) -> Ranked:
        reasons = [*_labelled(issue), *self._known(issue.id), *backlog.reasons(issue)]
        if costly := self._costs[issue.id]:
            # Findings can count the same calls, so their costs are not added up.
            worst = max(costly, key=lambda finding: (_cost_points(finding), finding.id))
            reasons += _cost(worst, one_line(worst.title, DETAIL_CHARS))
        idle_days = (self._now - issue.active).days
        if idle_days >= DORMANT_DAYS:
            reasons.append(ScoreReason("staleness", DORMANT, f"no activity for {idle_days:,} days"))
        else:
            reasons += self._age(issue.created)
        score, level, reasons = _total(reasons)
        suggestion = _suggestion(level, issue.priority)
        if issue.overruled:
            suggestion = "keep"
            reasons.append(ScoreReason("labels", 0, "somebody changed the priority after a push"))
        about = (issue.repo, issue.name, issue.title, issue.url)
        return Ranked(issue.id, "issue", *about, score, level, issue.priority, suggestion, reasons)

    def finding(self, finding: FindingRow) -> Ranked:
        reasons = [ScoreReason("severity", GIVEN[finding.severity], f"{finding.severity} severity")]
        if finding.confirmed:
            reasons.append(ScoreReason("confirmed", CONFIRMED, "approved by a person"))
        if finding.severity != "low":  # Neither age nor bulk makes a trifle worth doing.
            reasons += _cost(finding)
            reasons += [*self._known(finding.id), *self._age(finding.first_seen)]
            if finding.rule in HARM:
                reasons.append(ScoreReason("harm", *HARM[finding.rule]))
        score, level, reasons = _total(reasons)
        about = (finding.repo, finding.kind, finding.title, finding.place)
        verdict = (score, level, finding.severity, _suggestion(level, finding.severity))
        seen = next((each.quote for each in finding.evidence), "")
        return Ranked(finding.id, "finding", *about, *verdict, reasons, finding.action, seen=seen)

    def _known(self, id: str) -> Iterator[ScoreReason]:
        facts = self._facts[id]
        if found := [f for f in facts if f.category == "pitfall" and f.freshness != "stale"]:
            text = f"touches {counted(len(found), 'known pitfall')}"
            yield _from_facts("pitfalls", min(MAX_PITFALLS, PITFALL * len(found)), text, found)
        if found := [fact for fact in facts if fact.freshness in ("stale", "drifting")]:
            text = f"the code has moved away from {counted(len(found), 'related fact')}"
            yield _from_facts("staleness", min(MAX_OUTDATED, OUTDATED * len(found)), text, found)

    def _age(self, since: datetime) -> Iterator[ScoreReason]:
        days = (self._now - since).days
        if days >= DAYS_PER_POINT:
            yield ScoreReason(
                "age", min(MAX_AGE, days // DAYS_PER_POINT), f"open for {days:,} days"
            )


def _labelled(issue: OpenIssue) -> Iterator[ScoreReason]:
    """Whoever set a priority had seen the other labels, so then only that counts."""
    if issue.given:
        yield ScoreReason("labels", GIVEN[issue.given], f"people gave it {issue.given} priority")
        return
    names = [" ".join(re.findall(r"[a-z]+", label.lower())) for label in issue.labels]
    found = [
        ScoreReason("labels", points, f"labelled as {kind}")
        for kind, (points, words) in LABELS.items()
        if any(re.fullmatch(rf"(?!(?:no|not|non) )(?:\w+ )?(?:{words})", name) for name in names)
    ]
    yield from [reason for reason in found if reason.points < 0][-1:] or found[:1]


def _from_facts(signal: str, points: int, text: str, facts: list[RelatedFact]) -> ScoreReason:
    detail = " | ".join(one_line(fact.text, DETAIL_CHARS) for fact in facts[:DETAILS_SHOWN])
    return ScoreReason(signal, points, text, detail, tuple(fact.id for fact in facts))


def _cost_points(finding: FindingRow) -> int:
    units = max(
        (finding.seconds or 0) / COST_UNIT_SECONDS, (finding.tokens or 0) / COST_UNIT_TOKENS
    )
    return min(MAX_COST, round(COST_PER_DOUBLING * math.log2(1 + units)))


def _cost(finding: FindingRow, detail: str = "") -> Iterator[ScoreReason]:
    if points := _cost_points(finding):
        yield ScoreReason(
            "cost", points, f"a measured cost of {finding.cost}", detail, (finding.id,)
        )


def _total(reasons: list[ScoreReason]) -> tuple[int, Level, list[ScoreReason]]:
    reasons = [
        ScoreReason("base", BASE, "open"),
        *sorted(reasons, key=lambda reason: -reason.points),
    ]
    score = sum(reason.points for reason in reasons)
    return (
        score,
        next((name for name, least in THRESHOLDS.items() if score >= least), "low"),
        reasons,
    )


def _suggestion(level: Level, current: str | None) -> Literal["raise", "lower", "keep"]:
    names: Sequence[str] = LEVELS
    step = names.index(level) - names.index(current or "medium")
    return "raise" if step > 0 else "lower" if step < 0 else "keep"
