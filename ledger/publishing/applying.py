"""Writing a repo's approved skills and active facts into its checkout."""

import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ledger import scopes
from ledger.codebase.git import checkout_at
from ledger.errors import InvalidInputError, LedgerError
from ledger.projectors.briefing import repo_names
from ledger.publishing.guidance import Guidance, gather
from ledger.publishing.planning import Edit, has_block, plan_block, plan_skills
from ledger.publishing.refreshing import LOCK, Receipt, Refreshed, receipts, save_receipt
from ledger.publishing.targets import CHOICES, TARGETS, Target, targets_named
from ledger.schemas.publishing import MemoryApplied
from ledger.sources.checkouts import find_checkout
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
    with nullcontext() if dry_run else home.lock(LOCK):
        repo, guidance, _ = _read(store, root)
        before = receipts(home).get(str(root)) or Receipt(repo, [], [])
        edits = _needed(e for each in targets for e in _plan(root, each, guidance, before))
        if not dry_run:
            receipt = Receipt(repo, sorted({*before.targets, *names}), before.skills)
            _note(store, root, receipt, guidance)
            for edit in edits:
                edit.carry_out()
    if edits and not dry_run:
        facts, skills = (tuple(x.id for x in each) for each in (guidance.facts, guidance.skills))
        store.log.append([MemoryApplied(repo, tuple(names), facts, skills)])
    counts = len(guidance.facts), len(guidance.skills)
    left_out = guidance.private, guidance.omitted, guidance.drafts
    return Applied(str(root), repo, names, [_change(root, e) for e in edits], *counts, *left_out)


def refresh_checkouts(store: Store) -> Refreshed:
    report = Refreshed()
    try:
        with store.home.lock(LOCK):
            for folder, receipt in receipts(store.home).items():
                found = find_checkout(root := Path(folder))
                if found and found.root == root:
                    _refresh(store, root, receipt, found.repo, report)
    except (LedgerError, OSError) as error:
        report.problems.append(_problem(error))
    return report


def _refresh(store: Store, root: Path, receipt: Receipt, identity: str, report: Refreshed) -> None:
    repo, guidance, names = _read(store, root)
    if receipt.repo != identity and names.get(receipt.repo, receipt.repo) != repo:
        report.problems.append(f"{root} is no longer {receipt.repo}. Run `ledger apply` there.")
        return
    _note(store, root, receipt, guidance)
    for target in targets_named(receipt.targets):
        try:
            if has_block(root, target):
                edits = _plan(root, target, guidance, receipt)
            else:  # Someone took the block out, or this branch has none: add nothing.
                edits = [e for e in plan_skills(root, target, guidance, receipt.skills)[0] if e.old]
            for edit in _needed(edits):
                edit.carry_out()
                report.changed.append(str(edit.path))
        except (LedgerError, OSError) as error:
            report.problems.append(_problem(error))


def _problem(error: LedgerError | OSError) -> str:
    """Without the hint of a refused `apply`, which says that nothing was changed."""
    cause = error.message if isinstance(error, LedgerError) else f"{error}."
    return f"{cause} Fix that, and run `ledger apply`."


def _read(store: Store, root: Path) -> tuple[str, Guidance, dict[str, str]]:
    with store.read() as reading:
        names = repo_names(reading)
        repo = scopes.resolve(root, names) or ""
        return repo, gather(reading, repo, root), names


def _note(store: Store, root: Path, receipt: Receipt, guidance: Guidance) -> None:
    """Before the files are written, so that a crash leaves none that we would not know again."""
    skills = sorted({*receipt.skills, *(skill.id for skill in guidance.skills)})
    save_receipt(store.home, root, Receipt(receipt.repo, receipt.targets, skills))


def _plan(root: Path, target: Target, guidance: Guidance, receipt: Receipt) -> list[Edit]:
    edits, folders = plan_skills(root, target, guidance, receipt.skills)
    return [plan_block(root, target, guidance, folders), *edits]


def _needed(edits: Iterable[Edit]) -> list[Edit]:
    """Links may lead two targets to one file."""
    return list({edit.path: edit for edit in edits if edit.old != edit.new}.values())


def _change(root: Path, edit: Edit) -> FileChange:
    path, diff = str(edit.path.relative_to(root)), edit.diff(root)
    if edit.old is None:
        return FileChange(path, "create", diff)
    return FileChange(path, "remove" if edit.new is None else "update", diff)
