"""The unit that is summarised, archived and fetched back."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from ledger.schemas.conversations import Action, Outcome
from ledger.sources.text import ERROR_WORDS

Counter = Callable[[str], int]
"""The size of a text, in the unit of the budget."""

_ERROR_LINES = 3
_LINE_CHARS = 200


class ArchiveEntry(Struct, kw_only=True, gc=False):
    """One message, or with the role `tool`, one call and its output.

    `whole` is all of it, as archived. `cites` has the keys of the same turn as it is recorded.
    """

    id: str
    role: str
    text: str
    whole: str = ""
    tool: str = ""
    action: Action = "other"
    target: str = ""
    arguments: dict[str, Any] = {}
    outcome: Outcome = "ok"
    cites: tuple[str, ...] = ()


def clipped(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"


def telling_lines(entry: ArchiveEntry) -> list[str]:
    """What a call's output comes to: its first errors, and how it ended."""
    lines = [line.strip() for line in entry.text.splitlines() if line and not line.isspace()]
    errors: list[str] = []
    lowered = entry.text.lower()
    # A pipe hides the exit code, so a command that succeeded may report errors too.
    if words := [word for word in ERROR_WORDS if word in lowered]:
        for line in lines:
            if any(map(line.lower().__contains__, words)) and line not in errors:
                errors.append(line)
                if len(errors) == _ERROR_LINES:
                    break
    opening = [] if errors or entry.outcome == "ok" else lines[:2]
    return [clipped(line, _LINE_CHARS) for line in dict.fromkeys([*opening, *errors, *lines[-1:]])]
