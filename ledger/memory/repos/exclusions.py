"""Adding folders to the list of those that are kept out, and taking them off it."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from ledger.errors import InvalidInputError, NotFoundError
from ledger.home import PRIVATE_FILE, replace_file
from ledger.projectors.briefing import repo_names
from ledger.sources.repos.checkouts import find_checkout, has_remote, slashed, windows_folder
from ledger.sources.repos.ignored import FILE_NAME, IgnoredFolder, IgnoreList, read_ignored
from ledger.sources.repos.names import visits
from ledger.store import Store


class Held(Struct, frozen=True):
    """What the ledger already has of an ignored folder in one repo.

    If it is not the `whole` repo, erasing the repo would take more than the folder's.
    """

    repo: str
    sessions: list[str]
    facts: int
    whole: bool


class Exclusion(Struct, frozen=True):
    folder: str
    exists: bool
    held: list[Held]


def ignore(store: Store, folder: str | os.PathLike[str]) -> Exclusion:
    """Keep a folder out of the memory from now on, with its worktrees and its other clones.

    What is already stored stays until it is erased. The result says what that is.
    """
    entry = _entry(_absolute(folder))
    with store.home.lock("ignored"):
        others = [known for known in read_ignored(store.home) if known.folder != entry.folder]
        _save(store, [*others, entry])
    return _exclusion(store, entry)


def unignore(store: Store, folder: str | os.PathLike[str]) -> None:
    """Record a folder again. The next import also brings in the sessions that were left out."""
    wanted = os.path.realpath(_absolute(folder))
    with store.home.lock("ignored"):
        entries = read_ignored(store.home)
        kept = [e for e in entries if os.path.realpath(os.path.expanduser(e.folder)) != wanted]
        if kept == entries:
            cause = next((e.folder for e in entries if IgnoreList([e]).covers(wanted)), None)
            raise NotFoundError(
                f"{wanted} is ignored as part of {cause}."
                if cause
                else f"{wanted} is not ignored.",
                "`ledger ignore` lists the folders that can be taken off.",
            )
        _save(store, kept)


def ignored(store: Store) -> list[Exclusion]:
    """Return the ignored folders, each with what the ledger still holds of it."""
    return [_exclusion(store, entry) for entry in read_ignored(store.home)]


def _absolute(folder: str | os.PathLike[str]) -> str:
    given = slashed(os.fspath(folder))
    if not given.strip() or os.path.isfile(given):
        raise InvalidInputError(f"{given!r} is not a folder.", "Nothing was changed.")
    is_elsewhere = windows_folder(given) and not given.startswith("/")
    return given if is_elsewhere else os.path.abspath(os.path.expanduser(given))


def _entry(folder: str) -> IgnoredFolder:
    if not (checkout := find_checkout(Path(folder))):
        return IgnoredFolder(folder)
    within = Path(os.path.realpath(folder)).relative_to(checkout.root)
    repos = (checkout.repo, *filter(has_remote, checkout.aliases))
    part = str(within) if within.parts else ""
    return IgnoredFolder(folder, repos, part, checkout.first_commit(), checkout.created_ns)


def _save(store: Store, entries: Iterable[IgnoredFolder]) -> None:
    content = msgspec.json.format(msgspec.json.encode(list(entries))) + b"\n"
    replace_file(store.home.root / FILE_NAME, content, mode=PRIVATE_FILE, sync=True)


def _exclusion(store: Store, entry: IgnoredFolder) -> Exclusion:
    rule = IgnoreList([entry])
    with store.read() as reading:
        names = repo_names(reading)
        sessions = reading.execute("SELECT repo, id, cwd FROM session_heads ORDER BY time, id")
        facts = reading.execute(
            "SELECT repo, fact, session FROM all_sightings WHERE repo IS NOT NULL"
        )
    places = [(repo, cwd) for repo, _, cwd in sessions if repo and cwd]
    places += [(names[visit.name], visit.folder) for visit in visits(names)]
    places += [(repo, repo[4:]) for repo in set(names.values()) if repo.startswith("dir:")]
    held = []
    for repo in sorted({r for r, folder in places if rule.covers_repo(r) or rule.covers(folder)}):
        whole = rule.covers_repo(repo) or all(rule.covers(f) for r, f in places if r == repo)
        ids = [id for r, id, cwd in sessions if r == repo and (whole or rule.covers(cwd))]
        own = {fact for r, fact, session in facts if r == repo and (whole or session in ids)}
        if ids or own:
            held.append(Held(repo, ids, len(own), whole))
    return Exclusion(entry.folder, os.path.isdir(os.path.expanduser(entry.folder)), held)
