"""The words that say what a sentence is about. Hooks use this, so it stays light."""

import re
from functools import lru_cache
from itertools import chain, groupby, pairwise

from ledger.text import letters, stemmers
from ledger.text.english import EVERYDAY_STEMS, FILLER, stem

_MIN_WORD_CHARS = 3
_PUNCTUATION = "\"'`*()[]{}<>.,;:!?“”‘’…"  # noqa: RUF001


def distinctive(sentence: str) -> list[str]:
    """In order: the stems of uncommon words, and names from the code, after a backtick."""
    return list(chain.from_iterable(map(_distinctive_of, sentence.split())))


@lru_cache(maxsize=2**16)
def _distinctive_of(typed: str) -> tuple[str, ...]:
    typed = typed.strip(_PUNCTUATION).replace("’", "'")  # noqa: RUF001
    word = typed.lower().removesuffix("'s")
    if word in FILLER or len(word) < _MIN_WORD_CHARS:
        return ()
    if _is_name(typed):
        return (f"`{word}",)
    if not word.isascii():
        return tuple(_of_other_letters(word))
    parts = (part for part in word.replace("/", "-").split("-") if part not in FILLER)
    stems = (stem(part) for part in parts if part.isalpha() and len(part) >= _MIN_WORD_CHARS)
    return tuple(each for each in stems if each not in EVERYDAY_STEMS)


def terms(text: str) -> list[str]:
    """The stems of all but filler, addresses, slash commands and the folders of a path.

    A name from the code counts as the words that make it up.
    """
    return list(chain.from_iterable(map(_terms_of, text.split())))


@lru_cache(maxsize=2**16)
def _terms_of(typed: str) -> tuple[str, ...]:
    typed = typed.replace("’", "'").strip(_PUNCTUATION)  # noqa: RUF001
    if typed.lower() in FILLER or "://" in typed or re.fullmatch(r"/[\w:-]+", typed):
        return ()
    if typed.count("/") > 1:
        typed = typed.rstrip("/").rpartition("/")[2]
    if not typed.isascii():
        return tuple(_of_other_letters(typed))
    is_plain = typed.isalpha() and typed[1:].islower()
    parts = [typed] if is_plain else re.findall(r"[A-Z]{2,}s?(?![a-z])|[A-Za-z][a-z\d]+", typed)
    return tuple(stem(word) for part in parts if (word := part.lower()) not in FILLER)


def symbols_in(text: str) -> list[str]:
    """Each name such as `retry_count` or `parseInvoice`, once."""
    names = dict.fromkeys(re.findall(r"\b[A-Za-z_]\w{5,60}\b", text))
    return list(filter(re.compile(r"[a-z][A-Z]|[^\W_]_[^\W_]").search, names))


def error_shape(line: str) -> str:
    """A line of output without the paths, numbers and colours that differ from run to run."""
    words = (word.strip(_PUNCTUATION) for word in line[:300].lower().split())
    return " ".join(w for w in words if w.replace("_", "").replace("-", "").isalpha())


def _of_other_letters(typed: str) -> list[str]:
    """Stems where the script tells the language, and pairs of characters where it has no spaces."""
    found: list[str] = []
    for is_word, run in groupby(letters.folded(typed), letters.is_in_word):
        for unspaced, characters in groupby(run, letters.is_unspaced) if is_word else ():
            word = "".join(characters)
            if unspaced:  # Hiragana mostly spells grammar.
                bare = filter(str.isalpha, word)
                pairs = map("".join, pairwise(bare))
                found += [p for p in pairs if not any("\u3040" <= c <= "\u309f" for c in p)]
            elif word.isascii():
                found += distinctive(word)
            elif len(word) >= _MIN_WORD_CHARS:
                languages = stemmers.of_script(word)
                root = stemmers.stemmer(languages[0])(word) if languages else stem(word)
                found.append("".join(filter(str.isalpha, root)))
    return [word for word in found if word]


def _is_name(word: str) -> bool:
    """Such as `retry_count`, `billing/tax.py` or `parseInvoice`, but no product such as GitHub."""
    is_camel = word[0].islower() and word[:-2] != word[:-2].lower() and word.isalnum()
    is_path = "/" in word and ("." in word or word.count("/") > 1)
    return len(word) > 5 and ("_" in word or is_path or is_camel)
