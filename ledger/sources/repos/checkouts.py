"""Which repository a folder belongs to.

Hooks call this, so it reads git's own files and starts git only when there is no remote.
An identity is `host/owner/name`, else `git:<first commit>#<stamp>`, else `dir:<path>`.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ledger.sources.repos.git_config import read_text, remote_urls, rewritten, ssh_host
from ledger.sources.repos.names import NAME, Names, visits

FOLDER_PREFIX = "dir:"
COMMIT_PREFIX = "git:"
COMMIT_DIGITS = 12
GIT_TIMEOUT_SECONDS = 5
MAX_LOCAL_CLONE_HOPS = 8

_DRIVE_MOUNTS = ("/mnt/", "/cygdrive/", "/")
_SCHEMES = ("https", "http", "ssh", "git", "git+ssh", "ssh+git", "git+https")
_CASE_BLIND_HOSTS = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "dev.azure.com")


class GitCheckout(NamedTuple):
    """A working tree. `git_dir` is the one that it shares with its other worktrees.

    `aliases` are the folders, and the unexpanded remote, that it may have been recorded under.
    """

    root: Path
    repo: str
    aliases: tuple[str, ...]
    git_dir: Path
    created_ns: int

    @property
    def main_folder(self) -> Path:
        return _main_folder(self.git_dir)

    @property
    def stamp(self) -> str:
        return _stamp(self.git_dir)

    def first_commit(self) -> str | None:
        """This starts git, unless the identity holds the answer."""
        return first_commit_in(self.repo) or _first_commit(self.git_dir)

    def remotes(self) -> set[str | None]:
        return {_remote(url, self.git_dir) for url in remote_urls(self.git_dir)}

    def cloned_from(self) -> str | None:
        """The remote that it began with, for as long as git keeps that in its log."""
        first = read_text(self.git_dir / "logs/HEAD").partition("\n")[0]
        return normalise_remote(first.partition("\tclone: from ")[2])

    def has_pushed(self) -> bool:
        logs = (self.git_dir / "logs/refs/remotes/origin").rglob("*")
        return any("\tupdate by push" in read_text(log) for log in logs)


def find_checkout(folder: Path) -> GitCheckout | None:
    """The innermost checkout that holds `folder`, or None if there is none or it is gone."""
    if not (found := locate(folder)):
        return None
    root, store = found
    repo = _identify(store)
    folders = [folder_repo(str(path)) for path in (root, _main_folder(store))]
    names = dict.fromkeys([*folders, *map(normalise_remote, remote_urls(store)[:1])])
    return GitCheckout(
        root,
        repo,
        tuple(name for name in names if name and name != repo),
        store,
        _created_ns(store),
    )


def locate(folder: Path) -> tuple[Path, Path] | None:
    """The root and the git directory of the checkout that holds `folder`. It never starts git."""
    if "\0" in str(folder) or not os.path.exists(folder):
        return None
    real = Path(os.path.realpath(folder))
    return next(((r, store) for r in (real, *real.parents) if (store := _store_of(r))), None)


def current_branch(folder: Path) -> str | None:
    """The branch that is checked out, or being rebased, in the checkout that holds `folder`."""
    if not (found := locate(folder)):
        return None
    git_dir = found[0] / ".git"
    if (pointer := read_text(git_dir)).startswith("gitdir:"):
        git_dir = found[0] / pointer.removeprefix("gitdir:").strip()
    for file in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
        name = read_text(git_dir / file).strip().partition("refs/heads/")[2]
        if name and name != ".invalid":  # As `HEAD` says where refs are kept in a reftable.
            return name
    return None


def folder_repo(path: str) -> str:
    """The identity of last resort. `path` may be on another machine, so it is never looked up."""
    return FOLDER_PREFIX + os.path.normpath(slashed(path))


def slashed(path: str) -> str:
    """A Windows path with forward slashes, and without the prefix that marks a long one."""
    if path.startswith("\\\\") or path[1:3] in (":\\", ":/"):
        path = path.replace("\\", "/")
    if path.startswith("//?/UNC/"):
        return "//" + path.removeprefix("//?/UNC/")
    return path[4:] if path.startswith(("//?/", "//./")) else path


def windows_folder(path: str) -> str | None:
    """One spelling for a path on a drive, as Windows, WSL and Git Bash write it. Else None."""
    path = slashed(path)
    if path[1:2] == ":" and path[2:3] in ("", "/"):
        return path.lower()
    for mount in _DRIVE_MOUNTS:
        drive, slash, rest = path.removeprefix(mount).partition("/")
        if path.startswith(mount) and len(drive) == 1 and "a" <= drive <= "z":
            return f"{drive}:{slash}{rest}".lower()
    return None


def first_commit_in(repo: str) -> str | None:
    """The commit that a repo with no remote is named for."""
    return unstamped(repo).removeprefix(COMMIT_PREFIX) if repo.startswith(COMMIT_PREFIX) else None


def unstamped(repo: str) -> str:
    """An identity without the stamp that tells one checkout from its copies."""
    return repo if repo.startswith(FOLDER_PREFIX) else repo.partition("#")[0]


def has_remote(repo: str) -> bool:
    """Return whether a repo is identified by its remote, rather than by a commit or folder."""
    return not repo.startswith((COMMIT_PREFIX, FOLDER_PREFIX))


def repo_name(repo: str) -> str:
    """The short name that people would type."""
    return repo.removeprefix(FOLDER_PREFIX).rpartition("/")[2] or repo


def repo_label(repo: str, names: Names) -> str:
    """What to call a repo in front of people: its given name, its remote, or its folder's name."""
    if given := next((n for n, known in names.items() if known == repo and n.startswith(NAME)), ""):
        return given.removeprefix(NAME)
    place = repo_place(repo, names)
    return repo_name(place) if place.startswith(FOLDER_PREFIX) else place


