"""The part of a text that best shows why it matched."""

from itertools import chain

from ledger.memory.search.question import Question
from ledger.projectors.search import words
from ledger.text import letters

EXCERPT_CHARS = 220
LEAD_CHARS = 50
MAX_MATCHES = 20

Span = tuple[int, int]


def excerpt(text: str, question: Question) -> tuple[str, list[Span]]:
    """One line of `text`, and the ranges in it that match."""
    line = " ".join(words.normalised(text, "NFC").split())
    matches = _matches(line, question)

    def variety(first: int) -> int:
        last = first + EXCERPT_CHARS - LEAD_CHARS
        return len({stem for start, end, stem in matches if first <= start and end <= last})

    start = max((start for start, _, _ in matches), key=variety, default=0)
    start = max(0, min(start - LEAD_CHARS, len(line) - EXCERPT_CHARS))
    if start:
        start = line.find(" ", start, start + LEAD_CHARS // 2) + 1 or start
    end = start + EXCERPT_CHARS
    if end < len(line):
        end = max(line.rfind(" ", end - LEAD_CHARS // 2, end), 0) or end
    opening = "…" if start else ""
    shift = len(opening) - start
    spans: list[Span] = []
    for first, last, _ in matches:
        if start <= first and last <= end:
            if spans and first + shift <= spans[-1][1]:
                spans[-1] = (spans[-1][0], max(spans[-1][1], last + shift))
            else:
                spans.append((first + shift, last + shift))
    return opening + line[start:end] + ("…" if end < len(line) else ""), spans


def _matches(line: str, question: Question) -> list[tuple[int, int, str]]:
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
    word = line[start:end]
    if words.stems(word) == [stem]:
        return end
    part = word if word[1:].islower() else words.parts(word).partition(" ")[0]
    return start + len(part) if part != word and words.stems(part) == [stem] else None


def _continues(character: str) -> bool:
    return letters.is_in_word(character) and not letters.is_unspaced(character)


def _folded(text: str) -> str:
    """In lower case and without accents, with every character where it was."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    return text.translate({ord(c): normalize("NFKD", words.plain(c) or c)[0] for c in set(text)})
