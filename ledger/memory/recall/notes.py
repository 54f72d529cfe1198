"""Recall at the moment of action. Hooks wait for it, so it reads one file and imports little."""

from typing import TYPE_CHECKING

from msgspec import Struct

from ledger.memory.recall.lessons import (
    OPENING,
    UNDER_WAY,
    for_edit,
    for_error,
    for_prompt,
    names_a_subject,
)
from ledger.memory.recall.matches import fitting
from ledger.memory.recall.served import claim, record_served
from ledger.projectors.engine.lookups import Lookups
from ledger.projectors.recall import IndexedLesson, LessonIndex, RecallIndex
from ledger.store import Store
from ledger.store.machine import is_this_machine

if TYPE_CHECKING:
    from ledger.schemas.recall import Occasion
    from ledger.store.scopes import Repo

MAX_NOTES = 2
MAX_BYTES = 1_870
"""With the heading of records and the fence around all, that is 2,000."""
_OPENED = "opened"
"""Claimed like a fact, by the first prompt of a conversation that names a subject."""


class Note(Struct, frozen=True):
    """One line for an agent. `id` is for `show`. One that `is_record` tells what was said."""

    id: str
    text: str
    is_record: bool = False


def recall(
    store: Store,
    *,
    session: str,
    on: "Occasion",
    text: str,
    repo: "Repo | None" = None,
    agent: str | None = None,
    change: str = "",
    replaced: str = "",
) -> list[Note]:
    """Return up to two facts that apply to `text`, then such lessons as fit in 2,000 bytes.

    `on` is prompt, command, path or error. `change` is the code that an edit of the path replaces
    and writes. For the lines that it takes out, `replaced`, the reason for which they were written
    is given. A conversation gets each note once, and what it gets is recorded. The notes are those
    of the last `refresh`: this never waits for the views.
    """
    index = RecallIndex(Lookups.open(store.home))
    found = fitting(index, on, text, agent)
    wants_lessons = (on in ("prompt", "error") or change) and index.has_lessons()
    if not (found or wants_lessons or replaced):
        return []
    scope = _scope(repo, index)
    held = index.notes([trigger.fact for trigger in found if index.holds(trigger, scope, agent)])
    facts = [Note(id, note) for id, (note, places) in held.items() if _holds_here(store, places)]
    notes = _unheard(store, session, facts, MAX_NOTES)
    if replaced and scope:
        reasons = _reasons(index, scope, session, text, replaced)
        notes += _unheard(store, session, within(MAX_BYTES - _size(notes), reasons), 1)
    if wants_lessons and scope:
        lessons = _lessons(store, LessonIndex(index.lookups, scope), session, on, text, change)
        records = [Note(it.id, it.note, True) for it in lessons if it.agent in (None, agent)]
        notes += _unheard(store, session, within(MAX_BYTES - _size(notes), records), len(records))
    if notes:
        ids, size = [note.id for note in notes], _size(notes)
        record_served(
            store, session=session, agent=agent, repo=scope, via=on, facts=ids, size_bytes=size
        )
    return notes


def _lessons(
    store: Store, index: LessonIndex, session: str, on: "Occasion", text: str, change: str
) -> list[IndexedLesson]:
    if on == "error":
        return for_error(index, text, session)
    if on == "path":
        return for_edit(index, text, change, session)
    if not names_a_subject(text):
        return []
    is_opening = claim(store.home, session, [_OPENED], 1)
    return for_prompt(index, text, session, OPENING if is_opening else UNDER_WAY)


def _reasons(index: RecallIndex, repo: str, session: str, path: str, replaced: str) -> list[Note]:
    from ledger.memory.recall.reasons import call_behind, note_on
    from ledger.projectors.edits.index import EditIndex

    names, edits = index.repo_names(), EditIndex(index.lookups)
    call = call_behind(edits, path, replaced, session, lambda it: names.get(it or "", it) == repo)
    return [Note(call.reason.event, note_on(call), True)] if call and call.reason else []


def within(room_bytes: int, notes: list[Note]) -> list[Note]:
    kept: list[Note] = []
    for note in notes:
        if _size([*kept, note]) + len(kept) < room_bytes:
            kept.append(note)
    return kept


def _size(notes: list[Note]) -> int:
    return sum(len(note.text.encode()) for note in notes)


def _unheard(store: Store, session: str, notes: list[Note], most: int) -> list[Note]:
    if not notes:
        return []
    new = claim(store.home, session, [note.id for note in notes], most)
    return [note for note in notes if note.id in new]


def _holds_here(store: Store, places: list[str]) -> bool:
    return not places or any(is_this_machine(store.home, place) for place in places)


def _scope(repo: "Repo | None", index: RecallIndex) -> str | None:
    from ledger.errors import NotFoundError
    from ledger.store import scopes

    try:
        return scopes.resolve(repo, index.repo_names())
    except NotFoundError:  # Nothing is known of that repo yet, and global facts still hold.
        return None
