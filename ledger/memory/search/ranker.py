"""Orders a pool by a weighted sum of its features."""

from collections.abc import Mapping, Sequence

from tantivy import DocAddress

from ledger.memory.search.candidates import CandidateSet
from ledger.memory.search.features import features
from ledger.memory.search.weights import CHOSEN, CLOSE_READING, MEANING, WORDS

SHORTLIST = 40

Columns = Mapping[str, Sequence[float]]


def rank(pool: CandidateSet) -> list[DocAddress]:
    if not pool.members:
        return []
    columns = dict(features(pool))
    everyone = range(len(pool.members))
    order = ordered(pool, everyone, columns, MEANING if pool.likeness else WORDS)
    if pool.likeness:
        from ledger.memory.search import token_similarity

        shortlist = order[:SHORTLIST]
        columns = {name: [column[at] for at in shortlist] for name, column in columns.items()}
        columns.update(token_similarity.features(pool, pool.likeness, shortlist))
        order[:SHORTLIST] = ordered(pool, shortlist, columns, CLOSE_READING)
    return [pool.members[at] for at in order]


def ordered(
    pool: CandidateSet, positions: Sequence[int], columns: Columns, fitted: Mapping[str, float]
) -> list[int]:
    """The `positions` that the columns describe: best first, and of equals the latest."""
    scores = [0.0] * len(positions)
    for name, column in columns.items():
        weight = CHOSEN[name] if name in CHOSEN else fitted[name]
        scores = [score + weight * value for score, value in zip(scores, column, strict=True)]
    keys = {
        at: (-round(score, 4), -(pool.times[at] or 0), pool.places[at])
        for at, score in zip(positions, scores, strict=True)
    }
    return sorted(keys, key=keys.__getitem__)
