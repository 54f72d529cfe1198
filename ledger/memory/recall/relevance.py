"""How likely each lesson is to bear on a prompt."""

from heapq import nlargest

from msgspec import Struct

from ledger.projectors.recall import IndexedLesson, LessonIndex
from ledger.projectors.recall_scores import Scores
from ledger.projectors.recall_topics import terms
from ledger.text.english import EVERYDAY_STEMS
from ledger.text.synonyms import synonyms

MAX_QUERY_CHARS = 2_000
MAX_TERMS = 40
"""Of a longer prompt only the rarest count, which bounds the hook's work."""
MAX_CANDIDATES = 60
LONE_LESSON = 2.5
"""A lesson with little around it, as in a commit, stands in for a conversation this much."""

TERMS_PER_SHARED, AMPLE_SHARED = 6, 4
"""A lesson must itself have one in so many of the prompt's terms, up to that number. Otherwise it
would be served for what was said around it."""

BASE_ODDS = 0.2
OWN_POWER, CONVERSATION_POWER, LENGTH_POWER, WORTH_POWER = 2.8, 1.6, -1.6, 0.6
"""A logistic regression on answer keys and labelled notes, which docs/lessons.md describes."""


class LessonMatch(Struct, frozen=True):
    number: int
    lesson: IndexedLesson
    odds: float


def ranked(index: LessonIndex, prompt: str) -> list[LessonMatch]:
    """The lessons that share most with the prompt, the likeliest to help first.

    A prompt in other words shares few with a lesson, but more with its whole conversation. So the
    odds rise with the BM25 score of both, and fall with the length of the prompt.
    """
    asked = set(terms(prompt[:MAX_QUERY_CHARS]))
    scores = Scores(index, asked, MAX_TERMS)
    own = scores.of_lessons()
    likeliest = index.lessons(nlargest(MAX_CANDIDATES, own, key=lambda each: (own[each], each)))
    wider = scores.of_conversations({lesson.source for lesson in likeliest.values()})
    telling = [{term, *synonyms().get(term, ())} for term in asked - EVERYDAY_STEMS]
    needed = min(AMPLE_SHARED, len(asked) / TERMS_PER_SHARED)
    matches = []
    for number, lesson in likeliest.items():
        if sum(not words.isdisjoint(lesson.terms) for words in telling) >= needed:
            conversation = max(wider[lesson.source], LONE_LESSON * own[number])
            odds = BASE_ODDS * own[number] ** OWN_POWER * conversation**CONVERSATION_POWER
            odds *= len(asked) ** LENGTH_POWER * lesson.worth**WORTH_POWER
            matches.append(LessonMatch(number, lesson, odds))
    return sorted(matches, key=lambda match: -match.odds)
