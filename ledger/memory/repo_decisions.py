"""A person's word on which folders and names are one repo, and on what it is called."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ledger.errors import InvalidInputError, NotFoundError
from ledger.memory.facts.reconcile import reconcile
from ledger.memory.repos.links import new_links
from ledger.memory.repos.moves import moved
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Event
from ledger.schemas.repos import RepoJoined, RepoNamed, RepoSplit
from ledger.sources.repos.checkouts import (
    FOLDER_PREFIX,
    find_checkout,
    folder_repo,
    normalise_remote,
    repo_label,
)
from ledger.sources.repos.lineage import identity
from ledger.sources.repos.names import NAME, Names
from ledger.store import Store, scopes, whoami

MAX_NAME_CHARS = 100


class RepoChange(Struct, frozen=True):
    """`repo` is the identity that resulted. Reverting `run` undoes the change."""

    repo: str
    name: str
    run: str


def join_repos(store: Store, *repos: scopes.Repo) -> RepoChange:
    """Make one repo of several. The last takes in the others, and keeps its name."""
    names = _names(store, *repos)
    found = [_known(repo, names) for repo in repos]
    if len(set(found)) < 2:
        raise InvalidInputError("There is only one repo here.", "Name two or more that differ.")
    into = found[-1]
    joined = [RepoJoined(repo, into, whoami()) for repo in dict.fromkeys(found) if repo != into]
    return _record(store, "repos join", joined, into)


def split_repo(store: Store, part: scopes.Repo) -> RepoChange:
    """Make a folder, or a name that was joined or linked to a repo, a repo of its own.

    A folder takes along its sessions and the facts harvested from them.
    """
    names = _names(store, part)
    with store.read() as reading:
        alias, repo = _part(part, names)
        sessions = _sessions_in(reading, alias, repo)
        if alias == repo or not (sessions or alias in names or find_checkout(Path(part))):
            raise InvalidInputError(
                f"{os.fspath(part)} is no part of another repo.",
                "Give one of the folders or other names that `ledger repos --long` shows.",
            )
        events = [RepoSplit(alias, repo, whoami()), *moved(reading, alias, sessions)]
    return _record(store, "repos split", events, alias)


def name_repo(store: Store, repo: scopes.Repo, name: str) -> RepoChange:
    """Give a repo a name, which briefs show and which works wherever a repo is asked for."""
    if not (0 < len(name.strip()) == len(name) <= MAX_NAME_CHARS and name.isprintable()):
        raise InvalidInputError(f"A repo's name is one line of 1 to {MAX_NAME_CHARS} characters.")
    if name.startswith((".", "/", "~", "-")) or ":" in name:
        raise InvalidInputError(f"{name!r} would be read as a path, an option or an identity.")
    names = _names(store, repo)
    found = _known(repo, names)
    if (holder := names.get(NAME + name) or names.get(name, found)) != found:
        raise InvalidInputError(
            f"{name!r} already stands for {holder}.", "Choose another, or join the two repos."
        )
    return _record(store, "repos name", [RepoNamed(found, name, whoami())], found)


def _names(store: Store, *repos: scopes.Repo) -> Names:
    """The names, once what the disk shows of these checkouts is on record."""
    checkouts = list(filter(None, (find_checkout(Path(repo).expanduser()) for repo in repos)))
    store.run("link").append(new_links(store, checkouts))
    with store.read() as reading:
        return repo_names(reading)


def _known(repo: scopes.Repo, names: Names) -> str:
    found = scopes.resolve(Path() if repo == scopes.HERE else repo, names)
    if found is None:
        raise NotFoundError(f"{repo} is in no repo.", "`ledger repos` lists the known ones.")
    return found


def _part(part: scopes.Repo, names: Names) -> tuple[str, str]:
    """The name that is to stand alone, and the repo that it is in now."""
    given = os.fspath(part)
    for name in (given, normalise_remote(given)):
        if name and name in names:
            return name, names[name]
    repo = _known(part, names)
    if checkout := find_checkout(Path(given).expanduser()):
        own = identity(checkout, names)
        return (own if own != repo else folder_repo(str(checkout.main_folder))), repo
    ending = [name for name in names if name.endswith(f"/{given}") and names[name] == repo]
    if ending and not given.startswith((".", "/", "~")):
        return min(ending, key=lambda name: (name.startswith(FOLDER_PREFIX), len(name))), repo
    return folder_repo(
        given if given[1:2] == ":" else os.path.abspath(os.path.expanduser(given))
    ), repo


def _sessions_in(reading: Reading, folder: str, repo: str) -> list[str]:
    rows = reading.execute("SELECT id, cwd FROM session_heads WHERE repo = $repo", repo=repo)
    return [id for id, cwd in rows if cwd and f"{folder_repo(cwd)}/".startswith(f"{folder}/")]


def _record(store: Store, kind: str, events: Sequence[Event], repo: str) -> RepoChange:
    run = store.run(kind)
    run.append(events)
    reconcile(store, run)
    store.refresh()
    with store.read() as reading:
        return RepoChange(repo, repo_label(repo, repo_names(reading)), run.id)
