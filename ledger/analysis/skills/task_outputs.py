"""The folders that a repo's tasks write, whose files may have no banner that says so."""

import re
from collections.abc import Iterator

from ledger.codebase.definitions import Definition
from ledger.codebase.trees import Tree

_NAMED_FOLDER = re.compile(r"""(?m)^(?:const )?(\w+) = .*["'][./]*([\w-]+(?:/[\w.-]+)+)/?["']""")
_WRITES = r"\b{0}\b[^=\n]*?\.write_(?:text|bytes)\(|\bwriteFile(?:Sync)?\((?:[\w.]+\()?{0}\b"


def written_folders(tree: Tree) -> dict[str, Definition]:
    """Each with the task whose script names it in a constant, and writes files through that."""
    return {
        folder: target
        for target in tree.targets
        for text in map(tree.text, _scripts(tree, target))
        for name, folder in _NAMED_FOLDER.findall(text)
        if folder in tree.folders and re.search(_WRITES.format(name), text)
    }


def _scripts(tree: Tree, target: Definition) -> Iterator[str]:
    """A task names its script by path, or as a Python module."""
    for word in re.findall(r"\w[\w./-]+", target.body):
        yield from (path for path in (word, f"{word.replace('.', '/')}.py") if path in tree.files)
