"""Records a repo's commits, and keeps its skills up to date with them."""

import os

from msgspec import Struct

from ledger.analysis.skills import check_commands, clones, families
from ledger.analysis.skills.commit_events import CommitReader, commit_key
from ledger.analysis.skills.freshness import MinedRepo, StoredSkill
from ledger.analysis.skills.skill_events import revise
from ledger.codebase.git import Git, GitError, checkout_at
from ledger.codebase.history import History
from ledger.codebase.messages import BOT
from ledger.errors import InvalidInputError
from ledger.projectors import commits as commits_view
from ledger.projectors import skills as skills_view
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Selection
from ledger.projectors.hints import mined_repos
from ledger.schemas.base import Event
from ledger.schemas.commits import ID_DIGITS, CommitRecorded, HistoryMined
from ledger.schemas.history import key_digest
from ledger.schemas.skills import FamiliesFound, Family
from ledger.sources.repos.checkouts import GitCheckout
from ledger.store import Store, scopes

DEFAULT_COMMITS = 1_500
MAX_COMMITS = 2**31 - 1
"""The most that git can be asked for."""
MAX_TIMES_LIMIT = 4
"""Bots' commits do not count towards the limit, until all are this many times as many."""
METHOD = "6"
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
_AGENTS_RAN = """
    SELECT target FROM tool_calls
    WHERE action = 'run' AND outcome = 'ok' AND length(target) < 200
      AND session_id IN (SELECT id FROM session_heads WHERE repo = $repo AND NOT contributed)
    GROUP BY target HAVING count(DISTINCT session_id) > 1
"""
_COUNT = "SELECT count(*) FROM commits WHERE repo = $repo"


class Mined(Struct, frozen=True):
    """`commits` count now, and `recorded` of them are new. `run` is None if nothing was written."""

    repo: str
    head: str | None
    run: str | None
    commits: int
    recorded: int
    skills: list[skills_view.Skill]
    shallow: bool = False


class _Held(Struct):
    """What the ledger holds of a repo. `counted` has the starts of the ids of commits that count.

    The fields with defaults are read only if there is work to do.
    """

    repo: str
    last: HistoryMined | None
    counted: set[str]
    commits: dict[str, CommitRecorded] = {}
    known: list[StoredSkill] = []
    families: tuple[Family, ...] = ()
    agents_ran: list[str] = []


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
    is_remote = clones.is_remote(given)
    checkout = None if is_remote else checkout_at(given)
    with store.home.lock("mine"):
        checkout = checkout or checkout_at(clones.fetched(store.home, given))
        with Git(checkout.root) as git:
            history = History(git)
            if not history.head:
                return Mined(checkout.repo, None, None, 0, 0, [])
            try:
                return _mine(store, checkout, history, min(limit, MAX_COMMITS))
            except GitError:
                if not clones.is_partial(git):
                    raise
                raise GitError(
                    f"{checkout.root} is a partial clone, and lacks old versions of its files.",
                    "Run `git fetch --refetch --no-filter` there, or give `ledger mine` its URL.",
                ) from None


