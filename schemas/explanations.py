"""What was written down about a repo outside any conversation."""

from typing import Literal

from ledger.schemas.base import Event, Text


class ExplanationRecorded(Event, frozen=True, tag="explanation.recorded"):
    """A commit's message, or a section of an agent's memory file, that a lesson quotes.

    `name` is the commit's id or the file's path. `files` are those that the commit changed.
    """

    repo: Text
    medium: Literal["commit", "memory"]
    name: Text
    text: Text
    files: tuple[str, ...] = ()
