"""Appending events, at a cost that does not depend on the size of the log."""

from collections.abc import Iterable

from msgspec.structs import replace

from ledger.errors import InvalidInputError
from ledger.schemas.base import Event, Frontier, type_name
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, TokensUsed, ToolCalled
from ledger.schemas.facts import FactStated
from ledger.schemas.observations import ObservationRecorded
from ledger.store import Store, reach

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
    if store.caller.agent:
        batch = _as_an_agents(store, batch)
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


def _as_an_agents(store: Store, batch: list[Event]) -> list[Event]:
    """An agent may add notes, drafts and its own turns. A note belongs to the repo it works in."""
    for event in batch:
        match event:
            case ObservationRecorded() | FactStated(origin="agent" | "model" | "import"):
                is_its_own = True
            case MessageRecorded():
                is_its_own = event.role != "user"
            case _:
                is_its_own = isinstance(event, SessionRecorded | ToolCalled | TokensUsed)
        # A higher revision would take the place of what someone else recorded.
        if not is_its_own or (event.revision and not isinstance(event, ObservationRecorded)):
            store.caller.require_person("append")
    repo = reach.own_repo(store)
    return [
        replace(event, repo=event.repo or repo) if isinstance(event, ObservationRecorded) else event
        for event in batch
    ]


def _observation(text: str) -> ObservationRecorded:
    if not text.strip():
        raise InvalidInputError("The text is empty.", "Nothing was written.")
    return ObservationRecorded(text)
