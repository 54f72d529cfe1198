"""Where an anchored thing is in a tree, and what it became in a change that removed it."""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from ledger.codebase.definitions import Definition
from ledger.codebase.files import is_test, is_vendored_or_sample
from ledger.codebase.history import History
from ledger.codebase.trees import CommitTree, Tree
from ledger.schemas.staleness import Anchor
from ledger.text.similarity import Matcher

SAME_FILE_SIMILARITY = 0.5
SAME_BODY_SIMILARITY = 0.85
TELLING_BODY_TOKENS = 20
"""Shorter bodies resemble each other by chance."""
MAX_NEW_FILES = 500


class CodeChange(NamedTuple):
    """A commit, or with no `commit` what is uncommitted."""

    before: CommitTree
    after: Tree
    commit: str | None


def is_path(anchor: Anchor) -> bool:
    return anchor.kind not in ("symbol", "target")


def name_of(anchor: Anchor) -> str:
    return anchor.renamed or anchor.name


def definitions(anchor: Anchor, tree: Tree) -> list[Definition]:
    """Those in the anchor's own file."""
    wanted = (name_of(anchor), anchor.owner)
    found = _defined(anchor, tree, anchor.path, only=name_of(anchor))
    return [d for d in found if (d.name, d.owner) == wanted]


def namesakes(anchor: Anchor, tree: Tree) -> list[Definition]:
    if anchor.kind == "symbol":
        # A test's double does not keep the real thing alive.
        found = tree.symbols_named(name_of(anchor))
        return [d for d in found if is_test(anchor.path) or not is_test(d.path)]
    return [d for d in tree.targets if (d.name, d.owner) == (name_of(anchor), anchor.owner)]


def is_in(anchor: Anchor, tree: Tree) -> bool:
    return tree.has(anchor.path) if is_path(anchor) else bool(definitions(anchor, tree))


def successor(anchor: Anchor, change: CodeChange, history: History) -> Anchor | None:
    """The anchor under the name and path that `change` gave it, if it was not simply removed."""
    if is_path(anchor):
        path = _new_path(anchor.path, _renames(anchor.path, change, history))
        return replace(anchor, path=path) if path else None
    found = moved(anchor, change.before, change.after) or _renamed(anchor, change, history)
    return placed(anchor, found) if found else None


def moved(anchor: Anchor, before: Tree, after: Tree) -> Definition | None:
    """A definition of the same name that is new in its place. An old namesake is something else."""
    old = {(d.path, d.owner) for d in namesakes(anchor, before)}
    new = [d for d in namesakes(anchor, after) if (d.path, d.owner) not in old]
    return max(new, key=lambda d: d.owner == anchor.owner, default=None)


def placed(anchor: Anchor, at: Definition) -> Anchor:
    renamed = "" if at.name == anchor.name else at.name
    return replace(anchor, path=at.path, owner=at.owner, renamed=renamed)


def _defined(anchor: Anchor, tree: Tree, path: str, only: str = "") -> list[Definition]:
    if anchor.kind == "symbol":
        return list(tree.outline(path, only).definitions)
    return [d for d in tree.targets_in(path) or () if d.owner == anchor.owner]


def _renamed(anchor: Anchor, change: CodeChange, history: History) -> Definition | None:
    body = definitions(anchor, change.before)[0].body.split()
    is_telling = len(body) >= TELLING_BODY_TOKENS
    paths = [_renames(anchor.path, change, history).get(anchor.path, anchor.path)]
    if is_telling and change.commit:
        changed = history.changed(change.before.commit, change.commit)
        kin = (path for path in changed if is_test(path) == is_test(anchor.path))
        paths += [path for path in kin if path != paths[0]][:MAX_NEW_FILES]
    new = []
    for path in paths:
        was = anchor.path if path == paths[0] else path
        new += _added(anchor, change, was, path)
    respelled = [d for d in new if _letters(d.name) == _letters(name_of(anchor))]
    if respelled:
        return respelled[0]
    matcher = Matcher(body)
    scores = {d: matcher.similarity(d.body.split()) for d in new}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] >= (SAME_BODY_SIMILARITY if is_telling else 1) else None


def _added(anchor: Anchor, change: CodeChange, was: str, path: str) -> list[Definition]:
    """What the change defined in a file. Reading a body is costly, so names are compared first."""
    if anchor.kind == "symbol":
        old = change.before.defined_names(was)
        names = sorted({name for name, _ in change.after.defined_names(path) - old})
        found = [d for name in names for d in _defined(anchor, change.after, path, only=name)]
        found.sort(key=lambda d: d.line or 0)
    else:
        old = {(d.name, d.owner) for d in _defined(anchor, change.before, was)}
        found = _defined(anchor, change.after, path)
    return [d for d in found if (d.name, d.owner) not in old]


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()


def _renames(path: str, change: CodeChange, history: History) -> dict[str, str]:
    """The new names of the files at or under `path`."""
    before, after = change.before, change.after
    gone = sorted(old for old in before.files - after.files if f"{old}/".startswith(f"{path}/"))
    if gone and change.commit:
        renames = history.renames(before.commit, change.commit)
        return {old: renames[old] for old in gone if old in renames}
    # git would have to run the repo's filters to compare with the working tree.
    added = sorted(new for new in after.files - before.files if not is_vendored_or_sample(new))
    lines = {new: after.text(new).splitlines() for new in (added[:MAX_NEW_FILES] if gone else ())}
    found = {}
    for old in gone[:MAX_NEW_FILES]:
        own, name = before.text(old).splitlines(), old.rpartition("/")[2]
        matcher = Matcher(own)
        scores = (
            (matcher.similarity(theirs), new.endswith(name), new)
            for new, theirs in lines.items()
            if own or new.endswith(name)
        )
        score, _, new = max(scores, default=(0, False, ""))
        if score >= SAME_FILE_SIMILARITY:
            found[old] = new
    return found


def _new_path(path: str, renames: dict[str, str]) -> str | None:
    """A file's new name, or the folder that most of a folder's surviving files went to."""
    if path in renames:
        return renames[path]
    folders = Counter(
        new.removesuffix(old[len(path) :])
        for old, new in renames.items()
        if new.endswith(old[len(path) :])
    )
    return folders.most_common(1)[0][0] if folders else None
