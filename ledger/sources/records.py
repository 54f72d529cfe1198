"""What readers yield."""

from msgspec import Struct

from ledger.schemas.base import Event
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, TokensUsed, ToolCalled
from ledger.sources.bookmarks import Bookmark

Turn = MessageRecorded | ToolCalled


class Conversation(Struct):
    """One session, with its turns in order. Every event has a key.

    It is whole unless it was read from a bookmark at `first_line`. `bookmark` is for the next time.
    """

    session: SessionRecorded
    turns: list[Turn]
    usage: list[TokensUsed] = []
    first_line: int = 0
    bookmark: Bookmark | None = None


class Problem(Struct, frozen=True):
    """A line or record that could not be read. `reason` never quotes it."""

    line: int | None
    reason: str


class Ignored(Struct, frozen=True):
    """Well-formed records of a kind that the reader does not know."""

    kind: str
    count: int = 1


Record = Conversation | Event | Problem | Ignored
"""A bare event is for sources that hold something other than conversations."""
