"""Recall at the moment of action. Hooks wait for it, so it reads one file and imports little."""

from typing import TYPE_CHECKING

from msgspec import Struct

from ledger.memory.recall.matches import fitting
from ledger.projectors.recall import SNAPSHOT, RecallIndex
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
    """The facts, at most two, that bear on a prompt, a shell line, a file's path or an error.

    A conversation gets each fact once, and what it gets is recorded. The facts are those of the
    last `refresh`: this never waits for the views.
    """
    index = SNAPSHOT.load(store.home, None)
    found = fitting(index, on, text, agent) if index else []
    if not index or not found:
        return []
    from ledger.memory.recall.served import claim, record_served

    scope = _scope(repo, index)
    texts = {
        trigger.fact: index.note(trigger.fact)
        for trigger in found
        if index.holds(trigger, scope, agent) and _holds_here(store, index.places(trigger.fact))
    }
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
