"""What recall looks facts up in: tables of the hooks' SQLite file, made by `recall_triggers`."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from ledger.projectors.engine.lookups import Lookups, LookupTable, marks

TRIGGERS = LookupTable("recall_triggers", "(key PRIMARY KEY, triggers) WITHOUT ROWID")
"""Under an occasion and a word, a JSON list of each cue's words, fact, repo, agent and rank."""
NOTES = LookupTable("recall_notes", "(fact PRIMARY KEY, note, places) WITHOUT ROWID")
OVERRIDES = LookupTable("recall_overrides", "(fact, repo, agent, UNIQUE (fact, repo, agent))")
"""The scopes in which a narrower fact takes this one's place."""
REPO_NAMES = LookupTable("repo_names", "(name, repo)")

_SEPARATORS = bytes(
    byte if chr(byte).isalnum() or byte > 127 else ord(" ") for byte in range(256)
).lower()


class RecallTrigger(Struct, frozen=True):
    """A cue with the fact that it brings up. The lower its `rank`, the more useful the fact."""

    on: str
    words: tuple[str, ...]
    fact: str
    repo: str | None
    agent: str | None
    rank: int


def words_of(text: str) -> list[str]:
    """The runs of letters and digits, under which triggers are filed and looked up."""
    return text.lower().encode(errors="replace").translate(_SEPARATORS).decode().split()


class RecallIndex:
    """The facts as of the last refresh."""

    def __init__(self, lookups: Lookups) -> None:
        self.lookups = lookups

    def triggers(self, on: str, words: Iterable[str]) -> list[RecallTrigger]:
        keys = [f"{on} {word}" for word in words]
        query = f"SELECT triggers FROM recall_triggers WHERE key IN ({marks(keys)})"
        return [
            RecallTrigger(on, tuple(cue), *rest)
            for (triggers,) in self.lookups.rows(query, *keys)
            for cue, *rest in msgspec.json.decode(triggers)
        ]

    def holds(self, trigger: RecallTrigger, repo: str | None, agent: str | None) -> bool:
        """Whether its fact is in this repo's scope, and no narrower fact overrides it there."""
        query = """SELECT 1 FROM recall_overrides WHERE fact = ?
                   AND (repo IS NULL OR repo = ?) AND (agent IS NULL OR agent = ?)"""
        is_in_scope = trigger.repo in (None, repo)
        return is_in_scope and not self.lookups.rows(query, trigger.fact, repo, agent)

    def notes(self, facts: list[str]) -> dict[str, tuple[str, list[str]]]:
        """Each fact's line for an agent and, for a machine's quirk, where it was seen."""
        rows = self.lookups.rows(
            f"SELECT * FROM recall_notes WHERE fact IN ({marks(facts)})", *facts
        )
        found = {fact: (note, msgspec.json.decode(places)) for fact, note, places in rows}
        return {fact: found[fact] for fact in facts if fact in found}

    def repo_names(self) -> dict[str, str]:
        return dict(self.lookups.rows("SELECT name, repo FROM repo_names"))
