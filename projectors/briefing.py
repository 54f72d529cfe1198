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
    if since is None and until is None:  # A core speaks of all time.
        for row in reading.rows("FROM brief_cores"):
            scopes.setdefault(row["scope"], BriefMaterial()).core = msgspec.convert(row, Core)
    return BriefSnapshot(
        repo_names(reading),
        {scope: msgspec.Raw(msgspec.json.encode(material)) for scope, material in scopes.items()},
    )


def repo_names(reading: "Reading") -> dict[str, str]:
    """Map every name to its repo. `ledger/sources/repos/names.py` describes the other keys."""
    return dict(reading.execute("SELECT alias, repo FROM repo_lookup ORDER BY alias"))


SNAPSHOT = Snapshot("briefing", BriefSnapshot, gather)
