"""Compares what an analyzer found with what it found before, and words the difference as events."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import Struct, structs

from ledger.analysis.protocol import Context, Finding
from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Event
from ledger.schemas.findings import FindingReported, FindingResolved, digest_of

_EARLIER = """
    SELECT id, analyzer AS kind, rule, path, subject_digest AS subject, digest,
           presence = 'open' AS present
    FROM reviewable.findings
    WHERE repo IS NOT DISTINCT FROM $repo
    ORDER BY first_seen DESC, id
"""


class _Earlier(Struct, frozen=True):
    id: str
    kind: str
    rule: str
    path: str | None
    subject: str
    digest: str
    present: bool


@dataclass
class FindingChanges:
    """The events to append, and the ids of the findings that each sort of change touched."""

    events: list[Event] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    resolved: list[str] = field(default_factory=list)

    def add(self, reading: Reading, context: Context, found: dict[str, list[Finding]]) -> None:
        earlier = reading.fetch(_Earlier, _EARLIER, repo=context.repo)
        for kind, findings in found.items():
            self._compare(context, kind, findings, [old for old in earlier if old.kind == kind])

    def _compare(
        self, context: Context, kind: str, findings: Iterable[Finding], earlier: list[_Earlier]
    ) -> None:
        current = {(f.rule, f.path, digest_of(f.subject)): f for f in findings}
        known = {(old.rule, old.path, old.subject): old for old in earlier}
        # What has the same subject, and is in a new file while the old one is gone, has moved.
        homeless = {
            (old.rule, old.subject): old
            for old in earlier
            if old.present and old.path and context.checkout and not context.code.tree.has(old.path)
            if (old.rule, old.path, old.subject) not in current
        }
        taken = {old.id for old in earlier}
        seen = set()
        for (rule, path, subject), finding in current.items():
            old = known.get((rule, path, subject))
            if old is None and finding.subject:
                old = homeless.pop((rule, subject), None)
            id = old.id if old else digest_of(context.repo, kind, rule, path, subject)
            while not old and id in taken:  # Its first owner has moved to another file.
                id = digest_of(id)
            seen.add(id)
            digest = digest_of(finding)
            if not (old and old.present and old.digest == digest):
                (self.updated if old and old.present else self.new).append(id)
                fields = structs.asdict(finding)
                fields.update(subject=subject, digest=digest)
                self.events.append(FindingReported(id, kind, repo=context.repo, **fields))
        # Without the checkout, nothing can be said of what was found in its files.
        gone = [
            old.id
            for old in earlier
            if old.present and old.id not in seen and (context.checkout or not old.path)
        ]
        self.resolved += gone
        self.events += map(FindingResolved, gone)
