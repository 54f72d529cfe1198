"""Groups source files of the same shape, whether or not they ever changed together."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from math import log, sqrt
from posixpath import splitext

from ledger.codebase import shapes, symbols
from ledger.codebase.files import is_test, is_vendored_or_sample
from ledger.codebase.trees import CommitTree
from ledger.home import Home
from ledger.projectors.engine.cache import Cache
from ledger.schemas.skills import Family
from ledger.sources.keys import digest

MAX_FILES = 5_000
MIN_FILES = 3
MIN_TRAITS = 2
MAX_TRAITS = 6
MAX_FAMILIES = 40
MAX_FILES_PER_TRAIT = 200
MIN_LIKENESS = 0.55
TRAIT_SHARE = 0.7
OWN_SHARE = 0.5

Shapes = Mapping[str, frozenset[str]]


def read_shapes(home: Home, repo: str, tree: CommitTree) -> Shapes:
    """The traits of the repo's own source files. Only what changed since last time is parsed."""
    listed = (entry.partition("\t") for entry in tree.git.fields("ls-tree", "-r", tree.commit))
    blobs = {
        path: about.rpartition(" ")[2]
        for about, _, path in listed
        if symbols.is_source(path) and not (is_test(path) or is_vendored_or_sample(path))
    }
    cache, name = Cache(home, home.views / "shapes"), digest(repo)
    known = cache.get(name, dict[str, frozenset[str]]) or {}
    found = {
        path: known[blob] if blob in known else shapes.traits(path, tree.text(path))
        for path, blob in list(blobs.items())[:MAX_FILES]
    }
    cache.put(name, {blobs[path]: found[path] for path in found})
    return found


def families(found: Shapes) -> tuple[Family, ...]:
    """Largest first. The file with the most look-alikes founds a family, then the next."""
    alike = _look_alikes(found)
    everywhere = Counter(trait for traits in found.values() for trait in traits)
    free, result = set(found), []
    for founder in sorted(alike, key=lambda path: (-sum(alike[path].values()), path)):
        near = alike[founder]
        files = [founder, *sorted(free.intersection(near), key=lambda path: (-near[path], path))]
        if founder not in free or len(files) < MIN_FILES:
            continue
        counts = Counter(trait for path in files for trait in found[path])
        shared = [trait for trait, count in counts.items() if count >= TRAIT_SHARE * len(files)]
        # What files outside the family have too, such as `imports os`, says little.
        own = {trait: counts[trait] / everywhere[trait] for trait in shared}
        if len(shared) >= MIN_TRAITS and max(own.values()) >= OWN_SHARE:
            shared.sort(key=lambda trait: (trait.startswith("imports"), -own[trait], trait))
            result.append(Family(tuple(files), tuple(shared[:MAX_TRAITS])))
            free.difference_update(files)
    return tuple(sorted(result, key=lambda family: -len(family.files))[:MAX_FAMILIES])


def _look_alikes(found: Shapes) -> dict[str, dict[str, float]]:
    """The cosine of two files' traits, in which rare traits weigh more."""
    holders = defaultdict(list)
    for path in sorted(found):
        for trait in sorted(found[path]):
            holders[splitext(path)[1], trait].append(path)
    shared: dict[str, list[tuple[float, list[str]]]] = defaultdict(list)
    for paths in holders.values():
        # A trait of one file tells no two apart, and one of hundreds makes no family.
        if MIN_FILES <= len(paths) <= MAX_FILES_PER_TRAIT:
            for path in paths:
                shared[path].append((log(1 + len(found) / len(paths)), paths))
    sizes = {path: sqrt(sum(weight for weight, _ in traits)) for path, traits in shared.items()}
    alike = {}
    for path, traits in shared.items():
        sums: dict[str, float] = defaultdict(float)
        for weight, paths in traits:
            for other in paths:
                sums[other] += weight
        least = MIN_LIKENESS * sizes[path]
        alike[path] = {
            other: total / sizes[path] / sizes[other]
            for other, total in sums.items()
            if total >= least * sizes[other] and other != path
        }
    return alike
