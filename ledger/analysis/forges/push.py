"""Carries suggested priorities to the forge: a label, and one comment that says why."""

from collections.abc import Callable
from functools import cached_property
from itertools import groupby

from msgspec import Struct

from ledger.analysis.forges import addresses, api
from ledger.analysis.forges.addresses import Address
from ledger.analysis.forges.connection import Connection, ForgeError
from ledger.analysis.forges.issue_events import Recorded, sources
from ledger.analysis.forges.labels import COLOURS, level_of, priority_of
from ledger.errors import InvalidInputError, NotFoundError
from ledger.projectors import priority
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Selection
from ledger.projectors.priority_scores import OpenIssue, Ranked, open_issues
from ledger.schemas.issues import IssuesPulled, Level, PriorityPushed
from ledger.store import Run, Store, scopes, whoami

MARKER = "<!-- ledger:priority -->"


class PriorityChange(Struct):
    """One issue's new priority. `skipped` says why it was left alone, if it was."""

    id: str
    project: str
    number: int
    title: str
    current: Level | None
    level: Level
    comment: str
    applied: bool = False
    skipped: str = ""


class Pushed(Struct, frozen=True):
    """`run` is None for a preview, and if there was nothing to do."""

    run: str | None
    changes: list[PriorityChange]


def push_issues(
    store: Store,
    where: scopes.Repo = scopes.HERE,
    *,
    apply: bool = False,
    limit: int | None = None,
    token_env: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Pushed:
    """Preview priority changes to pulled issues. With `apply`, label and comment on the forge.

    A preview calls no server. A comment holds only numbers and fixed words.
    """
    with store.read() as reading:
        known = sources(reading)
        address = addresses.locate(where, repo_names(reading), known, None)
        chosen = {source.project: source for source in known if address.holds(source)}
        if not chosen:
            raise NotFoundError(
                f"No issues of {address} are recorded.", f"Run `ledger issues pull {address}`."
            )
        planned = _plan(reading, chosen)[:limit]
    changes = [change for change, _, _ in planned]
    if not (apply and planned):
        return Pushed(None, changes)
    token = addresses.token_for(address, where, token_env)
    if not token:
        raise InvalidInputError("Changing issues takes a token.", addresses.token_hint(address))
    run = store.run("issues push", [str(address)])
    in_order = sorted(planned, key=lambda step: step[0].project)
    done = 0
    with store.home.lock("issues-push"), Connection(address, token) as connection:
        for project, steps in groupby(in_order, key=lambda step: step[0].project):
            pusher = _Pusher(store, run, connection, chosen[project])
            for step in steps:
                pusher.push(*step)
                done += 1
                if progress:
                    progress(done, len(planned))
    if run.started:
        store.refresh()
    return Pushed(run.id if run.started else None, changes)


def _plan(
    reading: Reading, chosen: dict[str, IssuesPulled]
) -> list[tuple[PriorityChange, OpenIssue, int]]:
    issues = {issue.id: issue for issue in open_issues(reading) if issue.project in chosen}
    planned = []
    for entry in priority.load(reading, Selection()).entries:
        if entry.suggestion != "keep" and (issue := issues.get(entry.id)):
            name = (issue.id, issue.project, issue.number, issue.title)
            change = PriorityChange(*name, issue.priority, entry.level, comment_for(entry))
            planned.append((change, issue, entry.score))
    return planned


def comment_for(entry: Ranked) -> str:
    """It leaves out each reason's `detail`, the only part that holds anybody's words."""
    reasons = [f"- {reason.points:+} {reason.text}" for reason in entry.reasons]
    head = f"Priority set to **{entry.level}** by `ledger`, with a score of {entry.score}:"
    foot = "If you change the label, it will be left as you set it."
    return "\n".join([head, "", *reasons, "", foot, "", MARKER])


class _Pusher:
    """Each step first looks at the forge, so that a push that was cut short can be run again."""

    def __init__(
        self, store: Store, run: Run, connection: Connection, source: IssuesPulled
    ) -> None:
        self._run = run
        self._tracker = api.Tracker(connection, source.path)
        with store.read() as reading:
            self._recorded = Recorded(reading, Address(source.forge, source.server, source.path))

    def push(self, change: PriorityChange, issue: OpenIssue, score: int) -> None:
        now = self._tracker.issue(issue.number)
        if now is None:
            change.skipped = "it was deleted or moved"
            self._run.append(self._recorded.losses([issue.number]))
            return
        comments = self._tracker.comments(issue.number) if now.comments else []
        marked = [comment for comment in comments if (comment.body or "").endswith(MARKER)]
        change.skipped = _objection(change, issue, now, marked)
        if change.skipped:
            self._run.append(self._recorded.changes([now]))
            return
        label, removed = self._relabel(now, change.level)
        comment_id = self._comment(change, issue.comment_id, marked)
        after = self._tracker.issue(issue.number) or now
        pushed = PriorityPushed(
            project=issue.project,
            number=issue.number,
            level=change.level,
            label=label,
            score=score,
            active=issue.active,
            updated=after.updated_at,
            given=issue.given,
            removed=removed,
            comment=change.comment,
            comment_id=comment_id,
            by=whoami(),
        )
        self._run.append([*self._recorded.changes([after]), pushed])
        change.applied = True

    @cached_property
    def _labels(self) -> dict[Level | None, api.Label]:
        return {level_of(label.name): label for label in reversed(self._tracker.labels())}

    def _relabel(self, issue: api.ForgeIssue, level: Level) -> tuple[str, tuple[str, ...]]:
        held = [label for label in issue.labels or () if level_of(label.name)]
        label = next((label for label in held if level_of(label.name) == level), None)
        if label is None:
            if level not in self._labels:
                created = self._tracker.create_label(f"priority/{level}", COLOURS[level])
                self._labels[level] = created
            label = self._labels[level]
            self._tracker.add_label(issue.number, label)
        others = [other for other in held if level_of(other.name) != level]
        for other in others:
            try:
                self._tracker.remove_label(issue.number, other)
            except ForgeError as error:
                if error.status != 404:
                    raise
        return label.name, tuple(other.name for other in others)

    def _comment(
        self, change: PriorityChange, own_id: int | None, marked: list[api.Comment]
    ) -> int | None:
        """Only a comment that was posted from here is ever edited."""
        own = next((comment for comment in marked if comment.id == own_id), None)
        if own and own.body != change.comment:
            self._tracker.edit_comment(own.id, change.comment)
        if marked or own_id is not None:  # One that somebody deleted stays deleted.
            return own_id
        return self._tracker.add_comment(change.number, change.comment).id


def _objection(
    change: PriorityChange, issue: OpenIssue, now: api.ForgeIssue, marked: list[api.Comment]
) -> str:
    names = [label.name for label in now.labels or ()]
    if now.state != "open":
        return "it has been closed"
    if change.level in map(level_of, names):
        return ""
    if priority_of(names) != issue.priority:
        return "its priority has been changed since the last pull"
    if now.updated_at > issue.updated:
        return "it has changed since the last pull; push again to score it as it is now"
    if marked and issue.comment_id is None:
        return "another ledger has set its priority"
    return ""
