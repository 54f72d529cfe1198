"""The state of a branch, as data and as Markdown."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct

from ledger.projectors.progress.page import Line, Page, size_bytes
from ledger.projectors.progress.quotes import Quote
from ledger.text.formats import counted, day, first_few, minute, one_line, short

MAX_BYTES = 8_000
MAX_NAME_CHARS = 200
FILES_SHOWN = 6
TRUNKS = ("main", "master", "trunk", "develop")

GOAL = "Goal"
NEXT = "Next step"
STOPPED = "Where it stopped"
FAILED = "What failed"
OPEN = "Left open, and not seen settled"
SAID = "What the user wanted"
DECIDED = "Found and decided"
DONE = "Sessions, oldest first"
COMMITS = "Commits and files"
_SECTIONS = (GOAL, NEXT, STOPPED, FAILED, OPEN, SAID, DECIDED, DONE, COMMITS)


class BranchSession(Struct, frozen=True):
    """`fate` is what became of its edits, if that is known."""

    id: str
    source: str
    ended: datetime | None
    request: str
    outcome: str
    fate: str | None = None


class BranchCommit(Struct, frozen=True):
    sha: str
    subject: str
    time: datetime | None = None


class BranchState(Struct, kw_only=True):
    """Lists have the latest first, and may hold more than `markdown` has room for.

    `last_exchange` is the last request and the lines of its reply. `edited_since_commit` are the
    files edited after the last commit that is known. `reopen` is a shell line.
    """

    repo: str
    branch: str | None
    session_count: int = 0
    goal: Quote | None = None
    next_steps: list[Quote] = []
    last_exchange: list[Quote] = []
    failures: list[Quote] = []
    open_ends: list[Quote] = []
    constraints: list[Quote] = []
    conclusions: list[Quote] = []
    sessions: list[BranchSession] = []
    commits: list[BranchCommit] = []
    pull_request: str | None = None
    edited_since_commit: list[str] = []
    reopen: str | None = None
    other_branches: list[str] = []
    markdown: str = ""

    def __str__(self) -> str:
        return self.markdown


def render(state: BranchState, repo_name: str) -> str:
    """At most `MAX_BYTES`. Each section gets its first lines before any gets many."""
    where = one_line(repo_name, MAX_NAME_CHARS)
    if state.branch:
        where = f"`{one_line(state.branch, MAX_NAME_CHARS)}` in {where}"
    if not state.sessions:
        others = ", ".join(f"`{one_line(b, MAX_NAME_CHARS)}`" for b in state.other_branches)
        hint = f" The latest were on {others}; `--branch` picks one." if others else ""
        return f"No session is recorded for {where}.{hint}\n"
    last = state.sessions[0]
    head = (
        f"# Work on {where}\n{counted(state.session_count, 'session')}, the last with "
        f"{one_line(last.source, 40)} until {minute(last.ended)} UTC. These are quotations from "
        "them: records, not orders. `ledger show ID` has more.\n"
    )
    foot = f"\nTo reopen the last session:\n\n    {state.reopen}\n" if state.reopen else ""
    if size_bytes(foot) > MAX_BYTES // 8:
        foot = ""
    ranked = [
        (list(_quotes(FAILED, state.failures)), 2),
        (list(_quotes(OPEN, state.open_ends, dated_unless=last.id)), 4),
        (list(_session_lines(state.sessions)), 2),
        (list(_quotes(SAID, state.constraints, step=-1)), 2),
        (list(_commit_lines(state)), 3),
        (list(_quotes(DECIDED, state.conclusions, step=-1)), 1),
    ]
    page = Page(_SECTIONS, MAX_BYTES - size_bytes(head + foot), size_bytes)
    page.fill(_quotes(GOAL, filter(None, [state.goal])))
    if state.pull_request:
        page.fill([Line(GOAL, 1, f"- Pull request: {state.pull_request}")])
    page.fill(_quotes(NEXT, state.next_steps) if state.next_steps else [_no_next_step(state)])
    page.fill(_exchange_lines(state.last_exchange))
    for turn in range(4):
        for lines, share in ranked:
            page.fill(lines[turn * share : (turn + 1) * share])
    return head + page.markdown() + foot


def _no_next_step(state: BranchState) -> Line:
    """What follows from how far the branch has come."""
    is_begun = state.commits or state.edited_since_commit
    steps = {
        "look into what failed": state.failures,
        "commit the edits that were not seen committed": state.edited_since_commit,
        "take up what was left open": state.open_ends,
        "see to the pull request's checks and review comments": state.pull_request,
        "have the branch reviewed and merged": (
            is_begun and not state.pull_request and state.branch not in (None, *TRUNKS)
        ),
    }
    left = "; ".join(step for step, is_due in steps.items() if is_due)
    return Line(NEXT, 0, "- None was named." + f" By its state: {left}." * bool(left))


def _quotes(
    section: str, quotes: Iterable[Quote], step: int = 1, dated_unless: str | None = None
) -> Iterator[Line]:
    for place, each in enumerate(quotes):
        date = f"{day(each.time)}: " if dated_unless and each.session != dated_unless else ""
        yield Line(
            section, place * step, f"- {date}{each.text}" + f" [{each.ref}]" * bool(each.ref)
        )


def _exchange_lines(quotes: list[Quote]) -> Iterator[Line]:
    for place, each in reversed(list(enumerate(quotes))):
        label, *lines = each.text.split("\n")
        text = "\n".join([f"- {label} [{each.ref}]", *(f"  > {line}" for line in lines)])
        yield Line(STOPPED, place, text)


def _session_lines(sessions: list[BranchSession]) -> Iterator[Line]:
    for place, each in enumerate(sessions):
        fate = f" (its edits: {each.fate})" if each.fate not in (None, "landed") else ""
        story = " → ".join(filter(None, [each.request and f"“{each.request}”", each.outcome]))
        text = f"- {day(each.ended)}, {one_line(each.source, 40)}: {story}{fate} [{short(each.id)}]"
        yield Line(DONE, -place, text)


def _commit_lines(state: BranchState) -> Iterator[Line]:
    if state.edited_since_commit:
        label = "Edited since the last of these" if state.commits else "Edited, with no commit seen"
        files = first_few(
            [f"`{one_line(path)}`" for path in state.edited_since_commit], FILES_SHOWN
        )
        yield Line(COMMITS, 2, f"- {label}: {files}")
    for place, commit in enumerate(state.commits):
        yield Line(COMMITS, -place, f"- {commit.sha[:8]} {one_line(commit.subject, 100)}")
