"""After an erasure, new views take their events from the former ones, which spares reading the log.

No row is deleted in place: DuckDB would keep its bytes in free blocks, in blocks that several
tables share, and in statistics. The new file is only ever given the rows that stay, and the loader
works out all else from those, as in a rebuild.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from ledger.projectors.engine import catalog
from ledger.projectors.engine.connections import attach, transaction
from ledger.projectors.engine.loader import adopt
from ledger.projectors.engine.memory import streaming
from ledger.projectors.engine.position import ViewPosition, read_position
from ledger.schemas.history import Span

_ERASED = """
    CREATE OR REPLACE TEMPORARY TABLE being_erased AS
    SELECT writer, seq, clock, run, stamp, type, session FROM former.history.outlines SEMI JOIN (
        SELECT writer, unnest(range(first, last + 1)) AS seq
        FROM (SELECT unnest($writers) AS writer, unnest($firsts) AS first, unnest($lasts) AS last)
    ) USING (writer, seq)
"""


class FormerViews:
    """The views from before an erasure, held open so that they can be read once they are deleted.

    So a crash at any later moment leaves nothing of them.
    """

    def __init__(self, connection: DuckDBPyConnection, erased: Sequence[Span]) -> None:
        self._connection = connection
        self._erased = erased
        self.position: ViewPosition | None = None
        """None unless they are open, and fit to copy from."""

    def open(self, path: Path) -> None:
        execute, spans = self._connection.execute, self._erased
        with suppress(duckdb.Error, ValueError):
            attach(self._connection, path, "(READ_ONLY)", "former")
            position = read_position(self._connection)
            execute(
                _ERASED,
                {
                    "writers": [span.writer for span in spans],
                    "firsts": [span.first for span in spans],
                    "lasts": [span.last for span in spans],
                },
            )
            # After a wrong clock, the time in an erased body may have dated other events too.
            if not execute("FROM being_erased WHERE stamp < clock LIMIT 1").fetchall():
                self.position = position

    def close(self) -> None:
        self.position = None
        self._connection.execute(
            "USE memory; DETACH DATABASE IF EXISTS former; DROP TABLE IF EXISTS temp.being_erased"
        )

    def copy_survivors(self) -> ViewPosition:
        """Fill the empty views in use, as far as the former ones had read the log."""
        assert self.position
        connection, execute = self._connection, self._connection.execute
        kinds = [*catalog.tables(), "unread"]
        filled = [kind for kind in kinds if catalog.history(kind) in self.position.changes]
        execute("UPDATE progress SET long_bytes = (SELECT long_bytes FROM former.progress)")
        with streaming(connection):
            for table in map(catalog.history, filled):
                execute(
                    f"""INSERT INTO {table}
                        FROM former.{table} ANTI JOIN being_erased USING (writer, seq)"""
                )
        execute(
            """INSERT INTO history.unread
               SELECT writer, seq, clock, run, stamp, type, true FROM being_erased"""
        )
        with transaction(connection):
            return adopt(connection, self.position.links, dict.fromkeys([*filled, "unread"]))
