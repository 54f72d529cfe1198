"""The files that a checkout should have, as changes. Nothing outside the checkout is touched."""

import difflib
import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.home import rewrite_file
from ledger.store.applied import guidance as wording
from ledger.store.applied.blocks import (
    Part,
    block_of,
    find_block,
    inline,
    items_in,
    outside_block,
    parts_in,
    with_block,
    without_items,
)
from ledger.store.applied.guidance import Guidance
from ledger.store.applied.placement import AGENTS, codex_room_bytes, place
from ledger.store.applied.targets import CODEX, PREAMBLES, TARGETS, Target

SKILL_FILE = "SKILL.md"
_UNCHANGED = "Nothing was changed."
_SKILL = re.compile(r"`(?:\.\w+/skills/)?([a-z0-9-]+)(?:/SKILL\.md)?`: ")
_PART_BYTES = 48
"""For the line that names a part's author."""


class FileEdit(Struct, frozen=True):
    """`path` has no symlink in it. None stands for no file, and a link's `new` is where it leads.

    `facts` are the ids of those that the file will hold, and `omitted` had no room.
    """

    path: Path
    old: bytes | None
    new: bytes | None
    facts: tuple[str, ...] = ()
    omitted: tuple[str, ...] = ()
    is_link: bool = False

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
        elif self.is_link:
            self.path.unlink(missing_ok=True)
            self.path.symlink_to(os.fsdecode(self.new))
        else:
            rewrite_file(self.path, self.new)


class Planner:
    """Plans for one checkout. `written` are the skills that release 0.1.0 put there from here."""

    def __init__(self, root: Path, guidance: Guidance, written: Collection[str]) -> None:
        self.root = root
        self.guidance = guidance
        self.written = written
        self.links: dict[str, Path] = {}

    def apply(self, targets: Iterable[Target]) -> list[FileEdit]:
        """Every edit, also those that would change nothing."""
        edits = []
        for target in targets:
            placement = place(self.root, target, holders(self.root, target), self._is_theirs)
            if placement.vacated:
                edits.append(FileEdit(path := self.root / placement.vacated, _read(path), None))
            if placement.linked:
                path, [name] = self.root / AGENTS, placement.files
                self.links[AGENTS] = _instructions(self.root, name)
                edits.append(FileEdit(path, _read(path), os.fsencode(name), is_link=True))
            pointers = "".join(f"Also follow `{inline(name)}`.\n" for name in placement.also_read)
            edits += self._plan(target, placement.files, pointers)
        return edits

    def update(self, target: Target) -> list[FileEdit]:
        """Where someone took the block out, or this branch has none, nothing is added."""
        files = holders(self.root, target)
        return [edit for edit in self._plan(target, files) if files or edit.old]

    def _plan(self, target: Target, files: list[str], preamble: str = "") -> list[FileEdit]:
        edits, folders = self._skills(target)
        blocks = (self._block(target, name, folders, preamble) for name in files)
        return [*blocks, *edits]

    def _skills(self, target: Target) -> tuple[list[FileEdit], dict[str, str]]:
        """The edits, and each skill's folder."""
        parent = _inside(self.root, target.skills)
        ours, taken, names = {}, set(), {}
        for folder in sorted(parent.iterdir()) if parent.is_dir() else ():
            if content := self._own_skill(folder):
                ours[folder.name] = content
            else:
                taken.add(folder.name.lower())
                if not folder.is_symlink():  # A colleague may have published the same skill.
                    names[wording.skill_in(_read(folder / SKILL_FILE) or b"")[0]] = folder.name
        edits = []
        for skill in self.guidance.skills:
            if skill.id in names:
                continue
            name = next((name for name in wording.folder_names(skill) if name not in taken), None)
            if name is None:
                raise InvalidInputError(
                    f"{parent} already has other skills named as {skill.name!r} would be.",
                    f"{_UNCHANGED} Rename it with `ledger edit {skill.id}`.",
                )
            taken.add(name)
            names[skill.id] = name
            old = ours.pop(name, None)
            author = wording.skill_in(old or b"")[1] or self.guidance.author.name
            new = wording.skill_file(skill, name, author)
            if old and b"\r\n" in old:  # As git checks it out under `core.autocrlf`.
                new = new.replace(b"\n", b"\r\n")
            edits.append(FileEdit(parent / name / SKILL_FILE, old, new))
        edits += (FileEdit(parent / name / SKILL_FILE, old, None) for name, old in ours.items())
        return edits, names

    def _own_skill(self, folder: Path) -> bytes | None:
        file, author = folder / SKILL_FILE, self.guidance.author
        content = None if folder.is_symlink() or file.is_symlink() else _read(file)
        id, name = wording.skill_in(content or b"")
        if name or not id:
            return content if author.is_named(name) else None
        return content if id in self.written or author.wrote_unnamed_skill(id) else None

    def _block(self, target: Target, file: str, folders: dict[str, str], preamble: str) -> FileEdit:
        path = _instructions(self.root, file)
        _has_block(path)
        old = _read(path)
        content = old or PREAMBLES.get(file, preamble).encode()
        # A file that several agents share through links must read the same whichever is applied.
        readers = [each for each in TARGETS if path in map(self._resolve, each.files)]
        is_shared = len(readers) > 1
        parts, position = self._parts(content)
        said = {item for _, text in parts for item in items_in(text)}
        links = {
            id: name if is_shared else f"{target.skills}/{name}/{SKILL_FILE}"
            for id, name in folders.items()
        }
        skills = [wording.skill_item(skill, links[skill.id]) for skill in self.guidance.skills]
        name = parts[position][0]

        def with_facts(facts: list[wording.PublishedFact]) -> bytes:
            text = wording.markdown(facts, [item for item in skills if item not in said])
            parts[position] = name, text
            return with_block(content, block_of(parts))

        offered = self.guidance.facts[None if is_shared else target.agent]
        new = [fact for fact in offered if fact.text not in said]
        room = wording.MAX_FACT_BYTES
        if CODEX in readers:
            room = min(room, codex_room_bytes(self.root) - len(with_facts([])) - _PART_BYTES)
            if room < 0 and not _has_block(path):
                raise InvalidInputError(
                    f"{path} leaves no room within what Codex reads of a project's instructions.",
                    f"{_UNCHANGED} Shorten it, or raise Codex's `project_doc_max_bytes`.",
                )
        chosen = wording.fitting(new, room)
        omitted = tuple(fact.id for fact in new if fact not in chosen)
        held = tuple(fact.id for fact in offered if fact.id not in omitted)
        return FileEdit(path, old, with_facts(chosen), held, omitted)

    def _parts(self, content: bytes) -> tuple[list[Part], int]:
        """A block's parts with our own lines taken out, and which of them is ours."""
        author = self.guidance.author
        (_, unnamed), *named = parts_in(content)
        skills = {item: found for item in items_in(unnamed) if (found := self._folder_in(item))}
        own = author.own_unnamed([item for item in items_in(unnamed) if item not in skills])
        own |= {item for item, folder in skills.items() if self._own_skill(folder)}
        parts = [("", without_items(unnamed, own))]
        parts += ((name, "" if author.is_named(name) else text) for name, text in named)
        parts.append((author.name, ""))
        ours = (index for index, (name, _) in enumerate(parts) if author.is_named(name))
        return parts, next(ours, len(parts) - 1)

    def _folder_in(self, item: str) -> Path | None:
        """The folder of the skill that a line lists, if it lists one."""
        match = _SKILL.match(item)
        folders = (self.root / each.skills / match[1] for each in TARGETS) if match else ()
        return next(filter(Path.is_dir, folders), None)

    def _is_theirs(self, name: str) -> bool:
        path = self.root / name
        if (content := _read(path)) is None or path.is_symlink():
            return path.is_symlink()
        with suppress(ValueError):
            if find_block(content) and not outside_block(content).strip():
                return any(text for _, text in self._parts(content)[0])
        return True

    def _resolve(self, name: str) -> Path:
        return self.links.get(name) or Path(os.path.realpath(self.root / name))


