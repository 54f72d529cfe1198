"""The material for briefs, gathered for all scopes at once so that it can be stored in advance."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from ledger.home import Home
from ledger.projectors.engine.cache import Cache
from ledger.projectors.engine.snapshot import Snapshot

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

GLOBAL = ""
MAX_CANDIDATES = 400
RECENT_SESSIONS = 3
LATEST_SESSIONS = 6
LATEST_BRANCHES = 24
MAX_LESSON_CANDIDATES = 20
MIN_LESSON_VALUE = 2.4

_HOLDINGS = {
    "chats": "session_recorded",
    "posts": "post_recorded",
    "notes": "document_recorded",
    "a study": "claim_edited",
}
# Apart from `brief_work`, or each new fact would have all turns scanned again.
_STATEMENT_DIGESTS = """
    SELECT session, bit_xor(hash(id)) FROM live.fact_stated
    WHERE "by" IN ('user-statement', 'possible-statement') GROUP BY session
"""
_LESSON_DIGESTS = """
    SELECT repo, bit_xor(hash(facts))::VARCHAR FROM facts
    WHERE lesson IS NOT NULL AND repo IS NOT NULL GROUP BY repo
"""


class Candidate(Struct, frozen=True):
    """An active fact. The higher its `score`, the sooner it gets a place.

    `overrides` are the facts of a wider scope that do not hold where this one does. `drift`
    says how the code that it speaks of has changed. One with `places` holds only on their machines.
    """

    id: str
    text: str
    category: str
    subject: str
    origin: str
    agent: str | None
    conversations: int
    score: float
    overrides: tuple[str, ...] = ()
    drift: str | None = None
    places: tuple[str, ...] = ()


class NotedLesson(Struct, frozen=True):
    """A lesson that nobody has reviewed, and so only a record of what `speaker` said."""

    id: str
    text: str
    time: datetime
    speaker: str
    agent: str | None = None


Lessons = dict[str, list[NotedLesson]]
"""By repo."""


class RecentWork(Struct, frozen=True):
    """A session: what it was about, how it ended and what it left open, each in a line."""

    id: str
    ended: datetime
    source: str
    branch: str | None
    topic: str
    outcome: str
    open_ends: list[str]
    edited: list[str]
    later_request: str = ""
    """What the outcome answers, if the session had moved on from its topic."""


class Core(Struct, frozen=True):
    """`approved` is the text that a person approved, if any. `files` are the most often edited."""

    id: str
    approved: str | None
    files: list[tuple[str, int]]


class BriefMaterial(Struct):
    """What one repo, or the global scope, can offer to a brief."""

    candidates: list[Candidate] = []
    beyond_candidates: int = 0
    drafts: int = 0
    sessions: int = 0
    recent: list[RecentWork] = []
    core: Core | None = None
    lessons: list[NotedLesson] = []


class BriefSnapshot(Struct, frozen=True):
    """`repo_names` maps every known name to its repo. A scope is decoded only when asked for.

    `holds` names what else the ledger has, to which an empty brief points.
    """

    repo_names: dict[str, str]
    scopes: dict[str, msgspec.Raw]
    holds: list[str] = []

    def material(self, scope: str) -> BriefMaterial:
        return msgspec.json.decode(self.scopes.get(scope, b"{}"), type=BriefMaterial)


def gather(
    reading: "Reading",
    since: datetime | None = None,
    until: datetime | None = None,
    saved: Cache | None = None,
) -> BriefSnapshot:
    """Query what briefs are made from, for every scope at once.

    At the head, `saved` keeps each part until the views that it comes from change.
    """

    def part(view: str, needs: str, arguments: str = "") -> list[dict[str, Any]]:
        if not reading.has_any(needs):
            return []
        query = partial(reading.rows, f"FROM {view}{arguments}", since=since, until=until)
        if saved is None:
            return query()
        return saved.get_or_compute(view, list[dict[str, Any]], reading.version_of(view), query)

    scopes: dict[str, BriefMaterial] = {}
    for row in part("brief_facts", "history.fact_stated", f"($since, $until, {MAX_CANDIDATES})"):
        scopes[row["scope"]] = msgspec.convert(row, BriefMaterial)
    limits = f"($since, $until, {LATEST_SESSIONS}, {LATEST_BRANCHES})"
    rows = part("brief_work", "history.session_recorded", limits)
    for row, ending in zip(rows, _endings(reading, rows, until, saved), strict=True):
        material = scopes.setdefault(row["scope"], BriefMaterial())
        material.sessions = row["sessions"]
        material.recent.append(msgspec.convert(row | ending, RecentWork))
    rank = partial(_lessons, reading, since, until, saved)
    for repo, lessons in (_saved_lessons(reading, saved, rank) if saved else rank(None)).items():
        scopes.setdefault(repo, BriefMaterial()).lessons = lessons
    if since is None and until is None:  # A core speaks of all time.
        for row in part("brief_cores", "history.artifact_built"):
            scopes.setdefault(row["scope"], BriefMaterial()).core = msgspec.convert(row, Core)
    names = repo_names(reading)
    return BriefSnapshot(
        names,
        {scope: msgspec.Raw(msgspec.json.encode(scopes[scope])) for scope in sorted(scopes)},
        [
            name
            for name, table in _HOLDINGS.items()
            if reading.has_any(f"history.{table}") and not (name == "chats" and names)
            if reading.execute(f"SELECT 1 FROM live.{table} LIMIT 1")
        ],
    )


def _endings(
    reading: "Reading", rows: list[dict[str, Any]], until: datetime | None, saved: Cache | None
) -> list[dict[str, Any]]:
    """How each session ended. Only one whose `version` is new has its turns read."""
    stated = dict(reading.execute(_STATEMENT_DIGESTS)) if rows else {}
    rows = [row | {"version": f"{row['version']} {stated.get(row['id'])}"} for row in rows]
    former = (saved and saved.get("endings", dict[str, dict[str, Any]], reading.generation)) or {}
    known = {row["version"]: former[row["version"]] for row in rows if row["version"] in former}
    if new := [row for row in rows if row["version"] not in known]:
        from ledger.projectors.progress.recent import endings  # Hooks only load the result.

        known |= endings(reading, new, until)
        if saved:
            saved.put("endings", known, reading.generation)
    return [known[row["version"]] for row in rows]


def _saved_lessons(
    reading: "Reading", saved: Cache, rank: Callable[[str | None], Lessons]
) -> Lessons:
    """Most new facts are no lessons, and new lessons are mostly of one repo."""
    kind, generation = tuple[str | None, dict[str, str], Lessons], reading.generation
    version, former, lessons = saved.get("lessons", kind, generation) or (None, {}, {})
    is_same = reading.lessons_touched_since(version) == []
    digests = former if is_same else dict(reading.execute(_LESSON_DIGESTS))
    changed = [repo for repo, digest in digests.items() if digest != former.get(repo)]
    lessons = {repo: lessons[repo] for repo in (lessons.keys() & digests) - {*changed}}
    if changed:
        lessons |= rank(changed[0] if len(changed) == 1 else None)
    if version != reading.facts_version:
        saved.put("lessons", (reading.facts_version, digests, lessons), generation)
    return lessons


def _lessons(
    reading: "Reading",
    since: datetime | None,
    until: datetime | None,
    saved: Cache | None,
    only: str | None,
) -> Lessons:
    """Each repo's best, of those that may bear on any task. The rest are left to recall."""
    from ledger.projectors.lessons import ranked_lessons  # Hooks only load the result.

    return {
        repo: [
            NotedLesson(each.row.id, each.text, each.row.time, each.speaker, each.row.agent)
            for each in ranked
            if each.row.status == "noted" and each.is_general and each.value >= MIN_LESSON_VALUE
        ][:MAX_LESSON_CANDIDATES]
        for repo, ranked in ranked_lessons(
            reading, only, since=since, until=until, saved=saved
        ).items()
    }


def repo_names(reading: "Reading") -> dict[str, str]:
    """Map every name to its repo. `ledger/sources/repos/names.py` describes the other keys."""
    return dict(reading.execute("SELECT alias, repo FROM repo_lookup ORDER BY alias"))


class _Briefing(Snapshot[BriefSnapshot]):
    def recompute(self, home: Home, reading: "Reading") -> BriefSnapshot:
        return gather(reading, saved=Cache(home, home.views / "briefing"))


SNAPSHOT = _Briefing("briefing", BriefSnapshot, gather)
