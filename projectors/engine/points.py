"""Turns what someone gave to `--at` into a frontier. It is the same for every caller."""

import re
from datetime import UTC, datetime, timedelta

from ledger.errors import InvalidInputError, NotFoundError
from ledger.projectors.engine.moments import EPOCH, moment
from ledger.projectors.engine.names import find_event, is_event_id
from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Frontier
from ledger.text.formats import minute

_RUN = re.compile(r"r[a-z0-9]{3,7}")


class BeforeFirstEventError(NotFoundError):
    """Most likely the reader meant when things happened."""


def frontier_at(reading: Reading, point: str | Frontier) -> Frontier:
    """The reading must be at the head. A mark's name outranks any other meaning."""
    if not isinstance(point, str):
        return point
    for marked in reading.column("SELECT frontier FROM marks WHERE name = $name", name=point):
        return dict(marked)
    if is_event_id(reading, point):
        writer, _, seq = find_event(reading, point).partition(":")
        return _through(reading, "writer = $writer AND seq = $seq", writer=writer, seq=int(seq))
    if _RUN.fullmatch(point):
        runs = reading.column(
            "SELECT run FROM store.history.run_started WHERE run ^@ $run", run=point
        )
        if len(runs) == 1:
            return _through(reading, "run = $run", run=runs[0])
    now = datetime.now(UTC)
    try:
        time = moment(point, end_of_day=True)
    except InvalidInputError as error:
        if point[:1].isdigit():
            raise
        raise NotFoundError(
            f"{point!r} is not a mark, event id, run or time.",
            f"`ledger mark` lists the marks. For a time: {error.hint}",
        ) from None
    return reading.head if time >= now else _at_time(reading, time)


def _through(reading: Reading, condition: str, **parameters: object) -> Frontier:
    """All that is ordered no later than the last event that meets a condition."""
    [(clock, writer, seq)] = reading.execute(
        f"""SELECT clock, writer, seq FROM store.history.outlines WHERE {condition}
            ORDER BY ALL DESC LIMIT 1""",
        **parameters,
    )
    others = _up_to(reading, clock, writer) if len(reading.head) > 1 else {}
    return others | {writer: seq}


def _at_time(reading: Reading, time: datetime) -> Frontier:
    query = "SELECT writer, max(seq) FROM store.history.outlines WHERE stamp <= $stamp GROUP BY 1"
    frontier = dict(reading.execute(query, stamp=(time - EPOCH) // timedelta(microseconds=1)))
    if reading.head and not frontier:
        [first] = reading.column("SELECT make_timestamp(min(stamp)) FROM store.history.outlines")
        raise BeforeFirstEventError(
            f"The ledger knew nothing at {minute(time)} UTC: it began at {minute(first)} UTC.",
            "`--at` is what the ledger knew then. For what had happened by then, give `--until` to "
            "`project`, `search` or `log`.",
        )
    return frontier


def _up_to(reading: Reading, clock: int, writer: str) -> Frontier:
    return dict(
        reading.execute(
            """SELECT writer, max(seq) FROM store.history.outlines
               WHERE clock < $clock OR clock = $clock AND writer < $writer GROUP BY writer""",
            clock=clock,
            writer=writer,
        )
    )
