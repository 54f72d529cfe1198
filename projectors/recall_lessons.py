"""The index in which hooks look lessons up: BM25 weights, worked out ahead for each repo.

A term keeps only its best lessons, so a lookup costs the same however long the history grows.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from heapq import nlargest
from itertools import chain, groupby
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
from ledger.projectors.work import FATES
from ledger.schemas.facts import SPEAKER_NAMES, Lesson
from ledger.text.english import EVERYDAY_STEMS
from ledger.text.formats import day, quoted, short
from ledger.text.synonyms import synonyms

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

MAX_LESSONS_PER_TERM = 300
MAX_LESSONS_PER_ANCHOR = 50
FEW_LESSONS = 200
"""Fewer than this tell little of how rare a word is."""
MAX_TEXT_CHARS = 480
MAX_DROPPED_CHARS = 140
LESSON_BM25, CONVERSATION_BM25 = (1.2, 0.4), (6.0, 0.6)
"""How slowly a repeated term saturates, and how much length counts against a text."""
CONTEXT_WEIGHT, REQUEST_WEIGHT = 0.15, 0.5
"""What a word counts for that is near a lesson, or in the request that it answered."""
SYNONYM_WEIGHT = 0.7
EVERYDAY_RARITY = 0.6
VETTED_WORTH = 2.0
"""Of a lesson that a model wrote or a person approved. A mere quote's is at most 1."""
DROPPED_WORTH = 0.6
TAKEN_BACK = "Taken back since"

Weights = dict[str, dict[int, float]]
"""For each term, its weight in each text that has it, by that text's number."""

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
               AS last_word,
           if(own.status = 'noted' AND own.lesson.speaker = 'agent', fate, NULL) AS fate
    FROM facts AS own LEFT JOIN facts AS heir ON heir.id = own.superseded_by
    LEFT JOIN dropped_work ON session_id = own.conversation
    WHERE own.lesson IS NOT NULL AND own.repo IS NOT NULL AND own.freshness IS DISTINCT FROM 'stale'
      AND (own.status IN ('noted', 'active')
           OR own.status = 'superseded' AND own.verdict IS NULL AND last_word IS NOT NULL)
"""


class ServableLesson(Struct, frozen=True):
    """`last_word` is what replaced one that is superseded. `fate` is that of dropped work."""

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
    fate: str | None = None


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
    indexed: list[tuple[int, bytes]] = []
    postings: list[tuple[object, ...]] = []
    for repo, group in groupby(numbered, key=lambda pair: pair[1].repo):
        index = _RepoIndex(dict(group))
        indexed += index.lessons()
        postings += ((repo, *row) for row in index.postings())
    anchored = defaultdict(list)
    for number, each in numbered:
        for key in {*map(file_key, each.lesson.files), *map(error_key, each.lesson.errors)}:
            anchored[each.repo, key].append(number)
    return {
        LESSONS: indexed,
        POSTINGS: postings,
        ANCHORS: [
            (*key, number)
            for key, numbers in anchored.items()
            for number in numbers[-MAX_LESSONS_PER_ANCHOR:]
        ],
    }


class _RepoIndex:
    def __init__(self, lessons: dict[int, ServableLesson]) -> None:
        self._lessons = lessons
        self._terms = {number: _terms(each) for number, each in lessons.items()}
        self._sources = {each.conversation: number for number, each in lessons.items()}
        situations = {each.lesson.situations for each in lessons.values()}
        self._requests = {texts: set(terms(" ".join(texts))) for texts in situations}
        self._holders = Counter(chain.from_iterable(map(set, self._terms.values())))
        self._askers = Counter(chain.from_iterable(self._requests.values()))

    def lessons(self) -> Iterator[tuple[int, bytes]]:
        for number, each in self._lessons.items():
            lesson = IndexedLesson(
                each.id,
                _note(each),
                self._terms[number],
                _worth(each),
                self._sources[each.conversation],
                each.conversation,
                each.agent,
                each.lesson.files,
                each.lesson.symbols,
            )
            yield number, json.encode(lesson)

    def postings(self) -> Iterator[tuple[str, float, bytes, bytes, bytes, bytes]]:
        of_lessons: dict[int, dict[str, float]] = {}
        of_conversations: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for number, each in self._lessons.items():
            counts = defaultdict(float, dict.fromkeys(terms(each.lesson.context), CONTEXT_WEIGHT))
            for term in self._requests[each.lesson.situations]:
                counts[term] += REQUEST_WEIGHT
            for term in self._terms[number]:
                counts[term] += 1
            of_lessons[number] = counts
            for term, count in counts.items() if each.conversation else ():
                of_conversations[self._sources[each.conversation]][term] += count
        wider = self._with_synonyms(_bm25(of_conversations, *CONVERSATION_BM25))
        for term, weights in self._with_synonyms(_bm25(of_lessons, *LESSON_BM25)).items():
            yield term, self._rarity(term), *_packed(weights), *_packed(wider.get(term, {}))

    def _with_synonyms(self, found: Weights) -> Weights:
        """A synonym counts for less than the term, and for less still if it is commoner."""
        widened = dict(found)
        for term, others in synonyms().items():
            best = dict(found.get(term, {}))
            for other in found.keys() & others:
                share = SYNONYM_WEIGHT * min(1, self._rarity(other) / self._rarity(term))
                for number, weight in found[other].items():
                    best[number] = max(best.get(number, 0), share * weight)
            if best:
                widened[term] = best
        return widened

    def _rarity(self, term: str) -> float:
        """Words of asking, such as "please", are rare in lessons and still single out none."""
        many = max(len(self._lessons), FEW_LESSONS)
        asked = self._askers[term] / max(len(self._requests), FEW_LESSONS)
        share = max(self._holders[term] / many, asked, 1 / many)
        return log(1 + 1 / share, 1 + many) * (EVERYDAY_RARITY if term in EVERYDAY_STEMS else 1)


def _bm25(texts: dict[int, dict[str, float]], saturation: float, length_effect: float) -> Weights:
    lengths = {number: sum(counts.values()) for number, counts in texts.items()}
    mean_length = sum(lengths.values()) / max(1, len(lengths)) or 1
    found: Weights = defaultdict(dict)
    for number, counts in texts.items():
        norm = saturation * (1 - length_effect + length_effect * lengths[number] / mean_length)
        for term, count in counts.items():
            found[term][number] = count * (saturation + 1) / (count + norm)
    return found


def _packed(weights: dict[int, float]) -> tuple[bytes, bytes]:
    numbers = nlargest(MAX_LESSONS_PER_TERM, reversed(weights), key=weights.__getitem__)
    return array("I", numbers).tobytes(), array("f", map(weights.__getitem__, numbers)).tobytes()


def _worth(each: ServableLesson) -> float:
    is_vetted = each.origin != "rule" or each.status == "active"
    worth = VETTED_WORTH if is_vetted else each.weight
    return worth * DROPPED_WORTH if each.status == "superseded" or each.fate else worth


def _terms(each: ServableLesson) -> tuple[str, ...]:
    """A model writes situations to be matched. A rule has only the request of the time."""
    situations = () if each.origin == "rule" else each.lesson.situations
    return tuple(terms(" ".join((each.text, *situations))))


def _note(each: ServableLesson) -> str:
    said = f"{SPEAKER_NAMES[each.lesson.speaker]} {_MEDIA[each.lesson.medium]}"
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
    if each.fate:
        record += f" (That session: {FATES[each.fate]}.)"
    return f"{record} [{short(each.id)}]"
