"""Ties the things that a text mentions to the code as it was when the text was written."""

import posixpath
import re
from collections.abc import Callable, Sequence

from ledger.codebase.definitions import Definition, digest
from ledger.codebase.files import is_test
from ledger.codebase.history import History
from ledger.codebase.trees import Tree, WorkTree
from ledger.memory.staleness.mentions import Mention
from ledger.schemas.staleness import Anchor, AnchorKind

COMMITTED_WITHIN_SECONDS = 3 * 24 * 3600
"""How long work that was uncommitted when a text was written is given to reach a commit."""


def anchor_at(
    time: float, mentions: Sequence[Mention], work: WorkTree, history: History
) -> list[Anchor]:
    """Anchors in the code of that time. A file that has not been touched since is that code."""
    now = anchor_now(mentions, work, history)
    found = {m: anchor for m, anchor in now.items() if work.untouched_since(anchor.path, time)}
    for moment in (time, time + COMMITTED_WITHIN_SECONDS):
        if len(found) < len(mentions) and (commit := history.at(moment)):
            found = _resolve(mentions, history.tree(commit), commit) | found
    found = now | found
    return [found[mention] for mention in mentions if mention in found]


def anchor_now(
    mentions: Sequence[Mention], work: WorkTree, history: History
) -> dict[Mention, Anchor]:
    """Anchors on disk. An untracked file may be scratch or generated, and gives none."""
    found = _resolve(mentions, work, history.head)
    return {mention: anchor for mention, anchor in found.items() if work.is_tracked(anchor.path)}


def _resolve(mentions: Sequence[Mention], tree: Tree, commit: str) -> dict[Mention, Anchor]:
    paths = {m: path for m in mentions if m.kind == "path" and (path := _path(m, tree))}
    found = {
        mention: Anchor(
            "file" if path in tree.files else "folder",
            mention.name,
            path,
            commit=commit,
            aside=mention.aside,
        )
        for mention, path in paths.items()
    }
    tree.search(mention.name for mention in mentions if mention.kind == "symbol")
    for mention in mentions:
        kind: AnchorKind
        if mention.kind == "symbol" and f"{mention.owner}.{mention.name}" not in tree.files:
            kind, definitions = "symbol", _symbols(mention, tree, list(paths.values()))
        elif mention.kind == "target":
            kind, definitions = "target", _targets(mention, tree)
        else:
            continue
        if definitions:
            first = definitions[0]
            is_one = all((d.path, d.owner) == (first.path, first.owner) for d in definitions)
            body = digest(definitions) if is_one else ""
            found[mention] = Anchor(
                kind, mention.name, first.path, body, commit, first.owner, aside=mention.aside
            )
    return found


def _path(mention: Mention, tree: Tree) -> str | None:
    if tree.has(mention.name):
        return mention.name
    # A dotfile such as `.env` means the one at the top, whatever the subfolders hold.
    ending = [] if re.fullmatch(r"\.[^/]*", mention.name) else tree.ending_in(mention.name)
    return ending[0] if len(ending) == 1 else None


def _symbols(mention: Mention, tree: Tree, paths: list[str]) -> list[Definition]:
    def is_named(definition: Definition) -> bool:
        return any(f"{definition.path}/".startswith(f"{path}/") for path in paths)

    found = tree.symbols_named(mention.name)
    if mention.faint:
        found = [d for d in found if d.path in paths]
    if mention.owner:  # Unless it is the class or the module, this is some library's symbol.
        found = [d for d in found if mention.owner.lower() in _qualifiers(d)]
    found = _preferring(found, is_named)
    found = _preferring(found, lambda d: not is_test(d.path))
    return _preferring(found, lambda d: d.owner == mention.owner)


def _qualifiers(definition: Definition) -> set[str]:
    module = posixpath.splitext(definition.path)[0].split("/")[-2:]
    return {name.lower() for name in (definition.owner, *module)}


def _targets(mention: Mention, tree: Tree) -> list[Definition]:
    found = [d for d in tree.targets if d.name == mention.name and mention.owner in ("", d.owner)]
    if mention.within:
        return _preferring(found, lambda d: mention.within in d.path.split("/"))
    return _preferring(found, lambda d: "/" not in d.path)


def _preferring(found: list[Definition], test: Callable[[Definition], bool]) -> list[Definition]:
    return list(filter(test, found)) or found
