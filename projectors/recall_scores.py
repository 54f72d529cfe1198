"""BM25 over a repo's lessons and their conversations, from the counts in `lesson_terms`.

A term's row says how many lessons hold it in their own words, how many distinct requests ask it,
how much of it each conversation has, and which lessons have it, the best last. Only the best are
read, so a lookup costs about the same however long the history grows.
"""

import struct
from collections import defaultdict
from collections.abc import Collection
from math import log

from msgspec import msgpack

from ledger.projectors.engine.lookups import marks
from ledger.projectors.recall import LessonIndex
from ledger.text.english import EVERYDAY_STEMS
from ledger.text.synonyms import synonyms

MAX_LESSONS_PER_TERM = 300
FEW_LESSONS = 200
"""Fewer than this tell little of how rare a word is."""
LESSON_BM25, CONVERSATION_BM25 = (1.2, 0.4), (6.0, 0.6)
"""How slowly a repeated term saturates, and how much length counts against a text."""
SYNONYM_WEIGHT = 0.7
EVERYDAY_RARITY = 0.6

WORD = 20
"""What one word counts for. Counts are whole, so that taking a lesson out leaves nothing behind."""
USUAL_LENGTH = 35 * WORD
"""Stands in for the mean, which every lesson moves, in choosing a term's best lessons."""
TOTALS = ""
"""The term whose row counts all lessons and requests, and has each conversation's length."""
NO_CONVERSATION = 0
POSTING = struct.Struct(">HQHH")
"""A lesson's rank, number, count of the term and length. As bytes, these sort by rank."""
_MOST = 2**16 - 1


def posting(number: int, count: int, length: int) -> bytes:
    weight = _bm25(count, length / USUAL_LENGTH, *LESSON_BM25)
    rank = int(_MOST * weight / (LESSON_BM25[0] + 1))
    return POSTING.pack(rank, number, min(count, _MOST), min(length, _MOST))


def _bm25(count: int, relative_length: float, saturation: float, length_effect: float) -> float:
    norm = saturation * (1 - length_effect + length_effect * relative_length)
    return count * (saturation + 1) / (count + WORD * norm)


class Scores:
    """For the `most` rarest of some terms. Each counts by its best match, perhaps a synonym."""

    def __init__(self, index: LessonIndex, terms: Collection[str], most: int) -> None:
        wanted = [TOTALS, *{*terms}.union(*(synonyms().get(term, ()) for term in terms))]
        query = f"""SELECT term, holders, askers, conversations, substr(lessons, ?)
                    FROM lesson_terms WHERE repo = ? AND term IN ({marks(wanted)})"""
        best = -MAX_LESSONS_PER_TERM * POSTING.size
        self._rows = {
            term: row for term, *row in index.lookups.rows(query, best, index.repo, *wanted)
        }
        self._lengths = self._conversations(TOTALS)
        matched = {term: shares for term in sorted(terms) if (shares := self._shares(term))}
        self._matched = [matched[term] for term in sorted(matched, key=self._rarity, reverse=True)]
        del self._matched[most:]

    def of_lessons(self) -> dict[int, float]:
        """By number, those that have any of the terms."""
        scores: dict[int, float] = defaultdict(float)
        mean = sum(self._lengths.values()) / max(1, self._frequencies(TOTALS)[0])
        for shares in self._matched:
            best: dict[int, float] = {}
            for term, share in shares.items():
                for _, number, count, length in POSTING.iter_unpack(self._rows[term][3] or b""):
                    weight = share * _bm25(count, length / mean, *LESSON_BM25)
                    if weight > best.get(number, 0):
                        best[number] = weight
            for number, weight in best.items():
                scores[number] += weight
        return scores

    def of_conversations(self, sources: Collection[int]) -> dict[int, float]:
        scores = dict.fromkeys(sources, 0.0)
        lengths = {source: n for source, n in self._lengths.items() if source != NO_CONVERSATION}
        mean = sum(lengths.values()) / max(1, len(lengths))
        for shares in self._matched:
            best: dict[int, float] = {}
            for term, share in shares.items():
                counts = self._conversations(term)
                for source in scores.keys() & counts.keys() & lengths.keys():
                    weight = _bm25(counts[source], lengths[source] / mean, *CONVERSATION_BM25)
                    best[source] = max(best.get(source, 0), share * weight)
            for source, weight in best.items():
                scores[source] += weight
        return scores

    def _shares(self, term: str) -> dict[str, float]:
        """A synonym counts for less than the term, and for less still if it is commoner."""
        rarity = self._rarity(term)
        return {
            other: rarity if other == term else SYNONYM_WEIGHT * min(rarity, self._rarity(other))
            for other in (term, *synonyms().get(term, ()))
            if other in self._rows
        }

    def _rarity(self, term: str) -> float:
        """Words of asking, such as "please", are rare in lessons and still single out none."""
        lessons, requests = (max(total, FEW_LESSONS) for total in self._frequencies(TOTALS))
        holders, askers = self._frequencies(term)
        share = max(holders / lessons, askers / requests, 1 / lessons)
        return log(1 + 1 / share, 1 + lessons) * (EVERYDAY_RARITY if term in EVERYDAY_STEMS else 1)

    def _frequencies(self, term: str) -> tuple[int, int]:
        holders, askers, *_ = self._rows.get(term, (0, 0))
        return holders, askers

    def _conversations(self, term: str) -> dict[int, int]:
        return msgpack.decode(self._rows[term][2]) if term in self._rows else {}
