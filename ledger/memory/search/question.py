"""Reads a query. It is text, never syntax, except that a phrase in quotes must occur."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise

from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.projectors.search import words
from ledger.text import english, letters

MAX_TERMS = 48
MAX_QUOTED_WORDS = 1_000
LEAST_REQUEST_WORDS = 8
_QUOTES = str.maketrans("“”„「」", '"' * 5)

Phrase = tuple[str, ...]
"""Stems that follow one another."""

Term = tuple[Phrase, ...]
"""The ways to write one thing that is asked for."""


class Question(Struct, frozen=True):
    """`terms` maps each word as typed to its spellings, and `compounds` holds what was typed as one
    piece, such as a path. `is_prose` tells a sentence from keywords. `forms` holds a word's
    inflections in other languages."""

    text: str
    terms: dict[str, Term]
    compounds: list[Phrase]
    required: list[Phrase]
    pairs: list[Phrase]
    period: tuple[datetime, datetime] | None
    is_prose: bool
    asks_when: bool
    asks_name: bool
    is_english: bool
    forms: dict[str, list[Phrase]] = {}


def read(text: str) -> Question:
    text = text.encode(errors="replace").decode()
    typed = list(_words(text))
    plain = [word.lower() for word in typed]
    telling = [word for word in typed if word.lower() not in english.STOP_WORDS]
    chosen = list(dict.fromkeys(telling or typed))[:MAX_TERMS]
    terms = {term: word.lower() for word in chosen if (term := _spellings(word))}
    pieces = (piece for piece in text.split() if "'" not in piece and "\u2019" not in piece)
    compounds = [tuple(stems) for stems in map(words.stems, pieces) if len(stems) > 1]
    required = _quoted(text)
    if not telling and len(typed) > 1:
        compounds.append(tuple(words.stems(text)))
    has_grammar = sum(word in english.STOP_WORDS for word in plain) > 1
    is_question = bool(plain) and (plain[0] in english.STOP_WORDS or text.rstrip().endswith("?"))
    is_sentence = is_question or (has_grammar and len(text.split()) >= LEAST_REQUEST_WORDS)
    return Question(
        text=text,
        terms={word: term for term, word in terms.items()},
        compounds=[compound[:MAX_TERMS] for compound in compounds[:MAX_TERMS]],
        required=required,
        pairs=[*pairwise(words.stems(text)[:MAX_TERMS])],
        period=_period(plain),
        is_prose=is_sentence and len(terms) > 1 and not required,
        asks_when="when" in plain[:2] or plain[:2] == ["how", "long"],
        asks_name=not {"who", "where", "which"}.isdisjoint(plain[:2]) or "name" in plain,
        is_english=is_question and has_grammar,
    )


def _quoted(text: str) -> list[Phrase]:
    quoted = text.translate(_QUOTES).split('"')[1:-1:2]
    phrases = list(dict.fromkeys(tuple(stems) for stems in map(words.stems, quoted) if stems))
    if sum(map(len, phrases)) > MAX_QUOTED_WORDS:
        raise InvalidInputError(
            f"The query has more than {MAX_QUOTED_WORDS:,} words in quotes.", "Quote a part of it."
        )
    return phrases


def _words(text: str) -> Iterator[str]:
    """Runs of letters and digits. Unspaced scripts are asked for two characters at a time."""
    for is_word, run in groupby(words.normalised(text), letters.is_in_word):
        for unspaced, characters in groupby(run, letters.is_unspaced) if is_word else ():
            word = "".join(characters)
            if unspaced and len(word) > 1:
                yield from map("".join, pairwise(word))
            else:
                yield word


def _spellings(word: str) -> Term:
    forms = english.FORMS.get(word.lower(), [word])
    if not word[1:].islower():
        forms = [*forms, words.parts(word)]
    return tuple(dict.fromkeys(tuple(stems) for stems in map(words.stems, forms) if stems))


def _period(plain: list[str]) -> tuple[datetime, datetime] | None:
    """The day or month in "8 May 2023", "May 8th, 2023", "May 2023" or "2023-05-08", or a year."""
    numbers = [word.rstrip("stndrh") for word in plain]
    numbers = [
        word if word.isascii() and word.isdigit() and len(word) < 5 else "0" for word in numbers
    ]
    for at, year in enumerate(map(int, numbers)):
        if not 1990 <= year <= 2100:
            continue
        before = slice(max(0, at - 3), at)
        month = next((english.MONTHS.index(w) + 1 for w in plain[before] if w in english.MONTHS), 0)
        day = max(map(int, numbers[before]), default=0)
        if not month:
            month, day = map(int, [*numbers[at + 1 : at + 3], "0", "0"][:2])
        try:
            start = datetime(year, month or 1, (month and day) or 1, tzinfo=UTC)
        except ValueError:
            continue
        return start, start + timedelta(365 if not month else 1 if day else 31)
    return None
