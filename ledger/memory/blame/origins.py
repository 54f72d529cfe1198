"""What `show` and `why` say of a file, a commit and a session's commits."""

import os
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct

from ledger.callers import NotAllowedError
from ledger.codebase.git import Git, GitError
from ledger.codebase.history import History
from ledger.errors import NotFoundError
from ledger.memory.blame.attribution import Attributor
from ledger.memory.blame.blame import Blame, CommitSummary, blame, locate, summary
from ledger.memory.blame.commits import named_commits
from ledger.memory.blame.links import Link, links_of
from ledger.memory.blame.scope import admission, folder_of
from ledger.memory.blame.trace import Work, work_in
from ledger.projectors.edit_index import SNAPSHOT
from ledger.projectors.edits.index import EditIndex, Said
from ledger.projectors.engine.lookups import Lookups
from ledger.projectors.engine.reader import Reading
from ledger.schemas.work import CommitLinked, LinkBasis, WorkTraced
from ledger.sources.repos.checkouts import find_checkout
from ledger.store import Store

MAX_QUOTES = 3


class Contribution(Struct, frozen=True):
    """A session's share of a commit. The requests and reasons behind most lines come first."""

    session: str
    agent: str
    basis: LinkBasis
    files: list[str]
    lines: int
    requests: list[Said]
    reasons: list[Said]


class CommitOrigin(Struct, frozen=True):
    commit: CommitSummary
    sessions: list[Contribution]
    kind: ClassVar[Literal["commit"]] = "commit"

    @property
    def id(self) -> str:
        return self.commit.sha


Origin = Blame | CommitOrigin


def origin_of(store: Store, name: str) -> Origin | None:
    """For `FILE[:LINES]`, or anything that git takes for a commit of the current checkout."""
    if "\0" in name:
        return None
    try:
        locate(store, name)
    except NotFoundError:
        return commit_origin(store, name)
    return blame(store, name)


def commit_origin(store: Store, name: str) -> CommitOrigin | None:
    if not (checkout := find_checkout(Path(folder_of(store)).absolute())):
        return None
    with suppress(GitError, NotAllowedError), Git(checkout.root) as git:
        if sha := History(git).commit(name):
            admits = admission(store, checkout, store.current(SNAPSHOT))
            index, commit = EditIndex(Lookups.open(store.home)), named_commits(git, [sha])[sha]
            links = links_of(Attributor(git, index, admits), commit)
            return CommitOrigin(summary(commit), [_contribution(index, link) for link in links])
    return None


def _contribution(index: EditIndex, link: Link) -> Contribution:
    conversation = index.conversation(link.conversation)
    return Contribution(
        link.conversation,
        conversation.agent if conversation else "",
        link.basis,
        [diff.path for diff in link.files],
        link.lines,
        list(dict.fromkeys(call.request for call in link.calls if call.request))[:MAX_QUOTES],
        list(dict.fromkeys(call.reason for call in link.calls if call.reason))[:MAX_QUOTES],
    )


def recorded_work(reading: Reading, session: str) -> Work | None:
    if not reading.has_any("history.work_traced"):
        return None
    for trace in reading.fetch(WorkTraced, "FROM latest_traces WHERE session = $id", id=session):
        query = "FROM live.commit_linked WHERE session = $id ORDER BY time, sha"
        links = reading.fetch(CommitLinked, query, id=session)
        return Work(trace, [link for link in links if link.sha in trace.commits])
    return None


def present_work(store: Store, session: str) -> Work | None:
    """For a session that was never traced: by the current checkout, or else the one it was in."""
    store.current(SNAPSHOT)
    index = EditIndex(Lookups.open(store.home))
    conversation = index.conversation(session)
    if conversation and (index.made_in(session) or index.has_committed(session)):
        folders = (os.path.abspath(folder_of(store)), conversation.root or "")
        found = (find_checkout(Path(it)) for it in folders if os.path.isdir(it))
        for checkout in dict.fromkeys(filter(None, found)):
            with suppress(GitError, NotAllowedError):
                if work := work_in(store, checkout, conversation):
                    return work
    return None
