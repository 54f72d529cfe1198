"""Finds what was taken back in a transcript whose records each name their parent."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct


class Rewind(Struct, frozen=True):
    """Turns that were taken back: the redacted `prompt` that began them, and the host's times."""

    session: str
    prompt: str
    first: datetime
    last: datetime


class RecordTree:
    """A rewind shows as a second prompt that follows the same record as an earlier one.

    No other branching is one. Parallel results, progress reports and a resumed session's filler
    all branch too, and a parent may never have been written.
    """

    def __init__(self) -> None:
        self._lines: dict[str, int] = {}
        self._children: dict[str | None, list[str]] = defaultdict(list)
        self._last_messages: dict[str | None, str | None] = {None: None}
        self._prompts: dict[str | None, list[str]] = defaultdict(list)

    def add(
        self, id: str, parent: str | None, line: int, *, is_message: bool, is_prompt: bool
    ) -> None:
        """Records that are no message, such as a hook's output, may lie between two that are."""
        if id in self._lines:
            return
        if is_prompt and parent in self._last_messages:
            self._prompts[self._last_messages[parent]].append(id)
        self._lines[id] = line
        self._children[parent].append(id)
        passes_on = not is_message and parent in self._last_messages
        self._last_messages[id] = self._last_messages[parent] if passes_on else id

    @property
    def has_opening_prompt(self) -> bool:
        """Whether some prompt follows no message, and so may take back all that came before."""
        return None in self._prompts

    def withdrawn_lines(self) -> Iterator[int]:
        for parent, prompts in self._prompts.items():
            for prompt in prompts[:-1]:
                lines = self._branch(prompt)
                # A branch that goes on later was not given up: two terminals share the session.
                # Lone records with no parent are from a writer that keeps no chain.
                if max(lines) < self._lines[prompts[-1]] and (parent or len(lines) > 1):
                    yield from lines

    def _branch(self, root: str) -> list[int]:
        ids = [root]
        for id in ids:
            ids += (child for child in self._children[id] if self._lines[child] > self._lines[id])
        return [self._lines[id] for id in ids]
