"""Reads commits from git, as events."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import groupby
from posixpath import dirname, splitext
from tempfile import TemporaryFile
from typing import Self

from msgspec.structs import replace

from ledger.analysis.skills.clones import is_partial
from ledger.analysis.skills.signals import signals
from ledger.codebase.files import is_vendored
from ledger.codebase.git import Git, GitError, unquoted
from ledger.codebase.messages import BOT, LAST_TIMESTAMP
from ledger.schemas.commits import Change, CommitRecorded, Noise, Role

COMMITS_PER_READ = 200
READERS = 3
"""Enough to keep git going while one of them parses."""
MAX_SHARE_WITHOUT_DIFFS = 0.25
"""A partial clone may lack a few large files. If it lacks most, nothing could be learned."""
MAX_SUBJECT_CHARS = 200
MAX_CHANGES = 5_000
MAX_AREAS = 5
BULK_FILES = 80
BULK_FOLDERS = 20
SWEEP_FILES = 4

# A subject starts no line, and each line of a diff starts with a sign: neither can pass for a mark.
_COMMIT_MARK, _FILE_MARK = "\n\x01", "\ndiff --git "
_OPTIONS = (
    *("--no-walk=unsorted", "--stdin", "--root", "--raw"),
    *("--no-relative", "--no-notes", "--submodule=short", "--ignore-submodules=none"),
    *("--encoding=UTF-8", "--diff-algorithm=myers"),
    "--format=%x01%H%x00%ct%x00%P%x00%an <%ae>%x00%s",
)
_DIFFS = ("--patch", "--unified=0", "-M", "-D")
_LOCK = re.compile(r"(?:[.-]lock(?:b|file|\.json|\.ya?ml|\.hcl)?|go\.sum|shrinkwrap\.json)$")
_MINIFIED = (".min.js", ".min.css")
_SWEEP = re.compile(
    r"(?i)^(?:style\b|(?:\w+(?:\(.*\))?: )?(?:(?:run|ran|apply|applied|fix) )?"
    r"(?:(?:re)?format(?:ting|ted)?(?: (?:code|all|files|with|the code)\b|$)"
    r"|(?:black|prettier|gofmt|rustfmt|cargo fmt|isort|ruff|pyupgrade|lint|whitespace)\b))"
)
_ADDED, _REMOVED = re.compile(r"\n\+(.*)"), re.compile(r"\n-(.*)")
_ONE_QUOTE, _LAYOUT = bytes.maketrans(b"'", b'"'), b" \t\r,;()"


def commit_key(repo: str, sha: str) -> str:
    return f"commit:{repo}:{sha}"


class CommitReader:
    """Reads commits in other threads, so that git works while its caller does."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._asked = 0
        self._threads = ThreadPoolExecutor(READERS)
        self._without_diffs: list[str] = []
        self._batch_of: dict[str, Future[dict[str, CommitRecorded]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)

    def start(self, shas: Sequence[str]) -> None:
        """Begin on those that were not asked for before."""
        new = [sha for sha in shas if sha not in self._batch_of]
        self._asked += len(new)
        for first in range(0, len(new), COMMITS_PER_READ):
            batch = new[first : first + COMMITS_PER_READ]
            self._batch_of |= dict.fromkeys(batch, self._threads.submit(self._read, batch))

    def commits(self, repo: str, shas: Sequence[str]) -> list[CommitRecorded]:
        """In the order given."""
        self.start(shas)
        return [
            replace(self._batch_of[sha].result()[sha], repo=repo, key=commit_key(repo, sha))
            for sha in shas
        ]

    def _read(self, shas: list[str]) -> dict[str, CommitRecorded]:
        try:
            return self._log(shas, *_DIFFS)
        except GitError:
            if len(self._without_diffs) >= MAX_SHARE_WITHOUT_DIFFS * self._asked or not is_partial(
                self.git
            ):
                raise
        if half := len(shas) // 2:
            return self._read(shas[:half]) | self._read(shas[half:])
        self._without_diffs += shas
        return self._log(shas, "--no-renames")

    def _log(self, shas: list[str], *options: str) -> dict[str, CommitRecorded]:
        # A pipe would fill, and stall git, whenever another thread holds the interpreter.
        with TemporaryFile() as output:
            self.git.run("log", *_OPTIONS, *options, stdin="\n".join(shas), into=output)
            output.seek(0)
            texts = os.fsdecode(b"\n" + output.read()).split(_COMMIT_MARK)[1:]
        return {commit.sha: commit for commit in map(_commit, texts)}


def _commit(text: str) -> CommitRecorded:
    """It is of no repo yet: only the ledger can say what that is called."""
    header, *patches = text.split(_FILE_MARK)
    about, *lines = header.split("\n")
    sha, timestamp, parents, author, subject = about.split("\0", 4)
    entries = [line.split("\t") for line in lines if line.startswith(":")]
    # A file that becomes a link has two patches under one heading.
    diffs = [next(same) for _, same in groupby(patches, lambda patch: patch[: patch.find("\n")])]
    if len(diffs) != len(entries) or len(entries) > BULK_FILES:
        diffs = [""] * len(entries)
    changes = [_change(entry, diff) for entry, diff in zip(entries, diffs, strict=True)]
    own = [change.path for change in changes if not change.role]
    noise = _noise(author, subject, own, diffs) if parents else "import"
    if len(changes) > MAX_CHANGES:  # Renames matter most: they join a file's past to its present.
        changes = sorted(changes, key=lambda change: not change.renamed_from)[:MAX_CHANGES]
    areas = Counter(dirname(path) or "." for path in own).most_common(MAX_AREAS)
    return CommitRecorded(
        "",
        sha,
        subject[:MAX_SUBJECT_CHARS],
        tuple(changes),
        tuple(area for area, _ in areas),
        noise,
        # git gives no time for a commit whose date is malformed.
        time=datetime.fromtimestamp(min(int(timestamp or 0), LAST_TIMESTAMP), UTC),
    )


def _change(entry: list[str], diff: str) -> Change:
    status, path = entry[0].rpartition(" ")[2][0], unquoted(entry[-1])
    role: Role | None = "vendored" if is_vendored(path) or path.endswith(_MINIFIED) else None
    role = role or ("lock" if _LOCK.search(path) else None)
    return Change(
        path,
        "added" if status == "A" else "deleted" if status == "D" else "changed",
        unquoted(entry[1]) if status == "R" else "",
        () if role else signals(path, diff),
        role,
    )


def _noise(author: str, subject: str, paths: list[str], diffs: list[str]) -> Noise | None:
    if BOT.search(author):
        return "bot"
    if subject.startswith('Revert "'):
        return "revert"
    # A folder of translations is one place, however many files it has.
    folders = {(dirname(path), splitext(path)[1]) for path in paths}
    if len(paths) > BULK_FILES or len(folders) > BULK_FOLDERS:
        return "bulk"
    if len(paths) >= SWEEP_FILES and _SWEEP.match(subject):
        return "formatting"
    return "formatting" if diffs and all(map(_only_moves_layout, diffs)) else None


def _only_moves_layout(diff: str) -> bool:
    hunks = diff.partition("\n@@")[2]
    added, removed = (
        os.fsencode("".join(sign.findall(hunks))).translate(_ONE_QUOTE, _LAYOUT)
        for sign in (_ADDED, _REMOVED)
    )
    return bool(hunks) and added == removed
