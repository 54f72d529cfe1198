"""A checkout as the code analyzers see it: its sources, its other texts and its past."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Protocol, TypeVar

from ledger.analysis.code.imports import Resolver
from ledger.analysis.code.manifests import Manifest, read_manifests
from ledger.analysis.code.parsers.parse import WORD, read_source
from ledger.analysis.code.parsers.source import Source
from ledger.codebase.files import is_test
from ledger.codebase.symbols import is_source
from ledger.codebase.trees import Tree
from ledger.text.markdown import code_blocks

_DOC = re.compile(r"(?i)\.(?:md|mdx|rst|adoc)$|(?:^|/)(?:docs?/.*\.txt|readme)$")
# These tell of the past or of a plan, so they rightly name what does not exist.
_RECORD = re.compile(
    r"(?i)change|history|news|release|upgrad|migrat|deprecat|whatsnew|roadmap|proposal|archive"
    r"|brainstorm|research|postmortem|retrospective|(?:^|/)(?:v|version-)?\d+(?:\.\d+)+/"
    r"|(?:^|/)(?:notes|ux)/|analysis\.|audit\.|investigation"
    r"|(?:^|[/_-])(?:adrs?|rfcs?|plans?|specs?|designs?|blog|posts|requirements)[/_.-]"
    r"|(?:^|/)(?:examples?|tutorials?|templates)/"  # These tell of the reader's project.
    r"|(?:^|/)\.(?!github/)[^/]+/(?!(?:claude|agents|gemini)\.md|rules/)"  # A tool's papers.
    r"|\d{4}-\d\d|(?:^|/)[a-z]{1,3}-?\d{3,}"
)
_SAMPLE = re.compile(
    r"(?:^|/)_*(?:docs?|examples?|samples?|demos?|tutorials?|templates|generated|bench\w*|contrib"
    r"|extras)_*/"
)
_OPAQUE = re.compile(
    r"(?i)(?:\.(?:lock|sum|svg|map|pot?|mo|png|jpe?g|gif|ico|webp|pdf|woff2?|ttf|gz|zip|bin|csv)"
    r"|lock\.(?:json|yaml)|(?:^|/)(?:coverage|junit)[^/]*)$"
)
_SET_AS_CODE = re.compile(r"(?m)`[^`\n]+`|^(?: {4}|\t|#|\.\. |>>> ).*|\.\w+|\b\w+\(|\bimport .*")


def is_doc(path: str) -> bool:
    """Return whether the path is that of a documentation file."""
    return bool(_DOC.search(path))


def is_manual(path: str) -> bool:
    """Whether it is a document that describes the project as it is today."""
    return is_doc(path) and not _RECORD.search(path)


def is_test_data(path: str) -> bool:
    """Whether it lies among the tests, in a folder of theirs, and is no test."""
    is_nested = re.search(r"(?:^|/)tests?/.+/", path)
    return bool(is_nested) and not re.search(r"(?:^|[_.-]|conf)test", path.rpartition("/")[2])


def is_sample(path: str) -> bool:
    """Return whether the path is in a folder of docs, examples, templates or the like."""
    return bool(_SAMPLE.search(path))


T = TypeVar("T")


class ProjectFiles(Protocol):
    """What a project reads of the `Checkout` that owns it."""

    @property
    def tree(self) -> Tree: ...

    @property
    def files(self) -> list[str]: ...

    def text(self, path: str) -> str: ...

    def each(
        self, name: str, kind: type[T], paths: Iterable[str], read: Callable[[str, str], T]
    ) -> dict[str, T]: ...


class Project:
    """The analyzers of one run share one, as `code.project`."""

    def __init__(self, checkout: ProjectFiles) -> None:
        self.checkout = checkout

    @cached_property
    def sources(self) -> dict[str, Source]:
        paths = filter(is_source, self.checkout.files)
        return self.checkout.each("sources", Source, paths, read_source)

    @cached_property
    def manifests(self) -> list[Manifest]:
        return read_manifests(self.checkout.files, self.checkout.text)

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.checkout.tree, self.manifests)

    def product(self) -> Iterator[tuple[str, Source]]:
        """The sources that people wrote, other than tests, examples and type stubs."""
        for path, source in self.sources.items():
            is_stub = path.endswith((".pyi", ".d.ts"))
            if not (source.generated or is_stub or is_test(path) or is_sample(path)):
                yield path, source

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        """The words of each file that is not source, such as docs, settings and templates."""
        paths = (p for p in self.checkout.files if not is_source(p) and not _OPAQUE.search(p))
        return self.checkout.each("texts", list[str], paths, _words)

    @cached_property
    def files_using(self) -> Counter[str]:
        """For each word, how many sources have it."""
        return Counter(word for source in self.sources.values() for word in source.words)

    @cached_property
    def documented(self) -> set[str]:
        """The words of the manual, and the public names of the modules that it includes whole."""
        manual = [path for path in self.texts if is_manual(path)]
        # A plain word may be prose, so it counts only where it is set as code.
        words = {word for path in manual for word in self.texts[path] if not _is_plain(word)}
        for path in manual:
            text = self.checkout.text(path)
            blocks = [text[start:end] for start, end in code_blocks(text)]
            words.update(WORD.findall(" ".join(blocks + _SET_AS_CODE.findall(text))))
        included = {
            module.replace(".", "/")
            for path in manual
            for module in re.findall(
                r"(?:automodule::|(?m:^):::) +([\w.]+)", self.checkout.text(path)
            )
        }
        tails = tuple(f"/{module}{end}" for module in included for end in (".py", "/__init__.py"))
        whole = (source for path, source in self.sources.items() if f"/{path}".endswith(tails))
        return words | {s.name for source in whole for s in source.symbols if s.public}

    @cached_property
    def configured(self) -> set[str]:
        """The words of settings, manifests, templates and scripts, which may name code to run."""
        return {word for path, words in self.texts.items() if not is_doc(path) for word in words}


def _is_plain(word: str) -> bool:
    return word.isalpha() and word.islower()


def _words(path: str, text: str) -> list[str]:
    return [] if "\0" in text else sorted(set(WORD.findall(text)))
