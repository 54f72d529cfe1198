"""What `ledger project NAME` shows: the `VIEW` of the module `projectors/NAME.py`.

Time travel, `--json` and `diff` work through this one shape, so a view has no code for them.
"""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import Struct

from ledger.errors import NotFoundError
from ledger.projectors.engine.modules import discover_all, discover_one

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

T = TypeVar("T")


class Selection(Struct, frozen=True, kw_only=True):
    """What the reader asked for. With no `repo`, lists cover all repos unless `only_global`.

    `name` picks one of several documents of a view. `is_here` tells whether a place in
    `machine_facts` is the reader's machine. `is_repo_named` unless it is just the current folder's.
    """

    repo: str | None = None
    is_repo_named: bool = False
    agent: str | None = None
    branch: str | None = None
    file: str | None = None
    only_global: bool = False
    since: datetime | None = None
    until: datetime | None = None
    status: str | None = None
    name: str | None = None
    limit: int | None = None
    max_tokens: int | None = None
    is_here: Callable[[str], bool] = lambda place: False


class Item(Struct, frozen=True):
    """One entry of a view, as `diff` compares it. `id` is an item or event id if it has one.

    `category` is what the view files it under.
    """

    id: str
    text: str
    state: str = ""
    category: str = ""


class View(Struct, Generic[T], frozen=True):
    """`load` gives what `--json` prints, and `render` turns that into text for people.

    `takes` names the fields of `Selection` that it heeds, beside the repo. Others are refused.
    """

    summary: str
    load: "Callable[[Reading, Selection], T]"
    render: Callable[[T], str]
    items: Callable[[T], Iterable[Item]]
    formats: dict[str, Callable[[T], str]] = {}
    takes: tuple[str, ...] = ()


def all_views() -> dict[str, View[Any]]:
    """Return every view that `ledger project` can show, by name."""
    return discover_all("VIEW")


def find_view(name: str) -> View[Any]:
    """Return the view of that name, or raise `NotFoundError`."""
    view: View[Any] | None = discover_one(name.lower(), "VIEW") if name.isidentifier() else None
    if view is None:
        raise NotFoundError(f"There is no view named {name!r}.", f"Try: {', '.join(all_views())}.")
    return view
