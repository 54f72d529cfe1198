"""A repo's skills, the files that change together, and the families of like files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import permutations
from posixpath import dirname
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from ledger.errors import NotFoundError
from ledger.projectors.commits import past_of, recorded
from ledger.projectors.engine.view import Item, Selection, View
from ledger.projectors.lessons import RankedLesson, ranked_lessons
from ledger.schemas.skills import Family
from ledger.text.formats import counted, day, one_line, short, table

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

MAX_PITFALLS = 3
MAX_SURFACES = 10
SURFACES_PER_FOLDER = 2
REPORT_LINES = 60
SHOWN_SURFACES = 5
SHOWN_FAMILIES = 3
SHOWN_TRAITS = 3
MIN_SURFACE_COMMITS = 4
MIN_SURFACE_SHARE = 0.6

_HOW_TO_READ = "`ledger project skills ID` shows a skill in full."


class Skill(Struct, frozen=True):
    """`confidence` is `hits` over `trials`: later commits that followed its steps."""

    id: str
    name: str
    description: str
    body: str
    repo: str
    status: str
    freshness: str | None
    freshness_reason: str | None
    offered: bool
    confidence: float | None
    hits: int
    trials: int
    mined_from: int
    naming_confidence: float
    commands: list[str]
    commits: list[str]


class Surface(Struct, frozen=True):
    """`together` of the `commits` that changed `source` changed `target`. Folders end in `/`.

    `confidence` is that share, and `reverse` the share the other way.
    """

    source: str
    target: str
    confidence: float
    reverse: float
    together: int
    commits: int


class SkillReport(Struct, frozen=True):
    """`ignored` counts the commits that drive no pattern, by the reason.

    `pitfalls` has, by skill, what was learned in the sessions that made such a change.
    """

    repo: str
    head: str
    commits: int
    ignored: dict[str, int]
    skills: list[Skill]
    surfaces: list[Surface]
    families: list[Family]
    in_full: bool = False
    pitfalls: dict[str, list[str]] = {}


def listed(reading: "Reading", selection: Selection) -> list[Skill]:
    """Return the skills that the selection asks for."""
    return reading.fetch(
        Skill,
        """FROM skills
           WHERE repo = coalesce($repo, repo) AND id ^@ coalesce($name, '')
             AND coalesce($status, status) IN (status, freshness, if(offered, 'active', status))
           ORDER BY list_position(
               ['approved', 'contested', 'draft', 'pattern', 'deprecated', 'rejected'], status
           ), freshness = 'stale', value DESC, id
           LIMIT $limit""",
        **structs.asdict(selection),
    )


def families_of(reading: "Reading", repo: str) -> list[Family]:
    """Return a repo's families of similar commits."""
    return reading.fetch(Family, "FROM families WHERE repo = $repo", repo=repo)


def load(reading: "Reading", selection: Selection) -> list[SkillReport]:
    minings = reading.execute(
        """SELECT repo, head, commits, gone FROM minings
           WHERE repo = coalesce($repo, repo) AND NOT $only_global ORDER BY repo""",
        **structs.asdict(selection),
    )
    reports = [_report(reading, selection, *mining) for mining in minings]
    if selection.name and not (reports := [report for report in reports if report.skills]):
        raise NotFoundError(
            f"No skill here has the id {selection.name!r}.", "`ledger project skills` shows ids."
        )
    return reports


def _report(
    reading: "Reading", selection: Selection, repo: str, head: str, count: int, gone: list[str]
) -> SkillReport:
    skills = listed(reading, structs.replace(selection, repo=repo))
    pitfalls = {
        id: [f"{it.text} ({it.speaker}, {day(it.row.time)}, {short(it.row.id)})" for it in lessons]
        for id, lessons in pitfalls_of(reading, repo, skills).items()
    }
    if selection.name:
        return SkillReport(repo, head, count, {}, skills, [], [], True, pitfalls)
    commits = recorded(reading, repo)
    ignored: Counter[str] = Counter(sorted(commit.noise for commit in commits if commit.noise))
    past = past_of(commits, gone)
    files = [{change.path for change in commit.changes} & past.files for commit in past.commits]
    folders = [{f"{dirname(path)}/" for path in paths if "/" in path} for paths in files]
    surfaces = _surfaces(files) + _surfaces(folders)
    families = families_of(reading, repo)
    return SkillReport(
        repo, head, count, dict(ignored), skills, surfaces, families, False, pitfalls
    )


def pitfalls_of(
    reading: "Reading", repo: str, skills: list[Skill]
) -> dict[str, list[RankedLesson]]:
    """By skill, the best lessons about its files from the sessions behind its commits."""
    sessions = defaultdict(set)
    for start, session in reading.execute(
        "SELECT sha[:8], session_id FROM session_commits WHERE repo = $repo", repo=repo
    ):
        sessions[start].add(session)
    makers = {skill.id: {s for sha in skill.commits for s in sessions[sha]} for skill in skills}
    lessons = ranked_lessons(reading, repo).get(repo, []) if any(makers.values()) else []
    found = {}
    for skill in skills:
        places = re.findall(r"`([^`]+)`", skill.body.partition("## Example")[0])
        found[skill.id] = [
            lesson
            for lesson in lessons
            if _warns(lesson) and not lesson.later_word
            if lesson.row.conversation in makers[skill.id]
            if any(fnmatchcase(file, place) for file in lesson.row.lesson.files for place in places)
        ][:MAX_PITFALLS]
    return {id: texts for id, texts in found.items() if texts}


