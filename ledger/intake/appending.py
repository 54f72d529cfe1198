"""Appending events, at a cost that does not depend on the size of the log."""

from collections.abc import Iterable

from ledger.errors import InvalidInputError
from ledger.schemas.base import Event, Frontier, type_name
from ledger.schemas.observations import ObservationRecorded
from ledger.store import Store

_RAW_FAMILIES = (".observations", ".conversations")


def append(
    store: Store, events: str | Event | Iterable[str | Event], *, expected: Frontier | None = None
) -> list[str]:
    """Record a batch, all of it or none, and return the ids. A string becomes an observation.

    With `expected`, from `ledger.log.frontier()`, the batch is refused if the log has moved on.
    """
    given = [events] if isinstance(events, str | Event) else events
    batch = [_observation(event) if isinstance(event, str) else event for event in given]
    for kind in set(map(type, batch)):
        require_appendable(kind)
    return record(store, batch, expected)


def record(store: Store, batch: list[Event], expected: Frontier | None = None) -> list[str]:
    """Notes and turns change no applied file, so they never wait for one."""
    ids = store.log.append(batch, expected=expected)
    if not all(type(event).__module__.endswith(_RAW_FAMILIES) for event in batch):
        store.refresh_if_applied()
    return ids


def require_appendable(kind: type) -> None:
    if not issubclass(kind, Event):
        raise InvalidInputError(f"A {kind.__name__} is not an event.", "Nothing was written.")
    if kind.structural:
        raise InvalidInputError(
            f"`{type_name(kind)}` changes history itself, so only its own command writes it.",
            "Nothing was written.",
        )


def _observation(text: str) -> ObservationRecorded:
    if not text.strip():
        raise InvalidInputError("The text is empty.", "Nothing was written.")
    return ObservationRecorded(text)
