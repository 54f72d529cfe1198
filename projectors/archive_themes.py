"""The words that set one period apart from the others."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain
from unicodedata import category

from stop_words import AVAILABLE_LANGUAGES, get_stop_words  # type: ignore[import-untyped]

from ledger.text.english import FILLER

THEMES_PER_PERIOD = 8
MIN_ITEMS = 3
MIN_SURPRISE = 6.63
"""The log-likelihood ratio that chance passes once in a hundred tries."""

MAX_SHARE_ELSEWHERE = 0.05
"""A word that is this common in the other periods is a habit of speech, and no theme."""

MIN_LETTERS = 3

_NO_WORD = re.compile(r"https?\b|www\.|@\w|\w\.\w+/|\w…$")
"""A link, a name or a word that was cut short."""


def distinctive(texts: dict[str, list[str]]) -> dict[str, list[str]]:
    """For the texts of each period, its words, most distinctive first."""
    words_in = cache(_words)
    counts = {
        period: Counter(
            chain.from_iterable(
                _telling(set[str]().union(*map(words_in, text.lower().split()))) for text in own
            )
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


def _words(token: str) -> list[str]:
    """Vowel signs, as of Hindi, are part of a word, though `re` does not take them for letters."""
    if _NO_WORD.search(token):
        return []
    kept = (c if category(c)[0] in "LMN" or c == "'" else " " for c in token.replace("\u2019", "'"))
    return [word.strip("'") for word in "".join(kept).split()]


def _telling(words: set[str]) -> Iterator[str]:
    """Without the small words of the text's own language: "war" is one only in German."""
    languages = _languages()
    votes = Counter(language for word in words for language in languages.get(word, ()))
    most = max(votes.values(), default=0)
    own = {language for language, count in votes.items() if count == most}
    for word in words - FILLER:
        is_whole = "'" not in word and sum(map(str.isalpha, word)) >= MIN_LETTERS
        if is_whole and own.isdisjoint(languages.get(word, ())):
            yield word


@cache
def _languages() -> dict[str, list[str]]:
    """The languages in which each word is a stop word. The library's English has too many."""
    found = defaultdict(list)
    for language in AVAILABLE_LANGUAGES:
        for word in FILLER if language == "english" else set(get_stop_words(language)):
            found[word].append(language)
    return found


def _surprise(here: int, size: int, elsewhere: int, others: int) -> float:
    if elsewhere / others > min(here / size, MAX_SHARE_ELSEWHERE):
        return 0
    rate = (here + elsewhere) / (size + others)
    cells = ((here, size * rate), (elsewhere, others * rate))
    return 2 * sum(seen * math.log(seen / expected) for seen, expected in cells if seen)
