"""Compares one anchor with a checkout.

An anchor is stale only if this checkout shows its removal. One that is merely absent may belong to
a branch that the checkout has not merged, and gets no verdict here.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from ledger.codebase.definitions import digest
from ledger.codebase.history import History
from ledger.codebase.trees import Tree, WorkTree
from ledger.memory.staleness import locations
from ledger.memory.staleness.locations import CodeChange, definitions, is_in, is_path, name_of
from ledger.schemas.staleness import Anchor, Freshness

MAX_RENAMES = 20
MAX_COMMITS_SEARCHED = 300


class AnchorState(NamedTuple):
    """`freshness` is None if this checkout cannot tell. `now` is the anchor as last seen."""

    freshness: Freshness | None
    reason: str = ""
    commit: str | None = None
    now: Anchor | None = None


FRESH = AnchorState("fresh")
UNKNOWN = AnchorState(None)


class AnchorChecker:
    """The working tree of a checkout, with the history that led to it.

    `earlier` findings are kept for as long as they hold, which saves searching the history again.
    """

    def __init__(
        self, work: WorkTree, history: History, earlier: Mapping[Anchor, AnchorState]
    ) -> None:
        self.earlier = earlier
        self.work = work
        self.history = history
        self.head = history.tree(history.head)
        self.findings: dict[Anchor, AnchorState] = {}

    def examine(self, anchor: Anchor) -> AnchorState:
        if anchor not in self.findings:
            examine = self._absence if anchor.kind == "absence" else self._presence
            self.findings[anchor] = self._still(anchor) or examine(anchor)
        return self.findings[anchor]

    def accepted(self, anchor: Anchor, time: float) -> Anchor:
        """The anchor as it had become by the time that someone vouched for the text."""
        freshness, _, _, now = self.examine(anchor)
        if freshness != "drifting" or now is None:
            return anchor
        if self.work.untouched_since(now.path, time):
            return now
        commit = self.history.at(time)
        tree = self.history.tree(commit)
        then = next((place for place in (now, anchor) if is_in(place, tree)), None)
        return _as_in(then, tree, commit) if then else anchor

    def _still(self, anchor: Anchor) -> AnchorState | None:
        found = self.earlier.get(anchor, UNKNOWN)
        now, work = found.now, self.work
        if not (now and found.commit and self.history.contains(found.commit, self.history.head)):
            return None
        if is_in(anchor, work) and _where(anchor) != _where(now):
            return None
        if found.freshness == "drifting":
            holds = is_in(now, work) and _as_in(now, work, now.commit) == now
        elif is_path(now):
            holds = not work.has(now.path) and not self._excuse(now)
        else:
            holds = not locations.namesakes(now, work)
        return found if holds else None

    def _absence(self, anchor: Anchor) -> AnchorState:
        if not self.work.has(anchor.path):
            return FRESH
        added = (c.commit for c in self._changes(anchor) if not is_in(anchor, c.before))
        return AnchorState("stale", f"`{anchor.path}` exists now", next(added, None))

    def _presence(self, anchor: Anchor) -> AnchorState:
        place, moved_by = anchor, None
        for _ in range(MAX_RENAMES):
            if is_in(place, self.work):
                return self._found(anchor, place, moved_by)
            if excuse := self._excuse(place):
                return excuse
            change = next(filter(lambda c: _removes(place, c), self._changes(place)), None)
            if change is None:
                return self._never_removed(place)
            moved_by = change.commit
            found = locations.successor(place, change, self.history) or self._reborn(place)
            if found is None:
                reason = f"{_label(anchor)} was removed{_from(place)}"
                return AnchorState("stale", reason, moved_by, place)
            place = replace(found, commit=change.commit or self.history.head)
        return UNKNOWN

    def _found(self, anchor: Anchor, place: Anchor, moved_by: str | None) -> AnchorState:
        now = _as_in(place, self.work, self.history.head)
        if name_of(now) != name_of(anchor):
            reason = f"was renamed to `{name_of(now)}`"
        elif now.path != anchor.path and (anchor.kind != "target" or now.digest != anchor.digest):
            reason = f"{'was renamed' if is_path(anchor) else 'moved'} to `{now.path}`"
        elif now.owner != anchor.owner:
            reason = f"now belongs to `{now.owner or now.path}`"
        elif now.digest != anchor.digest and (change := self._rewrite(anchor)):
            reason, moved_by = f"changed in `{now.path}`", change.commit
        else:
            return FRESH
        return AnchorState("drifting", f"{_label(anchor)} {reason}", moved_by, now)

    def _excuse(self, anchor: Anchor) -> AnchorState | None:
        """Why something that is not found may be there all the same."""
        work, path = self.work, anchor.path
        if not work.has(path) and (work.git.root / path).exists() and work.is_ignored(path):
            return FRESH  # It is generated now.
        if is_path(anchor):
            return None
        if not anchor.digest and locations.namesakes(anchor, work):
            return FRESH
        if anchor.kind == "target":
            is_unreadable = work.targets_in(path) is None
        else:
            is_unreadable = not work.outline(path, name_of(anchor)).sound
        return UNKNOWN if is_unreadable or work.is_opaque(path) else None

    def _reborn(self, anchor: Anchor) -> Anchor | None:
        """Where a definition is that moved in two steps: a copy made, and the original removed."""
        if is_path(anchor) or not self.history.commit(anchor.commit):
            return None
        found = locations.moved(anchor, self.history.tree(anchor.commit), self.work)
        return locations.placed(anchor, found) if found and found.owner == anchor.owner else None

    def _never_removed(self, anchor: Anchor) -> AnchorState:
        history, reason = self.history, f"{_label(anchor)} is gone{_from(anchor)}"
        is_past = history.contains(anchor.commit, history.head)
        if is_past and is_in(anchor, history.tree(anchor.commit)):
            return AnchorState("stale", reason)
        if anchor.commit and not history.commit(anchor.commit):
            return UNKNOWN  # It was seen in a clone that is ahead of this one.
        word = "" if is_path(anchor) else name_of(anchor)
        if len(history.worktrees) > 1 or history.ever_had(anchor.path, word):
            return UNKNOWN
        return AnchorState("stale", f"{reason}, and is on no branch")

    def _rewrite(self, anchor: Anchor) -> CodeChange | None:
        """The change that left the anchored body behind, or else the latest to the body."""
        latest = None
        for change in self._changes(anchor):
            before, after = (digest(definitions(anchor, tree)) for tree in change[:2])
            if before != after:
                if before == anchor.digest:
                    return change
                latest = latest or change
        return latest

    def _changes(self, anchor: Anchor) -> Iterator[CodeChange]:
        """All that may have changed the anchor's file since it was anchored, latest first."""
        yield CodeChange(self.head, self.work, None)
        commits = self.history.touching(anchor.path, anchor.commit, MAX_COMMITS_SEARCHED)
        for commit, parent in commits:
            yield CodeChange(self.history.tree(parent), self.history.tree(commit), commit)


def _removes(anchor: Anchor, change: CodeChange) -> bool:
    return is_in(anchor, change.before) and not is_in(anchor, change.after)


def _as_in(anchor: Anchor, tree: Tree, commit: str) -> Anchor:
    body = anchor.digest and digest(definitions(anchor, tree))
    return replace(anchor, digest=body, commit=commit)


def _where(anchor: Anchor) -> tuple[str, str, str]:
    return anchor.path, anchor.owner, name_of(anchor)


def _label(anchor: Anchor) -> str:
    if is_path(anchor):
        return f"`{anchor.path}{'/' if anchor.kind == 'folder' else ''}`"
    return f"{'target ' if anchor.kind == 'target' else ''}`{name_of(anchor)}`"


def _from(anchor: Anchor) -> str:
    return "" if is_path(anchor) else f" from `{anchor.path}`"
