"""Recall at the moment of action. Hooks wait for it, so it reads one file and imports little."""

from typing import TYPE_CHECKING

from msgspec import Struct

from ledger.memory.recall.matches import fitting
from ledger.projectors.engine.lookups import Lookups
from ledger.projectors.recall import RecallIndex
from ledger.store import Store
from ledger.store.machine import is_this_machine

if TYPE_CHECKING:
    from ledger.schemas.recall import Occasion
    from ledger.store.scopes import Repo

MAX_NOTES = 2


class Note(Struct, frozen=True):
    """One line for an agent. `id` is the fact's."""

    id: str
    text: str


def recall(
    store: Store,
    *,
    session: str,
    on: "Occasion",
    text: str,
    repo: "Repo | None" = None,
    agent: str | None = None,
) -> list[Note]:
    """Return up to two facts that apply to `text`. `on` is prompt, command, path or error.

    A conversation gets each fact once, and what it gets is recorded. The facts are those of the
    last `refresh`: this never waits for the views.
    """
    index = RecallIndex(Lookups.open(store.home))
    if not (found := fitting(index, on, text, agent)):
        return []
    from ledger.memory.recall.served import claim, record_served

    scope = _scope(repo, index)
    notes = index.notes([trigger.fact for trigger in found if index.holds(trigger, scope, agent)])
    texts = {fact: note for fact, (note, places) in notes.items() if _holds_here(store, places)}
    new = claim(store.home, session, list(texts), MAX_NOTES) if texts else []
    if new:
        size = sum(len(texts[fact].encode()) for fact in new)
        record_served(
            store, session=session, agent=agent, repo=scope, via=on, facts=new, size_bytes=size
        )
    return [Note(fact, texts[fact]) for fact in new]


def _holds_here(store: Store, places: list[str]) -> bool:
    return not places or any(is_this_machine(store.home, place) for place in places)


def _scope(repo: "Repo | None", index: RecallIndex) -> str | None:
    from ledger.errors import NotFoundError
    from ledger.store import scopes

    try:
        return scopes.resolve(repo, index.repo_names())
    except NotFoundError:  # Nothing is known of that repo yet, and global facts still hold.
        return None
