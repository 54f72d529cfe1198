"""Writes the index. A bucket is brought up to date by comparing its digests with the views'."""

from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from tantivy import Index, IndexWriter

from ledger.errors import unusable
from ledger.projectors.engine.memory import trim_cache
from ledger.projectors.engine.reader import Reading
from ledger.projectors.search import changes, documents, index, words
from ledger.projectors.search.documents import DERIVED, Row
from ledger.schemas.base import Frontier

WRITER_THREADS = 2
WRITER_HEAP_BYTES = 56_000_000
"""It sets the size of a segment. tantivy merges eight at a time, and maps them all to do so."""


def build(folder: Path, reading: Reading) -> None:
    """Index everything, in an empty folder."""
    try:
        Index(index.schema(), str(folder))
        _Update(folder).run(reading, {})
    except ValueError as error:  # How tantivy reports a full disk.
        raise unusable(folder, error) from error


def amend(folder: Path, reading: Reading, indexed: Frontier) -> bool:
    """Take the index from that frontier to the reading's. False if it turns out to be damaged."""
    try:
        _Update(folder).run(reading, indexed)
    except BaseException as error:
        if not index.is_damage(error):
            raise
        return False
    return True


class _Update:
    """Opens a writer only if something differs, and commits all of it at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.before = index.Reader(folder)

    @cached_property
    def writer(self) -> IndexWriter:
        target = Index.open(str(self.folder))
        target.register_tokenizer(index.ANALYZER, words.analyzer())
        return target.writer(WRITER_HEAP_BYTES, WRITER_THREADS)

    def run(self, reading: Reading, indexed: Frontier) -> None:
        sizes = changes.touched(reading, indexed)
        try:
            if unborn := changes.unborn(reading, sizes):
                self.writer.delete_documents_by_query(self.before.tagged("bucket", unborn))
                sizes = {bucket: size for bucket, size in sizes.items() if bucket not in unborn}
            for buckets in changes.batches(sizes):
                self._reconcile(buckets, documents.raw(reading, buckets))
                if sum(sizes.values()) > changes.BATCH_EVENTS:
                    trim_cache(reading.connection)
            self._reconcile([DERIVED], documents.derived(reading))
            if "writer" in vars(self):
                self.writer.commit()
        finally:
            if "writer" in vars(self):
                self.writer.wait_merging_threads()

    def _reconcile(self, buckets: list[str], wanted: Iterator[list[Row]]) -> None:
        found = self.before.every(self.before.tagged("bucket", buckets))
        places, digests = (self.before.numbers(field, found) for field in ("place", "digest"))
        held = dict(zip(places, digests, strict=True))
        for rows in wanted:
            if held:
                outdated = {
                    place for digest, place, *_ in rows if held.get(place, digest) != digest
                }
                self._delete(outdated)
                rows = [row for row in rows if held.pop(row[1], None) != row[0]]
            for row in rows:
                self.writer.add_document(documents.document(row))
        self._delete(held)

    def _delete(self, places: Collection[int]) -> None:
        """Many at once: each deletion is a pass over every segment."""
        if places:
            self.writer.delete_documents_by_query(self.before.placed(places))
