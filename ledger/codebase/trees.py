"""A repo's files, on disk or at a commit, behind one interface."""

import os
import posixpath
import re
import stat
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from itertools import islice
from pathlib import Path

from ledger.codebase import symbols, targets
from ledger.codebase.definitions import Definition
from ledger.codebase.files import is_vendored_or_sample, parents
from ledger.codebase.git import Git, literal
from ledger.errors import NotFoundError

MAX_FILE_BYTES = 2_000_000
WORDS_PER_SEARCH = 200
PATHS_PER_SEARCH = 300
MAX_FOLDER_FILES = 200_000

UNVISITED = frozenset(
    {".git", ".hg", ".tox", ".nox", ".yarn", "__pycache__", "node_modules", "site-packages"}
)
_SOURCES = [f"*{suffix}" for suffix in symbols.GRAMMARS]


class Tree(ABC):
    """Paths are relative to the top, with `/`. All is read once, so a tree is for short use."""

    def __init__(self, git: Git, grep_in: str) -> None:
        self.git = git
        self._grep_in = grep_in
        self._symbols: dict[tuple[str, str], symbols.Outline] = {}
        self._names: dict[str, set[tuple[str, str]]] = {}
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
        return sorted(
            p for p in named if f"/{p}".endswith(f"/{tail}") and not is_vendored_or_sample(p)
        )

    def outline(self, path: str, only: str = "") -> symbols.Outline:
        if (path, only) not in self._symbols:
            source = self.text(path) if symbols.is_source(path) else ""
            self._symbols[path, only] = symbols.outline(path, source, only)
        return self._symbols[path, only]

    def defined_names(self, path: str) -> set[tuple[str, str]]:
        if path not in self._names:
            source = self.text(path) if symbols.is_source(path) else ""
            self._names[path] = symbols.defined_names(path, source)
        return self._names[path]

    def targets_in(self, path: str) -> list[Definition] | None:
        """None if the file cannot be parsed."""
        if path not in self._targets:
            text = self.text(path) if targets.is_manifest(path) else ""
            self._targets[path] = targets.targets(path, text) if text else []
        return self._targets[path]

    @cached_property
    def targets(self) -> list[Definition]:
        manifests = sorted(
            p for p in self.files if targets.is_manifest(p) and not is_vendored_or_sample(p)
        )
        return [target for path in manifests for target in self.targets_in(path) or ()]

    def symbols_named(self, name: str) -> list[Definition]:
        self.search([name])
        paths = sorted(path for path in self._uses[name] if not is_vendored_or_sample(path))
        return [d for path in paths for d in self.outline(path, name).definitions]

    def unused(self, words: Iterable[str]) -> set[str]:
        """Those of the identifiers that no source file has."""
        wanted = set(words)
        self.search(wanted)
        return {word for word in wanted if not self._uses[word]}

    def search(self, words: Iterable[str]) -> None:
        """Learn which source files use these identifiers. Many at once cost no more than one."""
        wanted = sorted(set(words) - self._uses.keys())
        self._uses |= {word: set() for word in wanted}
        for path, word in self._grep(wanted, _SOURCES):
            self._uses.get(word, set()).add(path)

    def sources_matching(self, pattern: str) -> list[str]:
        """The repo's own source files in which an extended regular expression is found."""
        found = self.git.fields("grep", "-lIE", "-e", pattern, self._grep_in, "--", *_SOURCES)
        paths = (path.removeprefix(f"{self._grep_in}:") for path in found)
        return [path for path in paths if not is_vendored_or_sample(path)]

    def _grep(self, words: Sequence[str], pathspecs: Sequence[str]) -> Iterator[tuple[str, str]]:
        for start in range(0, len(words), WORDS_PER_SEARCH):
            pattern = "|".join(map(re.escape, words[start : start + WORDS_PER_SEARCH]))
            found = self.git.run("grep", "-zIowE", "-e", pattern, self._grep_in, "--", *pathspecs)
            for path, word in re.findall(r"([^\0]+)\0(.*)\n", found):
                yield path.removeprefix(f"{self._grep_in}:"), word

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        named = defaultdict(list)
        for path in self.files | self.folders:
            named[path.rpartition("/")[2]].append(path)
        return named


class BlobWords:
    """Which of the `expected` words each blob has. Commits share most blobs, so one look does."""

    def __init__(self, expected: Iterable[str] = ()) -> None:
        self.expected = frozenset(expected)
        self.found: dict[str, set[str]] = {}


