"""Records a repo's commits, and keeps its skills level with them."""

import os
from hashlib import sha256

from msgspec import Struct

from ledger import scopes
from ledger.codebase.git import Git, checkout_at
from ledger.codebase.history import History
from ledger.errors import InvalidInputError
from ledger.projectors import commits as commits_view
from ledger.projectors import skills as skills_view
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reading import Reading
from ledger.projectors.engine.view import Selection
from ledger.schemas.base import Event
from ledger.schemas.commits import ID_DIGITS, CommitRecorded, HistoryMined
from ledger.schemas.skills import FamiliesFound, Family
from ledger.skills import cloning, families, validation
from ledger.skills.freshness import Head, Known
from ledger.skills.recording import commit_key, read_commits
from ledger.skills.revising import revise
from ledger.sources.checkouts import Checkout
from ledger.store import Store

DEFAULT_COMMITS = 1_500
METHOD = "2"
"""Raise it when the same history would give other skills, so that the next run looks again."""

_KNOWN = """
    WITH versions AS (
        SELECT skill AS id, arg_max(mined, (clock, writer, seq)) AS latest,
               flatten(list([step.place FOR step IN steps IF NOT step.optional])) AS places,
               flatten(list(commands)) AS commands
        FROM with_known_repo('live.skill_mined') AS mined
        WHERE repo = $repo
        GROUP BY skill
    ), verdicts AS (
        SELECT item AS id, arg_max([wording, freshness, reason], (clock, writer, seq)) AS checked
        FROM live.freshness_checked GROUP BY item
    )
    SELECT latest, coalesce(own.text, latest.text) AS text, verdict IS NOT NULL AS is_decided,
           coalesce(description || body, latest.text) AS body, places, versions.commands, checked
    FROM versions
    LEFT JOIN reviewable.skills AS own USING (id)
    LEFT JOIN (SELECT id, description, body FROM skills) USING (id)
    LEFT JOIN verdicts USING (id)
    ORDER BY id
"""

_EARLIER = """
    SELECT sha FROM commits WHERE repo = $repo AND epoch(time) <= $cut
    ORDER BY time, clock, writer, seq
"""


class Mined(Struct, frozen=True):
    """`commits` count now, and `recorded` of them are new. `run` is None if nothing was written."""

    repo: str
    head: str | None
    run: str | None
    commits: int
    recorded: int
    skills: list[skills_view.Skill]
    shallow: bool = False


class _Before(Struct):
    """What the ledger holds of a repo. `counted` are the ids of the commits that count."""

    last: HistoryMined | None
    counted: set[str]
    commits: dict[str, CommitRecorded] = {}
    known: list[Known] = []
    families: tuple[Family, ...] = ()


def mine(
    store: Store, source: str | os.PathLike[str] = ".", *, limit: int = DEFAULT_COMMITS
) -> Mined:
    """Record the last `limit` commits of a checkout or URL, and find the skills that they show.

    Only new commits are read, and only what changed is written, as one run. Commits that are no
    longer in the history stop counting.
    """
    if limit < 1:
        raise InvalidInputError(f"A limit of {limit} leaves nothing to mine.", "Give 1 or more.")
    given = os.path.expanduser(source)
    is_remote = cloning.is_remote(given)
    checkout = None if is_remote else checkout_at(given)
    with store.home.lock("mine"):
        checkout = checkout or checkout_at(cloning.fetched(store.home, given))
        with Git(checkout.root) as git:
            return _mine(store, checkout, History(git), min(limit, 2**31 - 1))


