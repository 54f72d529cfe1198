"""Writing a repo's approved skills and active facts into its checkout."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ledger import scopes
from ledger.codebase.git import checkout_at
from ledger.errors import InvalidInputError
from ledger.projectors.briefing import repo_names
from ledger.publishing.guidance import gather
from ledger.publishing.planning import Edit, has_block, needed, plan
from ledger.publishing.receipts import LOCK, Receipt, receipts
from ledger.publishing.refreshing import note_skills
from ledger.publishing.targets import CHOICES, TARGETS, targets_named
from ledger.schemas.publishing import MemoryApplied
from ledger.store import Store


class FileChange(Struct, frozen=True):
    """`path` is from the checkout's root."""

    path: str
    action: Literal["create", "update", "remove"]
    diff: str


class Applied(Struct, frozen=True):
    """`changes` is empty if the checkout was up to date.

    Left out are `private` facts, `omitted` ones that had no room, and `drafts` of skills.
    """

    checkout: str
    repo: str
    targets: list[str]
    changes: list[FileChange]
    facts: int
    skills: int
    private: int
    omitted: int
    drafts: int


def apply(
    store: Store,
    checkout: str | os.PathLike[str] = ".",
    *,
    target: str | Sequence[str] = (),
    dry_run: bool = False,
) -> Applied:
    """Write skills and a managed block for `codex`, `claude`, `cursor`, `copilot` or `all`.

    With no `target`, those that have a block already. If one file is refused, none is changed.
    """
    root, home = checkout_at(checkout).root, store.home
    targets = targets_named([target] if isinstance(target, str) else target)
    targets = targets or [each for each in TARGETS if has_block(root, each)]
    if not targets:
        raise InvalidInputError("Say which agent to write for.", f"Give --target {CHOICES}.")
    names = [each.name for each in targets]
    with store.read() as reading, nullcontext() if dry_run else home.lock(LOCK):
        repo = scopes.resolve(root, repo_names(reading)) or ""
        guidance = gather(reading, repo, root)
        before = receipts(home).get(str(root)) or Receipt(repo, [], [])
        edits = needed(e for each in targets for e in plan(root, each, guidance, before.skills))
        if not dry_run:
            receipt = Receipt(repo, sorted({*before.targets, *names}), before.skills)
            note_skills(home, root, receipt, guidance)
            for edit in edits:
                edit.carry_out()
    if not dry_run:
        facts, skills = (tuple(x.id for x in each) for each in (guidance.facts, guidance.skills))
        store.log.append([MemoryApplied(repo, tuple(names), facts, skills)] if edits else [])
        store.refresh()
    counts = len(guidance.facts), len(guidance.skills)
    left_out = guidance.private, guidance.omitted, guidance.drafts
    return Applied(str(root), repo, names, [_change(root, e) for e in edits], *counts, *left_out)


def _change(root: Path, edit: Edit) -> FileChange:
    path, diff = str(edit.path.relative_to(root)), edit.diff(root)
    if edit.old is None:
        return FileChange(path, "create", diff)
    return FileChange(path, "remove" if edit.new is None else "update", diff)
