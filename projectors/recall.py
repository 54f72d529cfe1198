"""What recall looks facts up in: tables of the hooks' SQLite file, made by `recall_triggers`."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from ledger.projectors.engine.lookups import Lookups, LookupTable, marks

MAX_FACTS_PER_TOPIC = 20
"""A word that more facts share tells a prompt's subject no better than "code" does."""
MAX_TRIGGERS_PER_WORD = 200
MAX_LESSONS_PER_ANCHOR = 50

TRIGGERS = LookupTable(
    "recall_triggers",
    """(key, other_key, words, fact, repo, agent, rank,
        PRIMARY KEY (key, rank, fact, words), UNIQUE (fact, key, words)) WITHOUT ROWID""",
)
"""Each cue, under keys of an occasion and a word. A text that fits it has both keys' words."""
HABITS = LookupTable("recall_habits", "(key PRIMARY KEY) WITHOUT ROWID")
"""The keys of words that this user types too often to single out a fact."""
NOTES = LookupTable("recall_notes", "(fact PRIMARY KEY, note, places) WITHOUT ROWID")
OVERRIDES = LookupTable(
    "recall_overrides", "(fact, repo, agent, narrower, UNIQUE (fact, narrower))"
)
"""The scopes in which a narrower fact takes this one's place."""
REPO_NAMES = LookupTable("repo_names", "(name, repo)")
LESSONS = LookupTable("lessons", "(number INTEGER PRIMARY KEY, lesson)")
TERMS = LookupTable(
    "lesson_terms", "(repo, term, holders, askers, conversations, lessons, UNIQUE (repo, term))"
)
"""Counts only, which no other term's lessons change. `recall_scores` describes them."""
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
        keys = msgspec.json.encode([f"{on} {w}".encode(errors="replace").decode() for w in words])
        most = MAX_FACTS_PER_TOPIC + 1 if on == "prompt" else MAX_TRIGGERS_PER_WORD
        query = """WITH asked AS (
                       SELECT value FROM json_each(?) EXCEPT SELECT key FROM recall_habits
                   )
                   SELECT (
                       SELECT json_group_array(json_array(json(words), fact, repo, agent, rank))
                       FROM (SELECT * FROM recall_triggers
                             WHERE key = value AND +other_key IN asked ORDER BY rank, fact LIMIT ?)
                   ) FROM asked"""
        rows = self.lookups.rows(query, keys.decode(), most)
        return [
            RecallTrigger(on, tuple(cue), *rest)
            for found in (msgspec.json.decode(triggers) for (triggers,) in rows)
            if on != "prompt" or len(found) <= MAX_FACTS_PER_TOPIC
            for cue, *rest in found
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
    """`note` is its line for an agent, and `worth` how likely it is to help, whatever is asked.

    `source` numbers its conversation, if it has one.
    """

    id: str
    note: str
    terms: tuple[str, ...]
    worth: float
    source: int
    conversation: str | None
    agent: str | None
    files: tuple[str, ...]
    symbols: tuple[str, ...]

    @property
    def is_vetted(self) -> bool:
        """Whether a model wrote it or a person approved it. No mere quote is worth as much."""
        return self.worth > 1


def file_key(path: str) -> str:
    return f"file {path.rpartition('/')[2]}"


def error_key(shape: str) -> str:
    return f"error {shape}"


class LessonIndex:
    """One repo's lessons as of the last refresh, made by `recall_lessons`."""

    def __init__(self, lookups: Lookups, repo: str) -> None:
        self.lookups = lookups
        self.repo = repo

    def lessons(self, numbers: Sequence[int]) -> dict[int, IndexedLesson]:
        query = f"SELECT number, lesson FROM lessons WHERE number IN ({marks(numbers)})"
        found = dict(self.lookups.rows(query, *numbers))
        return {n: msgspec.json.decode(found[n], type=IndexedLesson) for n in numbers if n in found}

    def anchored(self, keys: Sequence[str]) -> dict[int, IndexedLesson]:
        """The latest first."""
        query = f"""SELECT DISTINCT number FROM (
                        SELECT number, rank() OVER (PARTITION BY anchor ORDER BY number DESC) AS nth
                        FROM lesson_anchors WHERE repo = ? AND anchor IN ({marks(keys)})
                    ) WHERE nth <= {MAX_LESSONS_PER_ANCHOR} ORDER BY number DESC"""
        return self.lessons([number for (number,) in self.lookups.rows(query, self.repo, *keys)])
