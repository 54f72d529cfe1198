"""The candidates for one question: the best matches by BM25, and the turns around them."""

from functools import cache
from math import log
from typing import TYPE_CHECKING

from tantivy import Query

from ledger.memory.search.excerpts import Excerpt, excerpt, width
from ledger.memory.search.question import Phrase, Question
from ledger.projectors.search.index import (
    CLASS_MASK,
    CLASSES,
    IN_REPO,
    IndexEntry,
    Reader,
    any_of,
    within,
)
from ledger.text.synonyms import synonyms

if TYPE_CHECKING:
    from ledger.memory.search.vectors import Similarity

SEEDS = 60
REACH_TURNS = 2
RARE_TEXTS = 20
LEAST_KIN_CHARS = 5
KIN_WEIGHT = 0.6
CONTEXT_WEIGHT = 0.5
DAY_MS = 86_400_000
TOLD_WITHIN_DAYS = 10
_MESSAGE = CLASSES.index("message")


def is_message(shape: int) -> bool:
    return shape & CLASS_MASK == _MESSAGE


def speakers(reader: Reader, question: Question) -> list[str]:
    """The words of the question that name someone who speaks in the history."""
    return [word for word in question.terms if reader.has_tag("name", word)]


class CandidateSet:
    """`members` may become hits. Only a sentence is answered by a turn with none of its words.

    A member is known by its position in that list. `repo_share` of them belong to a repo.
    """

    def __init__(
        self,
        reader: Reader,
        question: Question,
        filters: list[Query],
        limit: int,
        similarity: "Similarity | None" = None,
    ) -> None:
        self.reader = reader
        self.question = question
        self.similarity = similarity
        self.filters = filters
        names = speakers(reader, question)
        # In a sentence, a speaker's name says who spoke. People seldom say their own.
        said = [word for word in question.terms if not (question.is_prose and word in names)]
        self.words = said or [*question.terms]
        self.terms = [self._query(word) for word in self.words]
        self.rarities = self._rarities()
        self.stem_rarities = {
            stem: rarity / len(phrase)
            for word, rarity in zip(self.words, self.rarities, strict=True)
            for phrase in (*question.terms[word], *question.forms.get(word, ()))
            for stem in phrase
        }
        self.context = reader.in_context(self.stem_rarities)
        self.names = [self._query(name) for name in names]
        self.speaker = reader.tagged("name", names[:1]) if names else None

        filters = [*filters, *map(reader.phrase, question.required)]
        seeds = self._seeds(filters, max(SEEDS, limit * 2))
        steps = range(-REACH_TURNS, REACH_TURNS + 1)
        around = {place + step * is_turn for place, is_turn in seeds.items() for step in steps}
        self._scope, self._size = reader.placed(around), len(around)
        offered = self._scope if question.is_prose else reader.placed(seeds)
        self.members = [found for _, found in reader.best(within(offered, *filters), self._size)]
        self.places = reader.numbers("place", self.members)
        self.shapes = reader.numbers("shape", self.members)
        self.times = reader.numbers("time", self.members)
        self.repo_share = sum(shape & IN_REPO > 0 for shape in self.shapes) / (
            len(self.shapes) or 1
        )
        self.member_at = {place: member for member, place in enumerate(self.places)}
        self.entry = cache(lambda member: reader.entry(self.members[member]))
        self._excerpts: dict[tuple[str, str], Excerpt] = {}

    def scores(self, query: Query) -> dict[int, float]:
        """The score at each place in or around the pool that matches."""
        found = self.reader.best(within(query, self._scope), self._size)
        places = self.reader.numbers("place", [address for _, address in found])
        return {place: score for place, (score, _) in zip(places, found, strict=True)}

    def period_ms(self, days_after: int) -> tuple[int, int]:
        """The time that the question names, from a day early, since it names no time zone."""
        start, end = (int(time.timestamp() * 1000) for time in self.question.period or ())
        return start - DAY_MS, end + days_after * DAY_MS

    def shown(self, member: int) -> str:
        """What a hit on the member would show of its text."""
        entry = self.entry(member)
        return (
            entry.text
            if len(entry.text) <= width(entry, self.question)
            else self.excerpt(entry).line
        )

    def excerpt(self, entry: IndexEntry) -> Excerpt:
        if (key := (entry.kind, entry.id)) not in self._excerpts:
            self._excerpts[key] = excerpt(entry, self.question, self.stem_rarities)
        return self._excerpts[key]

    def _rarities(self) -> list[float]:
        """Each term's share of the question, which is the greater the fewer texts have it."""
        total = self.reader.searcher.num_docs
        rarities = [log(1 + total / n) if n else 0 for n in map(self.reader.count, self.terms)]
        return [rarity / (sum(rarities) or 1) for rarity in rarities]

    def _kin(self, stem: str) -> list[Query]:
        """Stand-ins for a word that is rare or absent: mentor for mentorship, road trip for
        roadtrip, and the reverse."""
        reader = self.reader
        if len(stem) < LEAST_KIN_CHARS or not stem.isalpha() or reader.frequency(stem) > RARE_TEXTS:
            return []
        kin: list[Phrase] = [
            (longer,) for longer in reader.starting_with(stem, 4) if longer != stem
        ]
        for cut in range(3, len(stem)):
            if reader.frequency(stem[:cut]):
                kin.append((stem[:cut], stem[cut:]))
                if cut >= LEAST_KIN_CHARS:
                    kin.append((stem[:cut],))
        return [Query.boost_query(reader.phrase(phrase), KIN_WEIGHT) for phrase in kin]

    def _query(self, word: str) -> Query:
        term = self.question.terms[word]
        ways = [self.reader.phrase(phrase) for phrase in term]
        forms = map(self.reader.phrase, self.question.forms.get(word, ()))
        ways += [Query.boost_query(form, KIN_WEIGHT) for form in forms]
        if self.question.is_prose and len(term[0]) == 1:
            ways += self._kin(term[0][0])
            others = sorted(synonyms().get(term[0][0], ()))
            ways += [Query.boost_query(self.reader.phrase((it,)), KIN_WEIGHT) for it in others]
        return ways[0] if len(ways) == 1 else Query.disjunction_max_query(ways)

    def _seeds(self, filters: list[Query], count: int) -> dict[int, bool]:
        """The places of the best matches, and whether each is a message."""
        reader = self.reader
        matching = any_of([*self.terms, *map(reader.phrase, self.question.compounds)])
        found = reader.best(within(matching, *filters), count)
        if self.question.is_prose:  # Calls are so many that they would crowd out what was said.
            said = matching.and_must_not_match(reader.tagged("kind", ["tool_call", "error"]))
            found += reader.best(within(said, reader.tagged("layer", ["raw"]), *filters), count)
            known = any_of([matching, Query.boost_query(self.context, CONTEXT_WEIGHT)])
            facts = reader.tagged("kind", ["fact"])
            found += reader.best(within(known, facts, *filters), count // 2)
        hints = [self.speaker] if self.speaker else []
        if hints:
            found += reader.best(
                within(any_of([matching, *self.names, *hints]), *filters), count // 2
            )
        if self.question.period and self.question.is_prose:
            dated = reader.between(*self.period_ms(TOLD_WITHIN_DAYS))
            found += reader.best(within(any_of([matching, *hints]), dated, *filters), count // 2)
        addresses = [address for _, address in found]
        if self.similarity:
            addresses += self.similarity.nearest(reader, filters, count // 2)
        places, shapes = (reader.numbers(field, addresses) for field in ("place", "shape"))
        return dict(zip(places, map(is_message, shapes), strict=True))
