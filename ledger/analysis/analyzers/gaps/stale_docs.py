"""Finds where the manual names a file, symbol or task that the checkout does not have.

Docs also name their readers' files and other projects' functions. So a name counts only if the
repo once had it, or if the text places it in a folder, module or task file that the repo has.
"""

import builtins
import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from ledger.analysis.code import git_history
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.parsers.parse import WORD
from ledger.analysis.code.parsers.source import Import
from ledger.analysis.code.project import is_manual
from ledger.analysis.protocol import Finding
from ledger.codebase.files import is_test, parents
from ledger.codebase.symbols import is_source
from ledger.memory.staleness.mentions import mentions
from ledger.text.formats import one_line
from ledger.text.markdown import replace_code_blocks

MAX_LINE_CHARS = 2000
QUOTE_CHARS = 160

_DELETED = "git shows that it was deleted or moved"
_DEAD_LINK = "the link leads nowhere"
_SPAN = re.compile(r"`+~?([^`]+)`")
# In reStructuredText, these backticks hold a label, a title or a link's text, and no code.
_REFERENCE = re.compile(
    r"(?:\.\. _|[:{](?:ref|doc|term|option)[:}])`[^`]+`|(?<![`\w])`[\w.]+`__?(?!\w)"
)
_LINK = re.compile(r"\]\(([^\s()#?:<{]+\.\w+)(?:#[^)]*)?\)")
_DIRECTIVE = re.compile(r"\.\. auto(?:class|function|method|exception|data):: ([\w.]+)")
_FROM_IMPORT = re.compile(r"^[\s>]*from ([\w.]+) import (\w+(?:, \w+)*)")
_PATH = re.compile(r"(?:\./)?([\w.-]+(?:/[\w.-]+)*(?:\.\w+|/))(?::\d+)?")
_SYMBOL = re.compile(r"((?:\w+\.)*)([A-Za-z_]\w+)(\(.*\))?")
_LIKE_CODE = re.compile(r"[^\W_]_\w|[a-z][A-Z]")
_TASK = re.compile(r"^[\s$]*((?:make|just|(?:npm|mise) run) \w[\w:-]*)(?![\w=./:-])")
_SCRIPT = re.compile(
    r"^[\s$]*(?:uv run )?(?:(?:python3?|bash|sh|node) |\./)([\w.-]+/[\w./-]+\.\w+)"
)
_OF_THE_PAST = re.compile(
    r"(?i)\b(?:removed|deprecat\w+|renamed|previous\w*|older|formerly|replaced|until|no longer)\b"
)
_TO_BE_MADE = re.compile(
    r"(?i)\b(?:your|example|new|creat\w+|add|generat\w+|writ\w+|sav\w+|called|named|will)\b[^.]{0,40}$"
    r"|\be\.g\.\W*$"
)
_SUPPOSED = re.compile(r"(?i)\b(?:would|suppose|imagine)\b[^.]*$")
_DENIED = re.compile(r"(?i)\b(?:not|no|never|unlike|instead of|rather than)(?: [\w-]+){0,3} *$")
_PLACEHOLDER = re.compile(
    r"(?i)(?:^|[/_.-])(?:my|your|(?:foo|bar|xxx|example|name|yyyy|nn+)(?:$|[/_.(-]))"
)
_FOR_CONTRIBUTORS = re.compile(
    r"(?i)(?:^|/)(?:readme|contributing|agents|claude|gemini|develop|hacking)"
)


class _Claim(NamedTuple):
    """`why` it is thought gone. If that is empty, only the history can tell.

    It `is_doubtful` if the text may well mean another project's function.
    """

    sort: str
    name: str
    why: str = ""
    is_doubtful: bool = False


