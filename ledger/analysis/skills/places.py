"""Where a commit acts: a file, any file of a kind in a folder, or a new folder."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from posixpath import basename, dirname, splitext
from typing import Literal, NamedTuple

from ledger.analysis.skills.generators import Generators
from ledger.analysis.skills.release_notes import notes_folder
from ledger.analysis.skills.vocabulary import words
from ledger.codebase.files import is_test, parents
from ledger.codebase.symbols import is_source
from ledger.codebase.trees import Tree
from ledger.projectors.commits import Past
from ledger.schemas.commits import CommitRecorded

MIN_GROUP_FILES = 3
ALL_SHARE = 0.75
TREE_LEVELS = 3
BANNERS_READ = 5

Action = Literal["add", "change", "change all"]
_PROSE = re.compile(r"\.(?:md|mdx|rst|txt|adoc)$|[a-z*]\.[1-8](?:\.in)?$")
_BUILD_TEXT = re.compile(r"(?:^|/)(?:CMakeLists|version|requirements[^.]*)\.txt$")
_INDEX = re.compile(r"mod\.rs|__init__\.py|index\.[jt]sx?")
_TEST_AFFIX = re.compile(r"(test_)?.*?([._](?:test|spec)|Tests?)?(\.\w+)?")


class PlaceSignal(NamedTuple):
    action: Action
    place: str


class PlaceIndex:
    """The marks that each commit of the past leaves, on the files that the repo has now."""

    def __init__(self, past: Past, tree: Tree) -> None:
        self.text = cache(tree.text)
        self.commits = past.commits
        self.generators = Generators(tree)
        self.notes_folder = notes_folder(past.commits)
        self.vocabulary = {word.lower() for c in past.commits for word in words(c.subject)}
        # A name that could end a code span or a line cannot stand in a skill.
        self.files = frozenset(p for p in tree.files if p.isprintable() and not {"`", "*"} & {*p})
        self.born: dict[str, int] = {}
        """The turn at which a file or folder appeared, or -1 if that was before this history."""
        self._changed: dict[str, int] = {}
        for turn, commit in enumerate(self.commits):
            for change in commit.changes:
                self._changed[change.path] = turn
                self.born.setdefault(change.path, turn if change.status == "added" else -1)
        self.members: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.files):
            born = self.born.setdefault(path, -1)
            for place in {path, group_of(path), *_test_places(path), *_trees(path)}:
                self.members[place].append(path)
            for folder in parents(path):
                self.born[f"{folder}/"] = min(born, self.born.get(f"{folder}/", born))
                self.members[_any_folder(folder)].append(path)
        self.marks = [self._marks(turn, commit) for turn, commit in enumerate(self.commits)]
        """For each commit, the files behind each of its marks."""
        self._turns: dict[PlaceSignal, list[int]] = defaultdict(list)
        for turn, marks in enumerate(self.marks):
            for mark in marks:
                self._turns[mark].append(turn)

    def count(self, mark: PlaceSignal, since: int = 0) -> int:
        """How many commits leave a mark, from a turn on."""
        turns = self._turns.get(mark, [])
        return len(turns) - bisect_left(turns, since)

    def size(self, turn: int) -> int:
        """The files that a commit changed, counting as one those that change as one."""
        alike = (paths for mark, paths in self.marks[turn].items() if mark.action == "change all")
        return max(1, len(self.commits[turn].changes) - max(map(len, alike), default=1) + 1)

    def latest(self, place: str) -> list[str]:
        """Its files, those that changed last first."""
        return sorted(self.members.get(place, []), key=lambda path: -self._changed.get(path, -1))

    def is_generated(self, place: str) -> bool:
        """Of a pattern, whether nearly all of the files that changed last are."""
        read = self.latest(place)[:BANNERS_READ]
        return "**" not in place and 4 * sum(map(self.generators.writes, read)) > 3 * len(read)

    def added(self, turn: int, mark: PlaceSignal) -> list[tuple[str, str, str]]:
        """The file, kind and name of all that a commit added at a mark."""
        files = self.marks[turn].get(mark, ())
        return [
            (change.path, kind, name)
            for change in self.commits[turn].changes
            if change.path in files
            for kind, _, name in (signal.partition(":") for signal in change.signals)
        ]

    def _is_nested(self, tree: str) -> bool:
        members = self.members[tree]
        return dirname(members[0]) != dirname(members[-1])

    def _marks(self, turn: int, commit: CommitRecorded) -> dict[PlaceSignal, list[str]]:
        marks: dict[PlaceSignal, list[str]] = defaultdict(list)
        for change in commit.changes:
            if (path := change.path) not in self.files or change.renamed_from:
                continue
            if dirname(path) == self.notes_folder:
                continue
            group = group_of(path)
            if change.status == "added":
                new = [folder for folder in parents(path) if self.born[f"{folder}/"] == turn]
                marks[PlaceSignal("add", _any_folder(new[-1]) if new else group)].append(path)
            else:
                marks[PlaceSignal("change", path)].append(path)
                if len(self.members[group]) >= MIN_GROUP_FILES:
                    marks[PlaceSignal("change", group)].append(path)
            for place in _test_places(path):
                marks[PlaceSignal("change", place)].append(path)
            is_new = change.status == "added"
            has_option = any(signal.startswith("option:") for signal in change.signals)
            for tree in _trees(path):
                if is_index(tree) != (is_new or has_option) and self._is_nested(tree):
                    marks[PlaceSignal("add" if is_new else "change", tree)].append(path)
        for (action, place), paths in list(marks.items()):
            if action == "change" and "**" not in place and len(paths) >= MIN_GROUP_FILES:
                present = sum(self.born[path] < turn for path in self.members[place])
                if len(paths) >= ALL_SHARE * present:
                    marks[PlaceSignal("change all", place)] = paths
        return dict(marks)


@lru_cache(maxsize=50_000)
def group_of(path: str) -> str:
    """The pattern for a file and its like, such as `api/*.go` or `tests/test_*.py`."""
    folder, slash, name = path.rpartition("/")
    affixes = _TEST_AFFIX.fullmatch(name)
    start, end = (affixes[1] or "", affixes[2] or "") if affixes else ("", "")
    return f"{folder}{slash}{start}*{end}{splitext(name)[1]}"


def is_index(place: str) -> bool:
    """Whether it is the file that lists its folder's modules."""
    return bool(_INDEX.fullmatch(basename(place)))


