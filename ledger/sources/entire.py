"""Entire's checkpoints: agents' own transcripts, kept in git beside the commits that they made.

They lie on the branch `entire/checkpoints/v1`, or each under a ref in `refs/entire/checkpoints`.
A checkpoint holds its sessions up to that moment, so only the longest copy of each is read.
"""

import hashlib
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ledger.sources.repos.git import guarded_git
from ledger.sources.repos.git_config import read_text

_REFS = (
    "refs/entire/checkpoints",
    "refs/heads/entire/checkpoints/v1",
    "refs/remotes/*/entire/checkpoints/v1",
)
_FILE = re.compile(
    r":\d+ 100\d+ \w+ (\w+) A\t(.*?)"
    r"(metadata\.json|full\.(?:jsonl|log)|agent-[\w-]+\.jsonl)(\.\d+)?"
)
_SESSION_ID = re.compile(r'"session_id":\s*"([^"]+)"')
_EMPTY_TREE = b"tree 0\0"
_DATED = re.compile(r"\A\d{4}-\d\d-\d\d-")
"""Early releases put the day before the agent's id for a session."""


class Checkpointed(NamedTuple):
    """One session's transcript. A large one is cut into several `blobs`."""

    session: str
    blobs: tuple[str, ...]
    size_bytes: int
    author: str | None


def may_have_checkpoints(git_dir: Path) -> bool:
    """It starts git only where refs are in the binary format."""
    if os.path.isdir(git_dir / "reftable"):
        with suppress(OSError):
            return bool(_trees(git_dir))
    is_loose = any(any(git_dir.glob(pattern)) for pattern in _REFS)
    return is_loose or "/entire/checkpoints/" in read_text(git_dir / "packed-refs")


def checkpointed_sessions(git_dir: Path) -> list[Checkpointed]:
    commits = _trees(git_dir)
    files: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for tree, file in _files(git_dir, commits.values()):
        files[tree, file[2]][file[3]].append(file[1])
    described = [named.pop("metadata.json", [""])[0] for named in files.values()]
    metadata = _contents(git_dir, set(filter(None, described)))
    sizes = _sizes(git_dir, {b for named in files.values() for bs in named.values() for b in bs})
    authors = _authors(git_dir, commits)
    longest: dict[str, Checkpointed] = {}
    for named, description in zip(files.values(), described, strict=True):
        named_session = _SESSION_ID.search(metadata.get(description, b"").decode(errors="replace"))
        id = named_session[1] if named_session else ""
        for name, blobs in named.items():
            session = _DATED.sub("", id) if name.startswith("full") else name.removesuffix(".jsonl")
            session = re.sub(r"[^\w.-]", "-", session) or blobs[0]
            # A copy that a partial clone lacks counts as the shortest. Reading it reports that.
            size_bytes = sum(sizes[blob] for blob in blobs) if sizes.keys() >= {*blobs} else 1
            if size_bytes > (longest[session].size_bytes if session in longest else 0):
                longest[session] = Checkpointed(session, tuple(blobs), size_bytes, authors.get(id))
    return sorted(longest.values())


@lru_cache(maxsize=1)  # An input is opened to be recognised, and again to be read.
def transcript(git_dir: Path, blobs: tuple[str, ...]) -> bytes:
    contents = _contents(git_dir, blobs)
    if not contents.keys() >= {*blobs}:
        raise FileNotFoundError("this clone lacks its content")
    return b"\n".join(contents[blob] for blob in blobs)


def _trees(git_dir: Path) -> dict[str, str]:
    """The tree of each commit that a ref names."""
    listed = _git(git_dir, "for-each-ref", "--format=%(objectname) %(tree)", *_REFS).decode()
    return dict(re.findall(r"(\w+) (\w+)", listed))


def _files(git_dir: Path, trees: Iterable[str]) -> Iterator[tuple[str, re.Match[str]]]:
    """Comparing each tree with the empty one lists them all in a single process."""
    pairs = [
        f"{hashlib.new('sha1' if len(tree) == 40 else 'sha256', _EMPTY_TREE).hexdigest()} {tree}"
        for tree in set(trees)
    ]
    tree = ""
    listed = _git(git_dir, "diff-tree", "--stdin", "-r", "--no-renames", lines=sorted(pairs))
    for line in listed.decode(errors="replace").split("\n"):
        if not line.startswith(":"):
            tree = line
        elif file := _FILE.fullmatch(line):
            yield tree, file


def _sizes(git_dir: Path, blobs: Iterable[str]) -> dict[str, int]:
    listed = _git(git_dir, "cat-file", "--batch-check", "--buffer", lines=blobs).decode()
    return {blob: int(size) for blob, size in re.findall(r"(\w+) blob (\d+)", listed)}


def _contents(git_dir: Path, blobs: Iterable[str]) -> dict[str, bytes]:
    printed = _git(git_dir, "cat-file", "--batch", "--buffer", lines=blobs)
    contents, at = {}, 0
    while (end := printed.find(b"\n", at)) > 0:
        blob, *found = printed[at:end].decode().split()
        at = end + 1
        if found != ["missing"]:
            contents[blob] = printed[at : at + int(found[1])]
            at += int(found[1]) + 1
    return contents


def _authors(git_dir: Path, commits: Iterable[str]) -> dict[str, str]:
    """Whoever first committed each session."""
    shown = "--format=%(trailers:key=Entire-Session,valueonly,separator=%x2C)%x00%an"
    listed = _git(git_dir, "log", "--no-show-signature", shown, "--stdin", lines=commits)
    return dict(re.findall(r"(.+)\0(.+)", listed.decode(errors="replace")))


def _git(git_dir: Path, *arguments: str, lines: Iterable[str] = ()) -> bytes:
    command, environment = guarded_git(f"--git-dir={git_dir}")
    given = "".join(f"{line}\n" for line in lines).encode()
    done = subprocess.run([*command, *arguments], input=given, env=environment, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(f"git {arguments[0]}: {cause}")
    return done.stdout
