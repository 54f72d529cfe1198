"""The index in which hooks look lessons up: BM25 weights, worked out ahead for each repo.

A term keeps only its best lessons, so a lookup costs the same however long the history grows.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from heapq import nlargest
from itertools import groupby
from math import log
from typing import TYPE_CHECKING

from msgspec import Struct, json

from ledger.home import Home
from ledger.projectors.engine.lookups import Lookups, LookupTable, TableRows
from ledger.projectors.engine.snapshot import Prepared, versioned
from ledger.projectors.recall import (
    ANCHORS,
    LESSONS,
    POSTINGS,
    IndexedLesson,
    error_key,
    file_key,
)
from ledger.projectors.recall_topics import terms
from ledger.schemas.facts import Lesson
from ledger.text.formats import day, quoted, short

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

MAX_LESSONS_PER_TERM = 300
MAX_LESSONS_PER_ANCHOR = 50
FEW_LESSONS = 200
"""Fewer than this tell little of how rare a word is."""
MAX_TEXT_CHARS = 480
MAX_DROPPED_CHARS = 140
SATURATION, LENGTH_EFFECT, RARITY_EFFECT = 0.8, 0.6, 1.2
CONTEXT_WEIGHT = 0.3
"""What a word counts for that is near a lesson and not in it."""
WORTH_EFFECT = 0.3
DROPPED_WEIGHT = 0.8
TAKEN_BACK = "Taken back since"

_STAMP = LookupTable("lesson_stamp", "(stamp)")
_MEDIA = {
    "turn": "said",
    "commit": "wrote in a commit",
    "pull-request": "wrote in a pull request",
    "plan": "wrote in an approved plan",
    "summary": "summed up",
    "memory": "noted",
}
_SERVABLE = """
    SELECT own.id, own.text, own.status, own.repo, own.agent, own.conversation, own.weight,
           own.last_seen AS time, own.lesson, own.origin,
           coalesce(if(heir.status IN ('noted', 'active'), heir.text, NULL), own.lesson.reversal)
               AS last_word
    FROM facts AS own LEFT JOIN facts AS heir ON heir.id = own.superseded_by
    WHERE own.lesson IS NOT NULL AND own.repo IS NOT NULL AND own.freshness IS DISTINCT FROM 'stale'
      AND (own.status IN ('noted', 'active')
           OR own.status = 'superseded' AND own.verdict IS NULL AND last_word IS NOT NULL)
"""


class ServableLesson(Struct, frozen=True):
    """`last_word` is what replaced one that is superseded."""

    id: str
    text: str
    status: str
    repo: str
    agent: str | None
    conversation: str | None
    weight: float
    time: datetime
    lesson: Lesson
    origin: str = "rule"
    last_word: str | None = None


class _LessonTables(Prepared):
    """Stamped with a digest of their lessons, since most events change none."""

    def update(self, home: Home, reading: "Reading") -> None:
        digest = reading.column(f"SELECT bit_xor(hash(lessons)) FROM ({_SERVABLE}) AS lessons")
        stamp = [(versioned(sha256(str(digest).encode()).hexdigest()),)]
        if Lookups.open(home).rows("SELECT stamp FROM lesson_stamp") != stamp:
            tables = build(reading.fetch(ServableLesson, _SERVABLE))
            Lookups.open(home, create=True).replace({**tables, _STAMP: stamp})

    def discard(self, home: Home) -> None:
        Lookups.open(home).replace({_STAMP: []})


SNAPSHOT = _LessonTables()


def build(lessons: Sequence[ServableLesson]) -> TableRows:
    """Lessons are numbered in time order, so that of two the higher number is the later word."""
    numbered = list(enumerate(sorted(lessons, key=lambda each: (each.repo, each.time, each.id))))
    postings: list[tuple[str, str, float, bytes, bytes]] = []
    for repo, group in groupby(numbered, key=lambda pair: pair[1].repo):
        postings += ((repo, *row) for row in _postings(list(group)))
    anchored = defaultdict(list)
    for number, each in numbered:
        for key in {*map(file_key, each.lesson.files), *map(error_key, each.lesson.errors)}:
            anchored[each.repo, key].append(number)
    return {
        LESSONS: [(number, json.encode(_indexed(each))) for number, each in numbered],
        POSTINGS: postings,
        ANCHORS: [
            (*key, number)
            for key, numbers in anchored.items()
            for number in numbers[-MAX_LESSONS_PER_ANCHOR:]
        ],
    }


def _postings(
    numbered: list[tuple[int, ServableLesson]],
) -> Iterator[tuple[str, float, bytes, bytes]]:
    own = [Counter(_terms(each)) for _, each in numbered]
    mean_length = sum(counts.total() for counts in own) / len(own) or 1
    holders = Counter(term for counts in own for term in counts)
    # Words of asking, such as "please", are rare in lessons and still single out none.
    requests = {text for _, each in numbered for text in each.lesson.situations}
    asked = Counter(term for request in requests for term in set(terms(request)))
    found = defaultdict(list)
    for (number, each), counts in zip(numbered, own, strict=True):
        norm = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * counts.total() / mean_length)
        prior = each.weight**WORTH_EFFECT * (DROPPED_WEIGHT if each.status == "superseded" else 1)
        weights = dict.fromkeys(terms(each.lesson.context), CONTEXT_WEIGHT)
        for term in set(terms(" ".join(each.lesson.situations))):
            weights[term] = weights.get(term, 0) + CONTEXT_WEIGHT
        for term, count in counts.items():
            weights[term] = weights.get(term, 0) + count + CONTEXT_WEIGHT
        for term, weight in weights.items():
            found[term].append((prior * weight * (SATURATION + 1) / (weight + norm), number))
    many = max(len(own), FEW_LESSONS)
    for term, weighted in found.items():
        share = max(holders[term] / many, asked[term] / max(len(requests), FEW_LESSONS), 1 / many)
        rarity = (log(1 + 1 / share) / log(1 + many)) ** RARITY_EFFECT
        best, numbers = zip(*nlargest(MAX_LESSONS_PER_TERM, weighted), strict=True)
        yield term, rarity, array("I", numbers).tobytes(), array("f", best).tobytes()


def _indexed(each: ServableLesson) -> IndexedLesson:
    lesson = each.lesson
    return IndexedLesson(
        each.id,
        _note(each),
        _terms(each),
        each.conversation,
        each.agent,
        lesson.files,
        lesson.symbols,
        is_vetted=each.origin != "rule" or each.status == "active",
    )


def _terms(each: ServableLesson) -> tuple[str, ...]:
    """A model writes situations to be matched. A rule has only the request of the time."""
    situations = () if each.origin == "rule" else each.lesson.situations
    return tuple(terms(" ".join((each.text, *situations))))


def _note(each: ServableLesson) -> str:
    who = "user" if each.lesson.speaker == "person" else "agent"
    said = f"the {who} {_MEDIA[each.lesson.medium]}"
    text = quoted(each.text, MAX_TEXT_CHARS)
    if each.status == "superseded":
        record = (
            f"{TAKEN_BACK}: on {day(each.time)} {said} {quoted(each.text, MAX_DROPPED_CHARS)}"
            f" The later word: {quoted(each.last_word or '', MAX_TEXT_CHARS - MAX_DROPPED_CHARS)}"
        )
    elif each.status == "active":
        record = f"Approved, from {day(each.time)}: {text}"
    elif each.origin == "rule":
        record = f"On {day(each.time)} {said}: {text}"
    else:
        record = f"On {day(each.time)} {said}, in a model's words: {text}"
    return f"{record} [{short(each.id)}]"
