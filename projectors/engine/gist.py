"""What an event says, in words."""

import msgspec

from ledger.log.format import LOST
from ledger.projectors.engine.reader import EventRow
from ledger.schemas.conversations import MessageRecorded, ToolCalled

_BOOKKEEPING = ("type", "key", "revision", "time", "evidence")


def gist(entry: EventRow) -> str:
    """An event's text where it has one, and else its fields."""
    match entry.event:
        case None if entry.type == LOST:
            return "(lost to damage)"
        case None:
            return "(erased, or of a type that this release cannot read)"
        case MessageRecorded(role=role, name=name, text=text):
            return f"{name or role}: {text}"
        case ToolCalled(tool=tool, target=target, input=arguments, outcome=outcome):
            return f"{tool}{'' if outcome == 'ok' else f' ({outcome})'}: {target or arguments}"
    fields = msgspec.to_builtins(entry.event)
    if hasattr(entry.event, "gist"):
        return str(entry.event.gist())
    return str(
        fields.get("text")
        or ", ".join(
            f"{name} {plain(value)}" for name, value in fields.items() if name not in _BOOKKEEPING
        )
    )


def plain(value: object) -> str:
    """A field's value without Python's quotes and brackets."""
    match value:
        case list() | tuple():
            return ", ".join(map(plain, value))
        case dict():
            return " ".join(f"{name}={plain(part)}" for name, part in value.items())
    return str(value)