def stale_docs(code: Checkout) -> Iterator[Finding]:
    checker = _Checker(code)
    found: dict[tuple[str, _Claim], tuple[int, str]] = {}
    for path in code.project.texts:
        if is_manual(path) and not is_test(path):
            for number, line, claim in checker.missing(path):
                found.setdefault((path, claim), (number, line))
    unsure = {_bare(claim.name) for _, claim in found if claim.sort == "symbol"}
    once = git_history.once_defined(code, unsure)
    for (path, claim), (number, line) in found.items():
        was = once.get(_bare(claim.name)) if claim.sort == "symbol" else None
        why = f"it was defined in {was}" if was else claim.why
        if why:
            yield Finding(
                rule=f"missing-{claim.sort}",
                subject=claim.name,
                title=f"`{path}` names `{claim.name}`, which does not exist",
                action="Correct the text, or remove it.",
                severity="medium" if was or _is_sure(path, claim) else "low",
                path=path,
                line=number,
                observed=(one_line(line, QUOTE_CHARS), why),
                score=1 + bool(was) + bool(_FOR_CONTRIBUTORS.search(path)),
            )


def _is_sure(doc: str, claim: _Claim) -> bool:
    """A page for users, as a README also is, may mean their own files, functions and tasks."""
    is_internal = _FOR_CONTRIBUTORS.search(doc) and "readme" not in doc.lower()
    is_own = claim.name.endswith(".md") or (claim.sort == "symbol" and "." in claim.name)
    # A function that the repo never had may be a library's, on any page.
    is_placed = bool(is_internal) and claim.sort != "symbol"
    return is_own or is_placed or claim.why in (_DELETED, _DEAD_LINK)


def _bare(name: str) -> str:
    return name.rpartition(".")[2]


