"""Which lessons bear on a prompt, an edit or an error."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from ledger.memory.recall.relevance import MAX_QUERY_CHARS, ranked
from ledger.projectors.recall import IndexedLesson, LessonIndex, error_key, file_key
from ledger.projectors.recall_topics import error_shape, symbols_in, terms
from ledger.text.english import EVERYDAY_STEMS

MAX_CHANGE_CHARS = 8_000
MAX_ANCHORED = 2
MIN_SUBJECT_TERMS = 2
"""A prompt with fewer, such as "yes, commit it", names no subject."""
SHARE_OF_BEST = 0.1
"""Beside a far likelier lesson, one is only padding."""
SAME_POINT = 0.5
"""Two lessons make the same point if this share of the shorter one's terms is in the other."""


class Bar(Struct, frozen=True):
    """The least odds of being relevant at which a lesson is served, and how many may be."""

    odds: float
    most: int


OPENING = Bar(odds=0.08, most=5)
"""At the first prompt that names a subject the agent knows nothing, so a miss costs the most."""
UNDER_WAY = Bar(odds=1.5, most=2)
"""Later prompts lean on what was just said, and the agent has read the code by then."""


def names_a_subject(prompt: str) -> bool:
    return len(set(terms(prompt[:MAX_QUERY_CHARS])) - EVERYDAY_STEMS) >= MIN_SUBJECT_TERMS


def for_prompt(index: LessonIndex, prompt: str, session: str, bar: Bar) -> list[IndexedLesson]:
    matches = ranked(index, prompt)
    best = next((it.odds for it in matches if it.lesson.conversation != session), 0)
    least = max(bar.odds, SHARE_OF_BEST * best)
    likely = {it.number: it.lesson for it in matches if it.odds >= least}
    return list(islice(_distinct(likely, session), bar.most))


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


def _distinct(found: dict[int, IndexedLesson], session: str) -> Iterator[IndexedLesson]:
    """Each point once, in its latest vetted words or else its latest, unless this conversation
    has made it itself."""
    points: list[tuple[set[str], list[int]]] = []
    for number, lesson in found.items():
        own = set(lesson.terms)
        for words, numbers in points:
            if len(own & words) > SAME_POINT * min(len(own), len(words)):
                numbers.append(number)
                break
        else:
            points.append((own, [number]))
    for _, numbers in points:
        if all(found[number].conversation != session for number in numbers):
            yield found[max(numbers, key=lambda number: (found[number].is_vetted, number))]
