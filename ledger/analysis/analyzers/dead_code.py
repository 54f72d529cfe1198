"""Definitions that nothing names.

A name counts as used wherever it stands: in code, in a string, in settings or in a template. What
remains is reported unless a framework, a naming convention or an outside caller could reach it.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ledger.analysis.code import git_history
from ledger.analysis.code.checkout import Checkout
from ledger.analysis.code.parsers.source import Source, Symbol
from ledger.analysis.code.project import Project, is_sample, is_test_data
from ledger.analysis.protocol import Analyzer, Finding
from ledger.codebase.files import is_test
from ledger.codebase.programs import vocabulary
from ledger.text.formats import counted

# Any other decorator or base class may register what it is put on.
_INERT_DECORATORS = vocabulary("""staticmethod classmethod property cached_property cache lru_cache
    dataclass contextmanager asynccontextmanager total_ordering final wraps define frozen""")
_INERT_BASES = vocabulary("""object ABC ABCMeta Generic Protocol NamedTuple TypedDict Struct Enum
    IntEnum StrEnum Exception ValueError RuntimeError TypeError KeyError Warning UserWarning""")
_STANDARD_BASES = ("abc", "builtins", "enum", "msgspec", "typing", "typing_extensions")
_FOREIGN = "?"
_CALLED_BY_CONVENTION = re.compile(
    r"__\w+__$|_$|(?:main|init|setup|(?:lambda_)?handler|application|(?:create|make)_app)$"
    r"|pytest_|(?:read|write)(?:Object|Resolve|Replace)$|serialVersionUID$|Main$"
)
_COLLECTED_BY_TEST_RUNNERS = re.compile(
    r"(?i)test|(?:set|tear)_?(?:up|down)|benchmark|example|fuzz"
)
_READ_BY_A_FRAMEWORK = re.compile(
    r"(?:^|[/._])(?:settings|conf|config|gunicorn|setup|[aw]sgi|tasks|fabfile|hooks|urls|dodo)"
    r"(?:\.py$|/)|(?:^|/)(?:migrations|alembic)/"
)
_CALLED_BY_A_FRAMEWORK = re.compile(
    r"(?:^|[/._])(?:conf|gunicorn\w*|fabfile|hooks|dodo)(?:\.py$|/)|(?:^|/)(?:migrations|alembic)/"
)
_GO_APPLICATION = re.compile(r"(?:^|/)(?:internal|cmd)/")


def _unused(code: Checkout) -> Iterator[Finding]:
    project = code.project
    usage = _Usage(project)
    unused = [
        (path, symbol)
        for path, source in project.sources.items()
        if not (source.generated or source.error or is_sample(path) or is_test_data(path))
        if not path.endswith((".pyi", ".d.ts", ".rb", ".rake"))
        for symbol in source.symbols
        if usage.is_unnamed(path, symbol) and not usage.is_reachable(path, source, symbol)
    ]
    classes = {(path, symbol.name) for path, symbol in unused if symbol.kind == "class"}
    unused = [(path, symbol) for path, symbol in unused if (path, symbol.owner) not in classes]
    for (path, symbol), changed in zip(unused, git_history.last_changed(code, unused), strict=True):
        yield _finding(path, symbol, changed)


def _finding(path: str, symbol: Symbol, changed: str) -> Finding:
    """Reading names cannot prove that code is needless, so it never says to delete any."""
    age = f", last changed {changed}" if changed else ""
    return Finding(
        rule=f"unused-{symbol.kind}",
        subject=symbol.full_name,
        title=f"Unused {symbol.noun} `{symbol.full_name}`",
        action="Find out whether a call to it was lost, or something outside the repo uses it.",
        path=path,
        line=symbol.line,
        observed=(symbol.header, f"{counted(symbol.length, 'line')}{age}"),
        score=symbol.length,
    )


class _Usage:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.resolver = project.resolver
        self.mentions: Counter[str] = Counter()
        self.definers: dict[str, set[str]] = defaultdict(set)
        self.bases: dict[str, set[str]] = defaultdict(set)
        for path, source in project.sources.items():
            self.mentions.update(source.words)
            for symbol in source.symbols:
                self.mentions[symbol.name] -= symbol.own_mentions
                if source.language == "python" and not symbol.owner:
                    self.definers[symbol.name].add(path)
                if symbol.kind == "class":
                    self.bases[symbol.name].update(self._bases(path, source, symbol))
        self.methods = Counter(
            s.name for source in project.sources.values() for s in source.symbols if s.owner
        )
        self.affixes = tuple({a for source in project.sources.values() for a in source.affixes})
        self.registries = {
            symbol.owner
            for source in project.sources.values()
            for symbol in source.symbols
            if symbol.name == "__init_subclass__" or "__subclasses__" in source.words
        } - {""}
        self.called = {
            name for source in project.sources.values() for name in source.called_classes
        }
        self.called = self.called.union(*map(self._lineage, self.called))
        self.starred = {
            target
            for path, source in project.sources.items()
            for each in source.imports
            if each.names == ["*"] and path.endswith("__init__.py")
            for target in self.resolver.targets(path, each)
        }

    def is_unnamed(self, path: str, symbol: Symbol) -> bool:
        elsewhere = self.mentions[symbol.name]
        if elsewhere > 0 and not symbol.owner and path in self.definers.get(symbol.name, ()):
            # A module with a namesake of its own means that one, unless it imports this module.
            module = posixpath.basename(path.removesuffix("/__init__.py")).removesuffix(".py")
            for other in self.definers[symbol.name] - {path}:
                source = self.project.sources[other]
                if module not in source.words and not other.endswith(".pyi"):
                    own = sum(s.own_mentions for s in source.symbols if s.name == symbol.name)
                    elsewhere -= source.words.get(symbol.name, 0) - own
        return elsewhere <= 0 and symbol.name not in self.project.configured

    def is_reachable(self, path: str, source: Source, symbol: Symbol) -> bool:
        """Whether something could use it without naming it in this repo."""
        name = symbol.name
        if _CALLED_BY_CONVENTION.match(name) or symbol.deprecated:
            return True
        if symbol.public and name in self.project.documented:
            return True
        if symbol.owner and symbol.kind != "function":
            return True  # Fields and members are read by serializers and by position.
        if symbol.owner and self.methods[name] > 1:
            return True  # Types that share a method meet an interface.
        if is_test(path) and not _is_test_helper(symbol):
            return True
        if source.language != "python":
            return _is_reachable_in_other_language(path, source, symbol)
        if _is_registered(symbol) or name.startswith(self.affixes) or name.endswith(self.affixes):
            return True
        if symbol.owner:
            return self._is_reachable_method(symbol)
        is_package = path.endswith("/__init__.py") and self._is_published(path)
        if symbol.public and (is_package or path in self.starred):
            return True
        if symbol.kind == "class":
            return self._extends_a_framework(name) or bool(self._lineage(name) & self.registries)
        if symbol.kind == "variable" and symbol.public and not name.isupper():
            return True
        by_place = _CALLED_BY_A_FRAMEWORK if symbol.kind == "function" else _READ_BY_A_FRAMEWORK
        return symbol.public and bool(by_place.search(path))

    def _is_reachable_method(self, method: Symbol) -> bool:
        # A class that is private, or only ever handed over, has public methods for someone else.
        is_interface = method.owner not in self.called or method.owner in self.project.documented
        is_mangled = self.mentions[f"_{method.owner}{method.name}"] > 0
        return (
            (method.public and is_interface)
            or is_mangled
            or self._extends_a_framework(method.owner)
        )

    def _extends_a_framework(self, name: str) -> bool:
        return bool(self._lineage(name) - self.bases.keys() - _INERT_BASES)

    def _bases(self, path: str, source: Source, symbol: Symbol) -> Iterator[str]:
        """Their last names. One that only shares its name with a known class is `_FOREIGN`."""
        if _is_registered(symbol):
            yield _FOREIGN
        for base in symbol.bases:
            first, last = base.partition(".")[0], _last_name(base)
            is_foreign = any(
                each.module.partition(".")[0] not in ("", *_STANDARD_BASES)
                and not self.resolver.targets(path, each)
                for each in source.imports
                if first in each.names or first == each.module.partition(".")[0]
            )
            yield _FOREIGN if is_foreign or last == symbol.name else last

    def _is_published(self, path: str) -> bool:
        return path.endswith(".py") and self.resolver.is_packaged(path)

    def _lineage(self, name: str) -> set[str]:
        found: set[str] = set()
        pending = [name]
        while pending:
            new = self.bases.get(pending.pop(), set()) - found
            found |= new
            pending += new
        return found


def _is_test_helper(symbol: Symbol) -> bool:
    is_function = symbol.kind == "function" and not symbol.owner
    return is_function and not _COLLECTED_BY_TEST_RUNNERS.match(symbol.name)


def _is_registered(symbol: Symbol) -> bool:
    names = {_last_name(decorator.partition("(")[0]) for decorator in symbol.decorators}
    return not names <= _INERT_DECORATORS


def _is_reachable_in_other_language(path: str, source: Source, symbol: Symbol) -> bool:
    if source.language == "go":
        is_numbered = symbol.kind == "variable" and not re.search("=(?!.*iota)", symbol.header)
        is_shut_in = _GO_APPLICATION.search(path) and not symbol.owner
        return is_numbered or (symbol.public and not is_shut_in)
    is_global = source.language in ("javascript", "typescript") and not source.imports
    return symbol.public or is_global or bool(symbol.decorators)


def _last_name(dotted: str) -> str:
    return re.split(r"[.=]", dotted)[-1].strip()


ANALYZER = Analyzer(in_code=(_unused,), brings=("syntax",))
