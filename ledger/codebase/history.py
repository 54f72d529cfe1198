"""Questions about a checkout's past."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path

from ledger.codebase.git import Git, literal
from ledger.codebase.trees import BlobWords, CommitTree

TREES_KEPT = 32

_TRUNKS = ("refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD")


class History:
    """Commits are full ids, and "" is none. Times are POSIX timestamps. Answers are remembered."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._ask = cache(git.run)
        self.head = self.commit("HEAD")
        self._words = BlobWords()
        self.tree = lru_cache(TREES_KEPT)(lambda commit: CommitTree(git, commit, self._words))

    def expect(self, words: Iterable[str]) -> None:
        """Name the identifiers that will be looked for in many commits, to find them sooner."""
        self._words = BlobWords(words)

    def commit(self, name: str) -> str:
        """The commit that `name` stands for, if this clone has it."""
        arguments = ("-q", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return self._ask("rev-parse", *arguments).strip()

    @cached_property
    def trunks(self) -> list[str]:
        """The tips of the main branch, here and at the origin. Failing those, HEAD."""
        return self.git.run("for-each-ref", "--format=%(objectname)", *_TRUNKS).split() or [
            self.head
        ]

    @cached_property
    def worktrees(self) -> list[Path]:
        listed = re.findall(r"(?m)^worktree (.*)", self.git.run("worktree", "--porcelain"))
        return [path for path in map(Path, listed) if (path / ".git").exists()]

    def contains(self, commit: str, tip: str) -> bool:
        if not tip or not self.commit(commit):
            return False
        return self._ask("merge-base", commit, tip).strip() == commit

    def at(self, time: float) -> str:
        """What was checked out at a time; if the reflog does not say, the tip as it was then."""
        for moved, commit in self._reflog:
            if moved < int(time) or (moved == int(time) and not self._made_after(commit, time)):
                return commit
        return next((commit for made, commit in self._mainline if made <= time), "")

    def touching(self, path: str, since: str, limit: int) -> list[tuple[str, str]]:
        """Commits that changed a path and are not in `since`, latest first, with their parents."""
        if not self.head:
            return []
        span = [self.head, *([f"^{since}"] if since and self.commit(since) else [])]
        options = (f"-{limit}", "--full-history", "--topo-order", "--format=%H %P")
        lines = self._ask("log", *options, *span, "--", literal(path)).splitlines()
        # A merge only repeats its branch's change, unless the change was made in the merge itself.
        commits = sorted((line.split() for line in lines), key=lambda ids: len(ids) > 2)
        return [(ids[0], ids[1] if ids[1:] else "") for ids in commits]

    def ever_had(self, path: str, word: str = "") -> bool:
        """Whether any branch or stash has held the path, or this word in it."""
        search = [f"-S{word}"] if word else []
        return bool(self._ask("log", "-1", "--all", *search, "--", literal(path)))

    def changed(self, before: str, after: str) -> list[str]:
        return self.git.fields("diff-tree", "-r", "--no-renames", "--name-only", before, after)

    def renames(self, before: str, after: str) -> dict[str, str]:
        fields = self.git.fields(
            "diff-tree", "-r", "-M", "--diff-filter=R", "--name-status", before, after
        )
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    @cached_property
    def _mainline(self) -> list[tuple[int, str]]:
        if not self.head:
            return []
        listed = self.git.run("rev-list", "--first-parent", "--timestamp", self.head, "--")
        return [(int(time), commit) for time, commit in map(str.split, listed.splitlines())]

    @cached_property
    def _reflog(self) -> list[tuple[int, str]]:
        if not self.head:
            return []
        listed = self.git.run("log", "-g", "--date=unix", "--format=%gd %H", "HEAD", "--")
        return [(int(time), commit) for time, commit in re.findall(r"\{(\d+)\} (\w+)", listed)]

    def _made_after(self, commit: str, time: float) -> bool:
        """git counts in seconds, and a script does much in one. The object's file knows better."""
        loose = self._ask("rev-parse", "--git-path", f"objects/{commit[:2]}/{commit[2:]}")
        with suppress(OSError):
            return (self.git.root / loose.strip()).stat().st_mtime > time
        return False
