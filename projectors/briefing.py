"""The material for briefs, gathered for all scopes at once so that it can be stored in advance."""

from datetime import datetime
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from ledger.projectors.engine.snapshot import Snapshot

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

GLOBAL = ""
MAX_CANDIDATES = 400
RECENT_SESSIONS = 3
MAX_LESSON_CANDIDATES = 20
MIN_LESSON_VALUE = 2.4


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


class RecentWork(Struct, frozen=True):
    id: str
    ended: datetime
    cwd: str | None
    branch: str | None
    title: str | None
    requests: list[str]
    edited: list[str]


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
    """`repo_names` maps every known name to its repo. A scope is decoded only when asked for."""

    repo_names: dict[str, str]
    scopes: dict[str, msgspec.Raw]

    def material(self, scope: str) -> BriefMaterial:
        return msgspec.json.decode(self.scopes.get(scope, b"{}"), type=BriefMaterial)


def gather(
    reading: "Reading", since: datetime | None = None, until: datetime | None = None
) -> BriefSnapshot:
    """Query what briefs are made from, for every scope at once."""
    scopes: dict[str, BriefMaterial] = {}
    window = {"since": since, "until": until}
    for row in reading.rows(
        "FROM brief_facts($since, $until, $most)", most=MAX_CANDIDATES, **window
    ):
        scopes[row["scope"]] = msgspec.convert(row, BriefMaterial)
    for row in reading.rows(
        "FROM brief_work($since, $until, $most)", most=RECENT_SESSIONS, **window
    ):
        material = scopes.setdefault(row["scope"], BriefMaterial())
        material.sessions = row["sessions"]
        material.recent = msgspec.convert(row["recent"], list[RecentWork])
    for repo, lessons in _lessons(reading, since, until).items():
        scopes.setdefault(repo, BriefMaterial()).lessons = lessons
    if since is None and until is None:  # A core speaks of all time.
        for row in reading.rows("FROM brief_cores"):
            scopes.setdefault(row["scope"], BriefMaterial()).core = msgspec.convert(row, Core)
    return BriefSnapshot(
        repo_names(reading),
        {scope: msgspec.Raw(msgspec.json.encode(material)) for scope, material in scopes.items()},
    )


def _lessons(
    reading: "Reading", since: datetime | None, until: datetime | None
) -> dict[str, list[NotedLesson]]:
    """Each repo's best, of those that may bear on any task. The rest are left to recall."""
    from ledger.projectors.lessons import ranked_lessons  # Hooks only load the result.

    return {
        repo: [
            NotedLesson(each.row.id, each.text, each.row.time, each.speaker, each.row.agent)
            for each in ranked
            if each.row.status == "noted" and each.is_general and each.value >= MIN_LESSON_VALUE
        ][:MAX_LESSON_CANDIDATES]
        for repo, ranked in ranked_lessons(reading, since=since, until=until).items()
    }


def repo_names(reading: "Reading") -> dict[str, str]:
    """Map every name to its repo. `ledger/sources/repos/names.py` describes the other keys."""
    return dict(reading.execute("SELECT alias, repo FROM repo_lookup ORDER BY alias"))


SNAPSHOT = Snapshot("briefing", BriefSnapshot, gather)
