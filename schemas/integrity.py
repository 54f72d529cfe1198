"""Events about the state of the log's own files."""

from ledger.schemas.base import Event
from ledger.schemas.history import Span


class EventsLost(Event, frozen=True, tag="events.lost"):
    """A repair found these events damaged or missing. Their ids stay taken; their content is gone.

    `before` holds the hash of the line before each gap, which ties that line to the chain again.
    """

    structural = True

    lost: tuple[Span, ...] = ()
    before: tuple[str, ...] = ()
    by: str = ""

    def gist(self) -> str:
        return "lost to damage: " + ", ".join(map(span_name, self.lost))


def span_name(span: Span) -> str:
    """Format a range of events as its first and last ids."""
    first = f"{span.writer}:{span.first}"
    return first if span.first == span.last else f"{first} to {span.writer}:{span.last}"


def events_are(span: Span) -> str:
    """The start of a sentence about a span."""
    name = span_name(span)
    return f"event {name} is" if span.first == span.last else f"events {name} are"
