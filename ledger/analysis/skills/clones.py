"""Keeps a copy of a remote repository in the home. No file of it is ever checked out."""

import os
import re
import subprocess
from hashlib import sha256
from pathlib import Path

from ledger.codebase.git import Git, GitError
from ledger.home import Home
from ledger.sources.repos.checkouts import normalise_remote

FETCH_TIMEOUT_SECONDS = 1_800

_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_OWN_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def is_remote(source: str) -> bool:
    """Whether it is a URL or a bare repository, and so no checkout."""
    if os.path.exists(source):
        return all(Path(source, part).exists() for part in ("HEAD", "objects", "refs"))
    return source.startswith("file://") or normalise_remote(source) is not None


def is_partial(git: Git) -> bool:
    """Whether it was cloned with a filter, which leaves a mark beside each pack."""
    packs = git.root / git.run("rev-parse", "--git-path", "objects/pack").rstrip("\n")
    return any(packs.glob("*.promisor"))


def fetched(home: Home, url: str) -> Path:
    """A repository whose HEAD is the remote's. A password in the URL is used, and not kept."""
    url = os.path.abspath(url) if os.path.exists(url) else url
    public = _PASSWORD.sub("", url)
    identity = normalise_remote(url) or public
    digest = sha256(os.fsencode(identity)).hexdigest()[:16]
    # A repo with no network address goes by the name of its folder.
    name = re.sub(r"\W", "-", Path(identity.rstrip("/").removesuffix(".git")).name)
    folder = home.ensure(home.root / "clones" / digest / name)
    for arguments in (
        ("init", "--quiet", "--template="),
        ("fetch", "--no-tags", "--no-write-fetch-head", "--", url, "+HEAD:refs/mined"),
        ("config", "remote.origin.url", public),
        ("update-ref", "--no-deref", "HEAD", "refs/mined"),
    ):
        _git(folder, public, arguments)
    return folder


def _git(folder: Path, public: str, arguments: tuple[str, ...]) -> None:
    # The user's own settings stay, since they hold credentials and proxies.
    environment = {name: value for name, value in os.environ.items() if name not in _OWN_REPOSITORY}
    environment |= {"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", "GIT_REFLOG_ACTION": "mine"}
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), "-c", f"core.hooksPath={os.devnull}", *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=FETCH_TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        raise GitError("git is not installed.", "Install it, and try again.") from None
    except subprocess.TimeoutExpired:
        cause = f"no answer in {FETCH_TIMEOUT_SECONDS:,} seconds"
    else:
        if done.returncode == 0:
            return
        cause = _PASSWORD.sub("", done.stderr.decode(errors="replace")).strip().partition("\n")[0]
    raise GitError(
        f"{public} could not be fetched: {cause.removeprefix('fatal: ').rstrip('.')}.",
        "See whether `git clone` can reach it.",
    )
