"""Any view as rows under headings. A view with no outline of its own shows its items."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ledger.projectors import handbook
from ledger.projectors.bootstrap import HEADINGS, Brief
from ledger.projectors.facts import Fact
from ledger.projectors.findings import FindingRow
from ledger.projectors.priority import PriorityReport
from ledger.projectors.skills import SkillReport as Mined
from ledger.projectors.staleness import Standing
from ledger.projectors.studies import Listed, progress
from ledger.projectors.understanding import Understanding
from ledger.text.formats import counted, day, short

if TYPE_CHECKING:
    from ledger.memory.inspection.project import Projection


class Row(Struct, frozen=True):
    """`part` is a heading within a section. `later_word` took the text back."""

    id: str
    text: str
    state: str = ""
    section: str = ""
    notes: list[str] = []
    repo: str | None = None
    part: str = ""
    time: datetime | None = None
    later_word: str | None = None


def outline(name: str, projection: "Projection") -> list[Row]:
    if name in _OUTLINES:
        return list(_OUTLINES[name](projection.data))
    items = projection.view.items(projection.data)
    return [Row(traceable(name, item.id), item.text, item.state) for item in items]


def traceable(view: str, id: str) -> str:
    """Nothing for a view whose items go by names: those have no lineage, and belong in no URL."""
    return "" if view in ("archive", "studies", "activity") else id


def _brief(brief: Brief) -> Iterable[Row]:
    return (Row(line.id, line.text, section=HEADINGS[line.section]) for line in brief.lines)


def _facts(facts: list[Fact]) -> Iterable[Row]:
    for fact in facts:
        seen = counted(fact.conversations, "conversation") if fact.conversations else ""
        notes = filter(None, [fact.category, seen, day(fact.last_seen)])
        yield Row(fact.id, fact.text, fact.state, fact.status.capitalize(), list(notes), fact.repo)


def _understanding(document: Understanding) -> Iterable[Row]:
    for claim in (*document.claims, *document.retired):
        section = "No longer believed" if claim.status == "retired" else claim.section
        notes = filter(None, [claim.theme, counted(len(claim.evidence), "source"), claim.reason])
        yield Row(claim.id, claim.text, claim.status, section, list(notes))


def _handbook(book: handbook.Handbook) -> Iterable[Row]:
    for section, entry in handbook.placed_entries(book):
        yield Row(
            entry.id,
            entry.text,
            section=section,
            notes=[entry.speaker],
            part=handbook.HEADINGS[entry.kind],
            time=entry.time,
            later_word=entry.later_word,
        )


def _priority(report: PriorityReport) -> Iterable[Row]:
    for entry in report.entries:
        reasons = (f"{reason.points:+} {reason.text}" for reason in entry.reasons)
        notes = [f"score {entry.score}", entry.name, entry.place, *reasons]
        state = entry.level if entry.suggestion == "keep" else f"{entry.level}, {entry.suggestion}"
        yield Row(entry.id, entry.title, state, notes=list(filter(None, notes)), repo=entry.repo)


def _findings(findings: list[FindingRow]) -> Iterable[Row]:
    for finding in findings:
        notes = filter(None, [finding.place, finding.cost, finding.action])
        state = f"{finding.severity}, confirmed" if finding.confirmed else finding.severity
        yield Row(finding.id, finding.title, state, finding.kind, list(notes), finding.repo)


def _skills(reports: list[Mined]) -> Iterable[Row]:
    for skill in (skill for report in reports for skill in report.skills):
        followed = f"followed by {skill.hits} of {counted(skill.trials, 'later commit')}"
        notes = filter(None, [skill.description, followed if skill.trials else "untried"])
        is_ailing = skill.freshness in ("drifting", "stale")
        state = f"{skill.status}, {skill.freshness}" if is_ailing else skill.status
        yield Row(skill.id, skill.name, state, "", list(notes), skill.repo)


def _staleness(report: list[Standing]) -> Iterable[Row]:
    for each in report:
        commit = each.commit and f"commit `{short(each.commit)}`"
        notes = list(filter(None, [each.reason, commit]))
        title = each.text.partition("\n")[0].removeprefix("# ")
        yield Row(each.id, title, each.status, each.freshness.capitalize(), notes, each.repo)


def _studies(studies: list[Listed]) -> Iterable[Row]:
    return (Row("", s.definition.study, notes=[progress(s.checkpoint)]) for s in studies)


_OUTLINES: dict[str, Callable[[Any], Iterable[Row]]] = {
    "bootstrap": _brief,
    "facts": _facts,
    "understanding": _understanding,
    "handbook": _handbook,
    "priority": _priority,
    "findings": _findings,
    "skills": _skills,
    "staleness": _staleness,
    "studies": _studies,
}
