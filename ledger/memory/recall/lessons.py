"""Which lessons bear on a prompt, an edit or an error. Most moments call for none."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from itertools import pairwise
from math import inf

from msgspec import Struct

from ledger.projectors.recall import IndexedLesson, LessonIndex, error_key, file_key
from ledger.projectors.recall_topics import error_shape, symbols_in, terms
from ledger.text.english import EVERYDAY_STEMS

MAX_QUERY_CHARS = 2_000
MAX_CHANGE_CHARS = 8_000
MAX_CANDIDATES = 25
MAX_AT_A_PROMPT = 4
MAX_QUOTES = 2
MAX_ANCHORED = 2
MIN_SUBJECT_TERMS = 2
"""A prompt with fewer, such as "yes, commit it", names no subject."""
USUAL_TERMS = 20
"""A prompt with more shares a few with any lesson, and so must score higher."""
PHRASE_WEIGHT = 0.4
QUOTE_MARGIN = 0.8
WORDING_TERMS, WORDING_RARITY = 4, 0.5
"""Wording in common is this many telling terms, and phrases this rare."""
RARE_WORDS = 1.6
"""Summed rarity: two words that hardly another lesson has, or more that few have."""
SAME_POINT = 0.6
"""Two lessons make the same point if this share of the shorter one's terms is in the other."""


class Bar(Struct, frozen=True):
    """What a lesson must reach to be served.

    A vetted one needs `fit`, and `margin` times that of the best. One must have `shared` of the
    prompt's telling terms, and the others may have one fewer. A mere quote needs `quote_fit` and a
    name or wording in common with the prompt, or else `rare_words_fit` and rare words in common.
    """

    fit: float
    shared: int
    margin: float
    quote_fit: float
    rare_words_fit: float = inf


OPENING = Bar(fit=0.7, shared=2, margin=0.75, quote_fit=1.0, rare_words_fit=1.5)
UNDER_WAY = Bar(fit=1.4, shared=3, margin=0.85, quote_fit=1.4)
"""Later prompts lean on what was just said, and the agent has read the code by then."""


class _Match(Struct, frozen=True):
    """`fit` is a lesson's score over the prompt's own weight.

    `shared` has the rarity of each telling term that both have, and `phrases` the summed rarity of
    the pairs of terms that both have.
    """

    number: int
    lesson: IndexedLesson
    fit: float
    shared: list[float]
    phrases: float


def names_a_subject(prompt: str) -> bool:
    return len(set(terms(prompt[:MAX_QUERY_CHARS])) - EVERYDAY_STEMS) >= MIN_SUBJECT_TERMS


def for_prompt(index: LessonIndex, prompt: str, session: str, bar: Bar) -> list[IndexedLesson]:
    prompt = prompt[:MAX_QUERY_CHARS]
    matches = sorted(_matches(index, terms(prompt)), key=lambda match: -match.fit)
    fitting = [*_vetted(matches, bar), *_quotes(matches, set(symbols_in(prompt)), bar)]
    found = list(_distinct({match.number: match.lesson for match in fitting}, session))
    surplus = [lesson for lesson in found if not lesson.is_vetted][MAX_QUOTES:]
    return [lesson for lesson in found if lesson not in surplus][:MAX_AT_A_PROMPT]


def _matches(index: LessonIndex, asked: list[str]) -> Iterator[_Match]:
    postings = index.postings(set(asked))
    rarity = {term: posting.rarity for term, posting in postings.items()}
    scores: dict[int, float] = defaultdict(float)
    for posting in postings.values():
        for number, weight in zip(posting.numbers, posting.weights, strict=True):
            scores[number] += posting.rarity * weight
    # At least that of one rare term, or a prompt of common words would fit anything.
    weight = max(1, sum(each**2 for each in rarity.values())) ** 0.5
    weight *= max(1, len(rarity) / USUAL_TERMS) ** 0.5
    telling, pairs = set(asked) - EVERYDAY_STEMS, set(pairwise(asked))
    best = index.lessons(nlargest(MAX_CANDIDATES, scores, key=scores.__getitem__))
    for number, lesson in best.items():
        shared = [rarity.get(term, 0) for term in telling.intersection(lesson.terms)]
        common = pairs.intersection(pairwise(lesson.terms))
        phrases = sum(min(rarity.get(term, 0) for term in pair) for pair in common)
        fit = (scores[number] + PHRASE_WEIGHT * phrases) / weight
        yield _Match(number, lesson, fit, shared, phrases)


def _vetted(matches: list[_Match], bar: Bar) -> list[_Match]:
    vetted = [match for match in matches if match.lesson.is_vetted]
    near = [match for match in vetted if match.fit >= max(bar.fit, bar.margin * vetted[0].fit)]
    if all(len(match.shared) < bar.shared for match in near):
        return []
    return [match for match in near if len(match.shared) >= bar.shared - 1]


def _quotes(matches: list[_Match], symbols: set[str], bar: Bar) -> list[_Match]:
    """Most quotes on a prompt's topic are no help with it, so a score is not enough."""
    return [
        match
        for match in matches
        if not match.lesson.is_vetted
        and match.fit >= max(bar.quote_fit, QUOTE_MARGIN * matches[0].fit)
        and (
            symbols.intersection(match.lesson.symbols)
            or (len(match.shared) >= WORDING_TERMS and match.phrases >= WORDING_RARITY)
            or (match.fit >= bar.rare_words_fit and sum(match.shared) >= RARE_WORDS)
        )
    ]


def for_edit(index: LessonIndex, path: str, change: str, session: str) -> list[IndexedLesson]:
    """A busy file has many lessons, so one must also name a symbol that the edit touches."""
    path = "/" + path.replace("\\", "/")
    anchored = index.anchored([file_key(path)])
    touched = set(symbols_in(change[:MAX_CHANGE_CHARS])) if anchored else set()
    found = {
        number: lesson
        for number, lesson in anchored.items()
        if any(path.endswith(f"/{file}") for file in lesson.files)
        and touched.intersection(lesson.symbols)
    }
    return list(_distinct(found, session))[:MAX_ANCHORED]


def for_error(index: LessonIndex, output: str, session: str) -> list[IndexedLesson]:
    keys = [error_key(error_shape(line)) for line in output[:MAX_QUERY_CHARS].splitlines()]
    return list(_distinct(index.anchored(keys), session))[:MAX_ANCHORED]


def _distinct(ranked: dict[int, IndexedLesson], session: str) -> Iterator[IndexedLesson]:
    """Each point once, in its latest words, unless this conversation has made it itself."""
    points: list[tuple[set[str], list[int]]] = []
    for number, lesson in ranked.items():
        own = set(lesson.terms)
        for words, numbers in points:
            if len(own & words) > SAME_POINT * min(len(own), len(words)):
                numbers.append(number)
                break
        else:
            points.append((own, [number]))
    for _, numbers in points:
        if all(ranked[number].conversation != session for number in numbers):
            yield ranked[max(numbers)]
