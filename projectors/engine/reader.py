"""A read transaction on the views, at the head of the log or at any earlier frontier."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec import Struct

from ledger.home import Home
from ledger.projectors.engine import catalog, materialized
from ledger.projectors.engine.position import ViewPosition
from ledger.schemas.base import Event, Frontier

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

T = TypeVar("T")
E = TypeVar("E", bound="EventRow")
_PARAMETER = re.compile(r"\$(\w+)")


class EventRow(Struct, frozen=True):
    """An event in its place. `event` is None if it is erased, or of a type unknown here."""

    id: str
    type: str
    time: datetime
    recorded: datetime
    run: str | None
    event: Event | None = None


class Parameters(dict[str, object]):
    """The values of a query that is put together from any number of parts."""

    def add(self, value: object) -> str:
        """Returns what stands for it in the query."""
        self[name := f"value{len(self)}"] = value
        return f"${name}"


class Reading:
    """A read transaction on the views, opened by `Store.read`.

    Queries take named parameters (`$name`), and all times go in and come out in UTC.

    `stamp` and `head` say how far the log had been read, and `frontier` which point is in view.
    `generation` changes with each rebuild: within one, the events that were read never change.
    """

    def __init__(self, connection: "DuckDBPyConnection", position: ViewPosition) -> None:
        self.connection = connection
        self.generation = position.generation
        self.stamp = position.stamp
        self.head = position.frontier
        self.frontier = self.head
        self.is_confined = False
        self._position = position
        self._kept_views: Sequence[str] = position.materialized
        self._shadows: dict[str, str] = {}
        self._shows_what_counts = True
        self._use_kept_views()

    def on(self, connection: "DuckDBPyConnection") -> "Reading":
        """A reading of the head through another connection, for another thread."""
        return Reading(connection, self._position)

    def has_any(self, table: str) -> bool:
        """False if that history table has no rows, which spares planning a query on it."""
        return table in self._position.changes

    def version_of(self, *views: str) -> str:
        """Changes whenever the rows of these views or macros may have, at the head."""
        return self._position.version_of(*views)

    @property
    def facts_version(self) -> str:
        return self.version_of(*materialized.FACTS)

    def facts_touched_since(self, version: str | None) -> list[str] | None:
        """At least the ids and subjects of the facts that differ from an earlier `facts_version`.

        None if that is not known.
        """
        if version == self.facts_version:
            return []
        saved = self._position.facts_saved
        is_current = saved and saved.version == self.facts_version
        return saved.touched.get(version) if saved and is_current and version else None

    def lessons_touched_since(self, version: str | None) -> list[datetime] | None:
        """Likewise, at least each `last_seen` that a lesson among them has or had."""
        if not (names := self.facts_touched_since(version)):
            return None if names is None else []
        query = """SELECT unnest(list(DISTINCT coalesce(time, make_timestamp(stamp))))
                   FROM history.fact_stated WHERE list_contains($names, subject)
                   HAVING bool_or(lesson IS NOT NULL)"""
        return [time for (time,) in self.execute(query, names=names)]

    @contextmanager
    def confined(self, repos: Collection[str], home: Home) -> Iterator[None]:
        """From here on, show only what was recorded under these names, and the global facts."""
        from ledger.projectors.engine import confinement

        try:
            self._copy_what_is_shared("FROM shared_facts")
            confinement.confine(self.connection, repos, self._position.changes, home)
            self.is_confined, self._kept_views = True, ()
            self._stand_at(self.head)
            yield
        finally:
            confinement.release(self.connection)

    def copy(self, view: str) -> None:
        """Until the next `travel`, queries read one copy of an expensive view."""
        self._copy_what_is_shared(view)
        if view not in self._shadows:
            self._shadow(view, f"FROM {view}")

    def _copy_what_is_shared(self, query: str) -> None:
        """Where no saved rows stand in, DuckDB would plan each mention of such a view afresh."""
        if missing := [view for view in materialized.SHARED if view not in self._shadows]:
            used = catalog.sources_of(query)
            for view in filter(used.__contains__, missing):
                self._shadow(view, f"FROM {view}")

    def travel(self, frontier: Frontier, *, with_hidden: bool = False) -> None:
        """Show every view as it was at `frontier`; `with_hidden` adds what does not count."""
        if frontier == self.frontier and self._shows_what_counts and not with_hidden:
            return
        self._stand_at(frontier)
        self._shows_what_counts = not with_hidden
        if with_hidden:
            self._shadow("hidden", "FROM hidden LIMIT 0")
        elif frontier != self.head:
            self._shadow("hidden", "FROM not_counted")
        else:
            self._use_kept_views()

    def suppose(self, reverted: str) -> None:
        """Show the head as if just the events of that query were reverted. Nothing is written."""
        self._stand_at(self.head)
        self._shows_what_counts = False
        self._shadow("reverted", reverted)
        self._shadow("hidden", "FROM not_counted")

    def suppose_appended(self, **events: Sequence[Event]) -> None:
        """Show the head as if each view named also held these events. Nothing is written.

        Such a view must have the columns of the `live` view of its events.
        """
        self._stand_at(self.head)
        self._use_kept_views(unless_made_from=events.keys())
        for view, added in events.items():
            self._shadow(view, f"FROM {view}")
            for seq, event in enumerate(added, 1):
                table = catalog.table_of(type(event))
                id, latest = f"supposed:{seq}", 2**63 - 1
                values = [id, id, datetime.now(UTC).replace(tzinfo=None), "supposed", seq, latest]
                values += [None, *table.values(event)]
                marks = ", ".join("?" * len(values))
                self.connection.execute(f"INSERT INTO temp.{view} VALUES ({marks})", values)

    def _stand_at(self, frontier: Frontier) -> None:
        self.frontier = frontier
        drops = "".join(f"DROP {kind} temp.{name};" for name, kind in self._shadows.items())
        self.connection.execute(f"{drops} RESET VARIABLE writers")
        self._shadows.clear()
        if frontier != self.head:
            self.execute("SET VARIABLE writers = $writers::VARCHAR[]", writers=list(frontier))
            self.execute("SET VARIABLE seqs = $seqs::BIGINT[]", seqs=list(frontier.values()))

    def _shadow(self, name: str, query: str) -> None:
        self.connection.execute(f"CREATE TEMPORARY TABLE {name} AS {query}")
        self._shadows[name] = "TABLE"

    def _use_kept_views(self, unless_made_from: Collection[str] = ()) -> None:
        views = self._kept_views
        if unless_made_from:
            views = [view for view in views if catalog.sources(view).isdisjoint(unless_made_from)]
        if views:
            self.connection.execute("".join(map(materialized.stand_in, views)))
            self._shadows = dict.fromkeys(views, "VIEW")

    def execute(self, query: str, **parameters: object) -> list[tuple[Any, ...]]:
        """Plain tuples, for bulk reads: their times carry no zone."""
        self._copy_what_is_shared(query)
        used = {name: parameters[name] for name in _PARAMETER.findall(query) if name in parameters}
        return self.connection.execute(query, used).fetchall()

    def rows(self, query: str, **parameters: object) -> list[dict[str, Any]]:
        found = self.execute(query, **parameters)
        names = [column[0] for column in self.connection.description]
        # A join may give two columns one name, and a dict would keep only the second.
        names = [f"{n}_{i}" if n in names[:i] else n for i, n in enumerate(names)]
        return [dict(zip(names, map(_in_utc, row), strict=True)) for row in found]

    def fetch(self, kind: type[T], query: str, **parameters: object) -> list[T]:
        """Rows as structs, matched by column name."""
        return [msgspec.convert(row, kind) for row in self.rows(query, **parameters)]

    def column(self, query: str, **parameters: object) -> list[Any]:
        return [_in_utc(row[0]) for row in self.execute(query, **parameters)]

    def entries(self, kind: type[E], query: str, **parameters: object) -> list[E]:
        """The events that a query on `events` or `known_events` selects, with their bodies."""
        found = self.fetch(kind, query, **parameters)
        by_type = defaultdict(list)
        for entry in found:
            by_type[entry.type].append(entry.id)
        bodies = {id: body for name, ids in by_type.items() for id, body in self._bodies(name, ids)}
        return [msgspec.structs.replace(entry, event=bodies.get(entry.id)) for entry in found]

    def _bodies(self, kind: str, ids: list[str]) -> Iterable[tuple[str, Event]]:
        if table := catalog.table(kind):
            seqs = [int(id.partition(":")[2]) for id in ids]
            for row in self.rows(
                f"""SELECT writer || ':' || seq AS id, * FROM history.{table.name}
                    WHERE seq IN (SELECT unnest($seqs))""",
                seqs=seqs,
            ):
                yield row["id"], msgspec.convert(row, table.kind)


def _in_utc(value: Any) -> Any:
    match value:
        case datetime(tzinfo=None):
            return value.replace(tzinfo=UTC)
        case list():
            return [_in_utc(part) for part in value]
        case dict():
            return {name: _in_utc(part) for name, part in value.items()}
    return value
