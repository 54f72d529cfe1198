"""Which repository a folder belongs to.

Hooks call this, so it reads git's own files and starts git only when there is no remote.
An identity is `host/owner/name`, else `git:<first commit>`, else `dir:<path>`.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

FOLDER_PREFIX = "dir:"
COMMIT_PREFIX = "git:"
COMMIT_DIGITS = 12
GIT_TIMEOUT_SECONDS = 5
MAX_GIT_FILE_BYTES = 4_000_000
MAX_LOCAL_CLONE_HOPS = 8

_SCHEMES = ("https", "http", "ssh", "git", "git+ssh", "ssh+git", "git+https")
_CASE_BLIND_HOSTS = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "dev.azure.com")


class Checkout(NamedTuple):
    """A working tree. `aliases` are the folders that its repo may have been recorded under."""

    root: Path
    repo: str
    aliases: tuple[str, ...] = ()


def find_checkout(folder: Path) -> Checkout | None:
    """The innermost checkout that holds `folder`, or None if there is none or it is gone."""
    if "\0" in str(folder) or not os.path.exists(folder):
        return None
    real = Path(os.path.realpath(folder))
    for root in (real, *real.parents):
        if store := _store_of(root):
            repo = _identify(store)
            folders = dict.fromkeys(folder_repo(str(path)) for path in (root, _main_folder(store)))
            return Checkout(root, repo, tuple(alias for alias in folders if alias != repo))
    return None


def former_identities(checkout: Checkout) -> tuple[str, ...]:
    """What the repo was called before it had a remote. This starts git."""
    store = _store_of(checkout.root)
    former = _commit_repo(store) if store else None
    return (former,) if former and former != checkout.repo else ()


def folder_repo(path: str) -> str:
    """The identity of last resort. `path` may be on another machine, so it is never looked up."""
    if path[1:3] == ":\\":
        path = path.replace("\\", "/")
    return FOLDER_PREFIX + os.path.normpath(path)


def repo_name(repo: str) -> str:
    """The short name that people would type."""
    return repo.removeprefix(FOLDER_PREFIX).rpartition("/")[2] or repo


def repo_label(repo: str, names: Mapping[str, str]) -> str:
    """What to call a repo in front of people: its remote, else the name of its folder."""
    if repo.startswith(COMMIT_PREFIX):
        folders = (n for n, known in names.items() if known == repo and n.startswith(FOLDER_PREFIX))
        repo = min(folders, key=len, default=repo)  # Worktrees tend to have the longer paths.
    return repo_name(repo) if repo.startswith(FOLDER_PREFIX) else repo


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


def _identify(store: Path) -> str:
    for _ in range(MAX_LOCAL_CLONE_HOPS):
        urls = _remote_urls(store)
        if not urls:
            break
        if remote := normalise_remote(urls[0]):
            return remote
        source = _main_folder(store) / os.path.expanduser(urls[0].removeprefix("file://"))
        source_store = _store_of(source) or _common_dir(source)
        if not source_store:
            if remote := next(filter(None, map(normalise_remote, urls)), None):
                return remote
            break
        store = source_store
    return _commit_repo(store) or folder_repo(str(_main_folder(store)))


def _store_of(root: Path) -> Path | None:
    """The git directory that `root` shares with its other worktrees."""
    dot_git = root / ".git"
    pointer = _read(dot_git)
    if pointer.startswith("gitdir:"):
        return _common_dir(root / pointer.removeprefix("gitdir:").strip())
    return _common_dir(dot_git)


def _common_dir(git_dir: Path) -> Path | None:
    if not os.path.isfile(git_dir / "HEAD"):
        return None
    return Path(os.path.realpath(git_dir / _read(git_dir / "commondir").strip()))


def _main_folder(store: Path) -> Path:
    return store.parent if store.name == ".git" else store


def _read(path: Path) -> str:
    """Empty unless it is a readable regular file: opening a pipe would hang a hook."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            text = file.read(min(os.path.getsize(path), MAX_GIT_FILE_BYTES))
    except OSError:
        return ""
    return os.fsdecode(text).removeprefix("\ufeff").replace("\0", "")


def _remote_urls(store: Path) -> list[str]:
    """The first URL of each remote: origin, then upstream, then in the order written."""
    urls: dict[str, str] = {}
    for section, name, key, value in _settings(store / "config"):
        if (section, key) == ("remote", "url") and value:
            urls.setdefault(name, value)
    names = sorted(urls, key=lambda name: (name != "origin", name != "upstream"))
    return [urls[name] for name in names]


def _settings(config: Path) -> Iterator[tuple[str, str, str, str]]:
    """Section, subsection, key and value of each line of a git config file."""
    section = name = ""
    for line in _read(config).splitlines():
        line = line.strip()
        if line.startswith("["):
            header, _, line = line[1:].partition("]")
            section, _, name = header.partition(" ")
        key, _, value = (part.strip() for part in line.partition("="))
        if value.startswith('"'):
            value = value[1:].partition('"')[0]
        else:
            value = value.partition("#")[0].partition(";")[0].rstrip()
        yield section.lower(), name.strip(' "'), key.lower(), value


def _commit_repo(store: Path) -> str | None:
    """Named for the first commit alone, so that renaming the folder changes nothing."""
    import subprocess  # Dear to import, and a checkout with a remote never needs it.

    from ledger.sources.git import guarded_git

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
            return COMMIT_PREFIX + listed.stdout[:COMMIT_DIGITS].decode()
    return None
