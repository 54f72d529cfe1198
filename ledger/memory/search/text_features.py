"""Features that take a reading of each text, which only a shortlist can be given.

They judge the excerpt, since that is what a hit shows. The first ranking tells how likely each text
is to be the answer, and so where else an answer may stand and what else it may say.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from math import exp, hypot, log1p, sqrt

from ledger.memory.search.candidates import CandidateSet, is_message
from ledger.memory.search.features import Feature
from ledger.projectors.search import words
from ledger.projectors.search.index import ASKS
from ledger.text import english

RARE_TEXTS = 3
SHORT_TEXT_DAMPING = 3
QUESTION_CHARS = 400

_SENTENCE_END = re.compile(r"(?<=[.!?])\s")
_PROPER_NOUN = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")
_PRONOUN = re.compile(r"\b(?:it|they|them|that)\b", re.IGNORECASE)


def features(pool: CandidateSet, scores: dict[int, float]) -> Iterator[Feature]:
    """A column for the members of the pool that have `scores`, in that order."""
    shortlist, best = list(scores), max(scores.values())
    odds = [exp(score - best) for score in scores.values()]
    total = sum(odds)
    chances = [odd / total for odd in odds]
    texts = [pool.shown(member) for member in shortlist]
    sentences = [[{*words.stems(one)} for one in _SENTENCE_END.split(text)] for text in texts]
    yield from _of_wording(pool, texts)
    yield from _of_sentences(pool, sentences)
    yield from _of_company(pool, shortlist, chances)
    yield from _of_topic(pool, shortlist, [set().union(*text) for text in sentences], chances)
    yield "asked", [_asked_before(pool, member) for member in shortlist]


def _of_wording(pool: CandidateSet, texts: list[str]) -> Iterator[Feature]:
    is_speaker = cache(lambda noun: pool.reader.has_tag_starting("name", noun.lower()))
    nouns = [sum(not is_speaker(noun) for noun in _PROPER_NOUN.findall(text)) for text in texts]
    yield "proper_nouns", [min(count, 2) for count in nouns]
    if pool.question.asks_name:
        yield "tells_name", [min(count, 2) for count in nouns]
    yield "pronouns", [log1p(len(_PRONOUN.findall(text))) for text in texts]


def _of_sentences(pool: CandidateSet, texts: list[list[set[str]]]) -> Iterator[Feature]:
    """How much of the question one sentence holds, or those that say whose it is, or when."""

    def beside(vocabulary: Iterable[str]) -> list[float]:
        signs = set(words.stems(" ".join(vocabulary)))
        return [_share(pool, (s for one in text if one & signs for s in one)) for text in texts]

    yield "sentence_words", [max(_share(pool, one) for one in text) for text in texts]
    yield "own_account", beside(english.FIRST_PERSON)
    if pool.question.asks_when:
        yield "dated_words", beside(english.TIME_WORDS)


def _of_company(
    pool: CandidateSet, shortlist: list[int], chances: list[float]
) -> Iterator[Feature]:
    """How likely the texts around it are: the nearest turns, and that day's in its conversation."""
    places = [pool.places[member] for member in shortlist]
    at = dict(zip(places, chances, strict=True))
    for name, offset in (("likely_two_back", -2), ("likely_next", 1)):
        yield name, [sqrt(at.get(place + offset, 0)) for place in places]
    entries = map(pool.entry, shortlist)
    days = [(entry.session_id or entry.id, entry.time and entry.time.date()) for entry in entries]
    rows = list(zip(days, chances, strict=True))
    of_day = dict.fromkeys(days, 0.0)
    for day, chance in rows:
        of_day[day] += chance
    yield "likely_day", [sqrt(of_day[day] - chance) for day, chance in rows]


def _of_topic(
    pool: CandidateSet, shortlist: list[int], texts: list[set[str]], chances: list[float]
) -> Iterator[Feature]:
    """What it says beyond the question: whether likely answers agree, and whether it is new."""
    frequency, total = cache(pool.reader.frequency), pool.reader.searcher.num_docs
    filler = set(words.stems(" ".join(english.FILLER)))
    topic: dict[str, float] = defaultdict(float)
    vectors = []
    for stems, chance in zip(texts, chances, strict=True):
        rarities = {stem: log1p(total / (frequency(stem) or total)) for stem in stems - filler}
        size = hypot(*rarities.values()) + SHORT_TEXT_DAMPING
        vector = {s: rarities[s] / size for s in sorted(rarities.keys() - pool.stem_rarities)}
        for stem, weight in vector.items():
            topic[stem] += weight * sqrt(chance)
        vectors.append(vector)

    def agreement(vector: dict[str, float], chance: float) -> float:
        return sqrt(sum(x * (topic[stem] - x * sqrt(chance)) for stem, x in vector.items()))

    yield "feedback", list(map(agreement, vectors, chances))
    yield "rare_words", [log1p(sum(frequency(s) <= RARE_TEXTS for s in one)) for one in vectors]
    moments = [(pool.times[member] or 0, pool.places[member]) for member in shortlist]
    news, seen = [0.0] * len(vectors), set[str]()
    for at in sorted(range(len(vectors)), key=moments.__getitem__):
        news[at] = len(vectors[at].keys() - seen) / (len(vectors[at]) + 1)
        seen.update(vectors[at])
    yield "news", news


def _asked_before(pool: CandidateSet, member: int) -> float:
    """How much of the question the turn before asked, too."""
    before = pool.member_at.get(pool.places[member] - 1)
    if before is None or not (is_message(pool.shapes[member]) and pool.shapes[before] & ASKS):
        return 0
    sentences = _SENTENCE_END.split(pool.entry(before).text[-QUESTION_CHARS:])
    return _share(pool, words.stems(" ".join(one for one in sentences if "?" in one)))


def _share(pool: CandidateSet, stems: Iterable[str]) -> float:
    return min(1, sum(pool.stem_rarities[stem] for stem in pool.stem_rarities.keys() & stems))
