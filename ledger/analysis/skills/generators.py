"""Which files a program writes, wholly or in part, and the command that runs it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property
from itertools import chain
from posixpath import basename, dirname

from ledger.analysis.skills.check_commands import ci_files, guides, task_line
from ledger.analysis.skills.recorded_files import RecordedFiles
from ledger.analysis.skills.script_outputs import (
    Output,
    script_outputs,
    scripts,
    scripts_of,
    shell_outputs,
)
from ledger.codebase.definitions import Definition
from ledger.codebase.files import BANNER_CHARS, is_generated, is_test, parents
from ledger.codebase.symbols import is_source
from ledger.codebase.targets import is_manifest
from ledger.codebase.trees import Tree

BUNDLE_LINE_CHARS = 500

_BANNER = re.compile(
    r"(?i)this (?:file|code|module|page|document) (?:is|was|has been) "
    r"(?:auto\w*[ -]?|machine[ -])?generated"
    r"|(?<!end )(?<!begin )auto\w*[ -]?generated\b(?! (?:\w+ )?(?:header|section|part))"
    r"[^\n]*(?:\n[^\n]*)?\b(?:not|never|don't)\b.{0,12}(?:edit|modif)"
)
_PART = re.compile(
    r"(?ims)^([ \t]*(?:<!--|\.\. )[^\n]*?(?:\[\[\[cog|(?<![a-z])(?:begin|start)(?![a-z]))[^\n]*)"
    r"(?=(.*?)^[ \t]*(?:<!--|\.\. )[^\n]*?(?<![a-z])(?:end|stop)(?![a-z]))"
)
"""A marker, and the section that it opens."""
_UPDATES_SNAPSHOTS = re.compile(
    r"--(?:snapshot-update|update-?[sS]napshots?|accept|bless)\b"
    r"|(?:jest|vitest|ava)\b.* (?:-u|--update)\b|go test.* -update\b"
)
_COMMAND = (
    r"(?:(?:make|just|task|mise|npm|npx|pnpm|yarn|bun|deno|node|cargo|go|python3?|uv|pdm|poetry"
    r"|hatch|tox|nox|bundle|rake) |\./\w)[\w ./:=>-]*[\w./]"
)
_SAID = re.compile(rf"(?:`|(?i:run|execute|by|with|using):? [\"'])({_COMMAND})")
_REDIRECT = re.compile(r"(?:[^>]> ?| -o | --out(?:put)?[= ])(?:\./)?([\w./-]+)")
_MAKES = re.compile(r"(?i)gen(?:erate|\b|_)|\bcog\b|update|build|sync")
_GENERATOR = re.compile(r"generat|\bcog\b")
_MAKES_NOTHING = re.compile(
    r"check|\blint|verify|watch|serve|live|review|clean|release|publish|bump"
)
_MAKES_ALL = re.compile(r"(?:re|code)?gen(?:erate)?(?:[:_-]all)?")
_SAYS_NOTHING = frozenset(
    {"src", "lib", "pkg", "internal", "test", "tests", "index", "main", "doc", "docs"}
)


class Generators:
    """What banners, attributes, scripts, tasks, guides and CI say of a tree's files."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.writes = cache(self._writes)
        self.command = cache(self._command)

    @cached_property
    def recorded(self) -> RecordedFiles:
        return RecordedFiles(self.tree)

    def parts(self, path: str) -> dict[str, str]:
        """The generated sections of a page that is otherwise written by hand, by their markers."""
        parts: dict[str, str] = defaultdict(str)
        for marker, section in _PART.findall(self.tree.text(path)):
            if re.search(r"(?i)\[\[\[cog|generated", marker) or self._marker_script(marker):
                parts[marker] += section
        return parts

    def _marker_script(self, marker: str) -> str | None:
        """The script that looks for a marker writes what follows it."""
        words = marker.strip("<!->. \t")
        found = (path for path, text in self._scripts.items() if words in text)
        return next(found, None) if len(words) > len("begin") else None

    def _writes(self, path: str) -> bool:
        text, output = self.tree.text(path), self._output(path)
        return (
            bool(self.recorded.how(path))
            or is_generated(text)
            or bool(_BANNER.search(text, 0, BANNER_CHARS))
            or any(fnmatchcase(f"/{path}", glob) for glob in self._marked)
            or path in self._redirected
            or (
                path.endswith((".js", ".css"))
                and len(text) > BUNDLE_LINE_CHARS * (1 + text.count("\n"))
            )
            or bool(output and output.is_whole)
        )

    def _output(self, path: str) -> Output | None:
        if is_manifest(path):  # A script may set its version.
            return None
        # Code and pages beside a script's output may well be written by hand.
        is_data = not is_source(path) and not path.endswith((".md", ".rst"))
        folders = [dirname(path)] * is_data
        if is_test(path):  # What a test expects may be in any language, and at any depth.
            folders += [folder for folder in parents(path) if folder in self._shell_outputs]
        return next(filter(None, map(self._outputs.get, (path, *folders))), None)

    def _command(self, path: str, marker: str = "") -> str | None:
        """What writes the file, or the section under a marker."""
        script = self._script(path, marker)
        is_recorded = self.recorded.how(path)
        found = chain(
            self._stated(path, marker, script),
            self._by_topic(path),
            self._for_snapshots() if is_recorded else self._general(path, marker, script),
        )
        return next(found, None)

    def _script(self, path: str, marker: str) -> str:
        """Each section of a page may have a script of its own."""
        by_marker = {other: self._marker_script(other) for other in self.parts(path)}
        output = self._output(path)
        is_free = output and output.script not in by_marker.values()
        return by_marker.get(marker) or (output.script if output and is_free else "")

    def _near(self, path: str) -> list[tuple[str, Definition]]:
        return [(line, task) for line, task in self._tasks if path.startswith(dirname(task.path))]

    def _stated(self, path: str, marker: str, script: str) -> Iterator[str]:
        """Commands that name the file or its script, and those that the file names."""
        if path in self._redirected:
            yield self._redirected[path]
        for said in _SAID.findall(marker or self.tree.text(path)[:BANNER_CHARS]):
            for line, task in self._near(script or path):
                if said in (task.body.strip(": \n"), line.rpartition("&& ")[2]):
                    yield line
            yield said
        yield from (line for line, task in self._tasks if script in scripts_of(self.tree, task))
        if script.endswith(".sh") and (call := self._shell_line(script)):
            yield call
        for line, task in self._makers:
            globs = re.findall(r"[\w*][\w./*-]+", task.body)
            if any(fnmatchcase(path, glob) for glob in globs if glob[0] != "*"):
                yield line

    def _shell_line(self, script: str) -> str | None:
        """None for one that takes arguments, or is not named for making files."""
        text = self.tree.text(script)
        is_plain = _MAKES.search(basename(script)) and not _MAKES_NOTHING.search(script)
        return f"./{script}" if is_plain and not re.search(r"\$\{?1", text) else None

    def _by_topic(self, path: str) -> Iterator[str]:
        """Commands that are named after the file or its folder, as `build_man` is for `man/`."""
        topics = {basename(dirname(path)), re.split(r"[.@]", basename(path))[0]} - _SAYS_NOTHING
        for line in (*(line for line, _ in self._makers), *self._advised):
            if _MAKES.search(line) and not topics.isdisjoint(re.split(r"[ :_]", line)):
                yield line

    def _for_snapshots(self) -> Iterator[str]:
        yield from (line for line, task in self._tasks if _UPDATES_SNAPSHOTS.search(task.body))
        yield from filter(_UPDATES_SNAPSHOTS.search, self._advised)

    def _general(self, path: str, marker: str, script: str) -> Iterator[str]:
        for line, task in self._near(script or path):
            is_update = task.name == "update" and any(scripts_of(self.tree, task))
            if _MAKES_ALL.fullmatch(task.name) or is_update:
                yield line
        for_docs = [
            line for line, t in self._makers if "doc" in t.name and _GENERATOR.search(t.body)
        ]
        if marker and len(for_docs) == 1:
            yield from for_docs
        yield from (line for line in self._advised if script and script in line)
        if (script or path).endswith(".go"):
            yield from (line for line in self._advised if line.startswith("go generate"))

    @cached_property
    def _makers(self) -> list[tuple[str, Definition]]:
        return [
            (line, t)
            for line, t in self._tasks
            if _MAKES.search(t.name) or _GENERATOR.search(t.body)
        ]

    @cached_property
    def _outputs(self) -> dict[str, Output]:
        return self._shell_outputs | script_outputs(self.tree, self._scripts)

    @cached_property
    def _shell_outputs(self) -> dict[str, Output]:
        return shell_outputs(self.tree)

    @cached_property
    def _scripts(self) -> dict[str, str]:
        return scripts(self.tree)

    @cached_property
    def _tasks(self) -> list[tuple[str, Definition]]:
        """Those that may write, each with its shell line. First come those that a guide names."""
        advice = "\n".join(guides(self.tree).values())
        tasks = [
            (line, task)
            for task in self.tree.targets
            if not _MAKES_NOTHING.search(task.name) and "--check" not in task.body
            if (line := task_line(self.tree, task))
        ]
        return sorted(tasks, key=lambda found: (found[0] not in advice, len(found[1].body)))

    @cached_property
    def _advised(self) -> list[str]:
        """The commands in the contributors' guides."""
        text = "\n".join(guides(self.tree).values())
        lines = re.findall(rf"(?m)(?:`|^[ \t]*(?:\$ )?)({_COMMAND})(?:`|$)", text)
        return [line for line in lines if not _MAKES_NOTHING.search(line)]

    @cached_property
    def _redirected(self) -> dict[str, str]:
        """Files that take a program's output. CI counts where it then looks for a difference."""
        checking = "\n".join(text for text in ci_files(self.tree).values() if "git diff" in text)
        commands = [
            *((line, task.body, dirname(task.path)) for line, task in self._tasks),
            *((line, line, "") for line in self._advised),
            *((line, line, "") for line in re.findall(rf"(?m)run: ({_COMMAND})$", checking)),
        ]
        return {
            path: line
            for line, body, folder in reversed(commands)
            for name in _REDIRECT.findall(body)
            if (path := f"{folder}/{name}".lstrip("/")) in self.tree.files and not is_manifest(path)
        }

    @cached_property
    def _marked(self) -> list[str]:
        text = self.tree.text(".gitattributes") if ".gitattributes" in self.tree.files else ""
        globs = re.findall(r"(?m)^([^#\s]+)\s(?:.*\s)?linguist-generated(?!=false)", text)
        return [glob if glob.startswith("/") else f"*/{glob}" for glob in globs]
