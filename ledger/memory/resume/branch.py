"""Finds a branch's sessions, and follows its work through them."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from posixpath import basename

from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import NotFoundError
from ledger.log.identity import own_writers
from ledger.memory.resume.report import TRUNKS, BranchCommit, BranchSession, BranchState, render
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.points import frontier_at
from ledger.projectors.engine.reader import Reading
from ledger.projectors.paths import is_in_repo
from ledger.projectors.progress import prose, signs
from ledger.projectors.progress.calls import commits_made
from ledger.projectors.progress.exchanges import Exchange
from ledger.projectors.progress.quotes import Quote, quote
from ledger.projectors.progress.state import GOAL_CHARS, Progress
from ledger.projectors.progress.turns import read_turns
from ledger.projectors.progress.wording import (
    answered,
    call_text,
    last_remarks,
    report,
    request_text,
)
from ledger.sources.reopen import reopen_command
from ledger.sources.repos.checkouts import current_branch, repo_label
from ledger.store import Point, Store, scopes
from ledger.text.formats import one_line

MAX_SESSIONS = 12
MAX_TURNS = 3_000
MAX_ITEMS = 30
MAX_TURNED_DOWN = 4
MAX_OTHER_BRANCHES = 8
TRUNK_SESSIONS = 4
"""A trunk's sessions have no goal in common, so only the latest say where work stands."""
TITLE_CHARS = 150
REQUEST_CHARS = 500
REPLY_CHARS = 1_900
SESSION_REQUEST_CHARS = 150
SESSION_OUTCOME_CHARS = 230
ASKING_TIME = timedelta(minutes=10)

_SESSIONS = """
    SELECT id, source, title, cwd, coalesce(root, cwd) AS root, ended, fate, writer,
           coalesce(branches, []) AS branches,
           id IN (
               SELECT session_id FROM messages WHERE role = 'user'
               GROUP BY session_id HAVING bool_and(scripted)
               EXCEPT SELECT session_id FROM tool_calls WHERE action = 'edit'
           ) AS is_errand
    FROM sessions
    JOIN (SELECT id, event FROM session_heads) USING (id)
    JOIN (SELECT id AS event, root, writer FROM live.session_recorded) USING (event)
    LEFT JOIN (SELECT session_id AS id, fate FROM session_fates) USING (id)
    LEFT JOIN (
        SELECT session_id AS id, list(branch ORDER BY time DESC, branch) AS branches
        FROM session_branches GROUP BY ALL
    ) USING (id)
    WHERE repo = $repo AND parent IS NULL AND messages > 0 AND NOT contributed
    ORDER BY ended DESC NULLS LAST, id
"""
_STANDING = "SELECT unnest(aliases) FROM facts WHERE status IN ('active', 'draft', 'noted')"
_COMMITS = """
    SELECT DISTINCT sha, subject, time FROM session_commits JOIN (
        SELECT id AS session_id, coalesce(parent, id) AS owner FROM session_heads
    ) USING (session_id)
    WHERE list_contains($sessions, owner) AND reverted_by IS NULL
"""
_TITLE = re.compile(r"""(?:--title|\s-t)[ =](["'])(.+?)\1""")
_PULL_REQUEST = re.compile(r"https://\S+/(?:pull|merge_requests)/\d+")


class _Session(Struct, frozen=True):
    """It `is_errand` if a program drove it and it edited nothing, as for a commit message."""

    id: str
    source: str
    title: str | None
    cwd: str | None
    root: str | None
    ended: datetime | None
    fate: str | None
    writer: str
    branches: list[str]
    is_errand: bool


