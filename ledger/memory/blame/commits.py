"""Commits as blame needs them, and what they say themselves of who made them."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property

import msgspec
from msgspec import Struct

from ledger.codebase.git import Git, unquoted

MAX_METADATA_BYTES = 1_000_000

_FORMAT = "--format=%x00%x00%H%x00%at%x00%ct%x00%an%x00%B%x00%N%x00"
_RECORD = re.compile(r"\0\0(\w+)\0(-?\d*)\0(-?\d*)\0([^\0]*)\0([^\0]*)\0([^\0]*)\0([^\0]*)")
_RAW = re.compile(r"(?m)^:\d+ \d+ (\w+) (\w+) \w+\t(?:(.+)\t)?(.+)")
# A squash repeats the trailers of its commits in the middle of its message.
_CHECKPOINT = re.compile(r"(?m)^[ \t]*Entire-Checkpoint: *(\w+)")
_SESSION = re.compile(r"(?im)^[ \t]*[\w-]*session(?:-id)?: *(?:\d{4}-\d\d-\d\d-)?([\w-]{8,}) *$")
_DATED = re.compile(r"^\d{4}-\d\d-\d\d-")


class FileDiff(Struct, frozen=True):
    """`before` and `after` name blobs. One that does not exist reads as empty."""

    path: str
    before: str
    after: str
    renamed_from: str = ""


class Commit(Struct, frozen=True, eq=False):
    """A rebase keeps the time at which it was `authored`, and moves `committed`."""

    sha: str
    authored: float
    committed: float
    author: str = ""
    message: str = ""
    note: str = ""
    files: tuple[FileDiff, ...] = ()

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]


def read_commits(git: Git, *revisions: str, stdin: str = "") -> list[Commit]:
    options = (_FORMAT, "--raw", "--root", "--no-abbrev", "-M", "-l200", "--notes=ai")
    log = git.run("log", *options, "--encoding=UTF-8", *revisions, "--", stdin=stdin)
    return [
        Commit(
            sha, int(made or 0), int(last or 0), _text(by), _text(said), _text(note), _files(raw)
        )
        for sha, made, last, by, said, note, raw in _RECORD.findall(log)
    ]


def named_commits(git: Git, shas: Collection[str]) -> dict[str, Commit]:
    found = read_commits(git, "--no-walk", "--stdin", stdin="\n".join(shas)) if shas else []
    return {commit.sha: commit for commit in found}


def _files(raw: str) -> tuple[FileDiff, ...]:
    return tuple(
        FileDiff(unquoted(path), before, after, unquoted(former))
        for before, after, former, path in _RAW.findall(raw)
    )


def _text(decoded: str) -> str:
    return decoded.encode(errors="replace").decode()


class _SessionMetadata(Struct):
    session_id: str = ""


class _Agent(Struct):
    id: str = ""


class _NoteRecord(Struct):
    agent_id: _Agent


class _NoteMetadata(Struct):
    prompts: dict[str, _NoteRecord] = {}
    sessions: dict[str, _NoteRecord] = {}


class Trailers:
    """The sessions that trailers name, either outright or through one of Entire's checkpoints."""

    def __init__(self, git: Git) -> None:
        self._git = git

    def sessions(self, commit: Commit) -> list[str]:
        found = _SESSION.findall(commit.message)
        for checkpoint in _CHECKPOINT.findall(commit.message):
            found += self._of_checkpoint(checkpoint)
        return list(dict.fromkeys(found))

    @cached_property
    def _branches(self) -> list[str]:
        pattern = "refs/**/entire/checkpoints/v1"
        return self._git.run("for-each-ref", "--format=%(objectname)", pattern).split()

    def _of_checkpoint(self, id: str) -> Iterator[str]:
        """It has a ref of its own, or a folder on a branch. Its sessions are numbered from 0."""
        folders = (f"{branch}:{id[:2]}/{id[2:]}/" for branch in self._branches)
        for folder in (f"refs/entire/checkpoints/{id[-2:]}/{id}:", *folders):
            number = 0
            while session := self._session(f"{folder}{number}/"):
                yield session
                number += 1
            if number:
                return

    def _session(self, folder: str) -> str:
        metadata = self._git.blob(f"{folder}metadata.json", MAX_METADATA_BYTES)
        with suppress(msgspec.DecodeError):
            return _DATED.sub("", msgspec.json.decode(metadata, type=_SessionMetadata).session_id)
        return ""


def attested(commit: Commit, path: str) -> list[tuple[range, str | None]]:
    """By a note of git-ai: lines of the committed file, and their session; None is a person."""
    attestations, _, metadata = f"\n{commit.note}".partition("\n---\n")
    try:
        records = msgspec.json.decode(metadata, type=_NoteMetadata)
    except msgspec.DecodeError:
        return []
    sessions = {key: it.agent_id.id for key, it in (records.prompts | records.sessions).items()}
    own = re.search(rf'(?m)^"?{re.escape(path)}"?((?:\n  .*)+)', attestations)
    return [
        (range(int(first), int(last or first) + 1), sessions.get(key))
        for key, spans in re.findall(r"\n  (\w+)\S* (\S+)", own[1] if own else "")
        if key in sessions or key.startswith("h_")
        for first, last in re.findall(r"(\d{1,9})(?:-(\d{1,9}))?", spans)
    ]
