"""From an item's text and its last verdict to its next one."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ledger.memory.staleness.anchors import anchor_at, anchor_now
from ledger.memory.staleness.drift import AnchorChecker, AnchorState
from ledger.memory.staleness.locations import is_path
from ledger.memory.staleness.mentions import Mention, mentions
from ledger.schemas.staleness import SEVERITY, Anchor, Freshness, FreshnessChecked, wording_of

MAX_ANCHORS = 40


class Verdict(Struct, frozen=True):
    """A row of the view `freshness`."""

    freshness: Freshness
    reason: str
    commit: str | None
    local: bool
    wording: str
    anchors: tuple[Anchor, ...]
    checkout: str
    checked: datetime


def substance(verdict: Verdict | FreshnessChecked | None) -> list[object]:
    """What a verdict says, without when or where it was reached."""
    fields = ("wording", "freshness", "reason", "commit", "local", "anchors")
    return [getattr(verdict, name) for name in fields] if verdict and verdict.freshness else []


class CheckedItem(Struct, frozen=True):
    """An item of any kind whose text speaks of the code.

    It was worded at `stated`, and last said or approved at `vouched`. `absent` is a path that it
    says does not exist. Only with `names_symbols` can its words be the repo's symbols. A lesson
    that nobody has approved is judged by its `lesson_symbols` alone.
    """

    item: str
    kind: str
    text: str
    stated: datetime
    vouched: datetime
    absent: str | None = None
    names_symbols: bool = True
    last: Verdict | None = None
    lesson_symbols: tuple[str, ...] | None = None

    @property
    def standing(self) -> Verdict | None:
        """The last verdict, unless it was on other words."""
        return self.last if self.last and self.last.wording == wording_of(self.text) else None


class Judge:
    """Judges claims by one checkout. `shared` says that the repo has other checkouts in use."""

    def __init__(self, comparison: AnchorChecker, repo: str, *, shared: bool) -> None:
        self.comparison = comparison
        self.work, self.history = comparison.work, comparison.history
        self.root = str(self.work.git.root)
        self.repo = repo
        self.shared = shared

    def mentions(self, claim: CheckedItem) -> list[Mention]:
        found = mentions(claim.text, self.root)
        if claim.lesson_symbols is not None:
            return [m for m in found if m.name in claim.lesson_symbols]
        return [m for m in found if claim.names_symbols or m.kind != "symbol"]

    def anchors(self, claim: CheckedItem, *, search_past: bool) -> tuple[Anchor, ...]:
        """Those it has, and any that the code has gained since; or for new words, all afresh."""
        mentioned, last = self.mentions(claim), claim.standing
        if last is None and search_past:
            found = anchor_at(claim.stated.timestamp(), mentioned, self.work, self.history)
        else:
            found = list(last.anchors) if last else []
            known = {("path" if is_path(anchor) else anchor.kind, anchor.name) for anchor in found}
            if any((m.kind, m.name) not in known for m in mentioned):
                new = anchor_now(mentioned, self.work, self.history)
                found += [anchor for m, anchor in new.items() if (m.kind, m.name) not in known]
        if claim.absent and last is None:
            since = self.history.at(claim.stated.timestamp())
            found.insert(0, Anchor("absence", claim.absent, claim.absent, commit=since))
        if claim.vouched > (last.checked if last else claim.stated):
            found = [
                self.comparison.accepted(anchor, claim.vouched.timestamp())
                for anchor in found
                if not self._is_lost_aside(anchor, found)
            ]
        return tuple(dict.fromkeys(found))[:MAX_ANCHORS]

    def verdict(self, claim: CheckedItem, anchors: tuple[Anchor, ...]) -> FreshnessChecked | None:
        """The event to record, or None if there is nothing new to say."""
        event = FreshnessChecked(
            claim.item, claim.kind, wording_of(claim.text), None, repo=self.repo, checkout=self.root
        )
        if not anchors:
            return event if claim.last else None
        if (finding := self._worst(anchors)) is None:
            return None
        freshness, reason, commit, _ = finding
        on_trunk = commit and any(self.history.contains(commit, t) for t in self.history.trunks)
        local = freshness != "fresh" and not on_trunk
        if local and self.shared and freshness == "stale":
            # One brief serves every checkout, and the others still have the code.
            freshness, reason = "drifting", f"{reason}, though not on the main branch"
        event = replace(
            event, freshness=freshness, reason=reason, commit=commit, local=local, anchors=anchors
        )
        last = claim.standing
        return None if last and self._stands(last, event) else event

    def _worst(self, anchors: tuple[Anchor, ...]) -> AnchorState | None:
        findings = []
        # Of equals, a path explains the most: what was in the file went with it.
        for anchor in sorted(anchors, key=lambda anchor: (anchor.aside, not is_path(anchor))):
            finding = self.comparison.examine(anchor)
            if self._is_lost_aside(anchor, anchors):
                finding = finding._replace(freshness="drifting")
            findings.append(finding)
        worst = max(findings, key=lambda finding: SEVERITY[finding.freshness])
        is_unsure = any(finding.freshness is None for finding in findings)
        return None if is_unsure and not SEVERITY[worst.freshness] else worst

    def _is_lost_aside(self, anchor: Anchor, among: Sequence[Anchor]) -> bool:
        """Whether it is gone, but the text is chiefly about something else."""
        is_minor = anchor.aside and not all(other.aside for other in among)
        return is_minor and self.comparison.examine(anchor).freshness == "stale"

    def _stands(self, last: Verdict, new: FreshnessChecked) -> bool:
        if substance(last) == substance(new):
            return True
        if last.checkout == self.root or last.freshness == "fresh":
            return False
        if SEVERITY[new.freshness] > SEVERITY[last.freshness]:
            return False
        if last.freshness == "drifting" and not set(last.anchors) <= set(new.anchors):
            return False  # The drift was accepted.
        # A checkout that has not seen a change does not overrule one that has.
        if last.commit and self.history.contains(last.commit, self.history.head):
            return False
        return not last.local or (last.freshness == "drifting" and Path(last.checkout).is_dir())
