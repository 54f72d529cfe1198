"""Records the commits of each session, and what became of its edits."""

import os
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import accumulate
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from ledger.codebase.git import Git, checkout_at
from ledger.codebase.history import History
from ledger.memory.blame.attribution import Attributor, link_key
from ledger.memory.blame.commits import named_commits
from ledger.memory.blame.fates import Fates, Share, overall
from ledger.memory.blame.links import LinkedCommit, linked
from ledger.memory.blame.matching import CLOCK_SLACK_SECONDS
from ledger.memory.blame.scope import admission, repo_of
from ledger.projectors.edit_index import SNAPSHOT
from ledger.projectors.edits.index import Conversation, EditIndex
from ledger.projectors.engine.cache import Cache
from ledger.projectors.engine.lookups import Lookups
from ledger.schemas.base import Evidence
from ledger.schemas.findings import digest_of
from ledger.schemas.work import CommitLinked, FileFate, WorkTraced
from ledger.sources.repos.checkouts import GitCheckout
from ledger.sources.repos.ignored import IgnoreList, read_ignored
from ledger.store import Store
from ledger.store.scopes import Names

MAX_COMMITS = 10_000
BATCH_COMMITS = 500
MAX_CITED_CALLS = 3

# Entire keeps snapshots of the work tree on branches of its own.
_BRANCHES = ("--exclude=entire/*", "--branches", "--exclude=*/entire/*", "--remotes")


class Traced(Struct, frozen=True):
    """`changed` holds the sessions with news. `run` is None if nothing was written."""

    repo: str
    run: str | None = None
    changed: list[str] = []


class Work(Struct, frozen=True):
    """What became of one session's edits, and its commits, oldest first."""

    outcome: WorkTraced
    commits: list[CommitLinked]


class _Calls(Struct, frozen=True):
    """A conversation's calls at its `state`. It has only gained later ones since its `base`."""

    state: str
    base: str
    count: int
    digest: str


class _Memo(Struct):
    """By commit and by conversation: what was found, after a digest of what it rests on."""

    commits: dict[str, tuple[str, LinkedCommit]] = {}
    fates: dict[str, tuple[str, list[FileFate]]] = {}
    calls: dict[str, _Calls] = {}


def trace_work(
    store: Store, checkout: str | os.PathLike[str] = ".", *, automatic: bool = False
) -> Traced:
    """Link a repo's sessions to the commits on its branches, and see what became of their edits.

    Only changes are recorded, as one run. An `automatic` one brings back no reverted link.
    """
    found, store = checkout_at(checkout), store.unconfined()
    ignored = IgnoreList(read_ignored(store.home))
    if not store.home.exists() or ignored.covers(str(found.root)):
        return Traced(found.repo)
    with _tracing(store, found) as tracer:
        own = [] if ignored.covers_repo(tracer.repo) else tracer.own
        events = list(_news(store, tracer.history, list(tracer.work(own)), automatic))
        run = store.run("trace", [str(found.root)], tracer.history.head, automatic=automatic)
        run.append(events)
    if not events:
        return Traced(tracer.repo)
    if not automatic:  # The caller of an automatic one refreshes after its own last write.
        store.refresh()
    return Traced(tracer.repo, run.id, sorted({it.session for it in events}))


def work_in(store: Store, checkout: GitCheckout, conversation: Conversation) -> Work | None:
    """As it stands now, also in a copy that goes by another name. Nothing is recorded."""
    if not admission(store, checkout, store.current(SNAPSHOT))(conversation):
        return None
    with _tracing(store.unconfined(), checkout) as tracer:
        work = next(tracer.work([conversation]), None)
        return work if work and (work.commits or conversation in tracer.own) else None


