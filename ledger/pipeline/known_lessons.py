"""The lessons that a repo has already, of which a reader is shown the most related."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from datetime import datetime
from heapq import nlargest
from math import log, sqrt

from msgspec import Struct

from ledger.projectors.briefing import repo_names
from ledger.projectors.recall_topics import terms
from ledger.schemas.base import Event
from ledger.schemas.facts import FactsMerged, FactStated, LessonKind, Speaker, fact_id
from ledger.sources.repos.ignored import IgnoreList, read_ignored
from ledger.store import Store

MODEL_WEIGHT = 1.5
"""A model's lesson is likelier than a quoted one to be served, and so to be worth comparing."""

_UNDECIDED = """
    SELECT id, aliases, text, statement, evidence[1].ref AS source, facts.origin, conversation,
           facts.lesson.kind, facts.lesson.speaker, last_seen AS time
    FROM facts JOIN (SELECT ref AS statement, evidence FROM live.fact_stated) USING (statement)
    WHERE repo = $repo AND own_status = 'noted' AND facts.lesson.reversal IS NULL
    ORDER BY id
"""


class KnownLesson(Struct, frozen=True):
    """`statement` is the ref of the event that words it, and `source` of the turn it quotes."""

    id: str
    aliases: list[str]
    text: str
    statement: str
    source: str | None
    origin: str
    conversation: str | None
    kind: LessonKind
    speaker: Speaker
    time: datetime | None


class KnownLessons:
    """Each repo's lessons that nobody has decided on, with those that the run has added.

    Those of the `ignored` conversations are left out. Where a part of the repo is ignored, so are
    those of commit messages and memory files, which may speak of any part.
    """

    def __init__(self, store: Store, ignored: Container[str | None]) -> None:
        self._store = store
        self._ignored = ignored
        self._by_repo: dict[str, list[KnownLesson]] = {}

    def of(self, repo: str | None) -> Sequence[KnownLesson]:
        if repo is None:
            return ()
        if repo not in self._by_repo:
            with self._store.read() as reading:
                found = reading.fetch(KnownLesson, _UNDECIDED, repo=repo)
                names = repo_names(reading)
            parts = IgnoreList(read_ignored(self._store.home)).parts
            is_open = all(names.get(name, name) != repo for name, _ in parts)
            self._by_repo[repo] = [
                one
                for one in found
                if (one.conversation not in self._ignored if one.conversation else is_open)
            ]
        return self._by_repo[repo]

    def add(self, repo: str | None, events: Sequence[Event]) -> None:
        """Take in a conversation's new lessons, in place of those that they were merged with."""
        if repo not in self._by_repo:
            return
        merges = [event for event in events if isinstance(event, FactsMerged)]
        new = [
            KnownLesson(
                id,
                [id, *(merge.item for merge in merges if merge.into == id)],
                fact.text,
                fact.key or "",
                fact.evidence[0].ref,
                fact.origin,
                fact.session,
                fact.lesson.kind,
                fact.lesson.speaker,
                fact.time,
            )
            for fact in events
            if isinstance(fact, FactStated) and fact.lesson
            for id in [fact_id(fact.repo, fact.agent, fact.subject)]
        ]
        taken = {alias for lesson in new for alias in lesson.aliases}
        # A new list, since a job in another thread may be reading the old one.
        self._by_repo[repo] = [old for old in self._by_repo[repo] if old.id not in taken] + new


def most_related(
    lessons: Sequence[KnownLesson], texts: Iterable[str], count: int
) -> list[KnownLesson]:
    """Those whose rarer words the texts dwell on, best first."""
    said = Counter(term for text in texts for term in terms(text))
    own = [set(terms(lesson.text)) for lesson in lessons]
    holders = Counter(term for words in own for term in words)

    def score(place: int) -> float:
        rarity = {term: log(1 + len(lessons) / holders[term]) for term in own[place]}
        shared = sum(weight**2 * log(1 + said[term]) for term, weight in rarity.items())
        size = sqrt(sum(weight**2 for weight in rarity.values())) or 1
        return shared / size * (MODEL_WEIGHT if lessons[place].origin == "model" else 1)

    related = (place for place, words in enumerate(own) if len(words & said.keys()) > 1)
    return [lessons[place] for place in nlargest(count, related, key=score)]
