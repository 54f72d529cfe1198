"""Public functions and classes that have no tests."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import log2
from posixpath import basename

from ledger.analysis.code import reports
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.parsers.source import Source, Symbol
from ledger.analysis.code.project import Project
from ledger.analysis.protocol import Finding
from ledger.codebase.files import is_test
from ledger.text.formats import counted

# The languages in which a definition's visibility is read.
_LANGUAGES = ("python", "go", "javascript", "typescript")


def _public(project: Project) -> list[tuple[str, Symbol]]:
    return [
        (path, symbol)
        for path, source in project.product()
        if source.language in _LANGUAGES and not source.error and not _is_private(path)
        for symbol in source.symbols
        if symbol.public and not symbol.owner and symbol.kind != "variable"
        if symbol.name != "main" and not symbol.deprecated
        if source.language == "go" or symbol.noun != "type"
    ]


def _is_private(path: str) -> bool:
    return any(part[0] in "_." and part != "__init__.py" for part in path.split("/"))


def untested(code: Checkout) -> Iterator[Finding]:
    project = code.project
    coverage = reports.coverage(code)
    reached = _reached_by_tests(project)
    for path, symbol in _public(project):
        if symbol.kind == "class" and not any(
            each.owner == symbol.name and each.kind == "function" and each.length > 1
            for each in project.sources[path].symbols
        ):
            continue  # A bare type has no behaviour to test.
        share = reports.share_run(coverage.get(path, {}), symbol.line, symbol.end)
        if share == 0 or (share is None and symbol.name not in reached):
            users = _users(project, symbol)
            why = (
                "no test names it, or anything that uses it"
                if share is None
                else "none of it ran in the coverage report"
            )
            yield Finding(
                rule="untested",
                subject=symbol.name,
                title=f"Public {symbol.noun} `{symbol.name}` has no tests",
                action="Add a test that calls it.",
                path=path,
                line=symbol.line,
                observed=(symbol.header, f"{_reach(symbol, users)}; {why}"),
                score=round(2 * _weight(symbol, users), 1),
            )


def _reached_by_tests(project: Project) -> set[str]:
    """The words of the tests, then of each definition that those name, and so on.

    A module that tests import also runs its loose statements and registers what it decorates.
    """
    uses: dict[str, list[str]] = defaultdict(list)
    for source in project.sources.values():
        for symbol in source.symbols:
            uses[symbol.name] += symbol.uses
    tests = [path for path in project.sources if is_test(path)]
    imports = {
        path: [target for each in source.imports for target in project.resolver.targets(path, each)]
        for path, source in project.sources.items()
    }
    imported = {target for path, _ in project.product() for target in imports[path]}
    pending = [word for path in tests for word in project.sources[path].words]
    for path in _loaded_by(project, tests, imports):
        pending += _run_on_import(project.sources[path], is_plugin=path not in imported)
    reached = set()
    while pending:
        if (word := pending.pop()) not in reached:
            reached.add(word)
            pending += uses.get(word, ())
    return reached


def _loaded_by(project: Project, tests: list[str], imports: dict[str, list[str]]) -> set[str]:
    """Tests may also load a module by its name in a string, or run it as a program."""
    named = {word for path in tests for word in project.sources[path].words}
    pending = list(tests)
    for path in project.sources if tests else ():
        module = basename(path.removesuffix("/__init__.py")).partition(".")[0]
        if module in named or path.endswith(".go"):
            pending.append(path)
    found: set[str] = set()
    while pending:
        if (path := pending.pop()) not in found and path in imports:
            found.add(path)
            pending += imports[path]
    return found


def _run_on_import(source: Source, *, is_plugin: bool) -> Iterable[str]:
    """A plugin is a module that the product never imports. Its subclasses are found by type."""
    yield from source.loose
    for symbol in source.symbols:
        is_hook = symbol.name in ("main", "init", "setup")
        if is_hook or symbol.decorators or (is_plugin and symbol.bases):
            yield symbol.name


def _users(project: Project, symbol: Symbol) -> int:
    """Other files with its name. Where that is an everyday word, most would mean something else."""
    is_distinct = "_" in symbol.name or sum(map(str.isupper, symbol.name[1:])) > 0
    return max(project.files_using[symbol.name] - 1, 0) if is_distinct else 0


def _weight(symbol: Symbol, users: int) -> float:
    return log2(1 + symbol.length) * (1 + log2(1 + users))


def _reach(symbol: Symbol, users: int) -> str:
    named = f", named in {counted(users, 'other file')}" if users else ""
    return counted(symbol.length, "line") + named
