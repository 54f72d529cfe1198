"""Keeps a message whole that is too long for one event."""

import msgspec
from msgspec.structs import replace

from ledger.log.format import MAX_BODY_BYTES
from ledger.log.redaction import redact
from ledger.schemas.conversations import MessageRecorded

_ROOM_BYTES = MAX_BODY_BYTES * 9 // 10
"""The rest is for the event's other fields, and for the marks of redaction."""
_PART_CHARS = _ROOM_BYTES // len(r"\u0000")


def in_parts(message: MessageRecorded) -> list[MessageRecorded]:
    """The message, or several in a row whose texts add up to its own."""
    if len(msgspec.json.encode(message.text)) <= _ROOM_BYTES:
        return [message]
    text = redact(message.text)  # Half a secret would go unrecognised.
    parts: list[MessageRecorded] = []
    start = 0
    while start < len(text):
        end = start + _PART_CHARS
        if end < len(text):
            end = max(text.rfind(gap, end - _PART_CHARS // 2, end) for gap in "\n ") + 1 or end
        key = f"{message.key}:{len(parts) + 1}" if parts else message.key
        # Nobody types this much, and a part cannot show that it is the middle of a paste.
        pasted = message.role == "user"
        parts.append(replace(message, key=key, text=text[start:end], scripted=pasted))
        start = end
    return parts
