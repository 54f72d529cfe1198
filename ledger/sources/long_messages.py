"""Keeps a message whole that is too long for one event. Hooks and imports cut it alike."""

from collections.abc import Sequence

from msgspec.structs import replace

from ledger.log.redaction import redact
from ledger.schemas.conversations import MessageRecorded
from ledger.sources.records import Turn

MESSAGE_PART_CHARS = 150_000
"""At six bytes a character at worst, a part stays under the limit on an event's size."""


def split_long_message(turn: Turn) -> Sequence[Turn]:
    """Split a message that is too long for one event. Any other turn is returned whole."""
    if not isinstance(turn, MessageRecorded) or len(turn.text) <= MESSAGE_PART_CHARS:
        return (turn,)
    text = redact(turn.text)  # First, or a cut could hide half of a secret from the rules.
    return [
        replace(
            turn,
            text=text[start : start + MESSAGE_PART_CHARS],
            key=f"{turn.key}+{start}" if start else turn.key,
        )
        for start in range(0, len(text), MESSAGE_PART_CHARS)
    ]
