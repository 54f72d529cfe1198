"""What kind of file it is, told from its path or its first lines."""

import posixpath
import re
from collections.abc import Iterator

BANNER_CHARS = 500

_TEST = re.compile(
    r"(?:^|[/_.])(?:tests?|spec|testsuite)[/_.]|Tests?\.\w+$|^testing/"
    r"|(?:^|/)(?:conftest\.py$|__tests__/|[\w-]+-tests?/|e2e/|testutils?/)"
    r"|\.(?:test|spec)-d\.|(?:^|/)(?:test-d(?:ts)?|dts-tests?|fuzz|fuzz_targets)/|_fuzz\.\w+$"
)
_VENDORED = re.compile(r"(?:^|/)(?:_?vendor(?:ed)?|node_modules|third[_-]?party|\.yarn|Pods)/")
_TEST_SAMPLE = re.compile(r"(?:^|/)(?:testdata|_*(?:test[_-]?)?fixtures_*)/")
_GENERATED = re.compile(
    r"(?im)^\W{0,8}@generated\b|^.{0,48}generated\b.*\bdo not (?:edit|modify)"
    r'|^\.\\" .*generated (?:by|from)'
    r"""|^[#/*" ]+(?:.*@generated|.*do not edit(?! (?:below|above|between|the|these)\b)"""
    r"|(?:this \w+ (?:is|was) |code |automatically |auto-?)*generated (?:by|from|with|using)\b)"
)


def is_test(path: str) -> bool:
    """Whether it is a test, or is there for the tests."""
    return bool(_TEST.search(path))


def is_vendored(path: str) -> bool:
    """Return whether the path lies in a folder of third-party code."""
    return bool(_VENDORED.search(path))


def is_vendored_or_sample(path: str) -> bool:
    """Whether a file is another project's code or a test's sample, and not the repo's own."""
    return is_vendored(path) or bool(_TEST_SAMPLE.search(path))


def is_generated(text: str) -> bool:
    """Whether a file opens by saying that a program writes it."""
    return bool(_GENERATED.search(text, 0, BANNER_CHARS))


def parents(path: str) -> Iterator[str]:
    """Yield the folders above a relative path, nearest first."""
    while path := posixpath.dirname(path):
        yield path
