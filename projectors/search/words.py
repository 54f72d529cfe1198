"""How text becomes words, in the same way for what is stored and what is asked."""

import re
from functools import cache, lru_cache
from itertools import groupby
from typing import Literal

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from ledger.text import letters

MAX_WORD_BYTES = 256  # A SHA-512 in hex fits, as does a long word at three bytes a letter.

MAX_SPELLING_CHARS = 60
_MARKED = "[\u00c0-\u036f\u0900-\u0bff\u1e00-\u1eff]"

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


@cache
def _unstemmed() -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
    return builder.filter(Filter.ascii_fold()).build()


def stems(text: str) -> list[str]:
    """Split text into the stemmed words under which it is indexed."""
    return analyzer().analyze(spaced(text))


def normalised(text: str, form: Literal["NFC", "NFKC"] = "NFKC") -> str:
    """One spelling for each character, however its accents and width were encoded."""
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize(form, text)


def spaced(text: str) -> str:
    """The text to analyze, in which each character of an unspaced script is a word."""
    if text.isascii():
        return text
    # With no `+`, `re` skips to the first such character much faster.
    return re.sub(r"[^\0-\x7f][^\0-\x7f]*", lambda run: _respelt(run[0]), normalised(text))


def plain(word: str) -> str:
    """As the index spells it, but not stemmed."""
    return "".join(_unstemmed().analyze(spaced(word)))


def spellings(text: str) -> set[str]:
    """`plain:written`, for each word whose marks the index drops and its own stemmer needs."""
    if text.isascii() or not re.search(_MARKED, text):
        return set()
    pieces = (piece for piece in set(text.split()) if not piece.isascii())
    return {spelling for piece in pieces for spelling in _spellings(piece)}


def matching(pattern: str, text: str) -> list[str]:
    """Return the text's stems that match a regular expression in full."""
    return list(filter(re.compile(pattern).fullmatch, stems(text)))


@lru_cache(maxsize=1 << 15)
def _spellings(piece: str) -> list[str]:
    runs = groupby(letters.folded(piece), letters.is_in_word)
    written = ("".join(run) for is_word, run in runs if is_word)
    return [f"{plain(w)}:{w}" for w in written if plain(w) != w and len(w) < MAX_SPELLING_CHARS]


@lru_cache(maxsize=1 << 16)
def _respelt(run: str) -> str:
    return "".join(map(_as_indexed, letters.folded(run)))


@lru_cache(maxsize=1 << 14)
def _as_indexed(character: str) -> str:
    if letters.is_unspaced(character):
        return f" {character} "
    # The tokenizer would end the word at a mark that is no letter, such as a virama.
    is_break = letters.is_in_word(character) and not _unstemmed().analyze(character)
    return "" if is_break else character


@lru_cache(maxsize=1 << 15)
def parts(identifier: str) -> str:
    """`getHTTPServer` as `get HTTP Server`. The analyzer itself splits at `_`, `-`, `.` and `/`."""
    return " ".join(_hump().split(identifier))


@cache
def _hump() -> re.Pattern[str]:
    return re.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