def resume(
    store: Store,
    *,
    repo: scopes.Repo | None = None,
    branch: str | None = None,
    at: Point | None = None,
) -> BranchState:
    """Return where the work on a branch stands, across all its sessions and agents.

    `branch` defaults to the one that is checked out, else that of the repo's latest session.
    `str()` of the result is Markdown, of at most 8,000 bytes.
    """
    with store.read() as reading:
        names = repo_names(reading)
        if not (scope := scopes.resolve(repo or scopes.HERE, names)):
            raise NotFoundError("This folder is in no repo.", "Name one with --repo.")
        if at is not None:
            reading.travel(frontier_at(reading, at))
        sessions = reading.fetch(_Session, _SESSIONS, repo=scope)
        recorded = list(dict.fromkeys(name for each in sessions for name in each.branches))
        branch = branch or _checked_out(repo, scope, names) or next(iter(recorded), None)
        state = BranchState(repo=scope, branch=branch)
        state.other_branches = [name for name in recorded if name != branch][:MAX_OTHER_BRANCHES]
        if on_branch := [each for each in sessions if not branch or branch in each.branches]:
            work = [each for each in on_branch if not each.is_errand] or on_branch
            _follow(reading, state, work, is_agent=bool(store.caller.agent) and at is None)
            # Sync does not carry a host's own files, which it would need to reopen a session.
            own = own_writers(store.home)
            here = {each.id for each in work if each.writer in own}
            if state.sessions and state.sessions[0].id not in here:
                state.reopen = None
    state.markdown = render(state, repo_label(scope, names))
    return state


def _checked_out(given: scopes.Repo | None, repo: str, names: scopes.Names) -> str | None:
    folders = (Path(folder).expanduser() for folder in (given, scopes.HERE) if folder)
    own = (f for f in folders if os.path.isdir(f) and scopes.resolve(f, names) == repo)
    return next(map(current_branch, own), None)


def _follow(reading: Reading, state: BranchState, sessions: list[_Session], is_agent: bool) -> None:
    is_trunk = state.branch is None or state.branch in TRUNKS
    latest = sessions[:TRUNK_SESSIONS] if is_trunk else sessions[: MAX_SESSIONS - 1] + sessions[-1:]
    roots = {each.id: each.root for each in reversed(latest)}
    turns = read_turns(reading, roots, last=MAX_TURNS, standing=reading.column(_STANDING))
    if is_agent and _is_asking(Progress(turns[sessions[0].id]), sessions[0]):
        del turns[sessions[0].id]
        sessions = sessions[1:]
    progress = Progress(turn for own in turns.values() for turn in own)
    each_own = progress.by_session()
    if not (read := [each for each in sessions if each.id in each_own]):
        return
    last = read[0]
    state.session_count = len(sessions)
    state.sessions = [_summary(each, each_own[each.id], each is last) for each in read]
    aimed = [each_own[each.id] for each in (read[:1] if is_trunk else reversed(read))]
    # A branch is often made in mid-conversation, for what was asked then.
    named = None if is_trunk else progress.request_about(basename(state.branch or ""))
    goals = (own.goal for own in aimed if own.goal and not signs.asks_chore(own.goal.text))
    state.goal = named or next(goals, None)
    state.last_exchange = list(_last_exchange(progress))
    if cut := progress.unfinished:
        state.next_steps = [replace(cut, text=f"Finish what was cut off: {cut.text}")]
    state.next_steps += progress.next_steps
    state.failures = progress.failures + list(_turned_down(progress, [s.id for s in read[:2]]))
    shown = " ".join(each.text for each in (*state.last_exchange, *state.next_steps))
    shown += state.goal.text if state.goal else ""
    wanted = {each.ref: each for each in (*progress.constraints, *progress.answers)}
    by_time = sorted(
        wanted.values(), key=lambda q: q.time.timestamp() if q.time else 0, reverse=True
    )
    state.constraints = _unsaid(by_time, shown)
    state.open_ends = [q for q in progress.open_ends if q not in state.next_steps][:MAX_ITEMS]
    state.conclusions = _unsaid(progress.conclusions, shown)
    _add_commits(reading, state, progress)
    is_elsewhere = last.cwd and os.path.isdir(last.cwd) and not os.path.samefile(last.cwd, ".")
    state.reopen = reopen_command(last.source, last.id, last.cwd if is_elsewhere else None)


def _is_asking(progress: Progress, session: _Session) -> bool:
    """Whether it is the caller's own session, which has only just begun."""
    is_fresh = session.ended is not None and datetime.now(UTC) - session.ended < ASKING_TIME
    return is_fresh and not any(each.edits or each.replies for each in progress.exchanges)


def _unsaid(quotes: list[Quote], shown: str) -> list[Quote]:
    return [each for each in quotes if each.text[-60:].rstrip("…") not in shown][:MAX_ITEMS]


