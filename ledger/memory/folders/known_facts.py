"""Matching the entries of a knowledge folder with the facts that the ledger has."""

from msgspec import structs

from ledger.errors import InvalidInputError, LedgerError
from ledger.memory.facts.items import ReviewItem, checked_text
from ledger.memory.facts.words import essence, subject_of
from ledger.memory.folders.entries import FactEntry, category_in
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reader import Reading
from ledger.schemas.facts import fact_id
from ledger.sources.repos.checkouts import normalise_remote
from ledger.text.formats import one_line

RETIRED = ("rejected", "deprecated", "superseded")


class KnownFacts:
    """The ledger's facts and repos, read once for a whole folder."""

    def __init__(self, reading: Reading) -> None:
        facts = reading.fetch(ReviewItem, "FROM reviewable.facts ORDER BY verdict IS NOT NULL, id")
        self.names = repo_names(reading)
        self.by_id = {alias: fact for fact in facts for alias in fact.aliases}
        self.by_words = {(f.repo, f.agent, essence(f.text)): f for f in facts}

    def same_as(self, entry: FactEntry) -> ReviewItem | None:
        by_words = self.by_words.get((entry.repo, entry.agent, essence(entry.text)))
        return self.by_id.get(stated_id(entry)) or by_words

    def tidied(self, entry: FactEntry) -> FactEntry:
        """The entry in the ledger's own terms."""
        category = entry.category and (category_in(entry.category) or entry.category)
        return structs.replace(
            entry,
            text=checked_text(entry.text),
            id=entry.id and entry.id.lower(),
            category=category,
            status=entry.status and entry.status.lower(),
            repo=self.repo(entry.repo),
        )

    def repo(self, name: str | None) -> str | None:
        """By name alone: a file's words must not lead to whatever folder lies at hand."""
        if name is None or name.lower() == "global":
            return None
        if name in self.names:
            return self.names[name]
        name = normalise_remote(name) or name
        ending = f"/{name.lower()}"
        alike = {repo for alias, repo in self.names.items() if f"/{alias}".lower().endswith(ending)}
        if len(alike) > 1:
            raise InvalidInputError(
                f"{name!r} could be {' or '.join(sorted(alike))}.", "Give `repo` in full."
            )
        return next(iter(alike), name)


def stated_id(entry: FactEntry) -> str:
    return fact_id(entry.repo, entry.agent, subject_of(entry.text))


def complaint(entry: FactEntry, error: LedgerError) -> str:
    name = f'"{one_line(entry.text, 50)}"' if entry.text else f"entry {entry.id or ''}"
    advice = "" if not entry.text or error.hint is None else f" {error.hint}"
    return f"{name}: {error.message}{advice}"
