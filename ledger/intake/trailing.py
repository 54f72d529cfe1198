"""Loads the views on another thread while an import goes on, so that little is left at its end."""

from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager

from ledger.store import Store


class Trailer:
    def __init__(self, store: Store, thread: Executor) -> None:
        self.store = store
        self.thread = thread
        self.work: Future[None] | None = None

    def is_idle(self) -> bool:
        return self.work is None or self.work.done()

    def catch_up(self) -> None:
        """If this fails, so will the importer's own next read, which reports it."""
        if self.is_idle():
            self.work = self.thread.submit(self._read)

    def _read(self) -> None:
        with self.store.read():
            pass


@contextmanager
def trailing(store: Store) -> Iterator[Trailer]:
    with ThreadPoolExecutor(1) as thread:
        yield Trailer(store, thread)
