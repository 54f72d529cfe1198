"""The events that account for bodies which are missing from the log: erasures and losses."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from ledger.log.format import Line
from ledger.schemas.base import type_name
from ledger.schemas.history import EventsErased, Span
from ledger.schemas.integrity import EventsLost

_ERASURE = type_name(EventsErased)
NOTICE_TYPES = frozenset((_ERASURE, type_name(EventsLost)))


class RemovalNotice(Struct, frozen=True, array_like=True):
    seq: int
    erased: tuple[Span, ...] = ()
    lost: tuple[Span, ...] = ()
    before: tuple[str, ...] = ()


def notice_in(line: Line) -> RemovalNotice:
    """One that the views cannot read accounts for nothing."""
    seq = line.head.seq
    with suppress(msgspec.ValidationError):
        if line.head.type == _ERASURE:
            return RemovalNotice(seq, msgspec.json.decode(line.body, type=EventsErased).erased)
        loss = msgspec.json.decode(line.body, type=EventsLost)
        return RemovalNotice(seq, lost=loss.lost, before=loss.before)
    return RemovalNotice(seq)
