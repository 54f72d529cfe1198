"""Points in history worth stopping at: marks, the ends of runs, decisions, and even steps."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from ledger.projectors.engine.moments import EPOCH
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.schemas.base import Frontier
from ledger.text.formats import minute, table

EVEN_STEPS = 80
MIN_STEP_EVENTS = 5
QUIET_STEPS = 4
"""Of the steps in which nothing was learned, one in so many is kept."""
LATEST_OF_A_KIND = 50
OLDER_OF_A_KIND = 50

# Events are lumped together so that each one that could be a stop is the last of its lump.
_LUMPS = """
    SELECT max((clock, writer, seq)) AS place, run, arg_max(type, seq),
           count(*) FILTER (is_learned), count(*)
    FROM (
        SELECT *, len(evidence) > 0 OR list_contains($decisions, type) AS is_learned
        FROM known_events
    )
    GROUP BY writer, run, (seq - 1) // $stride, if(is_learned, clock, NULL),
             if(is_learned AND run IS NULL OR seq IN (SELECT unnest($marked::BIGINT[])), seq, NULL)
    ORDER BY place
"""
_DECISIONS = ["item.decided", "fact.stated"]

Kind = Literal["mark", "run", "decision", "step"]
Place = tuple[int, str, int]
"""An event's clock, writer and seq."""


class _Lump(NamedTuple):
    place: Place
    run: str | None
    type: str
    learned: int
    events: int


class Milestone(Struct):
    """`label` is a mark's name, a run's kind or an event's type, and `place` its order.

    `learned` counts what was stated, derived or decided since the milestone before, and `events`
    all events up to it. `time` is when its own event happened, which an import records much later.
    """

    id: str
    kind: Kind
    label: str
    run: str | None
    place: Place
    recorded: datetime
    learned: int = 0
    events: int = 0
    time: datetime = EPOCH

    @property
    def point(self) -> str:
        """What to give to `--at`."""
        return self.label if self.kind == "mark" else self.id


def load(reading: Reading, selection: Selection) -> list[Milestone]:
    stride = max(MIN_STEP_EVENTS, sum(reading.frontier.values()) // EVEN_STEPS)
    marks = reading.execute("SELECT id, name, frontier FROM marks")
    marked = [seq for *_, frontier in marks for seq in frontier.values()]
    rows = reading.execute(_LUMPS, stride=stride, marked=marked, decisions=_DECISIONS)
    lumps = [_Lump(*row) for row in rows]
    stops = list(_stops(reading, lumps, stride))
    found = [m for kind in ("run", "decision") for m in _thinned(stops, kind)]
    found += [*(m for m in stops if m.kind == "step"), *_marks(marks, lumps)]
    found.sort(key=lambda m: (m.place, m.kind == "mark", m.label))
    places = [milestone.place for milestone in found]
    for lump in lumps:
        if (index := bisect_left(places, lump.place)) < len(found):
            found[index].learned += lump.learned
            found[index].events += lump.events
    for earlier, later in pairwise(found):
        later.events += earlier.events
    kept = [m for n, m in enumerate(found) if m.kind != "step" or m.learned or n % QUIET_STEPS == 0]
    return _dated(reading, kept[-(selection.limit or 0) :])


def _dated(reading: Reading, milestones: list[Milestone]) -> list[Milestone]:
    """After a wrong clock, a place no longer says when."""
    rows = reading.rows(
        "SELECT writer, seq, recorded, time FROM known_events WHERE seq IN (SELECT unnest($seqs))",
        seqs=[0, *(m.place[2] for m in milestones)],
    )
    times = {(row.pop("writer"), row.pop("seq")): row for row in rows}
    return [structs.replace(m, **times[m.place[1:]]) for m in milestones]


def _stops(reading: Reading, lumps: list[_Lump], stride: int) -> Iterator[Milestone]:
    kinds = dict(reading.execute("SELECT run, kind FROM history.run_started"))
    ends = {lump.run: lump.place for lump in lumps}
    for place, run, type, *_ in lumps:
        _, writer, seq = place
        is_last = seq == reading.frontier[writer] and type != "point.marked"
        if run in kinds and place == ends[run]:
            yield _milestone("run", kinds[run], place, run)
        elif run is None and type in _DECISIONS:
            yield _milestone("decision", type, place)
        elif is_last or seq % stride == 0:
            yield _milestone("step", kinds.get(run, type), place, run)


def _marks(marks: list[tuple[str, str, Frontier]], lumps: list[_Lump]) -> Iterator[Milestone]:
    """A mark stands where its frontier ends, which may be long before it was made."""
    places = {lump.place[1:]: lump.place for lump in lumps}
    for id, name, frontier in marks:
        if ends := [places[event] for event in frontier.items() if event in places]:
            yield structs.replace(_milestone("mark", name, max(ends)), id=id)


def _thinned(stops: list[Milestone], kind: str) -> list[Milestone]:
    latest_first = [stop for stop in reversed(stops) if stop.kind == kind]
    every = 1 + len(latest_first) // OLDER_OF_A_KIND
    return [
        m for age, m in enumerate(latest_first, 1) if age <= LATEST_OF_A_KIND or not age % every
    ]


def _milestone(kind: Kind, label: str, place: Place, run: str | None = None) -> Milestone:
    _, writer, seq = place
    return Milestone(f"{writer}:{seq}", kind, label, run, place, EPOCH)


def render(found: list[Milestone]) -> str:
    if not found:
        return "Nothing is recorded yet. Run `ledger init`."
    return table(
        ["POINT", "RECORDED (UTC)", "KIND", "WHAT", "RUN", "LEARNED"],
        ([m.point, minute(m.recorded), m.kind, m.label, m.run, m.learned] for m in found),
    )


VIEW = View(
    "Points to give to --at: marks, runs, decisions, and steps within a run",
    load,
    render,
    items=lambda found: (Item(m.id, m.label, m.kind) for m in found if m.kind != "step"),
    takes=("limit",),
)