def _mine(store: Store, checkout: GitCheckout, history: History, limit: int) -> Mined:
    shas, cut = _latest(history, limit)
    shallow = cut is not None
    with CommitReader(history.git) as reader:
        if checkout.repo not in mined_repos(store.home):
            reader.start(shas)  # All will be new, so git need not wait for DuckDB to say so.
        with store.read() as reading:
            names = repo_names(reading)
            repo = scopes.resolve(checkout.root, names) or checkout.repo
            links = scopes.links_for(checkout, names)
            if shallow:  # What a full clone showed of the time before still counts.
                earlier = reading.column(_EARLIER, repo=repo, cut=cut)
                shas = list(dict.fromkeys([*earlier, *shas]))[-max(limit, len(shas)) :]
            shas = _not_erased(reading, repo, shas)
            held = _held(reading, repo)
            skills = None if links else _skills_if_level(reading, held, history.head, shas)
            if skills is not None:
                return Mined(repo, history.head, None, len(shas), 0, skills, shallow)
            _recall(reading, held)
        unread = [sha for sha in shas if sha not in held.commits]
        reader.start(unread)
        tree = history.tree(history.head)
        checks = check_commands.discover(tree, held.agents_ran)
        kin = families.families(families.read_shapes(store.home, repo, tree))
        new = reader.commits(repo, unread)
    by_sha = held.commits | {commit.sha: commit for commit in new}
    commits = [by_sha[sha] for sha in shas]
    head = MinedRepo(commits_view.past_of(commits), commits, tree, checks, kin)
    run = store.run("mine", [str(checkout.root)], history.head)
    run.append([*links, *new, *_news(held, head, limit)])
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
    most = min(limit * MAX_TIMES_LIMIT, MAX_COMMITS)
    options = ("--no-merges", f"--min-parents={is_shallow:d}", f"--max-count={most}")
    log = history.git.run("log", *options, "--format=%H %an <%ae>", history.head, "--")
    shas: list[str] = []
    by_people = 0
    for line in filter(None, log.split("\n")):
        if by_people < limit:
            sha, _, author = line.partition(" ")
            shas.append(sha)
            by_people += not BOT.search(author)
    shas.reverse()
    if not is_shallow or by_people == limit or len(shas) == most:
        return shas, None
    ends = history.git.run("rev-list", "--max-parents=0", "--timestamp", history.head, "--")
    return shas, max(map(int, ends.split()[::2]))


def _not_erased(reading: Reading, repo: str, shas: list[str]) -> list[str]:
    erased = set(reading.column("FROM erased_keys"))
    return [sha for sha in shas if not erased or key_digest(commit_key(repo, sha)) not in erased]


def _held(reading: Reading, repo: str) -> _Held:
    last = reading.fetch(HistoryMined, "FROM minings WHERE repo = $repo", repo=repo)
    counted = reading.column("SELECT start FROM counted_commits WHERE repo = $repo", repo=repo)
    return _Held(repo, last[0] if last else None, set(counted))


def _skills_if_level(
    reading: Reading, held: _Held, head: str, shas: list[str]
) -> list[skills_view.Skill] | None:
    """None unless the last mining was of these very commits, and all that it wrote still stands."""
    last, repo = held.last, held.repo
    if (
        last is None
        or (last.head, last.fingerprint) != (head, METHOD)
        or held.counted != {sha[:ID_DIGITS] for sha in shas}
        or reading.column(_COUNT, repo=repo) != [last.commits]
    ):
        return None
    skills = skills_view.listed(reading, Selection(repo=repo))
    are_all_there = set(last.skills) <= {skill.id for skill in skills}
    return skills if are_all_there and all(skill.freshness for skill in skills) else None


def _recall(reading: Reading, held: _Held) -> None:
    held.commits = {c.sha: c for c in commits_view.recorded(reading, held.repo, counted=False)}
    held.agents_ran = reading.column(_AGENTS_RAN, repo=held.repo)
    if held.commits:
        held.known = reading.fetch(StoredSkill, _KNOWN, repo=held.repo)
        held.families = tuple(skills_view.families_of(reading, held.repo))


def _news(held: _Held, head: MinedRepo, limit: int) -> list[Event]:
    """What the history shows that the ledger does not hold yet, apart from the commits."""
    reword = held.last is not None and held.last.fingerprint != METHOD
    events, skills = revise(held.repo, head, held.known, reword=reword)
    if head.families != held.families:
        events.append(FamiliesFound(held.repo, head.families))
    starts = {commit.sha[:ID_DIGITS] for commit in head.commits}
    mined = HistoryMined(
        held.repo,
        head.tree.commit,
        limit,
        len(head.commits),
        entered=tuple(sorted(starts - held.counted)),
        left=tuple(sorted(held.counted - starts)),
        gone=tuple(sorted(head.past.files - head.tree.files)),
        skills=skills,
        fingerprint=METHOD,
    )
    return events if mined == held.last else [*events, mined]