def repo_place(repo: str, names: Names) -> str:
    """Where people know a repo from: its remote, or else its folder's identity if one is known."""
    if repo.startswith(COMMIT_PREFIX) or repo != unstamped(repo):
        marks = [name for name, known in names.items() if known == repo]
        # A checkout's own folder first, and the latest. Worktrees tend to have the longer paths.
        seen = sorted(visits(marks), key=lambda v: (-v.seen if v.created_ns else 0, len(v.folder)))
        folders = [folder_repo(visit.folder) for visit in seen]
        folders += sorted((mark for mark in marks if mark.startswith(FOLDER_PREFIX)), key=len)
        return folders[0] if folders else repo
    return repo


def normalise_remote(url: str) -> str | None:
    """`host/owner/name` for any spelling of a network remote. None for a local path."""
    scheme, has_scheme, rest = url.strip().partition("://")
    if has_scheme:
        if scheme.lower() not in _SCHEMES:
            return None
        authority, _, path = rest.partition("/")
        if ":" in authority and "@" in path:  # A password with a slash in it.
            authority, _, path = rest.rpartition("@")[2].partition("/")
        host = authority.rpartition("@")[2]
        host = host[: host.find("]") + 1] or host.partition(":")[0]
    else:
        authority, _, path = scheme.partition(":")
        host = authority.rpartition("@")[2]
        if "/" in authority or len(host) < 2 or path.startswith(":"):
            return None
    path = path.partition("?")[0].partition("#")[0].rstrip("/").removesuffix(".git")
    parts = [part for part in path.split("/") if part.strip(".")]
    if not host or not parts or " " in host or not (host + path).isprintable():
        return None
    return _forge_spelling(host.lower(), parts)


def _forge_spelling(host: str, parts: list[str]) -> str:
    """Forges answer under several host names, and people add `-work` to pick an SSH key."""
    for forge in _CASE_BLIND_HOSTS:
        names = (forge, f"www.{forge}", f"ssh.{forge}", f"altssh.{forge}")
        if host in names or (host.startswith(f"{forge}-") and "." not in host[len(forge) :]):
            if forge == "dev.azure.com":
                parts = [part for part in parts[parts[0] == "v3" :] if part != "_git"]
            return "/".join([forge, *parts]).lower()
    return "/".join([host, *parts])


def _remote(url: str, store: Path) -> str | None:
    """A remote's identity, with the user's shorthands spelt out.

    A whole address stays as it is written: a rule that sends it to a mirror names no other repo.
    """
    host = (normalise_remote(url) or "").partition("/")[0]
    if "." not in host:
        url = rewritten(url, store)
    if not (remote := normalise_remote(url)):
        return None
    host, *parts = remote.split("/")
    if host in _CASE_BLIND_HOSTS or url.lower().startswith("http"):
        return remote
    expanded = _forge_spelling(ssh_host(host), parts)
    # A host's full name is a better identity than the address that it has on this machine.
    return expanded if "." not in host or expanded.startswith(_CASE_BLIND_HOSTS) else remote


def _identify(store: Path) -> str:
    passed: list[Path] = []
    for _ in range(MAX_LOCAL_CLONE_HOPS):
        if store in passed:  # Clones that name each other must agree on one of them.
            store = min(passed[passed.index(store) :])
            break
        passed.append(store)
        urls = remote_urls(store)
        if not urls:
            break
        if remote := _remote(urls[0], store):
            return remote
        source = _main_folder(store) / os.path.expanduser(urls[0].removeprefix("file://"))
        source_store = _store_of(source) or _common_dir(source)
        if not source_store:
            if remote := next(filter(None, (_remote(url, store) for url in urls)), None):
                return remote
            break
        store = source_store
    if first := _first_commit(store):
        return f"{COMMIT_PREFIX}{first}#{_stamp(store)}"
    return folder_repo(str(_main_folder(store)))


def _created_ns(store: Path) -> int:
    """The time of a file that git writes once. It survives a move. 0 if there is no such file."""
    with suppress(OSError):
        return max(os.stat(store / "description").st_mtime_ns, 0)
    return 0


def _stamp(store: Path) -> str:
    """Tells a checkout from its copies, and from an earlier one in the same folder."""
    return f"{zlib.crc32(os.fsencode(f'{store} {_created_ns(store)}')):08x}"


def _store_of(root: Path) -> Path | None:
    """The git directory that `root` shares with its other worktrees."""
    dot_git = root / ".git"
    pointer = read_text(dot_git)
    if pointer.startswith("gitdir:"):
        return _common_dir(root / pointer.removeprefix("gitdir:").strip())
    return _common_dir(dot_git)


def _common_dir(git_dir: Path) -> Path | None:
    if not os.path.isfile(git_dir / "HEAD"):
        return None
    return Path(os.path.realpath(git_dir / read_text(git_dir / "commondir").strip()))


def _main_folder(store: Path) -> Path:
    return store.parent if store.name == ".git" else store


def _first_commit(store: Path) -> str | None:
    import subprocess  # Slow to import, and a checkout with a remote never needs it.

    from ledger.sources.repos.git import guarded_git

    git, environment = guarded_git(f"--git-dir={store}")
    # The trunk comes first, since HEAD may be on an orphan branch such as gh-pages.
    for tip in ("refs/heads/main", "refs/heads/master", "HEAD"):
        try:
            listed = subprocess.run(
                [*git, "rev-list", "--first-parent", "--max-parents=0", tip, "--"],
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=GIT_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        if listed.returncode == 0 and listed.stdout:
            return listed.stdout[:COMMIT_DIGITS].decode()
    return None
