"""Ingesting a knowledge folder. All but a person's edits to their own export become drafts."""

from collections.abc import Iterator

from msgspec import structs

from ledger.errors import LedgerError
from ledger.memory.facts.items import checked_category
from ledger.memory.facts.words import essence, subject_of
from ledger.memory.folders.edits import Edits, is_own
from ledger.memory.folders.entries import FactEntry, category_in
from ledger.memory.folders.folder import KnowledgeFolder
from ledger.memory.folders.known_facts import RETIRED, KnownFacts, complaint, stated_id
from ledger.memory.folders.layout import INDEX
from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Event
from ledger.schemas.facts import FactStated


def changes(reading: Reading, folder: KnowledgeFolder, repo: str | None = None) -> list[Event]:
    """The events that a folder calls for. What cannot be taken in joins its `troubles`.

    `repo` overrides the repo that a foreign entry names.
    """
    known = KnownFacts(reading)
    if folder.index is None and any(page.export for page in folder.pages.values()):
        folder.complain(INDEX, "missing or unreadable, so edits to the export arrive as drafts")
    foreign = [(path, entry) for path, page in folder.pages.items() for entry in page.entries]
    events: list[Event] = []
    if folder.index and is_own(folder, reading):
        edits = Edits(reading, folder, folder.index, known)
        events, foreign = edits.events, edits.foreign
    in_pages = {essence(entry.text) for _, entry in foreign}
    foreign += [(INDEX, entry) for entry in folder.listed if essence(entry.text) not in in_pages]
    drafts = {draft.key: draft for draft in _drafts(folder, foreign, known, repo)}
    used = set(reading.column("SELECT key FROM used_keys($keys::VARCHAR[])", keys=list(drafts)))
    return events + [draft for key, draft in drafts.items() if key not in used]


def _drafts(
    folder: KnowledgeFolder,
    entries: list[tuple[str, FactEntry]],
    known: KnownFacts,
    repo: str | None,
) -> Iterator[FactStated]:
    for path, given in entries:
        try:
            entry = known.tidied(structs.replace(given, repo=given.repo and (repo or given.repo)))
        except LedgerError as error:
            folder.complain(path, complaint(given, error))
            continue
        if entry.status not in RETIRED and not known.same_as(entry):
            yield FactStated(
                subject_of(entry.text),
                entry.text,
                checked_category(category_in(entry.category or "") or "fact"),
                "import",
                f"{folder.name}/{path}",
                entry.repo,
                entry.agent,
                key=f"import:{stated_id(entry)}",
            )
