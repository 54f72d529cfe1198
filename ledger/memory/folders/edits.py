"""A person's edits to an export, as events.

An export is compared with its own index, never with the ledger as it is now, so that only what the
person changed counts, however old it is.
"""

from hashlib import sha256
from typing import NamedTuple

import msgspec
from msgspec import structs

from ledger.errors import InvalidInputError, LedgerError
from ledger.memory.facts.decisions import decision, following
from ledger.memory.facts.items import ReviewItem, checked_category
from ledger.memory.facts.remember import PERSON_WEIGHT
from ledger.memory.facts.words import subject_of
from ledger.memory.folders.entries import FactEntry
from ledger.memory.folders.folder import FolderIndex, KnowledgeFolder, stamp_of
from ledger.memory.folders.known_facts import RETIRED, KnownFacts, complaint, stated_id
from ledger.memory.folders.layout import INDEX
from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Event
from ledger.schemas.decisions import ItemDecided, Verdict
from ledger.schemas.facts import FactStated
from ledger.schemas.folders import FolderRead
from ledger.schemas.staleness import wording_of
from ledger.store import whoami

REASON = "in a knowledge folder"
_VERDICTS: dict[str, Verdict] = {
    "active": "approved",
    "approved": "approved",
    "rejected": "rejected",
    "deprecated": "deprecated",
    "superseded": "superseded",
}


class _State(NamedTuple):
    """What an entry said when it was exported, or last read."""

    status: str
    category: str
    wording: str


def is_own(folder: KnowledgeFolder, reading: Reading) -> bool:
    return bool(folder.index and folder.index.frontier.keys() & reading.head.keys())


