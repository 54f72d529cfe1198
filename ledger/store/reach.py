"""What an agent may read: its own repo and what is global, until the user allows more."""

import os
from contextlib import suppress
from pathlib import Path

from ledger.callers import NotAllowedError
from ledger.errors import InvalidInputError, NotFoundError
from ledger.projectors.briefing import SNAPSHOT
from ledger.store import Store, scopes

ALL_REPOS = "all-repos"
STUDIES = "studies"
EVERYTHING = "everything"
"""Personal chats, posts and notes too."""


def is_confined(store: Store) -> bool:
    """Return whether the caller is an agent that may not read everything."""
    return bool(store.caller.agent) and EVERYTHING not in _allowed(store)


def own_repo(store: Store) -> str:
    """A name of the caller's repo, found without opening the views."""
    stored = SNAPSHOT.load(store.home, None)
    return _identity(store.caller.repo, stored.repo_names if stored else {}, create=True)


def readable(store: Store, names: scopes.Names) -> set[str]:
    """Every name of the repos that a confined caller may read."""
    allowed = _allowed(store)
    repos = set(names.values()) if ALL_REPOS in allowed else set()
    for repo in (store.caller.repo, *allowed):
        with suppress(NotFoundError):  # Nothing is recorded of it yet.
            repos.add(_identity(repo, names))
    return repos | {name for name, repo in names.items() if repo in repos}


def checked(store: Store, repo: scopes.Repo, names: scopes.Names) -> scopes.Repo:
    """`repo`, with a short name made whole, if the caller may read it.

    The refusal is the same whether or not there is such a repo.
    """
    own = readable(store, names)
    try:
        identity = _identity(repo, {name: names[name] for name in own & names.keys()})
    except NotFoundError:
        if repo == store.caller.repo or repo in _allowed(store):
            raise
        identity = None
    if identity not in own:
        raise NotAllowedError(f"{os.fspath(repo)!r} is not this agent's repo.", hint(store))
    return repo if Path(repo).expanduser().exists() else identity


def reads_studies(store: Store) -> bool:
    """Return whether the user lets this agent read every study."""
    return not {STUDIES, EVERYTHING}.isdisjoint(_allowed(store))


def hint(store: Store) -> str:
    """Return how the user can let this agent read more, or "" if the caller sees everything."""
    if not is_confined(store):
        return ""
    return (
        "An agent reads only its own repo and what is global. The user can allow more with "
        f'`allow = ["REPO"]` under `[agents]` in {store.home.config}, or `ledger mcp --allow REPO`.'
    )


def _identity(repo: scopes.Repo, names: scopes.Names, *, create: bool = False) -> str:
    """A folder that is in no checkout is a repo of its own."""
    return scopes.resolve(repo, names, create=create) or scopes.resolve(Path.cwd(), names) or ""


def _allowed(store: Store) -> tuple[str, ...]:
    setting = store.home.settings("agents").get("allow", [])
    listed = [setting] if isinstance(setting, str) else setting
    if not (isinstance(listed, list) and all(isinstance(each, str) and each for each in listed)):
        raise InvalidInputError(
            f"{store.home.config}: `allow` under `[agents]` is not a list of names.",
            f'List repos, or "{ALL_REPOS}" or "{EVERYTHING}".',
        )
    return (*store.caller.allow, *listed)
