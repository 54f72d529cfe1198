"""Files in a host's folder that are wholly ours: the skill, and plugins written in JavaScript."""

import json
import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

PLUGINS = Path(__file__).with_name("plugins")
SKILL = PLUGINS / "claude-code/skills/ledger/SKILL.md"

_MARK = "`ledger hooks install` wrote this file, and `ledger hooks uninstall` removes it."
_COMMAND = re.compile(r"(?m)^const COMMAND = (\[.*\]);$")


class _OwnFile:
    def parts(self, text: str) -> list[str]:
        return []

    def without_ours(self, text: str, there_before: Collection[str]) -> str:
        return ""

    def is_blank(self, text: str) -> bool:
        return not text


class Skill(_OwnFile):
    """A skill of the same name without our last line is the user's, and is left alone."""

    def commands(self, text: str) -> dict[str, str]:
        return {"skill": ""} if _MARK in text else {}

    def with_ours(self, text: str, command: str) -> str:
        if text and _MARK not in text:
            return text
        return f"{SKILL.read_text('utf-8')}\n<!-- {_MARK} -->\n"


class ScriptPlugin(_OwnFile):
    """The `sources` in one file, below a constant that holds the command."""

    def __init__(self, events: Sequence[str], *sources: str) -> None:
        self.events = list(events)
        self.sources = sources

    def commands(self, text: str) -> dict[str, str]:
        found = _MARK in text and _COMMAND.search(text)
        words = map(str, json.loads(found[1])) if found else ()
        return dict.fromkeys(self.events, shlex.join(words)) if found else {}

    def with_ours(self, text: str, command: str) -> str:
        if text and _MARK not in text:
            raise ValueError("it holds another plugin")
        head = f"// {_MARK}\nconst COMMAND = {json.dumps(shlex.split(command))};\n"
        return "\n".join([head, *((PLUGINS / name).read_text("utf-8") for name in self.sources)])