def holders(root: Path, target: Target) -> list[str]:
    """The target's files that have a block."""
    present = (name for name in target.files if os.path.lexists(root / name))
    return [name for name in present if _has_block(_instructions(root, name))]


def needed(edits: Iterable[FileEdit]) -> list[FileEdit]:
    """Links may lead two targets to one file."""
    return list({edit.path: edit for edit in edits if edit.old != edit.new}.values())


def _has_block(path: Path) -> bool:
    try:
        return find_block(_read(path) or b"") is not None
    except ValueError as error:
        raise InvalidInputError(
            f"{path} cannot be used: {error}.", f"{_UNCHANGED} Fix that file, and apply again."
        ) from error


def _instructions(root: Path, name: str) -> Path:
    path = _inside(root, name)
    is_text = path.suffix.lower() in (".md", ".mdc") or path.name == ".cursorrules"
    if not is_text or (os.path.lexists(path) and not path.is_file()):
        raise InvalidInputError(f"{root / name} is not a Markdown file.", _UNCHANGED)
    return path


def _inside(root: Path, relative: str) -> Path:
    path = Path(os.path.realpath(root / relative))
    if not path.is_relative_to(root) or ".git" in path.relative_to(root).parts:
        raise InvalidInputError(
            f"{root / relative} leads out of the checkout's files, to {path}.",
            f"{_UNCHANGED} Replace the link, or leave out that target.",
        )
    folders = path.parents if "." in path.name else (path, *path.parents)
    if blocking := next((f for f in folders if os.path.lexists(f) and not f.is_dir()), None):
        raise InvalidInputError(f"{blocking} is not a folder.", _UNCHANGED)
    return path


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
