"""Features that compare a question with a text token by token, so that "pets" meets "dog".

They take a pass of the model over each text, which only a shortlist can be given.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ledger.memory.search.candidates import CandidateSet, is_message
from ledger.memory.search.features import Feature
from ledger.memory.search.vectors import Floats, Similarity, unit

_CIRCLES = {"own": (0,), "exchange": (0, -1), "nearby": (0, -1, 1, -2, 2)}


def features(pool: CandidateSet, similarity: Similarity, shortlist: list[int]) -> Iterator[Feature]:
    """A column for the members of the pool whose positions are in `shortlist`."""
    model = similarity.model
    tokens, vectors = model.read(similarity.question)
    asked = unit(vectors)
    # A word that no text has is the very one whose meaning must be found.
    rarest = max(pool.rarities, default=0) or 1
    of_token = {
        token: (rarity or rarest) / len(pieces)
        for pieces, rarity in zip(map(model.pieces, pool.words), pool.rarities, strict=True)
        for token in pieces
    }
    weights = np.array([of_token.get(token, 0) for token in tokens], np.float32)
    weights /= weights.sum() or 1

    @cache
    def best_matches(place: int) -> Floats:
        """For each token of the question, its similarity to the closest token at `place`."""
        if place not in pool.member_at:
            return np.zeros(len(tokens), np.float32)
        text = pool.shown(pool.member_at[place])
        matches: Floats = (unit(model.read(text)[1]) @ asked.T).max(axis=0)
        return matches

    rows = [(pool.places[at], is_message(pool.shapes[at])) for at in shortlist]
    yield "all_tokens", [float(best_matches(place).mean()) for place, _ in rows]
    for name, offsets in _CIRCLES.items():
        circles = ([best_matches(place + by * step) for by in offsets] for place, step in rows)
        yield f"{name}_tokens", [float(np.max(circle, axis=0) @ weights) for circle in circles]
