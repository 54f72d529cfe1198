"""How text becomes words, in the same way for what is stored and what is asked."""

import re
from functools import cache, lru_cache
from typing import Literal

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

MAX_WORD_BYTES = 130  # A SHA-512 in hex still fits.

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
"""Thai, Lao, kana, Han and Hangul, where a space does not mark the end of a word."""

IDENTIFIER = "[A-Za-z0-9]*(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2})[A-Za-z0-9]*"
"""A word that has `parts`, which are indexed beside it."""


@cache
def analyzer() -> TextAnalyzer:
    return (
        TextAnalyzerBuilder(Tokenizer.simple())
        .filter(Filter.remove_long(MAX_WORD_BYTES))
        .filter(Filter.lowercase())
        .filter(Filter.ascii_fold())
        .filter(Filter.stemmer("english"))
        .build()
    )


def stems(text: str) -> list[str]:
    return analyzer().analyze(spaced(text))


def normalised(text: str, form: Literal["NFC", "NFKC"] = "NFKC") -> str:
    """One spelling for each character, however its accents and width were encoded."""
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize(form, text)


def spaced(text: str) -> str:
    """The text to analyze, in which each character of an unspaced script is a word."""
    return text if text.isascii() else " ".join(_unspaced().split(normalised(text)))


def is_unspaced(character: str) -> bool:
    # Compiling the class takes milliseconds, which a query in Latin letters need not pay.
    return character >= UNSPACED[0] and bool(_unspaced().match(character))


@lru_cache(maxsize=1 << 15)
def parts(identifier: str) -> str:
    """`getHTTPServer` as `get HTTP Server`. The analyzer itself splits at `_`, `-`, `.` and `/`."""
    return " ".join(_hump().split(identifier))


@cache
def _hump() -> re.Pattern[str]:
    return re.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


@cache
def _unspaced() -> re.Pattern[str]:
    return re.compile(f"([{UNSPACED}])")
