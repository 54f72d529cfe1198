"""The files that a checkout should have, as changes. Nothing outside the checkout is touched."""

import difflib
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.home import rewrite_file
from ledger.publishing import guidance as wording
from ledger.publishing.blocks import find_block, with_block
from ledger.publishing.guidance import Guidance
from ledger.publishing.targets import TARGETS, Target

SKILL_FILE = "SKILL.md"
_UNCHANGED = "Nothing was changed."


class Edit(Struct, frozen=True):
    """`path` has no symlink in it. None stands for no file."""

    path: Path
    old: bytes | None
    new: bytes | None

    def diff(self, root: Path) -> str:
        name = self.path.relative_to(root)
        old, new = ((x or b"").decode(errors="replace").splitlines() for x in (self.old, self.new))
        sides = (f"a/{name}" if self.old else os.devnull, f"b/{name}" if self.new else os.devnull)
        return "\n".join(difflib.unified_diff(old, new, *sides, lineterm=""))

    def carry_out(self) -> None:
        if self.new is None:
            self.path.unlink(missing_ok=True)
            with suppress(OSError):  # Whatever else is in the folder is someone else's.
                self.path.parent.rmdir()
            return
        rewrite_file(self.path, self.new)


def has_block(root: Path, target: Target) -> bool:
    return _has_block(_instructions(root, target))


def plan(root: Path, target: Target, guidance: Guidance, written: Collection[str]) -> list[Edit]:
    edits, folders = plan_skills(root, target, guidance, written)
    return [plan_block(root, target, guidance, folders), *edits]


def plan_update(
    root: Path, target: Target, guidance: Guidance, written: Collection[str]
) -> list[Edit]:
    """Where someone took the block out, or this branch has none, nothing is added."""
    if has_block(root, target):
        return plan(root, target, guidance, written)
    return [edit for edit in plan_skills(root, target, guidance, written)[0] if edit.old]


def needed(edits: Iterable[Edit]) -> list[Edit]:
    """Links may lead two targets to one file."""
    return list({edit.path: edit for edit in edits if edit.old != edit.new}.values())


def plan_skills(
    root: Path, target: Target, guidance: Guidance, written: Collection[str]
) -> tuple[list[Edit], dict[str, str]]:
    """The edits, and each skill's folder. `written` are skills that this machine once put there.

    A folder is ours if its file names a skill of this ledger's. A colleague's ledger has others.
    """
    parent = _inside(root, target.skills)
    ours, taken = {}, set()
    for folder in sorted(parent.iterdir()) if parent.is_dir() else ():
        file = folder / SKILL_FILE
        content = None if folder.is_symlink() or file.is_symlink() else _read(file)
        id = wording.skill_in(content or b"")
        if id in guidance.known_skills or id in written:
            ours[folder.name] = content
        else:
            taken.add(folder.name.lower())
    edits, names = [], {}
    for skill in guidance.skills:
        name = next((name for name in wording.folder_names(skill) if name not in taken), None)
        if name is None:
            raise InvalidInputError(
                f"{parent} already has other skills named as {skill.name!r} would be.",
                f"{_UNCHANGED} Rename it with `ledger edit {skill.id}`.",
            )
        taken.add(name)
        names[skill.id] = name
        old, new = ours.pop(name, None), wording.skill_file(skill, name)
        if old and b"\r\n" in old:  # As git checks it out under `core.autocrlf`.
            new = new.replace(b"\n", b"\r\n")
        edits.append(Edit(parent / name / SKILL_FILE, old, new))
    edits += (Edit(parent / name / SKILL_FILE, old, None) for name, old in ours.items())
    return edits, names


def plan_block(root: Path, target: Target, guidance: Guidance, names: dict[str, str]) -> Edit:
    path = _instructions(root, target)
    _has_block(path)
    # A file that several agents share through links must read the same whichever is applied.
    is_shared = sum(os.path.realpath(root / each.file) == str(path) for each in TARGETS) > 1
    links = {
        id: f"`{name}`" if is_shared else f"`{target.skills}/{name}/{SKILL_FILE}`"
        for id, name in names.items()
    }
    text = wording.block(guidance, None if is_shared else target.agent, links)
    old = _read(path)
    return Edit(path, old, with_block(old or target.preamble.encode(), text))


def _has_block(path: Path) -> bool:
    try:
        return find_block(_read(path) or b"") is not None
    except ValueError as error:
        raise InvalidInputError(
            f"{path} cannot be used: {error}.", f"{_UNCHANGED} Fix that file, and apply again."
        ) from error


def _instructions(root: Path, target: Target) -> Path:
    path = _inside(root, target.file)
    if path.suffix.lower() not in (".md", ".mdc") or (os.path.lexists(path) and not path.is_file()):
        raise InvalidInputError(f"{root / target.file} is not a Markdown file.", _UNCHANGED)
    return path


def _inside(root: Path, relative: str) -> Path:
    path = Path(os.path.realpath(root / relative))
    if not path.is_relative_to(root) or ".git" in path.relative_to(root).parts:
        raise InvalidInputError(
            f"{root / relative} leads out of the checkout's files, to {path}.",
            f"{_UNCHANGED} Replace the link, or leave out that target.",
        )
    folders = path.parents if path.suffix else (path, *path.parents)
    if blocking := next((f for f in folders if os.path.lexists(f) and not f.is_dir()), None):
        raise InvalidInputError(f"{blocking} is not a folder.", _UNCHANGED)
    return path


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
