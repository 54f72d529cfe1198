"""The files that are analyzed."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ledger.analysis.cache import analysis_cache, redacted
from ledger.codebase.files import is_vendored_or_sample
from ledger.codebase.git import Git
from ledger.codebase.trees import MAX_FOLDER_FILES, UNVISITED, FolderTree, WorkTree, walk
from ledger.errors import NotFoundError
from ledger.home import Home
from ledger.schemas.findings import digest_of
from ledger.sources.repos.checkouts import find_checkout

if TYPE_CHECKING:
    from ledger.analysis.code.project import Project

T = TypeVar("T")

MAX_REPORT_BYTES = 100_000_000

_REPORT = re.compile(
    r"(?i)(?:junit|test|report|result|cover|cobertura).*\.xml$|^[^/]+\.xml$|lcov\.info$|\.lcov$"
    r"|(?:^|/)(?:cover(?:age)?\.(?:out|txt|json)|[^/]*jobs[^/]*\.json)$"
)
_REPORT_FOLDER = re.compile(
    r"(?i)(?:^|/)(?:[^/]*(?:report|result|coverage|junit)[^/]*|build|target|out|artifacts)/$"
)
_SECRET_WORD = re.compile(r"\w{6,}")


class Checkout:
    """A git checkout, or a plain folder. Paths are relative to `root`, with `/`.

    `inside` is the folder that was named, if that lies below the root. `git` is None in a plain
    folder, and `head` is empty there and before the first commit.
    """

    def __init__(self, home: Home, folder: str | os.PathLike[str]) -> None:
        named = Path(folder).expanduser().resolve()
        if not named.is_dir():
            raise NotFoundError(f"{named} is not a folder.", "Name a checkout to analyze.")
        found = find_checkout(named)
        self.root = found.root if found else named
        self.inside = "" if named == self.root else f"{named.relative_to(self.root)}/"
        self.git = Git(self.root) if found else None
        if self.git and self.inside and self.git.run("check-ignore", "--", f"./{self.inside}"):
            self.root, self.inside, self.git = named, "", None
        self.tree = WorkTree(self.git) if self.git else FolderTree(self.root)
        self.head = self.git.run("rev-parse", "-q", "--verify", "HEAD").strip() if self.git else ""
        self.cache = analysis_cache(home, str(self.root))

    @cached_property
    def files(self) -> list[str]:
        """The repo's own files, in order: not what is ignored, vendored or a test's sample."""
        return sorted(
            path
            for path in self.tree.files
            if path.isprintable()
            and not is_vendored_or_sample(path)
            and UNVISITED.isdisjoint(path.split("/"))
        )

    @cached_property
    def project(self) -> "Project":
        from ledger.analysis.code.project import Project  # A repeat run needs no parser.

        return Project(self)

    @cached_property
    def reports(self) -> list[str]:
        """Files named like test, coverage or CI reports. git usually ignores these."""
        ignored = (
            self.git.fields("ls-files", "-oi", "--exclude-standard", "--directory")
            if self.git
            else []
        )
        paths = {*self.files, *ignored}
        for folder in filter(_REPORT_FOLDER.search, ignored):
            paths.update(
                folder + path for path in islice(walk(self.root / folder), MAX_FOLDER_FILES)
            )
        named = (
            (path, self.root / path)
            for path in paths
            if _REPORT.search(path) and path.isprintable()
        )
        return sorted(
            path
            for path, file in named
            if file.is_file() and file.resolve() == file and os.access(file, os.R_OK)
            if file.stat().st_size <= MAX_REPORT_BYTES
        )

    def size_bytes(self, path: str) -> int:
        with suppress(OSError):
            return os.lstat(self.root / path).st_size
        return 0

    def text(self, path: str) -> str:
        return self.tree.text(path)

    @cached_property
    def stamp(self) -> str:
        """Changes whenever anything that an analyzer may read does."""
        reports = [(path, (self.root / path).stat().st_ctime_ns) for path in self.reports]
        return digest_of(self.tree.stamp(), self.head, self.inside, reports)

    def each(
        self, name: str, kind: type[T], paths: Iterable[str], read: Callable[[str, str], T]
    ) -> dict[str, T]:
        """`read(path, text)` of each file, computed only for content that it has not seen."""
        stored = self.cache.get(name, dict[str, tuple[str, kind]]) or {}  # type: ignore[valid-type]
        current: dict[str, tuple[str, T]] = {}
        for path in paths:
            text = self.text(path)
            digest = digest_of(text)
            known = stored.get(path)
            current[path] = (
                known if known and known[0] == digest else (digest, read(path, _masked(text)))
            )
        if current != stored:
            self.cache.put(name, current)
        return {path: value for path, (_, value) in current.items()}


def _masked(text: str) -> str:
    """With x for the words of any secret, so that none is cached and the code still parses."""
    [clean] = redacted([text], str)
    if clean == text:
        return text
    kept = set(_SECRET_WORD.findall(clean))

    def mask(word: re.Match[str]) -> str:
        is_a_name = word[0] in kept or word[0].isdigit() or word[0].replace("_", "").isalpha()
        # After a backslash, x would begin an escape that needs digits.
        first = "n" if text.endswith("\\", 0, word.start()) else "x"
        return word[0] if is_a_name else first.ljust(len(word[0]), "x")

    return _SECRET_WORD.sub(mask, text)
