"""The files that a run of the tests rewrites: snapshots, golden files and pages of examples."""

import re
from collections.abc import Iterator
from posixpath import dirname, join, normpath

from ledger.analysis.skills.script_outputs import WRITES
from ledger.codebase.files import is_test
from ledger.codebase.symbols import is_source
from ledger.codebase.targets import is_manifest
from ledger.codebase.trees import Tree

_SNAPSHOT = re.compile(r"\.(?:snap|ambr|golden)$|(?:tests?/(?:.*/)?|__)snapshots(?:__)?/")
_HINTS = r"expect_file|FileSnapshot|snapbox|olden|riteFile|fs::write|Create\(|write_text|open\("
"""What a file must have to be worth reading."""
_HELPER = re.compile(
    r"\b(expect_file!|(?:snapbox::)?file!(?=\[)|toMatchFileSnapshot|\w*[gG]olden\w*(?:\.\w+)?)"
    r"[(\[]\s*(.*)"
)
_SWITCHES = {"expect_file!": "with `UPDATE_EXPECT=1`"}
_ANY_SWITCH = "with snapshot updates on"
_FUNCTION = re.compile(r"\b(?:fn|def|func|function) (\w+)")
_PATH = re.compile(r"""["'`]([\w./%${}-]+\.\w+)["'`]""")
_BLANK = re.compile(r"%[sv]|\$?\{\w*\}")
_OWN_PATH = re.compile(rf"(?:f|(?:fmt\.Sprintf|Path|&?format!)\()?{_PATH.pattern}")
"""One that is joined to no other folder, which could be a temporary one."""
_LEAVES = re.compile(r"(?i)chdir|set_current_dir|isolated_filesystem|pytester|as_cwd")


class RecordedFiles:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._switches: dict[str, str] = {}
        for source in tree.sources_matching(_HINTS):
            text = tree.text(source)
            if is_test(source) and not _LEAVES.search(text):
                for name in _written(text):
                    self._switches |= dict.fromkeys(self._files(source, name), "")
            if is_test(source) or "#[test]" in text:
                for name, switch in _compared(text):
                    self._switches |= dict.fromkeys(self._files(source, name), switch)

    def how(self, path: str) -> str | None:
        """The words that say how it is rewritten, or None if no test does so."""
        switch = self._switches.get(path, _ANY_SWITCH if _SNAPSHOT.search(path) else None)
        return None if switch is None else f"by running the tests {switch}".strip()

    def _files(self, test: str, name: str) -> list[str]:
        """Beside the test, or else from the top. A blank in the name stands for any word."""
        for folder in (dirname(test), join(dirname(test), "testdata"), ""):
            path = normpath(join(folder, name))
            found = self.tree.files & {path}
            if _BLANK.search(name) and not _BLANK.search(name.partition("/")[0]):
                pattern = re.compile("[^/]+".join(map(re.escape, _BLANK.split(path))))
                found = frozenset(filter(pattern.fullmatch, self.tree.files))
            if found:
                return [p for p in found if not is_source(p) and not is_manifest(p)]
        return []


def _written(text: str) -> Iterator[str]:
    """The paths that are opened for writing, outright or through a variable."""
    for expression in {found for call in WRITES for found in re.findall(call, text)}:
        assigned = re.findall(rf"\b{re.escape(expression)} :?= (.*)", text)
        for value in (expression, *assigned):
            if (name := _OWN_PATH.match(value)) and "/" in name[1]:
                yield name[1]


def _compared(text: str) -> Iterator[tuple[str, str]]:
    """The paths that a snapshot helper is given, outright or by the function around it."""
    for call in _HELPER.finditer(text):
        lines = [call[2]]
        if not _PATH.search(call[2]) and (around := _FUNCTION.findall(text, 0, call.start())):
            lines = re.findall(rf"\b{around[-1]}\(\s*(.*)", text)
        for line in lines:
            for name in _PATH.findall(line)[-1:]:  # An input comes before what it should give.
                yield name, _SWITCHES.get(call[1], _ANY_SWITCH)
