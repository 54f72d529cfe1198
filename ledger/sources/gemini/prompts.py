"""Who spoke in a prompt of Gemini CLI or Qwen Code.

Hooks and transcripts get a prompt as the model will, with commands expanded and files attached, and
no word of where it came from. But whatever is typed in the terminal is first added to the project's
input history, `logs.json`. So a prompt is a person's only if it is found there.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from ledger.sources.speakers import Markup, Speech, who_spoke
from ledger.sources.templates import expands_to

RECENT_INPUTS = 20
"""How far back a hook looks. Other terminals in the same project add to the same history."""

_STEERING = r"(?s)User steering update:\n<user_input>\n(.*)\n</user_input>\nInternal instruction:"
_REWRITTEN = r"\\?@(?:\\.|\S)*|\s"
"""The host resolves each `@path` in a prompt, and changes the space around it."""
_PLACEHOLDER = r"\{\{args\}\}|[!@]\{(?:[^{}]|\{+[^{}]*\}+)*\}"


class _Input(Struct):
    message: str = ""


class TypedInputs:
    """What an input history holds, or its `latest` lines."""

    def __init__(self, markup: Markup, history: bytes, latest: int = 0) -> None:
        self.markup = markup
        self.lines: list[str] = []
        """Newest first."""
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            entries = msgspec.json.decode(history, type=list[_Input])
            self.lines = [entry.message for entry in reversed(entries[-latest:])]
        # A skill and `/plan` send their arguments as the prompt.
        commands = (re.match(r"(?s)/\S+\s+(.+)", line) for line in self.lines)
        typed = [*self.lines, *(command[1] for command in commands if command)]
        self._by_words = {self._words(line): line for line in reversed(typed)}

    def speech(self, prompt: str, commands: Iterable[tuple[str, str]] = ()) -> Speech:
        if steering := re.match(_STEERING, prompt):
            return who_spoke(self.markup, steering[1])
        if not (words := self._words(prompt)):
            return who_spoke(self.markup, prompt, scripted=words not in self._by_words)
        if words in self._by_words:
            return who_spoke(self.markup, self._by_words[words])
        for name, template in commands:
            if expands_to(template, prompt, _PLACEHOLDER):
                call = re.compile(rf"(?s)/(?:\S+[.:])?{re.escape(name)}(?!\S)(.*)")
                given = (found[1].strip() for found in map(call.match, self.lines) if found)
                return who_spoke(self.markup, next((w for w in given if w and w in prompt), ""))
        return who_spoke(self.markup, prompt, scripted=True)

    def _words(self, text: str) -> str:
        return re.sub(_REWRITTEN, "", who_spoke(self.markup, text).text)


def without_history(markup: Markup, prompt: str) -> Speech:
    """For a transcript that has been moved away from its input history."""
    steering = re.match(_STEERING, prompt)
    return who_spoke(markup, steering[1] if steering else prompt)


def custom_commands(transcript: str | None, cwd: str | None) -> Iterator[tuple[str, str]]:
    """The last part of each command's name, and its template."""
    for path in definitions("commands/**/*.toml", transcript, cwd):
        with suppress(OSError, ValueError, KeyError):
            yield path.stem, str(msgspec.toml.decode(path.read_text("utf-8-sig"))["prompt"])


def definitions(pattern: str, transcript: str | None, cwd: str | None) -> Iterator[Path]:
    """The user's, the project's and those of extensions."""
    for folder in (*Path(transcript or "").parents[3:4], *([Path(cwd, ".gemini")] if cwd else ())):
        yield from folder.glob(pattern)
        yield from folder.glob(f"extensions/*/{pattern}")
