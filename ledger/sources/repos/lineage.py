"""Whether a checkout is one that the ledger has known before, under another identity.

Remotes change, folders move and are reused, and many projects begin as copies of one starter. What
tells these apart is where each identity was seen, and when git made the checkout there.
"""

import os
from pathlib import Path
from typing import NamedTuple

from ledger.sources.repos.checkouts import (
    COMMIT_PREFIX,
    FOLDER_PREFIX,
    GitCheckout,
    find_checkout,
    first_commit_in,
    folder_repo,
    has_remote,
    locate,
    repo_name,
    unstamped,
    windows_folder,
)
from ledger.sources.repos.names import JOINED, SPLIT, UNDONE, VACATED, Names, Visit, visits


class Former(NamedTuple):
    """An identity whose memory a checkout takes along. `vacated` is as in `RepoLinked`."""

    name: str
    vacated: bool = False


def identity(checkout: GitCheckout, names: Names) -> str:
    """The name to record a checkout's work under: its own, unless that now means another repo."""
    folder = folder_repo(str(checkout.main_folder))
    if SPLIT + folder in names:
        return folder
    if VACATED + checkout.repo in names:
        own = (visit for visit in visits(names) if visit.name == checkout.repo)
        if not any(is_of(visit, checkout) for visit in own):
            return f"{checkout.repo}#{checkout.stamp}"
    return checkout.repo


def identity_at(cwd: str | None, names: Names) -> str | None:
    """The name to record a session under, for a hook that knows only its folder."""
    if not (cwd and os.path.isabs(cwd)):
        return None
    checkout = find_checkout(Path(cwd))
    return identity(checkout, names) if checkout else folder_repo(cwd)


def repo_of(checkout: GitCheckout, names: Names) -> str:
    """The repo whose memory a checkout has, even if no link to that is on record yet."""
    name = identity(checkout, names)
    known = names.get(name, name)
    # A hook may have recorded the new name a moment ago, but then in no other place than this.
    if all(is_of(v, checkout) for v in visits(m for m, repo in names.items() if repo == known)):
        for former in former_names(checkout, names):
            if not is_misplaced(former.name, names):
                return names[former.name]
    return known


def repo_of_folder(folder: str, names: Names) -> str | None:
    """The repo that is on record for a folder which is no checkout, or is gone."""
    name = folder_repo(folder)
    if name in names:
        return names[name]
    if spelling := windows_folder(name.removeprefix(FOLDER_PREFIX)):
        for other, repo in names.items():
            if other.startswith(FOLDER_PREFIX) and spelling == windows_folder(other[4:]):
                return repo
    if os.path.exists(folder):
        return None
    there = [visit for visit in visits(names) if folder_repo(visit.folder) == name]
    return names[max(there, key=lambda visit: visit.seen).name] if there else None


def former_names(checkout: GitCheckout, names: Names) -> list[Former]:
    """The identities that this checkout has left, and that are not yet linked to its own."""
    name = identity(checkout, names)
    known, seen = names.get(name, name), visits(names)
    own = [visit for visit in seen if names[visit.name] != known and is_of(visit, checkout)]
    reused = {visit.name for visit in seen if visit.created_ns not in (0, checkout.created_ns)}
    aliases = (alias for alias in checkout.aliases if has_remote(alias) or alias not in reused)
    found = [Former(alias) for alias in aliases if names.get(alias) == alias != known]
    first = checkout.first_commit() if own else None
    # Another history in the same git directory is another project.
    foreign = {v.name for v in own if (v.first_commit or first_commit_in(v.name) or first) != first}
    for former in dict.fromkeys(visit.name for visit in own if visit.name not in foreign):
        others = [v for v in seen if v.name == former and v not in own]
        pushed = any(visit.pushed for visit in own if visit.name == former)
        found += _taken_along(former, checkout, others, pushed, names)
    if not own and name not in names:
        found += _moved_unstamped(checkout, seen, names)
        # The ledger has never seen this clone, but knows the project from elsewhere.
        source = checkout.cloned_from() or ""
        if names.get(source) == source and _has_moved(source, checkout, pushed=False):
            found.append(Former(source))
    if SPLIT + name in names:
        return []
    return [
        f for f in found if SPLIT + f.name not in names and f"{UNDONE}{f.name}>{name}" not in names
    ]


def is_of(visit: Visit, checkout: GitCheckout) -> bool:
    """Whether it was this very checkout that was seen, wherever it lay at the time."""
    if visit.created_ns not in (0, checkout.created_ns):
        return False
    found = locate(Path(visit.folder)) if os.path.isabs(visit.folder) else None
    here = found is not None and found[1] == checkout.git_dir
    if visit.created_ns:
        return here or found is None  # A copy may keep the time, but its original is still there.
    return here and visit.seen * 1000 >= checkout.created_ns


def is_shared_commit(name: str) -> bool:
    """Whether it is a bare first commit, under which version 0.1 recorded all its copies."""
    return name.startswith(COMMIT_PREFIX) and name == unstamped(name)


def is_misplaced(name: str, names: Names) -> bool:
    """Whether a bare first commit leads to a remote, which may be that of any copy."""
    return is_shared_commit(name) and has_remote(names[name]) and JOINED + name not in names


def _taken_along(
    former: str, checkout: GitCheckout, others: list[Visit], pushed: bool, names: Names
) -> list[Former]:
    if names[former] != former and JOINED + former not in names:
        # It has gone on to another name, and that one decides.
        return [Former(former)] if is_misplaced(former, names) and not others else []
    if is_shared_commit(former):
        return [Former(former)]
    if _has_moved(former, checkout, pushed):
        return [Former(former)]
    # It may be a starter or the source of a fork, whose memory stays if another checkout made some.
    if any(_holds_back(visit, checkout) for visit in others):
        return []
    return [Former(former, vacated=has_remote(former) and former == unstamped(former))]


def _has_moved(former: str, checkout: GitCheckout, pushed: bool) -> bool:
    """Whether the project itself has a new address, so that all its memory goes there."""
    same_name = repo_name(former).lower() == repo_name(checkout.repo).lower()
    return has_remote(former) and (pushed or same_name) and former not in checkout.remotes()


def _holds_back(visit: Visit, checkout: GitCheckout) -> bool:
    if os.path.isabs(visit.folder) and (other := find_checkout(Path(visit.folder))):
        if other.git_dir == checkout.git_dir:
            return False
        # A clone of a checkout with no remote goes wherever that one goes.
        return other.repo != checkout.repo
    return visit.seen * 1000 < checkout.created_ns  # Later ones may have been its worktrees.


def _moved_unstamped(checkout: GitCheckout, seen: list[Visit], names: Names) -> list[Former]:
    """A bare first commit whose folders are all gone, if the checkout is old enough to be it."""
    bare = [name for name in names if is_shared_commit(name) and names[name] == name]
    if not bare or (name := f"{COMMIT_PREFIX}{checkout.first_commit()}") not in bare:
        return []
    own = [visit for visit in seen if visit.name == name]
    is_it = all(v.seen * 1000 >= checkout.created_ns and not os.path.exists(v.folder) for v in own)
    return [Former(name)] if is_it else []
