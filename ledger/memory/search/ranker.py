"""Orders a pool by a weighted sum of its features, and then its best by a closer reading."""

from collections.abc import Collection, Mapping, Sequence

from ledger.memory.search.candidates import CandidateSet
from ledger.memory.search.features import features
from ledger.memory.search.weights import CHAT, CHOSEN, CODING, MEANING

SHORTLIST = 40
DROPPED_COST = 0.5
"""Enough to decide between like answers, and too little to hide the only one."""

Columns = Mapping[str, Sequence[float]]
Table = Mapping[str, tuple[float, float]]


def rank(pool: CandidateSet, dropped: Collection[str] = ()) -> list[int]:
    """The members of the pool, best first. `dropped` are the sessions whose work does not stand."""
    if not pool.members:
        return []
    columns = dict(features(pool))
    everyone = range(len(pool.members))
    scores = _ordered(pool, everyone, columns, stage=0)
    best = dict(list(scores.items())[:SHORTLIST])
    if pool.question.is_prose or pool.similarity:
        best = _ordered(pool, list(best), shortlist_columns(pool, columns, best), stage=1)
    for member in best if dropped else ():
        best[member] -= DROPPED_COST * pool.entry(member).is_work_of(dropped)
    return [*sorted(best, key=lambda member: -round(best[member], 4)), *list(scores)[SHORTLIST:]]


def shortlist_columns(pool: CandidateSet, columns: Columns, scores: dict[int, float]) -> Columns:
    """For the members that have `scores`: their rows of `columns`, and the expensive features."""
    closer: dict[str, Sequence[float]] = {
        name: [column[member] for member in scores] for name, column in columns.items()
    }
    if pool.question.is_prose:
        from ledger.memory.search import text_features

        closer.update(text_features.features(pool, scores))
    if pool.similarity:
        from ledger.memory.search import token_similarity

        closer.update(token_similarity.features(pool, pool.similarity, list(scores)))
    return closer


def _weight(pool: CandidateSet, name: str, stage: int) -> float:
    """Between the weight for chats and that for coding, by where the candidates come from."""
    table: Table = MEANING if pool.similarity else CHAT
    usual = CHOSEN[name] if name in CHOSEN else table[name][stage]
    if not (pool.question.is_prose and name in CODING):
        return usual
    return usual + pool.repo_share * (CODING[name][stage] - usual)


def _ordered(
    pool: CandidateSet, members: Sequence[int], columns: Columns, stage: int
) -> dict[int, float]:
    """The score of each member that the columns describe: best first, and of equals the latest."""
    scores = [0.0] * len(members)
    for name, column in columns.items():
        weight = _weight(pool, name, stage)
        scores = [score + weight * value for score, value in zip(scores, column, strict=True)]
    rows = sorted(
        zip(members, scores, strict=True),
        key=lambda row: (-round(row[1], 4), -(pool.times[row[0]] or 0), pool.places[row[0]]),
    )
    return dict(rows)