class CommitTree(Tree):
    """The files of a commit. With no commit, as before a repo's first, there are none."""

    def __init__(self, git: Git, commit: str, shared: BlobWords | None = None) -> None:
        super().__init__(git, commit)
        self.commit = commit
        self._shared = shared or BlobWords()

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(self._blobs)

    @cached_property
    def _blobs(self) -> dict[str, str]:
        listed = self.git.fields("ls-tree", "-r", self.commit) if self.commit else []
        return {path: about for about, _, path in (entry.partition("\t") for entry in listed)}

    def _content(self, path: str) -> bytes:
        return self.git.blob(f"{self.commit}:{path}", MAX_FILE_BYTES) if self.commit else b""

    def search(self, words: Iterable[str]) -> None:
        wanted = set(words) - self._uses.keys()
        if not self.commit:
            self._uses |= {word: set() for word in wanted}
        elif not wanted.isdisjoint(self._shared.expected):
            self._search_new_blobs()
        super().search(wanted)

    def _search_new_blobs(self) -> None:
        expected, found = self._shared.expected, self._shared.found
        blobs = {path: blob for path, blob in self._blobs.items() if symbols.is_source(path)}
        if new := [path for path, blob in blobs.items() if blob not in found]:
            pathspecs = list(map(literal, new)) if len(new) <= PATHS_PER_SEARCH else _SOURCES
            matches = list(self._grep(sorted(expected), pathspecs))
            found |= {blobs[path]: set() for path in new}
            for path, word in matches:
                if path in blobs and word in expected:
                    found[blobs[path]].add(word)
        self._uses |= {word: set() for word in expected}
        for path, blob in blobs.items():
            for word in found[blob]:
                self._uses[word].add(path)


class DiskTree(Tree):
    """Those of `paths` that are on disk."""

    untracked: frozenset[str] = frozenset()

    def __init__(self, git: Git, grep_in: str, paths: Iterable[str]) -> None:
        super().__init__(git, grep_in)
        self._stats: dict[str, os.stat_result] = {}
        for path in paths:
            with suppress(FileNotFoundError, NotADirectoryError):
                self._stats[path] = os.lstat(f"{git.root}/{path}")

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(self._stats)

    def _content(self, path: str) -> bytes:
        is_readable = path in self._stats and not self.is_opaque(path)
        return (self.git.root / path).read_bytes() if is_readable else b""

    def is_opaque(self, path: str) -> bool:
        """Whether the file is there, but is not to be read."""
        about = self._stats.get(path)
        return about is not None and (
            not stat.S_ISREG(about.st_mode)
            or about.st_size > MAX_FILE_BYTES
            or not os.access(self.git.root / path, os.R_OK)
        )

    def is_ignored(self, path: str) -> bool:
        return False

    def untouched_since(self, path: str, timestamp: float) -> bool:
        return path in self._stats and self._stats[path].st_ctime <= timestamp

    def stamp(self) -> str:
        """Changes whenever any file does."""
        state = [(path, s.st_size, s.st_ctime_ns) for path, s in self._stats.items()]
        return sha256(ascii((state, sorted(self.untracked))).encode()).hexdigest()


class WorkTree(DiskTree):
    """The files on disk that git does not ignore, and those that a sparse checkout leaves out."""

    def __init__(self, git: Git) -> None:
        self.untracked = frozenset(
            path for path in git.fields("ls-files", "-o", "--exclude-standard") if path[-1] != "/"
        )
        staged = (entry.partition("\t") for entry in git.fields("ls-files", "-t", "-s"))
        index = {path: about.split() for about, _, path in staged}
        self._sparse = {path: about[2] for path, about in index.items() if about[0] == "S"}
        super().__init__(git, "--untracked", sorted(index.keys() | self.untracked))

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(self._stats.keys() | self._sparse.keys())

    def _content(self, path: str) -> bytes:
        if path in self._sparse and path not in self._stats:
            return self.git.blob(self._sparse[path], MAX_FILE_BYTES)
        return super()._content(path)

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


class FolderTree(DiskTree):
    """Files with no git to list them."""

    def __init__(self, root: Path) -> None:
        paths = list(islice(walk(root), MAX_FOLDER_FILES + 1))
        if len(paths) > MAX_FOLDER_FILES:
            raise NotFoundError(
                f"{root} is no git checkout, and has over {MAX_FOLDER_FILES:,} files.",
                "Name one project's folder.",
            )
        super().__init__(Git(root), "--no-index", paths)


def walk(root: Path) -> Iterator[str]:
    """The files under a folder, in order. Installed packages are left out."""
    for folder, folders, names in os.walk(root):
        folders[:] = [] if "pyvenv.cfg" in names else sorted(set(folders) - UNVISITED)
        prefix = "" if folder == str(root) else f"{os.path.relpath(folder, root)}/"
        yield from (prefix + name for name in sorted(names))
