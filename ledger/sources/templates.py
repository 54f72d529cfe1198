"""Knows a custom command again, where its host records only the prompt that it expands to.

A checkout may bring commands of its own, so their words must not pass for a person's.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_FRONT_MATTER = r"(?s)\A---\n.*?\n---\s*\n"
_PLACEHOLDER = r"\$(?:ARGUMENTS|\d+|@|\{[^{}]*\})|!`[^`]+`"


def expands_to(template: str, prompt: str, placeholder: str = _PLACEHOLDER) -> bool:
    first, *rest = pieces = [piece.strip() for piece in re.split(placeholder, template)]
    return any(pieces) and prompt.lstrip().startswith(first) and all(p in prompt for p in rest)


def markdown_templates(folders: Iterable[Path]) -> list[str]:
    templates = []
    for folder in folders:
        for path in folder.glob("**/*.md") if folder.is_absolute() else ():
            with suppress(OSError, ValueError):
                if path.is_file():
                    templates.append(re.sub(_FRONT_MATTER, "", path.read_text("utf-8-sig")))
    return templates
