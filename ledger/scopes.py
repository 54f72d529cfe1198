"""Turns what someone gave as `--repo` into a repo's identity."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import AmbiguousError, NotFoundError
from ledger.sources.checkouts import (
    COMMIT_PREFIX,
    FOLDER_PREFIX,
    Checkout,
    find_checkout,
    folder_repo,
    former_identities,
    normalise_remote,
    repo_label,
    repo_name,
)

if TYPE_CHECKING:
    from ledger.schemas.repos import RepoLinked

Repo = str | os.PathLike[str]
"""A checkout, or a repo's name: `cli`, `owner/cli`, `github.com/owner/cli` or its URL."""

Names = Mapping[str, str]
"""Every known name, with the repo that it stands for."""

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
    if named and not (_has_no_remote(named) and os.path.exists(os.path.join(given, ".git"))):
        return named
    folder = Path(os.path.abspath(os.path.expanduser(given)))
    if checkout := find_checkout(folder):
        return _of_checkout(checkout, names)
    plain = folder_repo(str(folder))
    if plain in names:
        return names[plain]
    if given == HERE:
        return None
    if folder.is_dir():
        return plain
    if create and not is_path and given.strip():
        return normalise_remote(given) or given
    known = sorted({repo_label(repo, names) for repo in names.values()})[:_NAMES_IN_HINT]
    raise NotFoundError(
        f"{given!r} is neither a checkout nor a known repo.",
        f"Known repos include {', '.join(known)}." if known else "No repo is known yet.",
    )


def links_for(checkout: Checkout, names: Names) -> "list[RepoLinked]":
    """Events that tie what was recorded under a checkout's former names to its present one.

    A repo that has no remote also gets its folder as a name, for people to know it by.
    """
    from ledger.schemas.repos import RepoLinked

    aliases = _former_names(checkout, names)
    if checkout.repo.startswith(COMMIT_PREFIX):
        aliases += [alias for alias in checkout.aliases if alias not in names]
    return [
        RepoLinked(alias, checkout.repo, "the same checkout", key=f"link:{alias}>{checkout.repo}")
        for alias in aliases
    ]


def _has_no_remote(repo: str) -> bool:
    return repo.startswith((COMMIT_PREFIX, FOLDER_PREFIX))


def _of_checkout(checkout: Checkout, names: Names) -> str:
    if checkout.repo in names:
        return names[checkout.repo]
    return next(iter(_former_names(checkout, names)), checkout.repo)


def _former_names(checkout: Checkout, names: Names) -> list[str]:
    candidates = checkout.aliases
    if any(repo.startswith(COMMIT_PREFIX) for repo in names.values()):
        candidates = former_identities(checkout) + candidates
    # An alias that already stands for another repo is a folder that has been reused.
    return [alias for alias in candidates if names.get(alias) == alias]


def _named(name: str, names: Names) -> str | None:
    if name in names:
        return names[name]
    ending = f"/{normalise_remote(name) or name}".lower()
    own = {repo for repo in names.values() if f"/{repo}".lower().endswith(ending)}
    found = own or {repo for alias, repo in names.items() if repo_name(alias) == name}
    if len(found) > 1:
        raise AmbiguousError(
            f"{name!r} could be {' or '.join(sorted(found))}.", "Give the full name, or a checkout."
        )
    return next(iter(found), None)
