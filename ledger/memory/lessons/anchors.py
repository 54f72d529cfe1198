"""The files, symbols and errors that a passage is about, and the words that surround it."""

import re
from collections import Counter

from ledger.memory.lessons.remarks import Remark
from ledger.projectors.paths import is_in_repo
from ledger.projectors.recall_topics import distinctive, error_shape, symbols_in
from ledger.text.english import FILLER

MAX_ANCHORS = 6
MAX_EDITED_FILES = 3
"""A change to more files than this says little of which one a passage concerns."""
MAX_CONTEXT_WORDS = 120
ERROR_EDGE_LINES = 40
MIN_ERROR_WORDS = 4

_FILE = re.compile(
    r"(?<![\w/.:~-])((?:[\w.@-]+/)+[\w.-]+\.[a-z]{1,5}|(?<=`)[\w.-]{2,}\.[a-z]{1,4}(?=[`:]))(?![\w(])"
)
_COMPLAINT = re.compile(r"(?i)error|fail|fatal|panic|exception|cannot|denied|refused|not found")


def files(text: str, remark: Remark) -> tuple[str, ...]:
    named = [path for path in _FILE.findall(text) if is_in_repo(path)]
    edited = remark.files if len(remark.files) <= MAX_EDITED_FILES else ()
    return tuple(dict.fromkeys([*named, *edited]))[:MAX_ANCHORS]


def symbols(text: str) -> tuple[str, ...]:
    return tuple(symbols_in(_FILE.sub(" ", text)))[:MAX_ANCHORS]


def errors(text: str, output: str) -> tuple[str, ...]:
    """The line of a failure's output that has most in common with the text, if it has enough."""
    own, lines = set(distinctive(text)), output.splitlines()
    edges = dict.fromkeys([*lines[:ERROR_EDGE_LINES], *lines[-ERROR_EDGE_LINES:]])
    shapes = (error_shape(line) for line in edges if _COMPLAINT.search(line[:300]))
    shared = {
        shape: len(own.intersection(distinctive(shape)))
        for shape in shapes
        if MIN_ERROR_WORDS <= len(shape.split()) <= 30
    }
    best = max(shared, key=shared.__getitem__, default=None)
    return (best,) if best and shared[best] >= 2 else ()


def context(remark: Remark) -> list[str]:
    """The commonest words of the whole text, which a passage of it takes as read."""
    words = re.findall(r"[^\W\d_]{3,30}", re.sub("(?<=[a-z])(?=[A-Z])", " ", remark.text).lower())
    counts = Counter(word for word in words if word not in FILLER)
    return [word for word, _ in counts.most_common(MAX_CONTEXT_WORDS)]