class _Checker:
    def __init__(self, code: Checkout) -> None:
        self.code = code
        self.resolver = code.project.resolver
        self.deleted = git_history.deleted_files(code)
        self.deleted |= {folder for path in self.deleted for folder in parents(path)}
        self.words = code.project.files_using.keys() | code.project.configured | set(dir(builtins))
        self.words |= {word for path in code.files for word in WORD.findall(path)}
        self.tasks: dict[str, set[str]] = {}
        for target in code.tree.targets:
            self.tasks.setdefault(target.owner, set()).add(target.name)

    def missing(self, doc: str) -> Iterator[tuple[int, str, _Claim]]:
        text = self.code.text(doc)
        own = set(re.findall(r"\b(?:def|class|func|function) (\w+)", text))
        prose = replace_code_blocks(text, lambda block: "\n" * block.count("\n")).split("\n")
        for number, (above, line) in enumerate(pairwise(["", *text.split("\n")]), 1):
            if len(line) <= MAX_LINE_CHARS:
                claims = [
                    *self._in_code(doc, line),
                    *self._in_prose(doc, prose[number - 1], above[-MAX_LINE_CHARS:]),
                ]
                for claim in filter(None, claims):
                    is_example = claim.is_doubtful and re.search(rf"(?<!`){claim.name}", text)
                    if not (is_example or _bare(claim.name) in own):
                        yield number, line, claim

    def _in_code(self, doc: str, line: str) -> Iterator[_Claim | None]:
        if named := _DIRECTIVE.search(line):
            yield self._symbol(doc, named[1])
        elif imported := _FROM_IMPORT.match(line):
            yield from (
                self._member(imported[1], name, is_code=True) for name in imported[2].split(", ")
            )
        elif script := _SCRIPT.match(line):
            yield self._path(doc, script[1])
        elif (task := _TASK.match(line)) and re.fullmatch(
            r"\s*(?:[#-].*|\w+=.*)?", line[task.end() :]
        ):
            yield self._task(doc, task[1])

    def _in_prose(self, doc: str, line: str, above: str) -> Iterator[_Claim | None]:
        line = _REFERENCE.sub("", line)
        for link in _LINK.findall(_SPAN.sub("", line)) if "](" in line else ():
            yield self._link(doc, unquote(link))
        for span in _SPAN.finditer(line):
            claim = next(self._in_code(doc, span[1]), None)
            claim = claim or self._path(doc, span[1]) or self._symbol(doc, span[1])
            if not claim or _OF_THE_PAST.search(_SPAN.sub("", line)):
                continue
            if claim.sort == "file" and _TO_BE_MADE.search(line[: span.start()]):
                continue
            lead = _SPAN.sub("", f"{above} {line[: span.start()]}".replace("``", "`"))
            if _DENIED.search(" ".join(lead.split())):
                continue
            if claim.sort == "file" and _SUPPOSED.search(lead):
                continue
            if claim.is_doubtful and line[: span.start()].endswith("'s "):  # Someone else's.
                continue
            # This leaves out examples, and what the text itself says is gone.
            if any(meant.name in claim.name for meant in mentions(line.replace("``", "`"))):
                yield claim

    def _link(self, doc: str, link: str) -> _Claim | None:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(doc), link))
        # Sites are built with other roots, and with files of their own.
        is_in_repo = path in self.deleted or path.endswith(".md") or is_source(path)
        if not is_in_repo or path.startswith(("/", "..")) or self.code.tree.ending_in(link):
            return None
        return None if self._exists(path) else _Claim("file", link, _DEAD_LINK)

    def _path(self, doc: str, span: str) -> _Claim | None:
        if not (named := _PATH.fullmatch(span)) or _PLACEHOLDER.search(span):
            return None
        path = named[1].rstrip("/")
        is_code = is_source(path) or path.endswith((".sh", ".md"))
        is_telling = "/" in path or (is_code and _FOR_CONTRIBUTORS.search(doc))
        is_beside = self.code.tree.has(posixpath.join(posixpath.dirname(doc), path))
        if ".." in path or not is_telling or is_beside or self.code.tree.ending_in(path):
            return None
        folder = posixpath.dirname(path)
        if any(f"/{gone}".endswith(f"/{path}") for gone in self.deleted):
            why = _DELETED
        elif is_code and path.partition("/")[0] in self.code.tree.folders and path[0] != ".":
            why = f"{folder}/ has no such file"
        else:
            return None
        is_made_at_run_time = not is_code and self.words.issuperset(re.findall(r"\w+", path))
        return None if is_made_at_run_time or self._exists(path) else _Claim("file", path, why)

    def _symbol(self, doc: str, span: str) -> _Claim | None:
        if not (named := _SYMBOL.fullmatch(span)) or _PLACEHOLDER.search(span):
            return None
        owner, name, is_call = named[1].rstrip("."), named[2], bool(named[3])
        if owner and (claim := self._member(owner, name, is_code=is_call)):
            return claim
        if name in self.words or not (is_call or _LIKE_CODE.search(name)):
            return None
        is_call = is_call and not name.isupper()  # As SQL and spreadsheets write theirs.
        is_for_readers = not _FOR_CONTRIBUTORS.search(doc)
        if is_call and not owner and (not is_for_readers or "_" in name.strip("_")):
            return _Claim("symbol", name, "no source file has that name", is_for_readers)
        return _Claim("symbol", named[1] + name)

    def _member(self, module: str, name: str, *, is_code: bool) -> _Claim | None:
        targets = self.resolver.targets("doc.py", Import(module, 0, [name]), from_outside=True)
        source = self.code.project.sources.get(targets[0]) if targets else None
        if source is None or name in self.words or self.code.tree.ending_in(f"{module}.{name}"):
            return None
        if "__getattr__" in source.words or any(each.names == ["*"] for each in source.imports):
            return None
        why = f"{targets[0]} has no `{name}`" if is_code or _LIKE_CODE.search(name) else ""
        return _Claim("symbol", f"{module}.{name}", why)

    def _task(self, doc: str, command: str) -> _Claim | None:
        runner, *_, name = command.split()
        known = self.tasks.get(runner)
        if not known or name in known or not _FOR_CONTRIBUTORS.search(doc):
            return None
        if runner == "make" and any(
            re.search(r"(?m)^(?:%|-?include |\$\(.*\):)", self.code.text(path))
            for path in self.code.tree.ending_in("Makefile")
        ):
            return None
        return _Claim("task", command, f"no {runner} task has that name")

    def _exists(self, path: str) -> bool:
        tree = self.code.tree
        return tree.has(path) or path == "." or tree.is_ignored(path)
