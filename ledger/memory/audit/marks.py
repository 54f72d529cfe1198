"""Names for points in history."""

from datetime import datetime

from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.schemas.base import Frontier
from ledger.schemas.history import PointMarked
from ledger.store import Point, Store, whoami

MAX_NAME_CHARS = 100


class Mark(Struct, frozen=True):
    name: str
    frontier: Frontier
    by: str
    recorded: datetime
    id: str


def mark(store: Store, name: str, *, at: Point | None = None, move: bool = False) -> str:
    """Name the present point, or the one given by `at`. Returns the id of the mark's event."""
    if not (0 < len(name.strip()) == len(name) <= MAX_NAME_CHARS and name.isprintable()):
        raise InvalidInputError(f"A mark's name is one line of 1 to {MAX_NAME_CHARS} characters.")
    if not move and any(known.name == name for known in marks(store)):
        raise InvalidInputError(f"There is a mark {name!r} already.", "Add --move to move it here.")
    with store.read(at) as reading:
        frontier = reading.frontier
    return store.log.append([PointMarked(name, frontier, whoami())])[0]


def marks(store: Store, *, at: Point | None = None) -> list[Mark]:
    """Return all marks, which are named points in the log, oldest first."""
    with store.read(at) as reading:
        return reading.fetch(Mark, "FROM marks ORDER BY recorded, name")
