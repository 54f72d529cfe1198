"""Which lessons bear on a prompt, an edit or an error. Most moments call for none."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from itertools import pairwise

from msgspec import Struct

from ledger.projectors.recall import IndexedLesson, LessonIndex, error_key, file_key
from ledger.projectors.recall_topics import error_shape, symbols_in, terms
from ledger.text.english import EVERYDAY_STEMS

MAX_QUERY_CHARS = 2_000
MAX_CHANGE_CHARS = 8_000
MAX_CANDIDATES = 25
MAX_AT_A_PROMPT = 4
MAX_ANCHORED = 2
MIN_SUBJECT_TERMS = 2
"""A prompt with fewer, such as "yes, commit it", names no subject."""
USUAL_TERMS = 20
"""A prompt with more shares a few with any lesson, and so must score higher."""
PHRASE_WEIGHT = 0.4
SAME_POINT = 0.6
"""Two lessons make the same point if this share of the shorter one's terms is in the other."""


class Bar(Struct, frozen=True):
    """What a lesson must reach to be served.

    `fit` is its score over the prompt's own weight, and `margin` over the best lesson's. One lesson
    must have `shared` of the prompt's telling terms, and the others may have one fewer.
    """

    fit: float
    shared: int
    margin: float


OPENING = Bar(fit=0.7, shared=2, margin=0.6)
UNDER_WAY = Bar(fit=1.4, shared=3, margin=0.85)
"""Later prompts lean on what was just said, and the agent has read the code by then."""


def names_a_subject(prompt: str) -> bool:
    return len(set(terms(prompt[:MAX_QUERY_CHARS])) - EVERYDAY_STEMS) >= MIN_SUBJECT_TERMS


def for_prompt(index: LessonIndex, prompt: str, session: str, bar: Bar) -> list[IndexedLesson]:
    asked = terms(prompt[:MAX_QUERY_CHARS])
    postings = index.postings(set(asked))
    rarity = {term: posting.rarity for term, posting in postings.items()}
    scores: dict[int, float] = defaultdict(float)
    for posting in postings.values():
        for number, weight in zip(posting.numbers, posting.weights, strict=True):
            scores[number] += posting.rarity * weight
    lessons = index.lessons(nlargest(MAX_CANDIDATES, scores, key=scores.__getitem__))
    phrases = set(pairwise(asked))
    for number, lesson in lessons.items():
        for pair in phrases.intersection(pairwise(lesson.terms)):
            scores[number] += PHRASE_WEIGHT * min(rarity.get(term, 0) for term in pair)
    # At least that of one rare term, or a prompt of common words would fit anything.
    weight = max(1, sum(each**2 for each in rarity.values())) ** 0.5
    weight *= max(1, len(rarity) / USUAL_TERMS) ** 0.5
    least = max(bar.fit * weight, bar.margin * max(scores.values(), default=0))
    telling = set(asked) - EVERYDAY_STEMS
    shared = {
        number: len(telling.intersection(lessons[number].terms))
        for number in sorted(lessons, key=scores.__getitem__, reverse=True)
        if scores[number] >= least
    }
    if max(shared.values(), default=0) < bar.shared:
        return []
    fitting = {number: lessons[number] for number in shared if shared[number] >= bar.shared - 1}
    return list(_distinct(fitting, session))[:MAX_AT_A_PROMPT]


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