def _mine(store: Store, checkout: Checkout, history: History, limit: int) -> Mined:
    if not history.head:
        return Mined(checkout.repo, None, None, 0, 0, [])
    shas, cut = _latest(history, limit)
    shallow = cut is not None
    with store.read() as reading:
        names = repo_names(reading)
        repo = scopes.resolve(checkout.root, names) or checkout.repo
        links = scopes.links_for(checkout, names)
        if shallow:  # What a full clone showed of the time before still counts.
            earlier = reading.column(_EARLIER, repo=repo, cut=cut)
            shas = list(dict.fromkeys([*earlier, *shas]))[-limit:]
        erased = set(reading.column("FROM erased_keys"))
        shas = [sha for sha in shas if not erased or _digest(commit_key(repo, sha)) not in erased]
        before = _standing(reading, repo)
        skills = skills_view.listed(reading, Selection(repo=repo))
        if not links and _is_level(before, history.head, shas, skills):
            return Mined(repo, history.head, None, len(shas), 0, skills, shallow)
        _recall(reading, repo, before)
    unread = [sha for sha in shas if sha not in before.commits]
    new = {commit.sha: commit for commit in read_commits(history.git, repo, unread)}
    commits = [new.get(sha) or before.commits[sha] for sha in shas]
    run = store.run("mine", [str(checkout.root)], history.head)
    run.append([*links, *new.values(), *_findings(store, repo, history, commits, before, limit)])
    store.refresh()
    with store.read() as reading:
        repo = repo_names(reading).get(repo, repo)
        skills = skills_view.listed(reading, Selection(repo=repo))
    run_id = run.id if run.started else None
    return Mined(repo, history.head, run_id, len(shas), len(new), skills, shallow)


def _latest(history: History, limit: int) -> tuple[list[str], int | None]:
    """The commits, oldest first, and the time at which a shallow clone cuts them short.

    The commit at the cut only seems to add every file, so it is left out.
    """
    is_shallow = history.git.run("rev-parse", "--is-shallow-repository").strip() == "true"
    options = ("--no-merges", f"--min-parents={is_shallow:d}", f"--max-count={limit}", "--reverse")
    shas = history.git.run("rev-list", *options, history.head, "--").split()
    if not is_shallow or len(shas) == limit:
        return shas, None
    ends = history.git.run("rev-list", "--max-parents=0", "--timestamp", history.head, "--")
    return shas, max(map(int, ends.split()[::2]))


def _standing(reading: Reading, repo: str) -> _Before:
    last = reading.fetch(HistoryMined, "FROM minings WHERE repo = $repo", repo=repo)
    counted = reading.column("SELECT start FROM counted_commits WHERE repo = $repo", repo=repo)
    present = reading.column("SELECT count(*) FROM commits WHERE repo = $repo", repo=repo)
    is_whole = last and present == [last[0].commits]
    return _Before(last[0] if is_whole else None, set(counted))


def _is_level(before: _Before, head: str, shas: list[str], skills: list[skills_view.Skill]) -> bool:
    return (
        before.last is not None
        and (before.last.head, before.last.fingerprint) == (head, METHOD)
        and before.counted == {sha[:ID_DIGITS] for sha in shas}
        and set(before.last.skills) <= {skill.id for skill in skills}
        and all(skill.freshness for skill in skills)
    )


def _recall(reading: Reading, repo: str, before: _Before) -> None:
    before.commits = {c.sha: c for c in commits_view.recorded(reading, repo, counted=False)}
    if before.commits:
        before.known = reading.fetch(Known, _KNOWN, repo=repo)
        before.families = tuple(
            reading.fetch(Family, "FROM families WHERE repo = $repo", repo=repo)
        )


def _findings(
    store: Store,
    repo: str,
    history: History,
    commits: list[CommitRecorded],
    before: _Before,
    limit: int,
) -> list[Event]:
    tree = history.tree(history.head)
    past = commits_view.past_of(commits)
    checks = validation.discover(tree)
    found = families.families(families.read_shapes(store.home, repo, tree))
    head = Head(past, commits, tree, {check.line for check in checks})
    events, skills = revise(repo, head, before.known, found, checks)
    if found != before.families:
        events.append(FamiliesFound(repo, found))
    starts = {commit.sha[:ID_DIGITS] for commit in commits}
    mined = HistoryMined(
        repo,
        history.head,
        limit,
        len(commits),
        entered=tuple(sorted(starts - before.counted)),
        left=tuple(sorted(before.counted - starts)),
        gone=tuple(sorted(past.files - tree.files)),
        skills=skills,
        fingerprint=METHOD,
    )
    return events if mined == before.last else [*events, mined]


def _digest(key: str) -> str:
    """As the macro `key_digest` has it."""
    return sha256(key.encode(errors="replace")).hexdigest()[:24]
