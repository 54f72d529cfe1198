"""The instruction files of a checkout that an agent is given whole when its session starts.

Files that it loads only on demand, such as rules for some paths, are not among them.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ledger.sources.repos.checkouts import locate
from ledger.text.markdown import replace_code_blocks

MAX_FILE_BYTES = 256_000
MAX_FILES = 100
MAX_IMPORT_DEPTH = 4

_LIMITS = {"codex": 32 * 1024, "hermes": 14_000}
"""How much of its files an agent is sure to read."""
_IMPORTERS = ("claude-code", "gemini")
_AGENTS = ("claude-code", "codex", "gemini", "cursor", "copilot")
_IMPORT = re.compile(r"(?<!\S)@([\w./-]+)")
_FRONT_MATTER = re.compile(r"---\n(.*?)\n---", re.DOTALL)


def instruction_files(folder: Path, agent: str | None) -> dict[str, str]:
    """Return the text of each by its path, for a session in `folder`. With no `agent`, anyone's."""
    folder = Path(os.path.realpath(folder))
    root, _ = locate(folder) or (folder, None)
    below = folder.relative_to(root).parts
    folders = [root.joinpath(*below[:depth]) for depth in range(len(below) + 1)]
    found: dict[Path, str] = {}
    for reader in [agent] if agent else _AGENTS:
        room = _LIMITS.get(reader, MAX_FILE_BYTES * MAX_FILES)
        for path in _files(reader, folders):
            room -= _add(found, root, path, room, MAX_IMPORT_DEPTH * (reader in _IMPORTERS))
    return {path.relative_to(root).as_posix(): text for path, text in found.items() if text}


def _files(agent: str, folders: list[Path]) -> Iterator[Path]:
    root = folders[0]
    if agent == "claude-code":
        own = _present(folders, "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
        yield from own or _present(folders, "AGENTS.md")
        yield from _rules(root, ".claude/rules/**/*.md", r"\A(?!(?s:.*)^paths:)")
    elif agent == "codex":
        for folder in folders:
            yield from _present([folder], "AGENTS.override.md", "AGENTS.md")[:1]
    elif agent == "gemini":
        yield from _present(folders, "GEMINI.md")
    elif agent == "cursor":
        yield from _present([root], "AGENTS.md", ".cursorrules")
        yield from _rules(root, ".cursor/rules/**/*.mdc", r"^alwaysApply: *true")
    elif agent == "copilot":
        yield from _present([root], ".github/copilot-instructions.md", "AGENTS.md")
        yield from _rules(root, ".github/instructions/*.md", r"^applyTo: *['\"]?\*\*['\"]? *$")
    elif agent in ("cline", "opencode", "pi", "qwen"):
        if not _present([root], "AGENTS.override.md"):  # pi would read that instead.
            yield from _present([root], "AGENTS.md")
    elif agent == "hermes":
        names = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".cursorrules")
        yield from _present(folders[-1:], *names)[:1]


def _present(folders: Iterable[Path], *names: str) -> list[Path]:
    return [folder / name for folder in folders for name in names if os.path.isfile(folder / name)]


def _rules(root: Path, pattern: str, always_applies: str) -> Iterator[Path]:
    for path in sorted(root.glob(pattern))[:MAX_FILES]:
        front = _FRONT_MATTER.match(_read(path, MAX_FILE_BYTES))
        if re.search(always_applies, front[1] if front else "", re.MULTILINE):
            yield path


def _add(found: dict[Path, str], root: Path, path: Path, room_bytes: int, depth: int) -> int:
    """Add a file and what it imports from within the checkout. Return the file's size."""
    path = Path(os.path.realpath(path))
    if room_bytes <= 0 or len(found) >= MAX_FILES or not path.is_relative_to(root):
        return 0
    text = _read(path, min(room_bytes, MAX_FILE_BYTES))
    if len(text) > len(found.get(path, "")):
        found[path] = text
        prose = re.sub(r"`[^`\n]*`", "", replace_code_blocks(text)) if depth else ""
        for name in _IMPORT.findall(prose):
            _add(found, root, path.parent / name.rstrip("."), room_bytes, depth - 1)
    return len(text.encode())


def _read(path: Path, max_bytes: int) -> str:
    """A file that cannot be read tells the agent nothing."""
    if not os.path.isfile(path):
        return ""
    try:
        with path.open("rb") as file:
            return file.read(max_bytes).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    except OSError:
        return ""
