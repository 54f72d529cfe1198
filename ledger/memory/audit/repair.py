"""Making a damaged log whole again, at the cost of only the events that cannot be read."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path

from msgspec import Struct

from ledger.errors import ConflictError
from ledger.log import appender
from ledger.log.repair import mend
from ledger.log.survey import examine, list_files, survey
from ledger.memory.audit.missing_bodies import Account, spans_of
from ledger.memory.audit.targets import chunked
from ledger.memory.audit.verify import Verification, assess, verify
from ledger.schemas.integrity import EventsLost
from ledger.store import Store, whoami


class Repair(Struct, frozen=True):
    """The log `before` and `after`, the `quarantined` files, and the ids of the loss events."""

    before: Verification
    after: Verification
    quarantined: list[str] = []
    recorded: list[str] = []


def repair(store: Store, *, confirm: Callable[[Verification], None] | None = None) -> Repair:
    """Put the log's lines back in order, move what is damaged to quarantine, and record the loss.

    Every other event keeps its id and hash. `confirm` sees the damage before anything is written,
    and raises to stop it. A repair that was interrupted is finished by the next.
    """
    before = verify(store)
    if before.whole and not before.unfinished_writes:
        return Repair(before, before)
    if confirm:
        confirm(before)
    with store.home.lock("repair"):
        quarantined = _mend(store, before)
        # First, so that once the log verifies, no view still shows a lost event.
        store.rebuild()
        recorded = store.log.append(list(_losses(Account(survey(store.home).chains))))
    store.refresh()
    # Finishing an erasure empties the quarantine.
    kept = [str(path) for path in quarantined if path.exists()]
    return Repair(before, verify(store), kept, recorded)


def _mend(store: Store, agreed: Verification) -> list[Path]:
    home = store.home
    with appender.writing(home, "Nothing more was lost."):
        found = examine(home, list_files(home))
        if assess(store, found).would_lose != agreed.would_lose:
            raise ConflictError("The damage has changed meanwhile.", "Run the repair again.")
        return mend(home, store.log.disk, found)


def _losses(account: Account) -> Iterator[EventsLost]:
    places = account.unexplained
    spans = spans_of(places)
    before = [hash for place, hash in account.before_gaps.items() if place in places]
    for lost, hashes in zip_longest(chunked(spans), chunked(before), fillvalue=()):
        yield EventsLost(lost, hashes, whoami())
