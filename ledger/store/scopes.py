"""Turns what someone gave as `--repo` into a repo's identity."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import AmbiguousError, NotFoundError
from ledger.sources.repos import lineage
from ledger.sources.repos.checkouts import (
    GitCheckout,
    find_checkout,
    folder_repo,
    has_remote,
    normalise_remote,
    repo_label,
    repo_name,
    unstamped,
)
from ledger.sources.repos.names import JOINED, MARKS, NAME, visits
from ledger.sources.repos.names import Names as Names

if TYPE_CHECKING:
    from ledger.schemas.base import Event

Repo = str | os.PathLike[str]
"""A checkout, or a repo's name: `cli`, `owner/cli`, `github.com/owner/cli` or its URL."""

HERE = "."
"""The current folder's repo, or none if it is in no repo."""

_NAMES_IN_HINT = 8


def resolve(repo: Repo | None, names: Names, *, create: bool = False) -> str | None:
    """The identity of `repo`. With `create`, a name that is not known yet starts a new repo."""
    if repo is None:
        return None
    given = os.fspath(repo)
    is_path = not isinstance(repo, str) or given.startswith((".", "/", "~"))
    named = None if is_path else _named(given, names)
    # A checkout that lies right here outranks another folder of the same name.
    if named and (has_remote(named) or not os.path.exists(os.path.join(given, ".git"))):
        return named
    folder = Path(os.path.abspath(os.path.expanduser(given)))
    if checkout := find_checkout(folder):
        return lineage.repo_of(checkout, names)
    if known := lineage.repo_of_folder(given if given[1:2] == ":" else str(folder), names):
        return known
    if given == HERE:
        return None
    if folder.is_dir():
        return folder_repo(str(folder))
    if create and not is_path and given.strip():
        return normalise_remote(given) or given
    labels = sorted({repo_label(repo, names) for repo in names.values()})[:_NAMES_IN_HINT]
    raise NotFoundError(
        f"{given!r} is neither a checkout nor a known repo.",
        f"Known repos include {', '.join(labels)}." if labels else "No repo is known yet.",
    )


def links_for(checkout: GitCheckout, names: Names) -> "list[Event]":
    """Events that tie a checkout's former names to its present one, and say where it lies."""
    from ledger.schemas.repos import CheckoutSeen, RepoLinked

    name = lineage.identity(checkout, names)
    events: list[Event] = []
    for former, vacated in lineage.former_names(checkout, names):
        # What a person joined to a repo stays there, and the new name follows it.
        alias, repo = (name, former) if JOINED + former in names else (former, name)
        key = f"checkout-link:{alias}>{repo}"
        events.append(RepoLinked(alias, repo, "the same checkout", True, vacated, key=key))
    place = (name, str(checkout.main_folder), checkout.created_ns)
    known = [v for v in visits(names) if (v.name, v.folder, v.created_ns) == place]
    pushed = not any(visit.pushed for visit in known) and checkout.has_pushed()
    if pushed or not known:
        key = f"checkout {name} {checkout.stamp}"
        first = checkout.first_commit()
        events.append(CheckoutSeen(*place, first, pushed, key=key, revision=int(pushed)))
    return events


def _named(name: str, names: Names) -> str | None:
    if known := names.get(NAME + name) or names.get(name):
        return known
    ending = f"/{normalise_remote(name) or name}".lower()
    repos = set(names.values())
    found = {repo for repo in repos if f"/{repo}".lower().endswith(ending)}
    if not found:
        others = {alias: r for alias, r in names.items() if not alias.startswith(MARKS)}
        others |= {visit.folder: names[visit.name] for visit in visits(names)}
        found = {
            repo
            for alias, repo in others.items()
            if name in (repo_name(alias), unstamped(alias)) or f"/{alias}".lower().endswith(ending)
        }
    if len(found) > 1:
        raise AmbiguousError(
            f"{name!r} could be {' or '.join(sorted(found))}.", "Give the full name, or a checkout."
        )
    return next(iter(found), None)
