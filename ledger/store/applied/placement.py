"""Which file gets the block, so that its agent reads it and no agent stops reading another.

Several agents read only the first of these that they find:

| Agent       | In order                                                                        |
|-------------|---------------------------------------------------------------------------------|
| Claude Code | any `CLAUDE.md`; `AGENTS.md`, also above and below. `.claude/rules/` is extra   |
| Codex       | `AGENTS.override.md`; `AGENTS.md`; its `project_doc_fallback_filenames`         |
| Hermes      | `AGENTS.override.md`; `AGENTS.md`; `CLAUDE.md`; `.cursorrules`, `.cursor/rules` |
| OpenCode    | `AGENTS.md`; `CLAUDE.md`; `CONTEXT.md`                                          |
| Zed         | `.github/copilot-instructions.md`; `AGENTS.md`; `CLAUDE.md`; `GEMINI.md`        |

Cursor and Copilot add up all the files that they know.
"""

import os
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from ledger.codebase.git import Git
from ledger.store.applied.targets import (
    CLAUDE,
    CLAUDE_RULE,
    CODEX,
    COPILOT,
    COPILOT_RULE,
    CURSOR_RULE,
    Target,
)

AGENTS, OVERRIDE = CODEX.files
_LAST_RESORTS = ("CONTEXT.md", ".cursorrules")


class Placement(Struct, frozen=True):
    """The `files` for the block. `AGENTS.md` may become a link to one, or point to `also_read`.

    `vacated` held our lines alone, and hid someone's instructions.
    """

    files: list[str]
    linked: bool = False
    also_read: list[str] = []
    vacated: str | None = None


class _CodexSettings(Struct):
    project_doc_max_bytes: int = 32 * 1024
    project_doc_fallback_filenames: list[str] = []


def place(
    root: Path, target: Target, holders: list[str], is_theirs: Callable[[str], bool]
) -> Placement:
    """`holders` have a block already. A file `is_theirs` if it is there, and not ours alone."""
    if target is CODEX:
        return _for_codex(root, is_theirs)
    usual = target.files[0]
    if target is CLAUDE and holders == [usual] and not is_theirs(usual):
        hides = any(map(is_theirs, _behind_claude_md(root)))
        return Placement([CLAUDE_RULE], vacated=usual) if hides else Placement(holders)
    if found := holders or [name for name in target.files if is_theirs(name)][:1]:
        return Placement(found)
    if target is CLAUDE and _behind_claude_md(root):
        return Placement([CLAUDE_RULE])
    if target is COPILOT and _present(root, "AGENT.md", AGENTS, "CLAUDE.md", "GEMINI.md"):
        return Placement([COPILOT_RULE])
    return Placement([usual])


def codex_room_bytes(root: Path) -> int:
    """How much of the top file Codex can read and still read all that lies below it."""
    nested = {(root / name).parent: (root / name).stat().st_size for name in _nested(root)}
    chains = (sum(nested.get(above, 0) for above in (each, *each.parents)) for each in nested)
    return _codex_settings(root).project_doc_max_bytes - max(chains, default=0)


def _for_codex(root: Path, is_theirs: Callable[[str], bool]) -> Placement:
    if _present(root, OVERRIDE):  # It is one person's, so the others still need `AGENTS.md`.
        return Placement(_present(root, AGENTS, OVERRIDE))
    if is_theirs(AGENTS):
        return Placement([AGENTS])
    fallbacks = _codex_settings(root).project_doc_fallback_filenames
    hidden = list(filter(is_theirs, _present(root, *fallbacks, "CLAUDE.md", *_LAST_RESORTS)))
    if hidden:
        return Placement(hidden[:1], linked=True)
    return Placement([AGENTS], also_read=[*_present(root, "GEMINI.md"), *_cursor_rules(root)])


def _behind_claude_md(root: Path) -> list[str]:
    above = (str(folder / AGENTS) for folder in root.parents)
    names = (*CODEX.files, f".claude/{AGENTS}", "GEMINI.md", *_LAST_RESORTS, *above)
    return [*_present(root, *names), *_nested(root), *_cursor_rules(root)]


def _nested(root: Path) -> list[str]:
    """An override is listed after the file that it stands in for."""
    patterns = (f"*/{name}" for name in CODEX.files)
    listed = Git(root).fields("ls-files", "--cached", "--others", "--exclude-standard", *patterns)
    return _present(root, *sorted(listed))


def _cursor_rules(root: Path) -> list[str]:
    found = (str(path.relative_to(root)) for path in root.glob(".cursor/rules/*.mdc"))
    return sorted(set(found) - {CURSOR_RULE})


def _present(root: Path, *names: str) -> list[str]:
    return [name for name in names if os.path.isfile(root / name)]


def _codex_settings(root: Path) -> _CodexSettings:
    settings: dict[str, object] = {}
    for folder in (Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex"), root / ".codex"):
        with suppress(OSError, ValueError):
            settings |= tomllib.loads((folder / "config.toml").read_text("utf-8-sig"))
    with suppress(msgspec.ValidationError):
        return msgspec.convert(settings, _CodexSettings)
    return _CodexSettings()
