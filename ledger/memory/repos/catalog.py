"""The list of repos, with the joins that look likely."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import combinations
from shlex import join

from msgspec import Struct

from ledger.memory.repos.evidence import stored_clues
from ledger.projectors.briefing import repo_names
from ledger.sources.repos.checkouts import (
    FOLDER_PREFIX,
    first_commit_in,
    folder_repo,
    has_remote,
    repo_label,
    repo_name,
    unstamped,
    windows_folder,
)
from ledger.sources.repos.clues import by_folder, is_shared_folder
from ledger.sources.repos.names import MARKS, Names, visits
from ledger.store import Point, Store
from ledger.text.formats import counted

MIN_SHARED_FILES = 2

_TOTALS = """
    SELECT repo, count(session), count(*) FILTER (status = 'active'),
           count(*) FILTER (status = 'draft'), max(time), list(DISTINCT cwd) FILTER (cwd NOT NULL)
    FROM (
        SELECT repo, id AS session, coalesce(root, cwd) AS cwd, ended AS time
        FROM sessions JOIN (SELECT session AS id, root FROM live.session_recorded) USING (id)
        UNION ALL BY NAME SELECT repo, status, last_seen AS time FROM facts
        UNION ALL BY NAME SELECT DISTINCT repo FROM repo_names
    )
    WHERE repo IS NOT NULL
    GROUP BY repo
    HAVING repo NOT LIKE 'dir:%' OR count(session) + count(status) > 0
    ORDER BY 2 DESC, 3 DESC, repo
"""
_SPLITS = "SELECT alias, left_repo FROM repo_decisions WHERE left_repo IS NOT NULL"


class RepoEntry(Struct, frozen=True):
    """`repo` is its identity, `name` what it is called, and `aliases` its other identities."""

    repo: str
    name: str
    aliases: list[str]
    folders: list[str]
    sessions: int
    active_facts: int
    draft_facts: int
    last_activity: datetime | None


class JoinProposal(Struct, frozen=True):
    """`repo` may be part of `into`. If it is, `command` joins them."""

    repo: str
    into: str
    evidence: list[str]
    command: str


class Repos(Struct, frozen=True):
    repos: list[RepoEntry]
    proposals: list[JoinProposal]


class _Traits(Struct):
    names: set[str] = set()
    folders: set[str] = set()
    linked_folders: set[str] = set()
    first_commits: set[str] = set()
    commits: set[str] = set()
    files: set[str] = set()


def repos(store: Store, *, at: Point | None = None) -> Repos:
    """Return every repo, busiest first, and proposals to join those that seem to be one."""
    with store.read(at) as reading:
        names, totals = repo_names(reading), reading.execute(_TOTALS)
        apart = {frozenset(map(names.get, pair)) for pair in reading.execute(_SPLITS)}
        clues = by_folder(stored_clues(reading)) if len(totals) > 1 else {}
    entries = [_entry(names, *row) for row in totals]
    traits = _traits(entries, names)
    for entry in entries:
        for clue in filter(None, (clues.get(folder_repo(folder)) for folder in entry.folders)):
            if not is_shared_folder(clue.folder or ""):
                traits[entry.repo].commits |= clue.commits
                traits[entry.repo].files |= clue.files
    # What has a remote takes in what has none, and else the busier takes in the other.
    ranked = sorted(traits, key=lambda repo: not has_remote(unstamped(repo)))
    proposals: dict[str, JoinProposal] = {}
    for into, repo in combinations(ranked, 2):
        evidence = list(_evidence(traits[repo], traits[into], has_remote(repo)))
        best = len(proposals[repo].evidence) if repo in proposals else 0
        if len(evidence) > best and frozenset((repo, into)) not in apart:
            proposals[repo] = JoinProposal(
                repo, into, evidence, join(["ledger", "repos", "join", repo, into])
            )
    return Repos(entries, list(proposals.values()))


def _entry(
    names: Names,
    repo: str,
    sessions: int,
    active: int,
    drafts: int,
    last: datetime | None,
    cwds: list[str] | None,
) -> RepoEntry:
    own = [name for name, known in names.items() if known == repo]
    places = [*(cwds or ()), *(visit.folder for visit in visits(own))]
    places += [repo.removeprefix(FOLDER_PREFIX)] if repo.startswith(FOLDER_PREFIX) else []
    folders = {windows_folder(place) or place: place for place in places}.values()
    aliases = [name for name in own if name != repo and not name.startswith(MARKS)]
    label = repo_label(repo, names)
    return RepoEntry(repo, label, aliases, sorted(folders), sessions, active, drafts, last)


def _traits(entries: list[RepoEntry], names: Names) -> dict[str, _Traits]:
    traits: dict[str, _Traits] = defaultdict(_Traits)
    for entry in entries:
        own = traits[entry.repo]
        own.folders = {f for f in map(folder_repo, entry.folders) if not is_shared_folder(f)}
        own.linked_folders = {name for name in entry.aliases if name.startswith(FOLDER_PREFIX)}
        own.names = {repo_name(name).lower() for name in (unstamped(entry.repo), *own.folders)}
        own.first_commits = set(filter(None, map(first_commit_in, (entry.repo, *entry.aliases))))
    for visit in visits(names):
        if visit.first_commit and names[visit.name] in traits:
            traits[names[visit.name]].first_commits.add(visit.first_commit)
    return traits


def _evidence(one: _Traits, other: _Traits, both_have_remotes: bool) -> Iterator[str]:
    """A name or a few files alone say little, and between two remotes so does the pair of them."""
    firm = []
    if first := one.first_commits & other.first_commits:
        firm.append(f"the same first commit, {min(first)[:7]}")
    if commits := one.commits & other.commits:
        firm.append(f"{counted(len(commits), 'commit')} in common")
    if crossed := one.linked_folders & other.folders | other.linked_folders & one.folders:
        firm.append(f"one has sessions from {counted(len(crossed), 'folder')} of the other")
    name = min(one.names & other.names, default=None)
    folder = min(one.folders & other.folders, default="").removeprefix(FOLDER_PREFIX)
    files = len(one.files & other.files)
    has_files = files >= MIN_SHARED_FILES
    if firm or ((name and has_files) if both_have_remotes else (name or has_files)):
        yield from firm
        if folder or name:
            yield f"both were in {folder}" if folder else f"both are called {name}"
        if files:
            yield f"{counted(files, 'source file')} in common"
