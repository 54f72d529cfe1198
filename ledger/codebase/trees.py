"""A repo's files, on disk or at a commit, behind one interface."""

import os
import posixpath
import re
import stat
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from hashlib import sha256

from ledger.codebase import symbols, targets
from ledger.codebase.definitions import Definition
from ledger.codebase.git import Git

MAX_FILE_BYTES = 2_000_000
WORDS_PER_SEARCH = 200

_BORROWED = re.compile(r"(?:^|/)(?:vendor|node_modules|third_party|testdata|fixtures)/")
_TEST = re.compile(r"(?:^|[/_.])(?:tests?|spec)[/_.]|Tests?\.\w+$")


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_borrowed(path: str) -> bool:
    """Whether a file is another project's code or a test's sample, and not the repo's own."""
    return bool(_BORROWED.search(path))


def parents(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


class Tree(ABC):
    """Paths are relative to the top, with `/`. All is read once, so a tree is for short use."""

    def __init__(self, git: Git, grep_in: str) -> None:
        self.git = git
        self._grep_in = grep_in
        self._symbols: dict[tuple[str, str], symbols.Outline] = {}
        self._targets: dict[str, list[Definition] | None] = {}
        self._uses: dict[str, set[str]] = {}

    @cached_property
    @abstractmethod
    def files(self) -> frozenset[str]: ...

    @abstractmethod
    def _content(self, path: str) -> bytes: ...

    def text(self, path: str) -> str:
        """Empty for what is absent or too large to be source."""
        return self._content(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    @cached_property
    def folders(self) -> frozenset[str]:
        direct = {path.rpartition("/")[0] for path in self.files} - {""}
        return frozenset(direct.union(*map(parents, direct)))

    def has(self, path: str) -> bool:
        return path in self.files or path in self.folders

    def ending_in(self, tail: str) -> list[str]:
        """The repo's own files and folders whose last parts are `tail`."""
        named = self._by_name.get(posixpath.basename(tail), [])
        return sorted(p for p in named if f"/{p}".endswith(f"/{tail}") and not is_borrowed(p))

    def outline(self, path: str, only: str = "") -> symbols.Outline:
        if (path, only) not in self._symbols:
            source = self.text(path) if symbols.is_source(path) else ""
            self._symbols[path, only] = symbols.outline(path, source, only)
        return self._symbols[path, only]

    def targets_in(self, path: str) -> list[Definition] | None:
        """None if the file cannot be parsed."""
        if path not in self._targets:
            text = self.text(path) if targets.is_manifest(path) else ""
            self._targets[path] = targets.targets(path, text) if text else []
        return self._targets[path]

    @cached_property
    def targets(self) -> list[Definition]:
        manifests = sorted(p for p in self.files if targets.is_manifest(p) and not is_borrowed(p))
        return [target for path in manifests for target in self.targets_in(path) or ()]

    def symbols_named(self, name: str) -> list[Definition]:
        self.search([name])
        paths = sorted(path for path in self._uses[name] if not is_borrowed(path))
        return [d for path in paths for d in self.outline(path, name).definitions]

    def search(self, words: Iterable[str]) -> None:
        """Learn which source files use these identifiers. Many at once cost no more than one."""
        wanted = sorted(set(words) - self._uses.keys())
        self._uses |= {word: set() for word in wanted}
        sources = [f"*{suffix}" for suffix in symbols.GRAMMARS]
        for start in range(0, len(wanted), WORDS_PER_SEARCH):
            pattern = "|".join(map(re.escape, wanted[start : start + WORDS_PER_SEARCH]))
            found = self.git.run("grep", "-zIowE", "-e", pattern, self._grep_in, "--", *sources)
            for path, word in re.findall(r"([^\0]+)\0(.*)\n", found):
                self._uses.get(word, set()).add(path.removeprefix(f"{self._grep_in}:"))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        named = defaultdict(list)
        for path in self.files | self.folders:
            named[path.rpartition("/")[2]].append(path)
        return named


class CommitTree(Tree):
    """The files of a commit. With no commit, as before a repo's first, there are none."""

    def __init__(self, git: Git, commit: str) -> None:
        super().__init__(git, commit)
        self.commit = commit

    @cached_property
    def files(self) -> frozenset[str]:
        listed = self.git.fields("ls-tree", "-r", "--name-only", self.commit) if self.commit else []
        return frozenset(listed)

    def _content(self, path: str) -> bytes:
        return self.git.blob(f"{self.commit}:{path}", MAX_FILE_BYTES) if self.commit else b""

    def search(self, words: Iterable[str]) -> None:
        if self.commit:
            super().search(words)
        else:
            self._uses |= {word: set() for word in words}


class WorkTree(Tree):
    """The files on disk that git does not ignore, and those that a sparse checkout leaves out."""

    def __init__(self, git: Git) -> None:
        self.untracked = frozenset(
            path for path in git.fields("ls-files", "-o", "--exclude-standard") if path[-1] != "/"
        )
        staged = (entry.partition("\t") for entry in git.fields("ls-files", "-t", "-s"))
        index = {path: about.split() for about, _, path in staged}
        self._sparse = {path: about[2] for path, about in index.items() if about[0] == "S"}
        self._stats: dict[str, os.stat_result] = {}
        for path in sorted(index.keys() | self.untracked):
            try:
                self._stats[path] = os.lstat(f"{git.root}/{path}")
            except (FileNotFoundError, NotADirectoryError):
                continue
        super().__init__(git, "--untracked")

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(self._stats.keys() | self._sparse.keys())

    def _content(self, path: str) -> bytes:
        if path not in self._stats:
            return (
                self.git.blob(self._sparse[path], MAX_FILE_BYTES) if path in self._sparse else b""
            )
        return b"" if self.is_opaque(path) else (self.git.root / path).read_bytes()

    def is_opaque(self, path: str) -> bool:
        """Whether the file is there, but is not to be read."""
        about = self._stats.get(path)
        return about is not None and (
            not stat.S_ISREG(about.st_mode)
            or about.st_size > MAX_FILE_BYTES
            or not os.access(self.git.root / path, os.R_OK)
        )

    def is_tracked(self, path: str) -> bool:
        if path in self.files:
            return path not in self.untracked
        return any(
            file.startswith(f"{path}/") and file not in self.untracked for file in self.files
        )

    def is_ignored(self, path: str) -> bool:
        if any((self.git.root / parent).is_symlink() for parent in parents(path)):
            return False  # git refuses to look beyond a link.
        return bool(self.git.fields("check-ignore", "--no-index", "--stdin", stdin=f"./{path}\0"))

    def untouched_since(self, path: str, timestamp: float) -> bool:
        return path in self._stats and self._stats[path].st_ctime <= timestamp

    def stamp(self) -> str:
        """Changes whenever any file does."""
        state = [(path, s.st_size, s.st_ctime_ns) for path, s in self._stats.items()]
        return sha256(ascii((state, sorted(self.untracked))).encode()).hexdigest()
