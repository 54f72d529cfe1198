"""Which lessons bear on a prompt, an edit or an error. Most moments call for none."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest

from ledger.projectors.recall import IndexedLesson, LessonIndex, error_key, file_key
from ledger.projectors.recall_topics import error_shape, symbols_in, terms

MAX_QUERY_CHARS = 2_000
MAX_CHANGE_CHARS = 8_000
MAX_CANDIDATES = 20
MAX_ANCHORED = 2
MIN_SCORE = 1.0
MIN_FIT = 0.8
MARGIN = 0.6
"""A lesson must score this share of the best one."""
SAME_POINT = 0.6
"""Two lessons make the same point if this share of the shorter one's terms is in the other."""


def bearing_on(
    index: LessonIndex, on: str, text: str, change: str, session: str
) -> list[IndexedLesson]:
    if on == "prompt":
        return _for_prompt(index, text, session)
    if on == "error":
        return _for_error(index, text[:MAX_QUERY_CHARS], session)
    return _for_edit(index, text, change[:MAX_CHANGE_CHARS], session)


def _for_prompt(index: LessonIndex, prompt: str, session: str) -> list[IndexedLesson]:
    postings = index.postings(set(terms(prompt[:MAX_QUERY_CHARS])))
    scores: dict[int, float] = defaultdict(float)
    for rarity, numbers, weights in postings:
        for number, weight in zip(numbers, weights, strict=True):
            scores[number] += rarity * weight
    best = nlargest(MAX_CANDIDATES, scores, key=scores.__getitem__)
    size = sum(rarity**2 for rarity, _, _ in postings) ** 0.5
    if not best or scores[best[0]] < max(MIN_SCORE, MIN_FIT * size):
        return []
    close = [number for number in best if scores[number] >= MARGIN * scores[best[0]]]
    return list(_distinct(index.lessons(close), session))


def _for_edit(index: LessonIndex, path: str, change: str, session: str) -> list[IndexedLesson]:
    """A busy file has many lessons, so one must also name a symbol that the edit touches."""
    path, touched = "/" + path.replace("\\", "/"), set(symbols_in(change))
    found = {
        number: lesson
        for number, lesson in index.anchored([file_key(path)]).items()
        if any(path.endswith(f"/{file}") for file in lesson.files)
        and touched.intersection(lesson.symbols)
    }
    return list(_distinct(found, session))[:MAX_ANCHORED]


def _for_error(index: LessonIndex, output: str, session: str) -> list[IndexedLesson]:
    keys = [error_key(error_shape(line)) for line in output.splitlines()]
    return list(_distinct(index.anchored(keys), session))[:MAX_ANCHORED]


def _distinct(ranked: dict[int, IndexedLesson], session: str) -> Iterator[IndexedLesson]:
    """Each point once, in its latest words, unless this conversation has made it itself."""
    points: list[tuple[set[str], list[int]]] = []
    for number, lesson in ranked.items():
        own = set(terms(lesson.text))
        for words, numbers in points:
            if len(own & words) > SAME_POINT * min(len(own), len(words)):
                numbers.append(number)
                break
        else:
            points.append((own, [number]))
    for _, numbers in points:
        if all(ranked[number].conversation != session for number in numbers):
            yield ranked[max(numbers)]
