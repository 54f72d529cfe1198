"""Which files change with a file, and how likely each is to.

Counting shared commits is a fair start. It does better with recent and small commits weighing
more, and with files of its kind and the words of its path filling in where a file's own history is
thin. A logistic model joins these; `tests/benchmarks/skills.py --fit` gives its weights.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from heapq import nlargest
from itertools import chain
from math import exp, fsum, log, sqrt
from operator import mul
from posixpath import basename, dirname, splitext

from msgspec import Struct

from ledger.projectors.commits import Past

HALF_LIFE_COMMITS = 600
MEDIUM_HALF_LIFE_COMMITS = 150
SHORT_HALF_LIFE_COMMITS = 50
MAX_PLAIN_FILES = 30
PRIOR_COMMITS = 0.5
CANDIDATES_PER_SOURCE = 15
MIN_CONFIDENCE = 0.02
LOCK_CONFIDENCE = 0.5
SURE_CONFIDENCE = 0.6
SURE_SHARE = 0.6
SURE_COMMITS = 4
CERTAIN_SHARE = 0.85
MIN_BIRTHS = 3
LATEST_BIRTHS = 10

WEIGHTS = {
    "bias": -4.96,
    "share": 0.86,
    "plain share": 1.06,
    "plain share of all time": 0.92,
    "recent share": 0.77,
    "reverse share": 0.83,
    "share among its kind": 2.25,
    "activity": 1.27,
    "its test": 0.34,
    "shared words": 0.28,
    "youth": 0.63,
    "folder share of a young file": 0.9,
    "path likeness to a young file": 4.07,
}

_MANIFESTS = {
    "go.mod": ("go.sum",),
    "Cargo.toml": ("Cargo.lock",),
    "Gemfile": ("Gemfile.lock",),
    "Pipfile": ("Pipfile.lock",),
    "composer.json": ("composer.lock",),
    "flake.nix": ("flake.lock",),
    "package.json": ("package-lock.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"),
    "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock"),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TEST_WORDS = frozenset({"test", "tests", "spec"})
_NAMELESS = frozenset({"index", "init", "mod", "main", "lib", "readme"})

_Group = str | tuple[str, str]
"""A folder, or a `_kind`."""


class Companion(Struct, frozen=True):
    """`confidence` is the chance that a commit of several files changes `path` too.

    It did so in `together` of the `commits` that changed the file asked about. For a new
    file `commits` is 0, and `together` counts commits that added one like it.
    `by_bots` says that bots made most of those.
    """

    path: str
    confidence: float
    together: int
    commits: int
    by_bots: bool = False

    def is_sure(self) -> bool:
        """Whether it is worth telling someone who has not asked."""
        is_likely = self.confidence >= SURE_CONFIDENCE and not self.by_bots
        return is_likely and is_habit(self.together, self.commits)


def is_habit(together: int, commits: int) -> bool:
    return together >= max(SURE_COMMITS, SURE_SHARE * commits)


class CoChanges:
    def __init__(self, past: Past) -> None:
        self.past = past
        self._recorded = [commit for commit in past.every_commit if commit.noise in (None, "bot")]
        self.commits = [
            [change.path for change in commit.changes if change.path in past.files]
            for commit in self._recorded
        ]
        self._weights = self._aged(HALF_LIFE_COMMITS)
        self._recent = self._aged(SHORT_HALF_LIFE_COMMITS)
        self._plain = self._whatever_the_size(self._weights)
        self._plain_lately = self._whatever_the_size(self._aged(MEDIUM_HALF_LIFE_COMMITS))
        self.turns: dict[str, list[int]] = defaultdict(list)
        self._group_turns: dict[_Group, list[int]] = defaultdict(list)
        for turn, paths in enumerate(self.commits):
            for path in paths:
                self.turns[path].append(turn)
            groups: set[_Group] = {*map(dirname, paths), *map(_kind, paths)}
            for group in groups:
                self._group_turns[group].append(turn)
        self._named: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._in_folder: dict[str, list[str]] = defaultdict(list)
        self._mass = {p: sum(self._weights[t] for t in turns) for p, turns in self.turns.items()}
        for path in sorted(past.files - past.locks, key=lambda p: (-self._mass.get(p, 0), p)):
            self._named[name_words(path)].append(path)
            self._in_folder[dirname(path)].append(path)
        self._group_shares: dict[_Group, dict[str, float]] = {}
        self._activity = self._shares(range(len(self.commits)), self._plain_lately)
        self._uses = Counter(chain.from_iterable(map(_path_words, past.files)))

    def companions(self, path: str) -> list[Companion]:
        """Best first. A file with no history yet is judged by its folder and name."""
        path = self.past.renames.get(path, path)
        together = self.together(path)
        chances = {
            other: 1 / (1 + exp(-sum(map(mul, WEIGHTS.values(), features))))
            for other, features in self.features(path).items()
        }
        unproven = (other for other in self._lock_partners(path) if not together[other])
        chances |= dict.fromkeys(unproven, LOCK_CONFIDENCE)
        commits = len(self.turns.get(path, ()))
        for other, count in together.items():
            # The model discounts large commits, and so underrates twenty files that change as one.
            if count >= max(SURE_COMMITS, CERTAIN_SHARE * commits):
                chances[other] = max(chances.get(other, 0), count / (commits + 2))
        if not commits:
            births = self._births(path)
            for other, count in Counter(chain.from_iterable(births)).items():
                if count >= max(MIN_BIRTHS, SURE_SHARE * len(births)):
                    together[other] = count
                    chances[other] = max(chances.get(other, 0), count / (len(births) + 2))
        by_bots = self.together(path, only_bots=True)
        return [
            Companion(
                other,
                round(chance, 2),
                together[other],
                commits,
                by_bots=2 * by_bots[other] > together[other],
            )
            for other, chance in sorted(chances.items(), key=lambda pair: (-pair[1], pair[0]))
            if chance >= MIN_CONFIDENCE
        ]

    def sure_companions(self) -> dict[str, list[Companion]]:
        """Every file that has any. Plain counts rule out most files before the model is asked."""
        found = {}
        for path, turns in self.turns.items():
            if is_habit(max(self.together(path).values(), default=0), len(turns)):
                found[path] = [other for other in self.companions(path) if other.is_sure()]
        return {path: sure for path, sure in found.items() if sure}

    def together(self, path: str, *, only_bots: bool = False) -> Counter[str]:
        counts = Counter(
            chain.from_iterable(
                self.commits[turn]
                for turn in self.turns.get(path, ())
                if not only_bots or self._recorded[turn].noise == "bot"
            )
        )
        del counts[path]
        return counts

    def features(self, path: str) -> dict[str, tuple[float, ...]]:
        """For each likely file, the values that `WEIGHTS` weigh."""
        folder, words = dirname(path), name_words(path)
        if not (folder or path in self.past.files):
            return {}
        shared = [turn for turn in self.turns.get(path, ()) if len(self.commits[turn]) > 1]
        share, recent = self._shares(shared, self._weights), self._shares(shared, self._recent)
        plain, together = self._shares(shared, self._plain), self.together(path)
        by_folder = self._shares_of_group(folder, self._weights)
        by_kind = self._shares_of_group(_kind(path), self._plain_lately)
        mass = sum(self._weights[turn] for turn in shared) + 1
        sources = [*map(_top, (share, recent, plain, by_folder)), self._lock_partners(path)]
        sources += [self._named[words], self._in_folder[folder]]
        candidates = {other for source in sources for other in source[:CANDIDATES_PER_SOURCE]}
        return {
            other: (
                1.0,
                sqrt(share.get(other, 0)),
                plain.get(other, 0),
                together[other] / (len(shared) + 1),
                sqrt(recent.get(other, 0)),
                sqrt(share.get(other, 0) * mass / (self._mass.get(other, 0) + 1)),
                sqrt(by_kind.get(other, 0)),
                sqrt(self._activity.get(other, 0)),
                name_words(other) == words and _is_test_of(path, other),
                len({*words} & {*name_words(other)}) / (len({*words, *name_words(other)}) or 1),
                1 / sqrt(mass),
                sqrt(by_folder.get(other, 0) / mass),
                self._likeness(path, other) / sqrt(mass),
            )
            for other in sorted(candidates - {path})
        }

    def _aged(self, half_life: int) -> list[float]:
        return [0.5 ** (age / half_life) for age in reversed(range(len(self.commits)))]

    def _whatever_the_size(self, weights: list[float]) -> list[float]:
        """Weights that undo what `_shares` takes from a commit for its size."""
        return [
            weight * (len(paths) - 1) * (len(paths) <= MAX_PLAIN_FILES)
            for weight, paths in zip(weights, self.commits, strict=True)
        ]

    def _likeness(self, one: str, other: str) -> float:
        """The part of two paths' words that both have. Rare words count for more."""
        ours, theirs = _path_words(one), _path_words(other)
        rarity = {w: log(len(self.past.files) / (self._uses[w] + 1) + 1) for w in ours | theirs}
        return fsum(rarity[word] for word in ours & theirs) / (fsum(rarity.values()) or 1)

    def _shares_of_group(self, group: _Group, weights: list[float]) -> dict[str, float]:
        if group not in self._group_shares:
            self._group_shares[group] = self._shares(self._group_turns[group], weights)
        return self._group_shares[group]

    def _shares(self, turns: Iterable[int], weights: list[float]) -> dict[str, float]:
        """The weighted part of these commits that each file is in. Few commits prove little."""
        sums: dict[str, float] = defaultdict(float)
        total = PRIOR_COMMITS
        for turn in turns:
            if len(paths := self.commits[turn]) > 1:
                weight = weights[turn] / (len(paths) - 1)
                total += weight
                for path in paths:
                    sums[path] += weight
        return {path: part / total for path, part in sums.items()}

    def _births(self, path: str) -> list[list[str]]:
        """The files of the latest commits that added one of this kind to this folder."""
        folder, suffix = dirname(path), splitext(path)[1]
        return [
            self.commits[turn]
            for turn in self._group_turns.get(folder, ())
            if any(
                change.status == "added"
                and (dirname(change.path), splitext(change.path)[1]) == (folder, suffix)
                for change in self._recorded[turn].changes
            )
        ][-LATEST_BIRTHS:]

    def _lock_partners(self, path: str) -> list[str]:
        """A lock file goes with its manifest, even before a commit shows it."""
        name = basename(path)
        names = _MANIFESTS.get(name) or [key for key, locks in _MANIFESTS.items() if name in locks]
        partners = (path.removesuffix(name) + other for other in names)
        return [partner for partner in partners if partner in self.past.files]


def words_of(text: str) -> list[str]:
    """The words of a name in any style, in lower case."""
    return [word.lower() for word in _WORD.findall(text)]


@lru_cache(maxsize=20_000)
def name_words(path: str) -> tuple[str, ...]:
    """What a file is about, the same for its test: `tests/test_feed_list.py` gives feed, list."""
    stem = basename(path).lstrip(".").partition(".")[0]
    words = tuple(word for word in words_of(stem) if word not in _TEST_WORDS)
    return tuple(words_of(basename(dirname(path)))) or words if {*words} <= _NAMELESS else words


@lru_cache(maxsize=20_000)
def _path_words(path: str) -> frozenset[str]:
    return frozenset(words_of(path))


@lru_cache(maxsize=20_000)
def _kind(path: str) -> tuple[str, str]:
    """Its top folder and its suffix."""
    return dirname(path).partition("/")[0], splitext(path)[1]


def _top(shares: dict[str, float]) -> list[str]:
    return nlargest(CANDIDATES_PER_SOURCE, shares, key=shares.__getitem__)


def _is_test_of(one: str, other: str) -> bool:
    return _TEST_WORDS.isdisjoint(words_of(one)) != _TEST_WORDS.isdisjoint(words_of(other))
