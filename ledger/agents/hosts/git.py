"""Our lines in a repository's `post-commit` hook, as functions from text to text."""

import re
import subprocess
from collections.abc import Collection
from pathlib import Path

from ledger.sources.repos.checkouts import GIT_TIMEOUT_SECONDS

EVENT = "post-commit"
_SHEBANG = "#!/bin/sh\n"
_MARK = "# ledger: catch up after a commit. `ledger hooks uninstall git` removes these two lines.\n"
_QUIETLY = " </dev/null >/dev/null 2>&1 || true\n"
_OURS = re.compile(f"{re.escape(_MARK)}(.*){re.escape(_QUIETLY)}")
_SHELL = re.compile(r"#!.*\b(?:ba|da|k|z|a)?sh\b")


def hook_file(folder: Path) -> Path | None:
    """Where git looks, which `core.hooksPath` may have moved. None outside a repository."""
    try:
        found = subprocess.run(
            ["git", "-C", str(folder), "rev-parse", "--git-path", f"hooks/{EVENT}"],
            capture_output=True,
            text=True,
            timeout=GIT_TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return (folder / found.stdout.removesuffix("\n")).absolute()


class Script:
    """The counterpart of `HookSettings` for a shell script."""

    def __init__(self) -> None:
        self.events = [EVENT]

    def commands(self, text: str) -> dict[str, str]:
        return {EVENT: found[1]} if (found := _OURS.search(text)) else {}

    def parts(self, text: str) -> list[str]:
        return []

    def with_ours(self, text: str, command: str) -> str:
        """Ours go first, since the script may end in `exit` or `exec`."""
        text, lines = _OURS.sub("", text) or _SHEBANG, _MARK + command + _QUIETLY
        if not text.startswith("#!"):
            return lines + text
        if not _SHELL.match(text):
            raise ValueError(f"it is not a shell script, so have it run `{command}` itself")
        first, _, rest = text.partition("\n")
        return f"{first}\n{lines}{rest}"

    def without_ours(self, text: str, there_before: Collection[str]) -> str:
        return _OURS.sub("", text)

    def is_blank(self, text: str) -> bool:
        return text == _SHEBANG
