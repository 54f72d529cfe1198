"""What became of the lines that a session left behind."""

import os
import posixpath
from collections import defaultdict
from functools import cache
from pathlib import Path

from ledger.codebase.history import History
from ledger.codebase.trees import WorkTree
from ledger.memory.blame.attribution import MAX_FILE_BYTES, Attributor
from ledger.memory.blame.commits import FileDiff
from ledger.memory.blame.links import Link, LinkedCommit
from ledger.memory.blame.matching import Version
from ledger.projectors.edits.index import Conversation, Edit, is_same_path
from ledger.projectors.paths import is_in_repo
from ledger.schemas.findings import digest_of
from ledger.schemas.work import Fate, FileFate
from ledger.sources.repos.checkouts import slashed

MIN_LINE_BYTES = 3
"""A shorter line, such as a closing brace, is in any file."""
MIN_COMMITTED_SHARE = 0.2
"""Sessions leave notes and scratch files, so most of their lines need not be committed."""

Share = tuple[LinkedCommit, Link]


class Fates:
    """`tips` gives each commit the rank and the tip of the foremost branch that has it."""

    def __init__(
        self,
        attributor: Attributor,
        history: History,
        commits: list[LinkedCommit],
        tips: dict[str, tuple[int, str]],
    ) -> None:
        self._attributor, self._history, self._tips = attributor, history, tips
        self._renames = {old: new for it in reversed(commits) for old, new in it.renames.items()}
        inverses = {it.inverse for it in commits}
        self._undoers = [
            it
            for it in commits
            if it.reverts or it.subject[:7] == "Revert " or it.patch in inverses
        ]
        self._work = WorkTree(history.git)
        self._tree, self._is_ignored = cache(self._read_tree), cache(self._work.is_ignored)

    def stamp(self, shares: list[Share], files: list[FileFate]) -> str:
        """Changes with anything in the checkout that the fates of these files rest on."""
        tips = {self._history.head, *(self._tips[commit.sha][1] for commit, _ in shares)}
        pending = [file.path for file in files if file.fate == "uncommitted"]
        return digest_of(
            [(it.sha, self._tips[it.sha][0], self.reverted_by(it)) for it, _ in shares],
            [sorted({self._blob_at(tip, file.path) for tip in tips}) for file in files],
            [found.stat().st_mtime_ns for path in pending for found in self._on_disk(path)],
        )

    def reverted_by(self, commit: LinkedCommit) -> str | None:
        """Not by a commit on a lesser branch, nor by one that was itself undone."""
        undoers = [it for it in self._undoers if self._tips[it.sha] <= self._tips[commit.sha]]
        chain = [commit]
        while undoer := next((u for u in undoers if u not in chain and u.undoes(chain[-1])), None):
            chain.append(undoer)
        return None if len(chain) % 2 else chain[-1].sha

    def of_files(self, conversation: Conversation, shares: list[Share]) -> list[FileFate]:
        left = _lines_left(self._attributor.index.made_in(conversation.id))
        diffs = [(commit, diff) for commit, link in shares for diff in link.files]
        moved = [it for it in diffs if not any(is_same_path(path, it[1].path) for path in left)]
        files: dict[str, set[bytes]] = defaultdict(set)
        for edited, lines in left.items():
            same = [diff.path for _, diff in diffs if is_same_path(edited, diff.path)]
            same = same or [d.path for _, d in moved if 2 * len(self._held(lines, d)) > len(lines)]
            if path := max(same, key=len, default=None) or self._place(edited, conversation):
                files[path] |= lines
        found = (
            self._of_file(path, lines, [it for it in diffs if it[1].path == path])
            for path, lines in sorted(files.items())
        )
        return [file for file in found if file.written]

    def _of_file(
        self, path: str, lines: set[bytes], diffs: list[tuple[LinkedCommit, FileDiff]]
    ) -> FileFate:
        version = self._attributor.version
        # A file that is written whole repeats lines that were there before.
        first = min(diffs, key=lambda it: it[0].authored, default=None)
        former = version(first[1].before if first else self._blob_at(self._history.head, path))
        lines = (lines - former.counts.keys()) or (lines if diffs else set())
        committed = {line for _, diff in diffs for line in self._held(lines, diff)}
        if 2 * len(committed) < len(lines) or not diffs:
            texts = (it.read_bytes().decode(errors="replace") for it in self._on_disk(path))
            standing = max((sum(map(Version(it).has, lines)) for it in texts), default=0)
            return FileFate(path, "uncommitted", len(lines), len(committed), standing)
        _, tip = min(self._tips[commit.sha] for commit, _ in diffs)
        now = version(self._blob_at(tip, path))
        standing = sum(map(now.has, committed))
        is_reverted = any(self.reverted_by(commit) for commit, _ in diffs)
        fate: Fate = "reverted" if is_reverted else "rewritten"
        fate = "landed" if 2 * standing >= len(committed) else fate
        return FileFate(path, fate, len(lines), len(committed), standing)

    def _held(self, lines: set[bytes], diff: FileDiff) -> list[bytes]:
        return list(filter(self._attributor.version(diff.after).has, lines))

    def _names(self, path: str) -> list[str]:
        names = [path]
        while (later := self._renames.get(names[-1])) and later not in names:
            names.append(later)
        return names

    def _place(self, edited: str, conversation: Conversation) -> str | None:
        """Its path in the repo, unless it lies outside or git ignores it."""
        edited, root = posixpath.normpath(slashed(edited)), slashed(conversation.root or "")
        roots = [
            it for it in (*map(str, self._history.worktrees), root) if edited.startswith(f"{it}/")
        ]
        path = edited.removeprefix(f"{max(roots, key=len)}/") if any(roots) else edited
        if not (is_in_repo(path) and self._work.has(path.partition("/")[0])):
            # The session may have stood in a subfolder, or have reached into another worktree.
            parts = edited.split("/")
            tails = ("/".join(parts[start:]) for start in range(len(parts) - 1))
            path = next((it for it in tails if self._work.has(posixpath.dirname(it))), path)
        if not (is_in_repo(path) and path.isprintable()) or ".git" in path.split("/"):
            return None
        return path if self._work.has(path) or not self._is_ignored(path) else None

    def _read_tree(self, tip: str) -> dict[str, str]:
        entries = self._history.git.fields("ls-tree", "-r", tip) if tip else []
        return {path: about.split()[2] for about, _, path in (it.partition("\t") for it in entries)}

    def _blob_at(self, tip: str, path: str) -> str:
        return next(filter(None, map(self._tree(tip).get, self._names(path))), "")

    def _on_disk(self, path: str) -> list[Path]:
        files = (root / path for root in self._history.worktrees)
        readable = (it for it in files if os.path.isfile(it) and os.access(it, os.R_OK))
        return [file for file in readable if file.stat().st_size <= MAX_FILE_BYTES]


def overall(files: list[FileFate]) -> Fate | None:
    if not files:
        return None
    committed = [file for file in files if file.fate != "uncommitted"]
    size = sum(file.committed for file in committed)
    if size < MIN_COMMITTED_SHARE * sum(file.written for file in files):
        return "uncommitted"
    if 2 * sum(file.standing for file in committed) >= size:
        return "landed"
    reverted = sum(file.committed for file in committed if file.fate == "reverted")
    return "reverted" if 2 * reverted >= size else "rewritten"


def _lines_left(edits: list[Edit]) -> dict[str, set[bytes]]:
    """By path, without those that the session itself took out again."""
    left: dict[str, set[bytes]] = defaultdict(set)
    for change in (edit.change for edit in edits):
        kept = set() if change.is_whole else left[change.path].difference(change.removed)
        left[change.path] = kept | {line for line in change.added if len(line) >= MIN_LINE_BYTES}
    return left
