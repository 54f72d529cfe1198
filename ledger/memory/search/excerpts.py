"""The part of a text that best shows why it matched."""

from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import chain, takewhile
from typing import NamedTuple

from ledger.memory.search.question import Question
from ledger.projectors.search import words
from ledger.projectors.search.index import IndexEntry
from ledger.text import letters

KEYWORD_CHARS = 220
ANSWER_CHARS = 600
"""A question is answered by the sentences around its words. Keywords only need pointing at."""
LEAD_SHARE = 0.25
OPENING_WEIGHT = 2
"""An agent's reply leads with its conclusion."""
SNAP_CHARS = 25
MAX_MATCHES = 20

Span = tuple[int, int]
Match = tuple[int, int, str]


class Excerpt(NamedTuple):
    """One line of a text, and the ranges in it that match."""

    line: str
    highlights: list[Span]


def width(entry: IndexEntry, question: Question) -> int:
    """The most characters of the entry that a hit shows."""
    is_answer = entry.lesson or (question.is_prose and entry.kind not in ("tool_call", "error"))
    return ANSWER_CHARS if is_answer else KEYWORD_CHARS


def excerpt(entry: IndexEntry, question: Question, rarities: Mapping[str, float]) -> Excerpt:
    """Cut out the part with the most of the question's stems, each weighed by its rarity."""
    line = " ".join(words.normalised(entry.text, "NFC").split())
    matches = _matches(line, question)
    is_reply = question.is_prose and entry.role == "assistant"
    start, end = _window(line, matches, rarities, width(entry, question), is_reply=is_reply)
    opening = "…" if start else ""
    shift = len(opening) - start
    spans: list[Span] = []
    for first, last, _ in matches:
        if start <= first and last <= end:
            if spans and first + shift <= spans[-1][1]:
                spans[-1] = (spans[-1][0], max(spans[-1][1], last + shift))
            else:
                spans.append((first + shift, last + shift))
    return Excerpt(opening + line[start:end] + ("…" if end < len(line) else ""), spans)


def _window(
    line: str, matches: list[Match], rarities: Mapping[str, float], chars: int, *, is_reply: bool
) -> Span:
    if len(line) <= chars:
        return 0, len(line)
    lead = int(chars * LEAD_SHARE)

    def worth(first: int) -> float:
        last = matches[first][0] + chars - lead
        held = {stem for _, _, stem in takewhile(lambda match: match[1] <= last, matches[first:])}
        bonus = OPENING_WEIGHT if is_reply and matches[first][0] <= lead else 1
        return bonus * sum(rarities.get(stem, 0) for stem in sorted(held))

    start = matches[max(range(len(matches)), key=worth)][0] if matches else 0
    start = max(0, min(start - lead, len(line) - chars))
    if start:
        sentence = line.find(". ", start, start + lead)
        start = (
            sentence + 2
            if sentence >= 0
            else line.find(" ", start, start + SNAP_CHARS) + 1 or start
        )
    end = start + chars
    if end < len(line):
        end = max(line.rfind(" ", end - SNAP_CHARS, end), 0) or end
    return start, end


def _matches(line: str, question: Question) -> list[Match]:
    """Finds where a word may start by its first letters, and analyzes only those places."""
    folded = _folded(line)
    has_marks = not line.isascii() and any(letters.is_in_word(c) > c.isascii() for c in set(line))
    matches = []
    ways = chain(*question.terms.values(), *question.forms.values())
    for stem in {stem for way in ways for stem in way}:
        # A stemmer may respell the last letter, as in "happi" for "happy".
        beginning = _folded(stem[:-1] if len(stem) > 2 else stem)
        if has_marks:  # The stem may lack them.
            beginning = beginning[:1]
        start, found = folded.find(beginning), 0
        while start >= 0 and found < MAX_MATCHES:
            if end := _word_end(line, start, stem):
                matches.append((start, end, stem))
                found += 1
            start = folded.find(beginning, start + 1)
    return sorted(matches)


def _word_end(line: str, start: int, stem: str) -> int | None:
    """The end of the word, or part of an identifier, at `start`, if it has this stem."""
    if letters.is_unspaced(stem[0]):
        return start + 1
    if start and _continues(line[start - 1]) and not line[start].isupper():
        return None
    end = start + 1
    while end < len(line) and _continues(line[end]):
        end += 1
    length = _length_with_stem(line[start:end], stem)
    return start + length if length else None


@lru_cache(maxsize=1 << 12)
def _length_with_stem(word: str, stem: str) -> int:
    if words.stems(word) == [stem]:
        return len(word)
    part = word if word[1:].islower() else words.parts(word).partition(" ")[0]
    return len(part) if part != word and words.stems(part) == [stem] else 0


@cache
def _continues(character: str) -> bool:
    return letters.is_in_word(character) and not letters.is_unspaced(character)


def _folded(text: str) -> str:
    """In lower case and without accents, with every character where it was."""
    if text.isascii():
        return text.lower()
    return text.translate({ord(character): _base_letter(character) for character in set(text)})


@cache
def _base_letter(character: str) -> str:
    from unicodedata import normalize

    return normalize("NFKD", words.plain(character) or character)[0]
