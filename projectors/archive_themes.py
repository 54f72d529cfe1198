"""The words that set one period apart from the others."""

import math
import re
from collections import Counter
from functools import cache
from itertools import chain

from ledger.text.english import FILLER

THEMES_PER_PERIOD = 8
MIN_ITEMS = 3
MIN_SURPRISE = 6.63
"""The log-likelihood ratio that chance passes once in a hundred tries."""

MAX_SHARE_ELSEWHERE = 0.05
"""A word that is this common in the other periods is a habit of speech, and no theme."""

_WORD = re.compile(r"https?://\S+|@\w+|\w+['\u2019]\w+|([^\W\d_]{3,})")


def distinctive(texts: dict[str, list[str]]) -> dict[str, list[str]]:
    """For the texts of each period, its words, most distinctive first."""
    words_in = cache(lambda token: frozenset(_WORD.findall(token)) - FILLER - {""})
    counts = {
        period: Counter(
            chain.from_iterable(set().union(*map(words_in, t.casefold().split())) for t in own)
        )
        for period, own in texts.items()
    }
    overall: Counter[str] = Counter()
    for words_here in counts.values():
        overall.update(words_here)
    total = sum(map(len, texts.values()))
    themes = {}
    for period, words_here in counts.items():
        size = len(texts[period])
        scored = sorted(
            (-_surprise(count, size, overall[word] - count, total - size), word)
            for word, count in words_here.items()
            if count >= MIN_ITEMS and total > size
        )
        themes[period] = [w for score, w in scored[:THEMES_PER_PERIOD] if -score >= MIN_SURPRISE]
    return themes


def _surprise(here: int, size: int, elsewhere: int, others: int) -> float:
    if elsewhere / others > min(here / size, MAX_SHARE_ELSEWHERE):
        return 0
    rate = (here + elsewhere) / (size + others)
    cells = ((here, size * rate), (elsewhere, others * rate))
    return 2 * sum(seen * math.log(seen / expected) for seen, expected in cells if seen)
