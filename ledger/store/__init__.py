"""One home's log and views, as every capability uses them."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Literal, TypeVar

from ledger.callers import PERSON, Actor
from ledger.home import Home
from ledger.log.format import Sealed, seal
from ledger.log.identity import random_name
from ledger.log.log import Log
from ledger.projectors.engine.modules import discover_all
from ledger.schemas.base import Event, Frontier
from ledger.store.applied import receipts

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading
    from ledger.projectors.engine.snapshot import Prepared, Snapshot

T = TypeVar("T")

Point = str | Frontier
"""A mark, event id, run, date or phrase such as "2 days ago"; or a frontier."""

_DECISIONS = """
    FROM history.outlines
    WHERE type IN ('events.erased', 'events.switched', 'item.decided')
      AND is_past(writer, seq, $writers, $seqs)
    LIMIT 1
"""


class Store:
    """`home` defaults to `$LEDGER_HOME`, else the user's data folder. It is made on first write."""

    caller: Actor = PERSON
    """A plain store is ledger's own, as in a hook. `Ledger` finds out who is calling."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self.home = Home(home)
        self.log = Log(self.home)

    def unconfined(self) -> "Store":
        """The same home with no bounds, for ledger's own work on what all callers share."""
        plain = Store.__new__(Store)
        plain.home, plain.log = self.home, self.log
        return plain

    @contextmanager
    def read(
        self, at: Point | None = None, *, materialize: Collection[str] = ()
    ) -> Iterator["Reading"]:
        """The views, up to date with the log or as they were `at` a point. Readings do not nest.

        `materialize` is for a writer that will refresh next: it saves these expensive views now.
        """
        from ledger.projectors.engine.database import Database
        from ledger.projectors.engine.points import frontier_at

        database = Database(self.log)
        with database.read(materialize=materialize) as reading:
            if not database.is_alone() and self._has_unpublished_decisions(reading):
                self._update_applied(reading)
            with self._bounds(reading):
                if at is not None:
                    reading.travel(frontier_at(reading, at))
                yield reading

    def alone(self) -> AbstractContextManager[None]:
        """For a short write that reads several times, and ends in `publishing`.

        Its readings cost less, and all other readers wait. So it must wait for nothing itself.
        """
        from ledger.projectors.engine.database import Database

        return Database(self.log).alone()

    def lock(self, name: Literal["reconcile", "refresh"]) -> AbstractContextManager[None]:
        """Take one of the locks that `alone` holds already."""
        from ledger.projectors.engine.database import Database

        return nullcontext() if Database(self.log).is_alone() else self.home.lock(name)

    def _bounds(self, reading: "Reading") -> AbstractContextManager[None]:
        return nullcontext()

    def refresh(self, *, afresh: bool = False, bulky: bool = True) -> None:
        """The last step of every write: update the views, the snapshots and the applied files.

        Without `bulky`, the search index is left to the next search or refresh.
        """
        from ledger.projectors.engine.materialized import MATERIALIZED_VIEWS

        if self.home.exists():
            snapshots = _snapshots(bulky=bulky)
            with self._preparing(MATERIALIZED_VIEWS) as reading:
                for snapshot in snapshots if afresh else ():
                    snapshot.discard(self.home)
                self._publish(snapshots, reading)

    @contextmanager
    def publishing(self, *, without: Collection["Prepared"] = ()) -> Iterator["Reading"]:
        """The refresh after a decision, which yields the views to read the outcome from.

        It updates all that hooks and applied files serve. The next search updates its own index.
        """
        from ledger.projectors.engine.materialized import FOR_DECISIONS

        snapshots = [each for each in _snapshots(bulky=False) if each not in without]
        with self._preparing(FOR_DECISIONS) as reading:
            self._publish(snapshots, reading)
            yield reading

    def _publish(self, snapshots: Collection["Prepared"], reading: "Reading") -> None:
        from ledger.projectors.engine.snapshot import update_all

        update_all(snapshots, self.home, reading)
        self._update_applied(reading)

    def refresh_if_applied(self) -> None:
        """For a write that leaves the views to the next read: applied files have no such reader."""
        reached = receipts.progress(self.home)
        if receipts.receipts(self.home) and not (reached and reached.stamp == self.log.stamp()):
            self.refresh()

    def rebuild(self) -> int:
        """Discard all views and replay the log into new ones. Returns the number of events."""
        from ledger.projectors.engine.database import Database

        count = Database(self.log).rebuild()
        self.refresh(afresh=True)
        return count

    def current(self, snapshot: "Snapshot[T]") -> T:
        """A snapshot that is up to date, opening DuckDB only if the stored one is not."""
        if (stored := snapshot.load(self.home, self.log.stamp())) is not None:
            return stored
        if not self.home.exists():
            with self.unconfined().read() as reading:
                return snapshot.compute(reading)
        from ledger.projectors.engine.materialized import FOR_DECISIONS

        with self._preparing(FOR_DECISIONS) as reading:
            return snapshot.update(self.home, reading)

    @contextmanager
    def _preparing(self, views: Collection[str]) -> Iterator["Reading"]:
        from ledger.projectors.engine.memory import memory_limit

        with (
            self.lock("refresh"),
            self.unconfined().read(materialize=views) as reading,
            memory_limit(reading.connection, self.home),
        ):
            yield reading

    def _has_unpublished_decisions(self, reading: "Reading") -> bool:
        """As after a process died between its write and its refresh."""
        reached = receipts.progress(self.home)
        if reached is None or reached.stamp == reading.stamp:
            return False
        frontier = reached.frontier
        return bool(reading.execute(_DECISIONS, writers=[*frontier], seqs=[*frontier.values()]))

    def _update_applied(self, reading: "Reading") -> None:
        if receipts.receipts(self.home):
            from ledger.store.applied.update import update_applied

            update_applied(self.home, reading)

    def run(
        self,
        kind: str,
        inputs: Sequence[str] = (),
        fingerprint: str = "",
        *,
        automatic: bool = False,
    ) -> "Run":
        return Run(self.log, kind, inputs, fingerprint, automatic)


def _snapshots(*, bulky: bool) -> list["Prepared"]:
    return [each for each in discover_all("SNAPSHOT").values() if bulky or not each.is_bulky]


def whoami() -> str:
    """The name under which a person's decisions are recorded."""
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a user id that has no name.
        return f"uid {os.getuid()}"


class Run:
    """Appends that can be reverted as a unit. A run that appends nothing leaves no trace."""

    def __init__(
        self, log: Log, kind: str, inputs: Sequence[str], fingerprint: str, automatic: bool = False
    ) -> None:
        from ledger.schemas.runs import RunStarted

        self.id = f"r{random_name(7)}"
        self.log = log
        self.started = False
        self._opening = RunStarted(kind, tuple(inputs), fingerprint, automatic)

    def append(self, events: Sequence[Event]) -> list[str]:
        return self.append_sealed(seal(events)[1])

    def append_sealed(self, batch: Sequence[Sealed]) -> list[str]:
        opening = seal([self._opening])[1] if batch and not self.started else []
        ids = self.log.append_sealed([*opening, *batch], run=self.id)
        self.started = self.started or bool(ids)
        return ids[len(opening) :]
