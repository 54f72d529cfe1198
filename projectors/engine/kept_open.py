"""The views while one thread keeps them open for writing, through several readings."""

from collections.abc import Callable, Collection
from contextlib import suppress

import duckdb
from duckdb import DuckDBPyConnection

from ledger.errors import DamagedLogError
from ledger.log.log import Log
from ledger.projectors.engine.loader import PendingErasureError, update
from ledger.projectors.engine.memory import checkpoint, memory_limit
from ledger.projectors.engine.position import ViewPosition


class KeptOpen:
    """It handles only the plain case. At any trouble it calls `close`, which frees the file for an
    ordinary reading, and that replays the log or finishes the erasure.
    """

    def __init__(
        self,
        log: Log,
        connection: DuckDBPyConnection,
        position: ViewPosition | None,
        close: Callable[[], None],
    ) -> None:
        self.log = log
        self.connection = connection
        self._position = self._on_disk = position
        self._close = close

    def catch_up(self, materialize: Collection[str]) -> ViewPosition | None:
        """None once the file is closed."""
        if self._position and not self._position.has(self.log.stamp(), materialize):
            start, self._position = self._position, None
            with (
                suppress(duckdb.Error, DamagedLogError, PendingErasureError),
                memory_limit(self.connection, self.log.home),
            ):
                self._position = update(self.connection, self.log, start, materialize)
        if self._position is None:
            self._close()
        return self._position

    def checkpoint(self) -> None:
        if self._position and self._position != self._on_disk:
            with memory_limit(self.connection, self.log.home):
                checkpoint(self.connection)