@contextmanager
def _tracing(store: Store, checkout: GitCheckout) -> Iterator["_Tracer"]:
    with store.home.lock("trace"), Git(checkout.root) as git:
        names, index = store.current(SNAPSHOT), EditIndex(Lookups.open(store.home))
        attributor = Attributor(git, index, admission(store, checkout, names))
        cache, name = Cache(store.home, store.home.views / "traces"), digest_of(str(checkout.root))
        former = cache.get(name, _Memo) or _Memo()
        tracer = _Tracer(attributor, repo_of(checkout, names), names, former)
        yield tracer
        if tracer.memo != former:
            cache.put(name, tracer.memo)


class _Tracer:
    """Any conversation that may have worked here competes for lines. Only the repo's `own` are
    recorded, since its agents will read the record."""

    def __init__(self, attributor: Attributor, repo: str, names: Names, former: _Memo) -> None:
        self._attributor, self.history, self.repo = attributor, History(attributor.git), repo
        self._former, self.memo = former, _Memo(fates=dict(former.fates))
        self._states = attributor.index.states()
        known = map(attributor.index.conversation, filter(attributor.admits, self._states))
        self.conversations = sorted(filter(None, known), key=lambda it: (it.began, it.id))
        self.own = [it for it in self.conversations if names.get(it.repo or "") == repo]

    def work(self, conversations: list[Conversation]) -> Iterator[Work]:
        if not conversations:
            return
        times, tips = self._list_commits()
        commits = self._link(times)
        fates = Fates(self._attributor, self.history, commits, tips)
        horizon = min(times.values()) if len(times) >= MAX_COMMITS else 0
        latest, here = max(times.values(), default=0), set(map(str, self.history.worktrees))
        shares = _shares(commits, tips)
        for conversation in conversations:
            id = conversation.id
            mine = [it for it in shares[id] if not self._attributor.is_erased(id, it[0].sha)]
            if conversation.began < horizon:
                continue
            files = self._files(fates, conversation, mine)
            # Its commits may be on a branch that this clone never had, or has yet to fetch.
            is_ahead = conversation.began > latest and conversation.root not in here
            if not mine and (is_ahead or self._attributor.index.has_committed(id)):
                files = files if any(file.standing for file in files) else []
            links = [self._link_event(share, fates.reverted_by(share[0])) for share in mine]
            shas = tuple(link.sha for link in links)
            yield Work(WorkTraced(id, self.repo, overall(files), tuple(files), shas), links)

    def _list_commits(self) -> tuple[dict[str, float], dict[str, tuple[int, str]]]:
        """Latest first. Work is judged by the main branch, failing that by the current one."""
        history, times = self.history, {}
        tips: dict[str, tuple[int, str]] = {}
        # Not `--since`, with which one wrong date hides all the commits before it.
        since = self.conversations[0].began - CLOCK_SLACK_SECONDS
        options = ("--no-merges", f"-{MAX_COMMITS}", "--format=%H %ct %S")
        foremost = [(tip,) for tip in dict.fromkeys([*history.trunks, history.head]) if tip]
        for rank, revisions in enumerate([*foremost, _BRANCHES]):
            for line in history.git.run("log", *options, *revisions, "--").splitlines():
                sha, time, tip = line.split(" ")
                if float(time or 0) >= since:
                    times[sha] = float(time or 0)
                    tips.setdefault(sha, (rank, tip))
        return dict(sorted(times.items(), key=lambda it: -it[1])[:MAX_COMMITS]), tips

    def _link(self, times: dict[str, float]) -> list[LinkedCommit]:
        """A commit is looked at again only if what was done before it has changed."""
        news = min(map(self._note_calls, self.conversations)) - CLOCK_SLACK_SECONDS
        starts = [it.began - CLOCK_SLACK_SECONDS for it in self.conversations]
        states = (self.memo.calls[it.id].base for it in self.conversations)
        digests = list(accumulate(states, digest_of, initial=""))
        stamps = {sha: digests[bisect(starts, time)] for sha, time in times.items()}
        memo = self.memo.commits
        memo |= {
            sha: (stamp, commit)
            for sha, (stamp, commit) in self._former.commits.items()
            if stamp == stamps.get(sha) and max(times[sha], commit.authored) < news
        }
        pending = [sha for sha in times if sha not in memo]
        for start in range(0, len(pending), BATCH_COMMITS):
            batch = named_commits(self.history.git, pending[start : start + BATCH_COMMITS])
            memo |= {sha: (stamps[sha], linked(self._attributor, it)) for sha, it in batch.items()}
        return [memo[sha][1] for sha in times if sha in memo]

    def _note_calls(self, conversation: Conversation) -> float:
        """Returns the time of the first call that it has gained, if its `base` stays the same."""
        id, state = conversation.id, self._states[conversation.id]
        former = self._former.calls.get(id)
        if former and former.state == state:
            self.memo.calls[id] = former
            return inf
        calls = [(it.time, it.ended, it.event) for it in self._attributor.index.calls(id)]
        base, gained = state, []
        if former and former.digest == digest_of(calls[: former.count]):
            base, gained = former.base, calls[former.count :]
        self.memo.calls[id] = _Calls(state, base, len(calls), digest_of(calls))
        return gained[0][0] if gained else inf

    def _files(
        self, fates: Fates, conversation: Conversation, shares: list[Share]
    ) -> list[FileFate]:
        id = conversation.id
        stamp, files = self._former.fates.get(id, ("", []))
        if stamp != self._states[id] + fates.stamp(shares, files):
            files = fates.of_files(conversation, shares)
            stamp = self._states[id] + fates.stamp(shares, files)
        self.memo.fates[id] = (stamp, files)
        return files

    def _link_event(self, share: Share, reverted_by: str | None) -> CommitLinked:
        commit, link = share
        return CommitLinked(
            link.conversation,
            self.repo,
            commit.sha,
            link.basis,
            commit.subject,
            tuple(diff.path for diff in link.files),
            link.lines,
            reverted_by,
            tuple(Evidence(call.ref) for call in link.calls[:MAX_CITED_CALLS]),
            key=link_key(link.conversation, commit.sha),
            time=datetime.fromtimestamp(commit.authored, UTC),
        )