class Edits:
    """What a person has changed in an export since it was written, or last read.

    `foreign` holds the entries of files that the export did not write.
    """

    def __init__(
        self, reading: Reading, folder: KnowledgeFolder, index: FolderIndex, known: KnownFacts
    ) -> None:
        self.folder, self.index, self.known = folder, index, known
        self.exported = {item.id: item for item in index.items}
        self.by_wording = {
            (known.repo(item.repo), item.agent, item.fact): item.id for item in index.items
        }
        place = msgspec.json.encode([folder.name, index.frontier, index.files])
        self.mark = sha256(place).hexdigest()[:32]
        self.before = self._last_states(reading)
        self.after: dict[str, _State | None] = {}
        self.foreign: list[tuple[str, FactEntry]] = []
        self.stated: list[FactStated] = []
        self.decisions: list[ItemDecided] = []
        self.is_whole = not folder.troubles

        for path, entry in self._own_entries():
            try:
                self._take(known.tidied(entry))
            except LedgerError as error:
                self.is_whole = False
                folder.complain(path, complaint(entry, error))
        if self.is_whole:  # Otherwise an entry that seems gone may only be unreadable.
            for id in [id for id in self.before if id not in self.after]:
                self._delete(id)
        self.events = self._events(reading)

    def _last_states(self, reading: Reading) -> dict[str, _State]:
        states = {
            item.id: _State(item.status, item.category, wording_of(item.fact))
            for item in self.index.items
        }
        for entries in reading.column(
            "SELECT entries FROM live.folder_read WHERE folder = $mark ORDER BY clock, writer, seq",
            mark=self.mark,
        ):
            for id, state in entries.items():
                states.pop(id, None)
                if state:
                    states[id] = _State(*state.split())
        return states

    def _own_entries(self) -> list[tuple[str, FactEntry]]:
        own = []
        for path, page in self.folder.pages.items():
            if page.export and page.export not in self.index.files.values():
                self.is_whole = False
                if page.export != stamp_of(page.entries):
                    self.folder.complain(path, f"edited, but from another export than {INDEX}")
                continue
            if path in self.index.files and not (page.export or page.entries):
                self.is_whole = False
                self.folder.complain(path, "it is empty; to retire all its facts, delete it")
            is_ours = page.export or path in self.index.files
            for entry in page.entries:
                if is_ours or (entry.id in self.exported and self._is_unchanged(entry)):
                    own.append((path, entry))
                else:
                    self.foreign.append((path, entry))
        # An entry that was copied to start a new one leaves its id with the original.
        return sorted(own, key=lambda found: not self._is_unchanged(found[1]))

    def _is_unchanged(self, entry: FactEntry) -> bool:
        before = self.before.get(entry.id or "")
        return before is not None and before.wording == wording_of(entry.text)

    def _take(self, entry: FactEntry) -> None:
        id = entry.id if entry.id in self.exported else None
        id = id or self.by_wording.get((entry.repo, entry.agent, entry.text))
        exported = self.exported.get(id) if id and id not in self.after else None
        moved = None
        if exported and (self.known.repo(exported.repo), exported.agent) != (
            entry.repo,
            entry.agent,
        ):
            moved, exported = exported.id, None
        id = exported.id if exported else stated_id(entry)
        if id in self.after:
            return
        before = self.before.get(id)
        status = entry.status or (before.status if before else "active")
        category = checked_category(entry.category or (before.category if before else "fact"))
        if status not in (*_VERDICTS, "draft", "contested"):
            raise InvalidInputError(
                f"{status!r} is not a status.", "Use active, rejected or deprecated."
            )
        now = _State(status, category, wording_of(entry.text))
        if now != before:
            item = self.known.by_id.get(id) or (None if exported else self.known.same_as(entry))
            if item:
                self._decide(item, entry.text, before, now)
            elif exported or before:
                raise InvalidInputError("It has been reverted or erased.", "Delete its entry.")
            else:
                self._add(entry, now)
            if moved in self.before and moved in self.known.by_id and status not in RETIRED:
                successor = item.id if item else id
                self.decisions.append(
                    decision(self.known.by_id[moved], "superseded", REASON, successor=successor)
                )
                self.after[moved] = None
        self.after[id] = now

    def _decide(self, item: ReviewItem, text: str, before: _State | None, now: _State) -> None:
        verdict = _VERDICTS.get(now.status)
        if verdict is None and before is None:
            return
        if verdict is None and before and before.status != now.status:
            raise InvalidInputError(
                f"A fact cannot be made {now.status}.", "Use active, rejected or deprecated."
            )
        verdict = verdict or "approved"  # To re-word a draft is to approve it, as in `edit`.
        is_same = (item.text, item.category) == (text, now.category)
        if not (is_same and _VERDICTS.get(item.status) == verdict):
            self.decisions.append(decision(item, verdict, REASON, text=text, category=now.category))
            if verdict == "approved" and before and before.wording == now.wording:
                self.decisions += (
                    decision(self.known.by_id[rival], "superseded", REASON, successor=item.id)
                    for rival in item.rivals or ()
                )

    def _add(self, entry: FactEntry, now: _State) -> None:
        if now.status not in RETIRED:
            self.stated.append(
                FactStated(
                    subject_of(entry.text),
                    entry.text,
                    checked_category(now.category),
                    "person" if now.status in _VERDICTS else "import",
                    whoami(),
                    entry.repo,
                    entry.agent,
                    weight=PERSON_WEIGHT,
                )
            )

    def _delete(self, id: str) -> None:
        self.after[id] = None
        item = self.known.by_id.get(id)
        is_kept = item and any(self.after.get(alias) for alias in item.aliases)
        if item and not is_kept and {item.status, self.before[id].status}.isdisjoint(RETIRED):
            verdict: Verdict = "rejected" if self.before[id].status == "draft" else "deprecated"
            self.decisions.append(decision(item, verdict, f"deleted {REASON}"))

    def _events(self, reading: Reading) -> list[Event]:
        changed = {
            id: " ".join(state or ())
            for id, state in self.after.items()
            if state != self.before.get(id)
        }
        if not changed:
            return []
        # Whoever edited the folder had not seen later decisions, and so cannot overrule them.
        unseen = set(
            reading.column(
                """SELECT id FROM live.item_decided
                   WHERE is_past(writer, seq, $writers, $seqs)
                     AND coalesce(run, '') NOT IN (
                         SELECT coalesce(run, id) FROM live.folder_read WHERE folder = $mark
                     )""",
                writers=list(self.index.frontier),
                seqs=list(self.index.frontier.values()),
                mark=self.mark,
            )
        )
        # What the person said of a fact outweighs what follows from approving its rival.
        ranked = sorted(self.decisions, key=lambda decided: decided.successor is None)
        last = list({decided.item: decided for decided in ranked}.values())
        decisions = [
            structs.replace(d, supersedes=tuple(id for id in d.supersedes if id not in unseen))
            for d in following(reading, last, self.known.by_id.values())
        ]
        return [*self.stated, *decisions, FolderRead(self.mark, changed)]
