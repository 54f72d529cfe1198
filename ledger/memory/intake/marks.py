"""How far growing conversations have been read and harvested, so that only their ends are again.

Marks hold stored text, so they lie under `views/`. Losing one costs one reading of the whole.
"""

from contextlib import nullcontext, suppress
from typing import TypeVar

from ledger.projectors.engine.cache import Cache
from ledger.projectors.engine.reader import Reading
from ledger.sources.keys import digest
from ledger.store import Store

T = TypeVar("T")


class Marks:
    """They hold until something is reverted or restored. `restores` is as in `DuplicateFilter`."""

    def __init__(self, store: Store, reading: Reading, *, restores: bool) -> None:
        self._store, home = store, store.home
        self._folder = home.views / "marks" / reading.generation
        self._cache = Cache(home, self._folder)
        switches = "history.events_switched"
        self._state = f"{reading.version_of(switches)} {restores and reading.has_any(switches)}"
        if not self._folder.exists():
            Cache(home, self._folder.parent).clear()
            with suppress(OSError):  # The home may be read-only.
                home.ensure(self._folder)

    def get(self, name: str, kind: type[T]) -> T | None:
        return self._cache.get(digest(kind.__name__, name), kind, self._state)

    def put(self, name: str, kind: type[T], mark: T | None) -> None:
        """Nothing is written if an erasure has emptied the views since the reading."""
        from ledger.projectors.engine.database import Database

        file, is_locked = digest(kind.__name__, name), Database(self._store.log).is_alone()
        with nullcontext() if is_locked else self._store.home.lock("views", shared=True):
            if mark is None:
                self._cache.remove(file)
            elif self._folder.exists():
                self._cache.put(file, mark, self._state)