def _summary(session: _Session, own: Progress, is_last: bool) -> BranchSession:
    """How the last one ended is told elsewhere, so its line has its main work."""
    request = one_line(session.title or (own.goal.text if own.goal else ""), SESSION_REQUEST_CHARS)
    told, outcome = own.outcome[0], own.result(SESSION_OUTCOME_CHARS)
    if is_last and (main := own.main_work) and main.edits:
        told, outcome = main, report(main, SESSION_OUTCOME_CHARS)
    asked = request_text(told.requests[0], GOAL_CHARS) if told.requests else ""
    if own.goal and asked[:20] not in own.goal.text:
        request += f"” … “{one_line(asked, SESSION_REQUEST_CHARS // 2)}"
    return BranchSession(session.id, session.source, session.ended, request, outcome, session.fate)


def _last_exchange(progress: Progress) -> Iterator[Quote]:
    """The last exchange of substance in full, and then how the session ended if that differs."""
    first, *rest = progress.outcome
    yield from _exchange(first, REPLY_CHARS - REQUEST_CHARS * bool(rest))
    for exchange in rest[-1:]:
        yield from _exchange(exchange, REQUEST_CHARS)


def _exchange(exchange: Exchange, reply_chars: int) -> Iterator[Quote]:
    for request in dict.fromkeys([*exchange.requests[:1], *exchange.requests[-1:]]):
        text = answered(exchange, request) or request_text(request, REQUEST_CHARS)
        yield quote(request, f"{'User' if request.role == 'user' else 'Request'}: {text}")
    if exchange.said:
        yield quote(
            exchange.replies[0], "\n".join(["Agent:", *prose.digest(exchange.said, reply_chars)])
        )
    elif remarks := last_remarks(exchange, 3):
        lines = [one_line(each.text, reply_chars // 4) for each in remarks]
        label = "Agent:" if exchange.is_finished else "Agent, while at work:"
        yield quote(remarks[-1], "\n".join([label, *lines]))
    if exchange.calls and not exchange.is_finished:
        call = exchange.calls[-1]
        yield quote(call, f"Its last call ({call.outcome}): {call_text(call)}")


def _turned_down(progress: Progress, latest: list[str]) -> Iterator[Quote]:
    """A fix that did not help is of interest for a while, and a change that was undone for good."""
    for exchange, words in list(reversed(progress.turned_down.items()))[:MAX_TURNED_DOWN]:
        matters = exchange.session in latest or signs.asks_to_undo(words.text)
        if matters and exchange.edits and exchange.said:
            tried = prose.gist(exchange.said, SESSION_REQUEST_CHARS)
            text = (
                f"Tried: {tried} The user then said: {request_text(words, SESSION_REQUEST_CHARS)}"
            )
            yield quote(words, text)


def _add_commits(reading: Reading, state: BranchState, progress: Progress) -> None:
    """Those traced to its sessions in git, and any other that git reported to one of them."""
    traced = reading.fetch(BranchCommit, _COMMITS, sessions=[each.id for each in state.sessions])
    commits = {commit.subject: commit for commit in traced}
    for call in progress.calls:
        for branch, sha, subject in commits_made(call):
            if branch == state.branch:
                commit = commits.get(subject, BranchCommit(sha, subject))
                commits[subject] = replace(commit, time=call.time or commit.time)
            else:
                commits.pop(subject, None)
        if re.search(r"\b(?:pr|mr) create\b", call.target) and (
            url := _PULL_REQUEST.search(call.output)
        ):
            title = _TITLE.search(call.target)
            state.pull_request = (
                f"{one_line(title[2], TITLE_CHARS)} ({url[0]})" if title else url[0]
            )
    never = datetime.min.replace(tzinfo=UTC)
    state.commits = sorted(commits.values(), key=lambda c: c.time or never, reverse=True)[
        :MAX_ITEMS
    ]
    since = (state.commits[0].time if state.commits else None) or never
    edits = [edit for exchange in progress.exchanges for edit in exchange.edits]
    later = (edit.target for edit in reversed(edits) if (edit.time or never) >= since)
    state.edited_since_commit = list(filter(is_in_repo, dict.fromkeys(later)))