def is_code(place: str) -> bool:
    """Whether it is source of the product itself."""
    return is_source(place) and not is_test(place)


def is_pattern(place: str) -> bool:
    return "*" in place


@lru_cache(maxsize=50_000)
def is_prose(place: str) -> bool:
    return bool(_PROSE.search(place)) and not _BUILD_TEXT.search(place)


def exists(place: str, files: frozenset[str]) -> bool:
    """Whether these files include the place, or any that fits it."""
    if place in files or not is_pattern(place):
        return place in files
    start = place.partition("*")[0]
    return any(place in _places_of(path) for path in files if path.startswith(start))


def renamed(place: str, renames: dict[str, str], files: frozenset[str]) -> str | None:
    """The place as it is called now, or None if it is gone."""
    if exists(place, files):
        return place
    for old, new in sorted(renames.items()):
        if new in files:
            for before, after in zip(_places_of(old), _places_of(new), strict=False):
                if before == place:
                    return after
    return None


def _places_of(path: str) -> Iterator[str]:
    yield from (path, group_of(path), *_test_places(path))
    yield from map(_any_folder, parents(path))
    yield from _trees(path)


@lru_cache(maxsize=50_000)
def _trees(path: str) -> tuple[str, ...]:
    """Its like at any depth, as where commands have subcommands: `cli/commands/**/*.rs`."""
    name = basename(path if is_index(path) else group_of(path))
    return tuple(f"{folder}/**/{name}" for folder in [*parents(path)][:TREE_LEVELS])


def _any_folder(folder: str) -> str:
    return f"{dirname(folder)}/*/".lstrip("/")


def _test_places(path: str) -> list[str]:
    """Tests that lie beside their code are one place, whatever the folder."""
    top, slash, _ = path.partition("/")
    name = group_of(path).rpartition("/")[2]
    return [f"{top}/**/{name}"] if slash and is_test(name) and not is_test(f"{top}/") else []
