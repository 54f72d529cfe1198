"""Whether some documents already say what a line says. Hooks use this, so it stays light."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from ledger.text.english import FILLER

ROOT_CHARS = 5
MAX_STATEMENT_WORDS = 120

_COMMENT = re.compile(r"<!--[^<]*?-->")
_ITEM = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*+|#]|\d+\.))")
_SENTENCE = re.compile(r"(?<=[.!?;])\s")
_WORD = re.compile(r"[^\W_]+(?:'[a-z]+)?")
_DENIAL = re.compile(r"\b(?:never|not?|avoid|dont|without)\b|n't\b")
_SPAN = re.compile(r"`([^`]+)`")


class Coverage:
    """It compares words, not meaning, and so misses what is said in quite other words."""

    def __init__(self, documents: Iterable[str]) -> None:
        self._text = _COMMENT.sub("", "\n\n".join(documents))
        self._items = _ITEM.split(_plain(self._text))
        self._holders: dict[str, list[int]] = defaultdict(list)
        for number, item in enumerate(self._items):
            for root in _roots(item):
                self._holders[root].append(number)

    def has_command(self, command: str) -> bool:
        """Whether it is given whole, and not only as a part of another. `<name>` is any word."""
        pattern = r"[^\s`]+".join(map(re.escape, re.split(r"<\w+>", command)))
        whole = rf"(?m)(?:^[ \t]*(?:\$ )?|`|&& ){pattern}(?:`|[ \t]*(?:$|#|&&))"
        return command.partition("<")[0] in self._text and bool(re.search(whole, self._text))

    def states(self, line: str) -> bool:
        """Whether one statement has all of its words and code, and says it the same way round."""
        line = _plain(line)
        roots, denies = _roots(line), bool(_DENIAL.search(line))
        is_one_sentence = not _SENTENCE.search(line)
        return any(
            _roots(part) >= roots
            and bool(_DENIAL.search(part)) == denies
            and all(span in part for span in _SPAN.findall(line))
            for item in self._sharing(roots, 1)
            for part in (_SENTENCE.split(item) if is_one_sentence else [item])
        )

    def touches(self, line: str, share: float) -> bool:
        """Whether one paragraph or list item has that share of its words."""
        return bool(self._sharing(_roots(_plain(line)), share))

    def _sharing(self, roots: set[str], share: float) -> list[str]:
        counts = Counter(number for root in roots for number in self._holders.get(root, ()))
        found = (self._items[n] for n, count in counts.items() if count >= share * len(roots))
        return [item for item in found if len(item.split()) <= MAX_STATEMENT_WORDS]


def _plain(text: str) -> str:
    return text.lower().replace("\u2019", "'")


def _roots(text: str) -> set[str]:
    """The start of a word stands for its stem, which would take too long to find for every word."""
    words = (word for word in _WORD.findall(text) if word not in FILLER)
    return {word.removesuffix("s")[:ROOT_CHARS] if word.isalpha() else word for word in words}
