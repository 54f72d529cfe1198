"""Writing a repo's approved skills and active facts into its checkout."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ledger.codebase.git import checkout_at
from ledger.errors import InvalidInputError
from ledger.projectors.briefing import repo_names
from ledger.schemas.publishing import MemoryApplied
from ledger.store import Store, scopes
from ledger.store.applied.guidance import gather
from ledger.store.applied.plan import FileEdit, Planner, holders, needed
from ledger.store.applied.receipts import LOCK, Receipt, receipts, save_receipt
from ledger.store.applied.targets import CHOICES, TARGETS, targets_named


class FileChange(Struct, frozen=True):
    """`path` is from the checkout's root."""

    path: str
    action: Literal["create", "update", "remove", "link"]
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
    """Write approved skills and active facts into a checkout's instruction files for agents.

    `target` is any of `codex`, `claude`, `cursor`, `copilot` and `all`. With no `target`, those
    that have a block already. If one file is refused, none is changed.
    """
    root, home = checkout_at(checkout).root, store.home
    targets = targets_named([target] if isinstance(target, str) else target)
    targets = targets or [each for each in TARGETS if holders(root, each)]
    if not targets:
        raise InvalidInputError("Say which agent to write for.", f"Give --target {CHOICES}.")
    names = [each.name for each in targets]
    with store.read() as reading, nullcontext() if dry_run else home.lock(LOCK):
        repo = scopes.resolve(root, repo_names(reading)) or ""
        guidance = gather(home, reading, repo, root)
        before = receipts(home).get(str(root)) or Receipt(repo, [], [])
        planned = Planner(root, guidance, before.skills).apply(targets)
        edits, author = needed(planned), guidance.author.name
        if not dry_run:
            # First, so that a crash leaves no file that would not be kept up to date.
            receipt = Receipt(repo, sorted({*before.targets, *names}), before.skills)
            save_receipt(home, root, receipt)
            for edit in edits:
                edit.carry_out()
    facts = tuple(sorted({id for edit in planned for id in edit.facts}))
    skills = tuple(skill.id for skill in guidance.skills)
    if not dry_run:
        if edits and author:
            store.log.append([MemoryApplied(repo, tuple(names), facts, skills, author)])
        store.refresh()
    omitted = {id for edit in planned for id in edit.omitted}
    changes = [_change(root, edit) for edit in edits]
    left_out = guidance.private, len(omitted), guidance.drafts
    return Applied(str(root), repo, names, changes, len(facts), len(skills), *left_out)


def _change(root: Path, edit: FileEdit) -> FileChange:
    path, diff = str(edit.path.relative_to(root)), edit.diff(root)
    if edit.is_link:
        return FileChange(path, "link", f"{path} becomes a link to {os.fsdecode(edit.new or b'')}")
    if edit.old is None:
        return FileChange(path, "create", diff)
    return FileChange(path, "remove" if edit.new is None else "update", diff)
