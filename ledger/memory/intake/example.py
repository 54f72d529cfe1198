"""A ledger to look at before one has any history: three sessions on an invented project."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ledger.memory.intake.ingest import ingest
from ledger.store import Store

EXAMPLE_HISTORY = Path(__file__).parent / "example_history"


@contextmanager
def example_store() -> Iterator[Store]:
    """A throw-away home, so that the example never mixes with real memory."""
    with TemporaryDirectory(prefix="ledger-example-") as home:
        store = Store(home)
        ingest(store, EXAMPLE_HISTORY)
        yield store
