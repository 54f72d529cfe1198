"""Events about history itself."""

from hashlib import sha256
from typing import Annotated

from msgspec import Meta

from ledger.schemas.base import Count, Event, Text, Value

MAX_NAMED_EVENTS = 100_000
"""In one switch or erasure. The views spend a row on each, however few bytes name them."""

FINAL_REVISION = 2**62
"""Of what an erasure left of a conversation's record. No import may fill it in again."""

Seq = Annotated[int, Meta(ge=1, le=10**12 - 1)]


class Span(Value, frozen=True):
    """The events of one writer from seq `first` to seq `last`, both included."""

    writer: Text
    first: Seq
    last: Seq

    def __post_init__(self) -> None:
        if self.first > self.last:
            raise ValueError("the span ends before it starts")

    @property
    def size(self) -> int:
        return self.last + 1 - self.first


class PointMarked(Event, frozen=True, tag="point.marked"):
    """A name for a point in history. It holds a frontier, so that no sync changes its meaning."""

    structural = True

    name: Text
    frontier: dict[str, Count] = {}
    by: str = ""


class EventsSwitched(Event, frozen=True, tag="events.switched"):
    """A revert or rollback. An event counts unless the latest switch that names it turned it off.

    Targets are explicit, so a switch never swallows work that its author had not seen. `seen` is
    how far they had, by which sync tells a peer's copies of what they undid.
    """

    structural = True

    off: tuple[Span, ...] = ()
    on: tuple[Span, ...] = ()
    by: str = ""
    seen: dict[str, Count] = {}

    def __post_init__(self) -> None:
        _limit(self.off + self.on)

    def gist(self) -> str:
        sides = {"reverted": self.off, "restored": self.on}
        return ", ".join(f"{verb} {_size(spans)}" for verb, spans in sides.items() if spans)


class ReasonGiven(Event, frozen=True, tag="reason.given"):
    """Why the switch in its run was made. It stands apart so that it can be erased on its own."""

    text: Text


class EventsErased(Event, frozen=True, tag="events.erased"):
    """The bodies of these events are to be removed from every copy of the log, for good.

    `key_digests` let ingest and sync recognise the same content under another id.
    """

    structural = True

    erased: tuple[Span, ...]
    key_digests: tuple[str, ...] = ()
    by: str = ""

    def __post_init__(self) -> None:
        _limit(self.erased)

    def gist(self) -> str:
        return f"erased {_size(self.erased)}"


def key_digest(key: str) -> str:
    """How an erasure remembers a key. The macro of this name in `events.sql` must agree with it."""
    return sha256(key.encode(errors="replace")).hexdigest()[:24]


def _limit(spans: tuple[Span, ...]) -> None:
    if sum(span.size for span in spans) > MAX_NAMED_EVENTS:
        raise ValueError(f"it names more than {MAX_NAMED_EVENTS:,} events")


def _size(spans: tuple[Span, ...]) -> str:
    count = sum(span.size for span in spans)
    return f"{spans[0].writer}:{spans[0].first}" if count == 1 else f"{count:,} events"
