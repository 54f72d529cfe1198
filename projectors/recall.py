"""What recall looks facts up in: tables of the hooks' SQLite file, made by `recall_triggers`."""

from collections.abc import Collection, Iterable, Sequence

import msgspec
from msgspec import Struct

from ledger.projectors.engine.lookups import Lookups, LookupTable, marks

TRIGGERS = LookupTable("recall_triggers", "(key PRIMARY KEY, triggers) WITHOUT ROWID")
"""Under an occasion and a word, a JSON list of each cue's words, fact, repo, agent and rank."""
NOTES = LookupTable("recall_notes", "(fact PRIMARY KEY, note, places) WITHOUT ROWID")
OVERRIDES = LookupTable("recall_overrides", "(fact, repo, agent, UNIQUE (fact, repo, agent))")
"""The scopes in which a narrower fact takes this one's place."""
REPO_NAMES = LookupTable("repo_names", "(name, repo)")
LESSONS = LookupTable("lessons", "(number INTEGER PRIMARY KEY, lesson)")
POSTINGS = LookupTable(
    "lesson_terms", "(repo, term, rarity, numbers, weights, PRIMARY KEY (repo, term))"
)
ANCHORS = LookupTable(
    "lesson_anchors", "(repo, anchor, number, PRIMARY KEY (repo, anchor, number)) WITHOUT ROWID"
)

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

    def has_lessons(self) -> bool:
        return bool(self.lookups.rows("SELECT 1 FROM lessons LIMIT 1"))

    def repo_names(self) -> dict[str, str]:
        return dict(self.lookups.rows("SELECT name, repo FROM repo_names"))


class IndexedLesson(Struct, frozen=True, array_like=True):
    """`note` is its line for an agent. It `is_vetted` if a model or a person chose it."""

    id: str
    note: str
    terms: tuple[str, ...]
    conversation: str | None
    agent: str | None
    files: tuple[str, ...]
    symbols: tuple[str, ...]
    is_vetted: bool = False


class Posting(Struct, frozen=True):
    """A term's rarity from 0 to 1, the lessons that have it, and its weight in each."""

    rarity: float
    numbers: Sequence[int]
    weights: Sequence[float]


def file_key(path: str) -> str:
    return f"file {path.rpartition('/')[2]}"


def error_key(shape: str) -> str:
    return f"error {shape}"


class LessonIndex:
    """One repo's lessons as of the last refresh, made by `recall_lessons`."""

    def __init__(self, lookups: Lookups, repo: str) -> None:
        self.lookups = lookups
        self.repo = repo

    def postings(self, terms: Collection[str]) -> dict[str, Posting]:
        query = f"""SELECT term, rarity, numbers, weights FROM lesson_terms
                    WHERE repo = ? AND term IN ({marks([*terms])})"""
        return {
            term: Posting(rarity, memoryview(numbers).cast("I"), memoryview(weights).cast("f"))
            for term, rarity, numbers, weights in self.lookups.rows(query, self.repo, *terms)
        }

    def lessons(self, numbers: Sequence[int]) -> dict[int, IndexedLesson]:
        query = f"SELECT number, lesson FROM lessons WHERE number IN ({marks(numbers)})"
        found = dict(self.lookups.rows(query, *numbers))
        return {n: msgspec.json.decode(found[n], type=IndexedLesson) for n in numbers if n in found}

    def anchored(self, keys: Sequence[str]) -> dict[int, IndexedLesson]:
        """The latest first."""
        query = f"""SELECT DISTINCT number FROM lesson_anchors
                    WHERE repo = ? AND anchor IN ({marks(keys)}) ORDER BY number DESC"""
        return self.lessons([number for (number,) in self.lookups.rows(query, self.repo, *keys)])
