"""What is known of each candidate, as one column of numbers for each feature.

An answer seldom repeats the question's words, but the turns around it do. So many features look at
a message's neighbours and its thread. None depends on what a history is about.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from math import log
from operator import mul, or_
from typing import TypeVar

from ledger.memory.search.candidates import TOLD_WITHIN_DAYS, CandidateSet, is_message
from ledger.memory.search.question import Phrase
from ledger.projectors.search import words
from ledger.projectors.search.index import (
    ASKS,
    BY_PERSON,
    CLASS_MASK,
    CLASSES,
    LENGTH_SHIFT,
    TURN_BITS,
    any_of,
)
from ledger.text import english

AMPLE_CHARS = 400
EARLY_TURNS = 30

N = TypeVar("N", int, float)
Feature = tuple[str, Sequence[float]]


def features(pool: CandidateSet) -> Iterator[Feature]:
    """A feature that the question gives no occasion for is left out."""
    around = _Neighbours(pool)
    totals: dict[int, float] = {}
    held: dict[int, int] = {}  # The terms at each place, as bits.
    topical: dict[int, float] = {}
    for bit, (word, term) in enumerate(zip(pool.words, pool.terms, strict=True)):
        is_topic = word not in english.FILLER and english.stem(word) not in english.EVERYDAY_STEMS
        for place, score in pool.scores(term).items():
            totals[place] = totals.get(place, 0) + score
            held[place] = held.get(place, 0) | 1 << bit
            if is_topic:
                topical[place] = topical.get(place, 0) + score
    yield from _of_scores(around, _relative(totals))
    on_topic = _relative(topical or totals)
    yield "topical", around.at(0, on_topic)
    yield "thread_topical", around.best_in_thread(on_topic)
    yield from _of_coverage(pool, around, held)
    yield from _of_phrases(pool)
    yield from _of_circumstances(pool)
    yield from _of_form(pool)
    yield from _of_meaning(pool, around)


class _Neighbours:
    """Reads values at the places near each candidate. What is no message is its own neighbour."""

    def __init__(self, pool: CandidateSet) -> None:
        rows = list(zip(pool.places, pool.shapes, strict=True))
        self.steps = [(place, is_message(shape)) for place, shape in rows]
        self.threads = [place >> TURN_BITS for place in pool.places]
        asking = {place for place, shape in rows if shape & ASKS}
        self.is_reply = [step and place - 1 in asking for place, step in self.steps]

    def at(self, offset: int, values: Mapping[int, N]) -> list[N]:
        return [values.get(place + offset * step, 0) for place, step in self.steps]

    def of_question(self, values: Mapping[int, float]) -> list[float]:
        """The value at the turn before, if that asked something."""
        return list(map(mul, self.at(-1, values), self.is_reply))

    def best_in_thread(self, values: Mapping[int, float]) -> list[float]:
        rising = sorted(values, key=values.__getitem__)
        best = {place >> TURN_BITS: values[place] for place in rising}
        return [best.get(thread, 0) for thread in self.threads]


def _of_scores(around: _Neighbours, scores: dict[int, float]) -> Iterator[Feature]:
    """BM25, as a share of the best."""
    own, best = around.at(0, scores), around.best_in_thread(scores)
    yield "own", own
    yield "own_squared", list(map(mul, own, own))
    for name, offset in (("previous", -1), ("next", 1), ("two_back", -2), ("four_back", -4)):
        yield name, around.at(offset, scores)
    yield "answers", around.of_question(scores)
    yield "thread_best", best
    yield "tops_thread", [0 < top <= score for score, top in zip(own, best, strict=True)]
    mass = dict.fromkeys(around.threads, 1.0)
    for place, score in scores.items():
        mass[place >> TURN_BITS] = mass.get(place >> TURN_BITS, 1) + score * score
    yield "thread_mass", [log(mass[thread]) for thread in around.threads]


def _of_coverage(
    pool: CandidateSet, around: _Neighbours, held: dict[int, int]
) -> Iterator[Feature]:
    """How much of the question ever wider circles hold, with rare terms counting for more."""

    @cache
    def share(bits: int) -> float:
        return sum(rarity for bit, rarity in enumerate(pool.rarities) if bits >> bit & 1)

    covered = around.at(0, held)
    yield "own_words", list(map(share, covered))
    if not pool.question.is_prose:
        yield "keywords", list(map(share, covered))
    for name, offsets in (("exchange", [-1]), ("nearby", [1, -2, 2]), ("far", [3, -3, 4, -4])):
        for offset in offsets:
            covered = list(map(or_, covered, around.at(offset, held)))
        yield f"{name}_words", list(map(share, covered))
        if name == "nearby":
            yield "nearby_count", [bits.bit_count() / len(pool.terms) for bits in covered]
    in_thread: dict[int, int] = {}
    for place, bits in held.items():
        in_thread[place >> TURN_BITS] = in_thread.get(place >> TURN_BITS, 0) | bits
    yield "thread_words", [share(in_thread.get(thread, 0)) for thread in around.threads]


def _of_phrases(pool: CandidateSet) -> Iterator[Feature]:
    question = pool.question
    as_typed = "prose_compounds" if question.is_prose else "compounds"
    for name, phrases in (("pairs", question.pairs), (as_typed, question.compounds)):
        if phrases:
            scores = _relative(_phrase_scores(pool, phrases))
            yield name, [scores.get(place, 0) for place in pool.places]
    if question.is_prose and (scores := _relative(pool.scores(pool.context))):
        yield "context", [scores.get(place, 0) for place in pool.places]


def _of_circumstances(pool: CandidateSet) -> Iterator[Feature]:
    """Who spoke, and when, if the question says or asks."""

    def among(found: Mapping[int, float]) -> list[bool]:
        return [place in found for place in pool.places]

    def using(vocabulary: Sequence[str]) -> list[bool]:
        return among(_phrase_scores(pool, zip(words.stems(" ".join(vocabulary)))))

    if pool.speaker:
        yield (
            "speaker" if len(pool.names) == 1 else "first_speaker",
            among(pool.scores(pool.speaker)),
        )
        yield "names", among(pool.scores(any_of(pool.names)))
        yield "first_person", using(english.FIRST_PERSON)
    if pool.question.asks_when or pool.speaker:
        yield "tells_when" if pool.question.asks_when else "tells_event", using(english.TIME_WORDS)
    if pool.question.period:
        for name, days in (("period", 1), ("soon_after", TOLD_WITHIN_DAYS)):
            start, end = pool.period_ms(days)
            yield name, [time is not None and start <= time <= end for time in pool.times]


def _of_form(pool: CandidateSet) -> Iterator[Feature]:
    classes = [CLASSES[shape & CLASS_MASK] for shape in pool.shapes]
    for name in sorted(set(classes) - {"message"}):
        yield name, [one == name for one in classes]
    if pool.question.is_prose:
        # A short turn says little, but a short fact says all that it has to.
        lengths = [
            AMPLE_CHARS if one in ("derived", "record") else shape >> LENGTH_SHIFT
            for one, shape in zip(classes, pool.shapes, strict=True)
        ]
        yield "length", [log(min(length, AMPLE_CHARS) + 10) for length in lengths]
        yield "full_length", [log(length + AMPLE_CHARS) for length in lengths]
        yield "by_person", [shape & BY_PERSON > 0 for shape in pool.shapes]
        yield "asks", [shape & ASKS > 0 for shape in pool.shapes]
        turns = [min(place % (1 << TURN_BITS), EARLY_TURNS) for place in pool.places]
        yield "opens", [turn <= 2 for turn in turns]
        yield "lateness", [log(turn + 1) for turn in turns]


def _of_meaning(pool: CandidateSet, around: _Neighbours) -> Iterator[Feature]:
    if pool.similarity is None:
        return
    digests = pool.reader.numbers("digest", pool.members)
    known = pool.similarity.of(digests)
    usual = sum(known.values()) / (len(known) or 1)  # What has no vector is taken to be average.
    rows = zip(pool.places, digests, strict=True)
    close = {place: known.get(digest, usual) - usual for place, digest in rows}
    for name, offset in (("own", 0), ("previous", -1), ("next", 1), ("two_back", -2)):
        yield f"{name}_meaning", around.at(offset, close)
    yield "answers_meaning", around.of_question(close)
    yield "thread_meaning", around.best_in_thread(close)


def _phrase_scores(pool: CandidateSet, phrases: Iterable[Phrase]) -> dict[int, float]:
    return pool.scores(any_of(map(pool.reader.phrase, phrases)))


def _relative(scores: dict[int, float]) -> dict[int, float]:
    best = max(scores.values(), default=1)
    return {place: score / best for place, score in scores.items()}
