"""The files and folders that a repo's own scripts write. They may have no banner that says so."""

import re
from collections.abc import Iterator
from itertools import islice, product
from posixpath import dirname, join, normpath
from typing import NamedTuple

from ledger.codebase.definitions import Definition
from ledger.codebase.files import is_test, is_vendored_or_sample
from ledger.codebase.symbols import is_source
from ledger.codebase.trees import Tree

MAX_SCRIPTS = 200
MAX_NAMESAKES = 2

_SCRIPT = re.compile(
    r"^(?:[^/]+/){0,2}(?:scripts?|tools|tasks|hack|xtask)/"
    r"|(?:^|[/_-])(?:gen|codegen|generate|generator)(?:[_-][\w-]+)?\.\w+$"
)
# Each has one group: the expression that gives the path.
_ARGUMENT = r"\(\s*((?:[^,()\n]|\([^()\n]*\))+)"
WRITES = (
    r"(?m)^\s*([^=\n]+?)\.write_(?:text|bytes)\(",
    rf"\b(?:[wW]riteFile(?:Sync)?|fs::write|File\.write|os\.Create|File::create){_ARGUMENT}",
    rf"""\bopen{_ARGUMENT}, *(?:mode=)?["']w""",
)
_READS = (
    r"(\w+)\.read_(?:text|bytes)\(",
    rf"\b(?:[rR]eadFile(?:Sync)?|read_to_string|File\.read){_ARGUMENT}",
    rf"""\bopen{_ARGUMENT}(?:\)|, *(?:encoding|["']r))""",
)
_LITERAL = re.compile(r"""["'][./]*([\w.-]+(?:/[\w.-]+)*)/?["']""")
_GIVEN = re.compile(
    r"""(?m)^[^#\n]*?(?: -[oO] | --out(?:put)?(?:-?[dD]ir\w*)?[= ]| > ?)"""
    r"""["']?(?:\$\{?(?!\w*(?i:te?mp|out|dest))\w+\}?"?/)?([\w./-]+)["']?(?!\S)"""
)
"""What a shell line gives as its output, perhaps under a variable for the checkout or script."""


class Output(NamedTuple):
    """A script that also reads the file rewrites only a part of it."""

    script: str
    is_whole: bool


def scripts(tree: Tree) -> dict[str, str]:
    """The text of each program that a task runs, or that lies or is named like a tool."""
    by_tasks = {path for target in tree.targets for path in scripts_of(tree, target)}
    by_name = sorted(filter(_SCRIPT.search, tree.files - by_tasks))
    paths = [
        path
        for path in (*sorted(by_tasks), *by_name)
        if is_source(path) and not is_vendored_or_sample(path)
        if path in by_tasks or not is_test(path)
    ]
    return {path: tree.text(path) for path in paths[:MAX_SCRIPTS]}


def script_outputs(tree: Tree, texts: dict[str, str]) -> dict[str, Output]:
    """By the file or folder that is written."""
    found: dict[str, Output] = {}
    for script, text in texts.items():
        if written := set(_paths(tree, text, WRITES)):
            read = set(_paths(tree, text, _READS))
            found = {path: Output(script, path not in read) for path in written} | found
    return found


def shell_outputs(tree: Tree) -> dict[str, Output]:
    """By the file or folder that a shell script gives as the output of a command."""
    found = {}
    own = (p for p in sorted(tree.files) if p.endswith(".sh") and not is_vendored_or_sample(p))
    for script in islice(own, MAX_SCRIPTS):
        text = tree.text(script)
        # A test's script writes into a scratch folder, under any name.
        folders = [dirname(script)] if is_test(script) else [dirname(script), ""]
        for name, folder in product(_GIVEN.findall(text), folders):
            path = normpath(join(folder, name))
            is_inner = "/" in path and not script.startswith(f"{path}/")
            if tree.has(path) and is_inner:
                # One that names the file again may have read it first.
                found[path] = Output(script, path in tree.folders or text.count(name) == 1)
    return found


def scripts_of(tree: Tree, target: Definition) -> Iterator[str]:
    """A task names its script by path, as a Python module or as a Go package."""
    for word in re.findall(r"\w[\w./-]+", target.body):
        for name in (word, f"{word.replace('.', '/')}.py", f"{word}/main.go"):
            if (path := f"{dirname(target.path)}/{name}".lstrip("/")) in tree.files:
                yield path


def _paths(tree: Tree, text: str, calls: tuple[str, ...]) -> Iterator[str]:
    """What the calls name, outright or through a variable."""
    for expression in {found for call in calls for found in re.findall(call, text)}:
        names = re.findall(r"[A-Za-z_]\w*", _LITERAL.sub("", expression))
        values = (re.search(rf"\b{name}(?:: \w+)? :?= (.*)", text) for name in names)
        parts = _LITERAL.findall(" ".join([*(v[1] for v in values if v), expression]))
        tail = "/".join(parts)
        paths = [tail] if tree.has(tail) else tree.ending_in(tail) if "." in tail else []
        # One word may be anything, and a top folder holds more than a script's output.
        if re.search(r"[./]", tail) and len(paths) <= MAX_NAMESAKES:
            yield from paths
