"""Turns what a forge sent into events, leaving out what the ledger already holds."""

from collections.abc import Iterable

from msgspec import structs

from ledger.analysis.forges import api, bodies
from ledger.analysis.forges.addresses import Address
from ledger.analysis.forges.labels import priority_of
from ledger.log.redaction import redact
from ledger.projectors.engine.reader import Reading
from ledger.schemas.history import key_digest
from ledger.schemas.issues import IssueRecorded, IssuesPulled


def sources(reading: Reading) -> list[IssuesPulled]:
    return reading.fetch(IssuesPulled, "FROM issue_sources ORDER BY project")


class Recorded:
    """One project's issues as the ledger holds them."""

    def __init__(self, reading: Reading, address: Address) -> None:
        self._address = address
        self._erased = set(reading.column("FROM erased_keys"))
        held = reading.fetch(
            IssueRecorded,
            "FROM live.issue_recorded WHERE project = $project",
            project=address.project,
        )
        self.issues = {issue.number: issue for issue in held}

    def changes(self, sent: Iterable[api.ForgeIssue]) -> list[IssueRecorded]:
        """Events for those that are new or differ. An issue that was erased stays out."""
        events = (_event(issue, self._address) for issue in sent)
        wanted = (e for e in events if key_digest(e.key or "") not in self._erased)
        return [revised for event in wanted if (revised := self._revise(event))]

    def losses(self, numbers: Iterable[int]) -> list[IssueRecorded]:
        gone = (structs.replace(self.issues[number], state="gone") for number in sorted(numbers))
        return [revised for event in gone if (revised := self._revise(event))]

    def _revise(self, event: IssueRecorded) -> IssueRecorded | None:
        # By the forge's clock, so that machines agree. It counts whole seconds, hence the room.
        revision = max(0, int(event.updated.timestamp())) * 1000
        if held := self.issues.get(event.number):
            if structs.replace(event, revision=held.revision) == held:
                return None
            revision = max(revision, held.revision + 1)
        self.issues[event.number] = structs.replace(event, revision=revision)
        return self.issues[event.number]


def _event(issue: api.ForgeIssue, address: Address) -> IssueRecorded:
    """Redacted here already, so that it can be compared with what is stored."""
    name = f"{address.project}#{issue.number}"
    body = redact((issue.body or "").replace("\r\n", "\n"))
    parsed = bodies.parse(body, address.project)
    if issue.parent_issue_url:
        link = issue.parent_issue_url.replace(f"{address.api}/repos", address.server)
        parsed.parent[:0] = bodies.parse(f"Parent: {link}", address.project).parent
    labels = tuple(sorted(label.name for label in issue.labels or ()))

    def others(names: list[str]) -> tuple[str, ...]:
        return tuple(other for other in dict.fromkeys(names) if other != name)

    return IssueRecorded(
        key=f"issue:{name}",
        time=issue.updated_at,
        project=address.project,
        number=issue.number,
        title=redact(issue.title),
        state=issue.state,
        created=issue.created_at,
        updated=issue.updated_at,
        url=f"{address}/issues/{issue.number}",
        body=body,
        author=issue.original_author or (issue.user.login if issue.user else ""),
        labels=labels,
        priority=priority_of(labels),
        assignees=tuple(sorted(person.login for person in issue.assignees or ())),
        milestone=issue.milestone.title if issue.milestone else None,
        comments=issue.comments,
        criteria=tuple(parsed.criteria),
        parent=next(iter(others(parsed.parent)), None),
        depends_on=others(parsed.depends_on),
        blocks=others(parsed.blocks),
    )