def _shares(
    commits: list[LinkedCommit], tips: dict[str, tuple[int, str]]
) -> dict[str, list[Share]]:
    """By conversation, oldest first. Of a commit's rebased copies, the foremost branch's counts."""
    copies: dict[tuple[float, str], LinkedCommit] = {}
    shares = defaultdict(list)
    oldest_first = commits[::-1]  # Where times are equal, git's order decides.
    for commit in sorted(oldest_first, key=lambda it: (it.authored, tips[it.sha][0])):
        first = copies.setdefault((commit.authored, commit.subject), commit)
        for link in commit.links if tips[first.sha] == tips[commit.sha] else ():
            shares[link.conversation].append((commit, link))
    return shares


def _news(
    store: Store, history: History, found: list[Work], automatic: bool
) -> Iterator[CommitLinked | WorkTraced]:
    if not found:
        return
    with store.read() as reading:
        traces = {it.session: it for it in reading.fetch(WorkTraced, "FROM latest_traces")}
        links = {it.key: it for it in reading.fetch(CommitLinked, "FROM live.commit_linked")}
        unwanted = set(reading.column("SELECT key FROM undone_keys") if automatic else ())
    for work in found:
        trace = work.outcome
        if any(link.key in unwanted for link in work.commits):
            continue
        known = traces.get(trace.session, WorkTraced(trace.session, trace.repo))
        if known.commits and not trace.commits and not any(map(history.commit, known.commits)):
            continue  # Another clone knows more.
        for link in work.commits:
            if not (held := links.get(link.key)):
                yield link
            elif replace(link, revision=held.revision, repo=held.repo) != held:
                yield replace(link, revision=held.revision + 1)
        if _substance(trace) != _substance(known):
            yield trace


def _substance(trace: WorkTraced) -> object:
    """Counts drift with every commit, and are no news alone."""
    files = [(file.path, file.fate, bool(file.standing)) for file in trace.files]
    return trace.fate, trace.commits, files
