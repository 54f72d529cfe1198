"""What Gemini CLI's own files say that its hooks do not.

They are found from a session's transcript, which lies in `.gemini/tmp/PROJECT/chats`.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

_RECENT_INPUTS = 20
"""Other terminals in the same project add to the same history."""
_BUILT_IN_CODING_AGENTS = ("generalist", "codebase_investigator")


class _Input(Struct):
    message: str = ""


def recent_inputs(transcript: str | None) -> list[str] | None:
    """What was last typed in this project, newest first. None if there is no knowing."""
    if not (transcript and (chats := Path(transcript).parent).name == "chats"):
        return None
    with suppress(OSError, msgspec.DecodeError):
        entries = msgspec.json.decode(chats.with_name("logs.json").read_bytes(), type=list[_Input])
        return [entry.message for entry in reversed(entries[-_RECENT_INPUTS:])]
    return []


def custom_commands(transcript: str | None, cwd: str | None) -> Iterator[tuple[str, str]]:
    """The last part of each command's name, and its template."""
    for path in _definitions("commands/**/*.toml", transcript, cwd):
        with suppress(OSError, ValueError, KeyError):
            yield path.stem, str(msgspec.toml.decode(path.read_text("utf-8-sig"))["prompt"])


def is_local_agent(name: str, transcript: str | None, cwd: str | None) -> bool:
    """A definition may take a built-in name, and any of several may be the one in force."""
    is_named = re.compile(rf"(?m)^[ -]*name:\s*['\"]?{re.escape(name)}['\"]?\s*$").search
    texts = []
    for path in _definitions("agents/*.md", transcript, cwd):
        with suppress(OSError, ValueError):
            texts.append(path.read_text("utf-8-sig"))
    definitions = list(filter(is_named, texts))
    if any("agent_card" in text for text in definitions):
        return False
    return bool(definitions) or name in _BUILT_IN_CODING_AGENTS


def _definitions(pattern: str, transcript: str | None, cwd: str | None) -> Iterator[Path]:
    """The user's, the project's and those of extensions."""
    for folder in (*Path(transcript or "").parents[3:4], *([Path(cwd, ".gemini")] if cwd else ())):
        yield from folder.glob(pattern)
        yield from folder.glob(f"extensions/*/{pattern}")
