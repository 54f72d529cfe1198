"""Stored text in the shapes that the page draws. None of them is HTML."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Generic, TypeVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Meta, Struct

from ledger.projectors.engine.gist import gist
from ledger.text.similarity import Matcher

if TYPE_CHECKING:
    from ledger.memory.inspection.why import Reason

T = TypeVar("T")

PAGE_ROWS = 100
MAX_PAGES = 100_000
GIST_CHARS = 1_200
MAX_MARKDOWN_CHARS = 30_000
MAX_COMPARED_WORDS = 10_000

PageNumber = Annotated[int, Meta(ge=1, le=MAX_PAGES)]

# Links, images and HTML are not parsed, so they stay the characters that were written.
_MARKDOWN = MarkdownIt("zero").enable(
    [
        *("backticks", "blockquote", "code", "emphasis", "escape", "fence", "heading", "hr"),
        *("list", "newline", "table"),
    ]
)
# A span of code, a word or a punctuation mark, with the space before it.
_WORD = re.compile(r"\s*(?:`[^`\n]+`|\w(?:[^\s`]*\w)?|\S)")


class Page(Struct, Generic[T], frozen=True):
    """`total` is None where the list was not read to its end."""

    rows: list[T]
    number: int
    first: int
    total: int | None
    more: bool


def page_of(
    rows: Sequence[T], number: int, size: int = PAGE_ROWS, *, whole: bool = True
) -> Page[T]:
    """A number past the end gives the last page, as lists shrink while they are read."""
    number = min(number, max(1, -(-len(rows) // size)))
    start, more = (number - 1) * size, len(rows) > number * size
    total = len(rows) if whole or not more else None
    return Page(list(rows[start : start + size]), number, start + 1, total, more)


class MarkupNode(Struct, array_like=True):
    tag: str
    children: "list[MarkupNode | str]" = []
    start: int | None = None


def prose(text: str) -> "list[MarkupNode | str]":
    """Markdown as a tree of plain elements."""
    if len(text) <= MAX_MARKDOWN_CHARS:
        tokens = _MARKDOWN.parse(text)
        # The parser drops what is nested deeper than it goes.
        if all(token.level < _MARKDOWN.options["maxNesting"] - 1 for token in tokens):
            return _nodes(tokens)
    return [MarkupNode("pre", [text])]


def _nodes(tokens: list[Token]) -> "list[MarkupNode | str]":
    path = [MarkupNode("")]
    for token in tokens:
        siblings = path[-1].children
        if token.nesting > 0:
            start = token.attrGet("start")
            path.append(MarkupNode(token.tag, start=None if start is None else int(start)))
            siblings.append(path[-1])
        elif token.nesting < 0:
            path.pop()
        elif token.children is not None:
            siblings += _nodes(token.children)
        elif token.tag:
            tag = "pre" if token.type in ("fence", "code_block") else token.tag
            siblings.append(MarkupNode(tag, [token.content] if token.content else []))
        elif token.content:
            siblings.append(token.content)
    return path[0].children


def word_diff(before: str, after: str) -> list[tuple[str, str]]:
    """Stretches of words, each `equal`, `delete` or `insert`."""
    old, new = _WORD.findall(before.rstrip()), _WORD.findall(after.rstrip())
    if max(len(old), len(new)) > MAX_COMPARED_WORDS:
        return [("delete", before), ("insert", after)]
    parts: list[tuple[str, str]] = []
    old_done = new_done = 0
    for at_old, at_new in Matcher([w.lstrip() for w in old]).pairs([w.lstrip() for w in new]):
        parts += (("delete", word) for word in old[old_done:at_old])
        parts += (("insert", word) for word in new[new_done:at_new])
        was, now = old[at_old], new[at_new]
        parts.append(("equal", now if now[0].isspace() else was))
        old_done, new_done = at_old + 1, at_new + 1
    parts += (("delete", word) for word in old[old_done:])
    parts += (("insert", word) for word in new[new_done:])
    return [(tag, "".join(word for _, word in run)) for tag, run in groupby(parts, lambda p: p[0])]


class LineageNode(Struct, frozen=True):
    """An event in a lineage, and the events that it cites."""

    id: str
    type: str
    time: datetime
    run: str | None
    says: str
    quote: str
    session: str | None
    file: str | None
    line: int | None
    cites: "list[LineageNode]"
    omitted: int


def source(reason: "Reason", max_chars: int | None = GIST_CHARS) -> LineageNode:
    entry, says = reason.entry, gist(reason.entry)
    return LineageNode(
        entry.id,
        entry.type,
        entry.time,
        entry.run,
        says if max_chars is None or len(says) <= max_chars else f"{says[:max_chars]}…",
        reason.quote,
        getattr(entry.event, "session", None) if reason.line is not None else None,
        reason.file,
        reason.line,
        [source(cited) for cited in reason.cites],
        reason.omitted,
    )