def _warns(lesson: RankedLesson) -> bool:
    """An approved lesson keeps its recorded kind, by which a cause may pass for a decision."""
    is_approved = lesson.row.status == "active" and lesson.kind == "decision"
    return is_approved or lesson.kind in ("cause", "limit", "turned-down")


def _surfaces(commits: list[set[str]]) -> list[Surface]:
    """The strongest pairs, each in its stronger direction."""
    counts = Counter(place for places in commits for place in places)
    frequent = {place for place, count in counts.items() if count >= MIN_SURFACE_COMMITS}
    pairs = Counter(pair for places in commits for pair in permutations(places & frequent, 2))
    strong = [
        Surface(a, b, round(n / counts[a], 2), round(n / counts[b], 2), n, counts[a])
        for (a, b), n in pairs.items()
        if n >= max(MIN_SURFACE_COMMITS, MIN_SURFACE_SHARE * counts[a])
        and (counts[a], a) < (counts[b], b)
        and not (a.endswith("/") and (a.startswith(b) or b.startswith(a)))
    ]
    strong.sort(key=lambda s: (-s.together * s.confidence, s.source, s.target))
    # Twenty translations make 190 pairs, and one of them says it all.
    shown: dict[str, int] = defaultdict(int)
    kept = []
    for surface in strong:
        folder = dirname(surface.source)
        shown[folder] += 1
        if shown[folder] <= SURFACES_PER_FOLDER:
            kept.append(surface)
    return kept[:MAX_SURFACES]


def render(reports: list[SkillReport]) -> str:
    if not reports:
        return "No history has been mined here. Run `ledger mine` in a checkout."
    room = REPORT_LINES // len(reports)
    return "\n\n".join(part for report in reports for part in _parts(report, room))


def overview(skills: list[Skill], commits: int) -> str:
    """A line for each skill. Where there are none, or none is proven, it says why."""
    if not skills:
        return f"No skills: in {counted(commits, 'commit')}, no kind of change recurs often enough."
    rows = (
        [short(s.id), s.status, s.freshness, _record(s), f"{s.naming_confidence:.0%}", s.name]
        for s in skills
    )
    lines = [table(["ID", "STATUS", "FRESHNESS", "FOLLOWED LATER", "NAMING", "NAME"], rows)]
    lines += (
        f"{short(s.id)} is {s.freshness}: {one_line(s.freshness_reason)}."
        for s in skills
        if s.freshness_reason
    )
    if all(skill.status == "pattern" for skill in skills):
        lines.append("The history is thin: too few later commits have proven these patterns.")
    return "\n".join(lines)


def _record(skill: Skill) -> str:
    if skill.confidence is None:
        return "untried"
    return f"{skill.confidence:.0%} ({skill.hits} of {skill.trials})"


def _parts(report: SkillReport, room: int) -> list[str]:
    """The list of skills, and of the rest what fits in `room` lines."""
    if report.in_full:
        return [_in_full(report, skill) for skill in report.skills]
    ignored = ", ".join(f"{count:,} {noise}" for noise, count in report.ignored.items())
    heading = f"{report.repo} at {short(report.head)}: {counted(report.commits, 'commit')}"
    parts = [
        heading + f" (ignored: {ignored})" * bool(ignored),
        overview(report.skills, report.commits),
    ]

    def fits(*more: str) -> bool:
        return "\n\n".join([*parts, *more]).count("\n") < room

    rest = [*_about_files(report)]
    rest = rest if fits(*rest, _HOW_TO_READ) else []
    proven = [skill for skill in report.skills if skill.status in ("approved", "draft")]
    for skill in proven:
        if not fits(text := _in_full(report, skill), _HOW_TO_READ, *rest):
            return [*parts, _HOW_TO_READ, *rest]
        parts.append(text)
    return [*parts, *rest]


def _in_full(report: SkillReport, skill: Skill) -> str:
    parts = [f"# {skill.name}  [{short(skill.id)}, {skill.status}]", skill.description, skill.body]
    if pitfalls := report.pitfalls.get(skill.id):
        parts.append("## Pitfalls met in sessions")
        parts.append("\n".join(f"- {one_line(text)}" for text in pitfalls))
        parts.append("Only those that you approve are published with the skill.")
    return "\n\n".join(parts)


def _about_files(report: SkillReport) -> Iterator[str]:
    if report.surfaces:
        rows = (
            [
                s.source,
                s.target,
                f"{s.confidence:.0%} ({s.together} of {s.commits})",
                f"{s.reverse:.0%}",
            ]
            for s in report.surfaces[:SHOWN_SURFACES]
        )
        yield "# What changes together"
        yield table(["A CHANGE TO", "ALSO CHANGES", "HOW OFTEN", "REVERSE"], rows)
    if report.families:
        yield "# Files of the same shape"
        yield "\n".join(
            f"- {counted(len(family.files), 'file')} like {family.files[0]}: "
            f"{', '.join(family.traits[:SHOWN_TRAITS])}"
            for family in report.families[:SHOWN_FAMILIES]
        )


VIEW = View(
    "Skills mined from git history, files that change together, and files of one shape",
    load,
    render,
    items=lambda reports: (
        Item(skill.id, skill.name, skill.status) for report in reports for skill in report.skills
    ),
    takes=("name", "status", "limit"),
)
