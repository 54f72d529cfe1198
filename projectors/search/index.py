"""What the index holds, and how it is read.

Each text is one document, known by its `place`: the number of its thread, then of its turn. The
messages next to it are therefore at `place - 1` and `place + 1`, and ranking can weigh them
without their words being indexed twice.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from tantivy import DocAddress, FieldType, Index, Occur, Query, Schema, SchemaBuilder

TURN_BITS = 22
CALL_BIT = 1 << (TURN_BITS - 1)
"""Set in the place of a tool call, so that no call comes between two messages."""

CLASSES = ("message", "tool_call", "error", "record", "derived", "doubtful", "lesson")
"""What ranking tells apart. A document's `shape` holds its class, three flags and its length."""
CLASS_MASK = 7
ASKS = 8
BY_PERSON = 16
IN_REPO = 32
LENGTH_SHIFT = 6

ANALYZER = "words"
TAG_SPACE = "\x01"
"""Stands for white space within a tag, since white space parts one tag from the next."""
_TAG_SPACES = str.maketrans(dict.fromkeys(" \t\n\f\r", TAG_SPACE))


class IndexEntry(Struct, frozen=True, array_like=True):
    """What is stored with a text. `repo` is the name under which it was recorded.

    A lesson has its kind in `lesson` and its speaker in `role`, and `quotes` the turns with those
    ids. `reversal` holds the words with which the turn `superseded_by` took it back.
    """

    id: str
    kind: str
    text: str
    time: datetime | None = None
    source_id: str | None = None
    source: str | None = None
    repo: str | None = None
    session_id: str | None = None
    role: str | None = None
    name: str | None = None
    title: str | None = None
    status: str | None = None
    superseded_by: str | None = None
    freshness: str | None = None
    path: str | None = None
    cwd: str | None = None
    duration_ms: int | None = None
    lesson: str | None = None
    quotes: list[str] | None = None
    reversal: str | None = None

    def is_work_of(self, sessions: Collection[str]) -> bool:
        """What a person asked or prefers holds whatever became of the agent's work."""
        is_persons = self.role in ("user", "person") or self.status == "active"
        return self.session_id in sessions and not is_persons


def schema() -> Schema:
    return (
        SchemaBuilder()
        .add_text_field("words", tokenizer_name=ANALYZER)
        .add_text_field("context", tokenizer_name=ANALYZER, index_option="freq")
        .add_text_field("tags", tokenizer_name="whitespace", index_option="basic")
        .add_unsigned_field("place", indexed=True, fast=True)
        .add_unsigned_field("digest", fast=True)
        .add_unsigned_field("shape", fast=True)
        .add_integer_field("time", fast=True)
        .add_bytes_field("entry", stored=True)
        .build()
    )


@contextmanager
def _lockable(folder: Path) -> Iterator[Path]:
    """tantivy makes a lock file even to read, so a read-only index is opened through links."""
    if os.access(folder, os.W_OK) or not folder.exists():
        yield folder
        return
    from tempfile import TemporaryDirectory

    # A thread of tantivy's may make its lock file again while the folder is being removed.
    with TemporaryDirectory(ignore_cleanup_errors=True) as links:
        for file in folder.iterdir():
            if file.suffix != ".lock":
                Path(links, file.name).symlink_to(file)
        yield Path(links)


class Reader:
    """The index as it was when opened, whatever is written to it later."""

    def __init__(self, folder: Path) -> None:
        with _lockable(folder) as place:
            index = Index.open(str(place))
            self.schema = index.schema
            self.searcher = index.searcher()

    def phrase(self, stems: Sequence[str]) -> Query:
        if len(stems) == 1:
            return Query.term_query(self.schema, "words", stems[0], "freq")
        return Query.phrase_query(self.schema, "words", list(stems))

    def in_context(self, stems: Iterable[str]) -> Query:
        """Match by the words that a text is found by, but does not hold."""
        return any_of(Query.term_query(self.schema, "context", stem, "freq") for stem in stems)

    def frequency(self, stem: str) -> int:
        return self.searcher.doc_freq("words", stem)

    def starting_with(self, stem: str, limit: int, texts: Query | None = None) -> list[str]:
        return [word for word, _ in self.searcher.terms_with_prefix("words", stem, texts, limit)]

    def spellings(self, start: str, limit: int, texts: Query | None = None) -> list[str]:
        """With their marks, the words that start so without them."""
        tags = self.searcher.terms_with_prefix("tags", f"word:{start}", texts, limit)
        return [tag.rpartition(":")[2] for tag, _ in tags]

    def matching(self, pattern: str) -> Query:
        return Query.regex_query(self.schema, "words", pattern)

    def tagged(self, name: str, values: Iterable[str]) -> Query:
        tags = (f"{name}:{value}".translate(_TAG_SPACES) for value in values)
        return any_of(Query.term_query(self.schema, "tags", tag, "basic") for tag in tags)

    def has_tag(self, name: str, value: str) -> bool:
        return bool(self.best(self.tagged(name, [value]), 1))

    def has_tag_starting(self, name: str, start: str) -> bool:
        return bool(self.searcher.terms_with_prefix("tags", f"{name}:{start}", None, 1))

    def tag_values(self, name: str) -> list[str]:
        tags = self.searcher.terms_with_prefix("tags", f"{name}:")
        return sorted(tag.partition(":")[2].replace(TAG_SPACE, " ") for tag, _ in tags)

    def placed(self, places: Iterable[int]) -> Query:
        return Query.term_set_query(self.schema, "place", list(places))

    def between(self, first_ms: int | None, last_ms: int | None) -> Query:
        return Query.range_query(self.schema, "time", FieldType.Integer, first_ms, last_ms)

    def best(self, query: Query, limit: int) -> list[tuple[float, DocAddress]]:
        limit = max(1, min(limit, self.searcher.num_docs))
        return self.searcher.search(query, limit, count=False).hits

    def count(self, query: Query) -> int:
        count: int = self.searcher.search(query, 1).count  # type: ignore[attr-defined]
        return count

    def every(self, query: Query) -> list[DocAddress]:
        return [address for _, address in self.best(query, self.count(query))]

    def numbers(self, field: str, addresses: list[DocAddress]) -> list[int]:
        """A fast field's values. Only `time` can be None."""
        return self.searcher.fast_field_values(field, addresses)  # type: ignore[return-value]

    def entry(self, address: DocAddress) -> IndexEntry:
        return msgspec.json.decode(self.searcher.doc(address)["entry"][0], type=IndexEntry)


def any_of(queries: Iterable[Query]) -> Query:
    """Return a query that matches what any of `queries` matches."""
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def within(query: Query, *conditions: Query) -> Query:
    """`query`, with its scores, for the documents that meet all the conditions."""
    if not conditions:
        return query
    unscored = (Query.const_score_query(condition, 0) for condition in conditions)
    return Query.boolean_query([(Occur.Must, part) for part in (query, *unscored)])


def is_damage(error: BaseException) -> bool:
    """tantivy reports a missing or spoilt file as a ValueError, or panics on it."""
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"
