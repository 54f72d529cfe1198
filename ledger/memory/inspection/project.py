"""Any view, at any point in history."""

import os
from functools import partial
from pathlib import Path
from typing import Any, TypedDict, Unpack

from ledger.errors import InvalidInputError
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.moments import When, period
from ledger.projectors.engine.points import frontier_at
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Selection, View, find_view
from ledger.sources.repos.checkouts import locate
from ledger.store import Point, Store, scopes
from ledger.store.machine import is_this_machine


class Filters(TypedDict, total=False):
    """The fields of `Selection`, as people give them."""

    repo: scopes.Repo | None
    agent: str | None
    branch: str | None
    file: str | None
    only_global: bool
    since: When | None
    until: When | None
    status: str | None
    name: str | None
    limit: int | None
    max_tokens: int | None


class Projection:
    """A view's `data`. `str()` gives its text for people."""

    def __init__(self, view: View[Any], data: Any) -> None:
        self.view = view
        self.data = data

    def __str__(self) -> str:
        return self.view.render(self.data)

    def formatted(self, name: str) -> str:
        formats = {"text": self.view.render} | self.view.formats
        if name not in formats:
            raise InvalidInputError(f"This view has no {name} form.", f"Try: {', '.join(formats)}.")
        return formats[name](self.data)


def project(
    store: Store, view: str, *, at: Point | None = None, **filters: Unpack[Filters]
) -> Projection:
    """Return a view by name, such as `facts`. `.data` has its rows, and `str()` its text.

    `filters` narrow it, as `repo`, `status` and `limit` do. `at` reads it as it was at a point.
    """
    found = find_view(view)
    with store.read() as reading:
        selection = select(store, reading, found, filters)  # The repo may be unknown at `at`.
        if at is not None:
            reading.travel(frontier_at(reading, at))
        return Projection(found, found.load(reading, selection))


def select(store: Store, reading: Reading, view: View[Any], filters: Filters) -> Selection:
    """Resolve a caller's filters into a `Selection`, refusing those that the view does not take."""
    for field, value in filters.items():
        if value is not None and field not in ("repo", "only_global", *view.takes):
            taken = ", ".join(map(_as_typed, view.takes))
            hint = f"It takes {taken}." if taken else None
            raise InvalidInputError(f"This view takes no {_as_typed(field)}.", hint)
    repo = filters.get("repo")
    since, until = period(filters.get("since"), filters.get("until"))
    resolved: dict[str, Any] = {
        **filters,
        "repo": None if repo is None else scopes.resolve(repo, repo_names(reading)),
        "is_repo_named": repo not in (None, scopes.HERE),
        "file": (file := filters.get("file")) and _from_checkout_root(file),
        "since": since,
        "until": until,
        "is_here": partial(is_this_machine, store.home),
    }
    return Selection(**resolved)


def _from_checkout_root(file: str) -> str:
    """Other machines, and other worktrees, have the same file under another root."""
    path = Path(os.path.realpath(file))
    found = locate(path.parent) if os.path.isabs(file) or os.path.exists(file) else None
    return (path.relative_to(found[0]) if found else Path(os.path.normpath(file))).as_posix()


def _as_typed(field: str) -> str:
    return "name" if field == "name" else f"--{field.replace('_', '-')}"
