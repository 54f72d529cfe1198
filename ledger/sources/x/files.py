"""The `data/*.js` files of an X archive: an assignment of a JSON array, which is never run."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from ledger.sources.arrays import json_items
from ledger.sources.decoding import ANYTHING, reason
from ledger.sources.inputs import Input
from ledger.sources.records import Problem
from ledger.sources.sample import Sample

T = TypeVar("T")

_NAME = re.compile(rb"window\.YTD\.(\w+)\.part\d+\s*=")
_OPENING = r"[^=]*=\s*\[?"


def data_name(sample: Sample) -> str | None:
    """What the file says it holds, such as `deleted_tweets`."""
    named = _NAME.match(sample.head)
    return named[1].decode() if named else None


def entries(input: Input, shape: type[T], problems: list[Problem]) -> Iterator[T]:
    """Each entry, out of its wrapper such as `{"tweet": ...}`."""
    with input.open() as stream:
        for number, item in enumerate(json_items(stream, ANYTHING, problems, _OPENING), 1):
            wrapped: Any = next(iter(item.values()), None) if isinstance(item, dict) else None
            try:
                yield msgspec.convert(
                    wrapped if isinstance(wrapped, dict) and len(item) == 1 else item, shape
                )
            except msgspec.ValidationError as error:
                problems.append(Problem(None, f"item {number}: {reason(error)}"))


def sibling_entries(input: Input, stem: str, shape: type[T]) -> Iterator[T]:
    """The entries of all parts of another file. Reading that file reports its problems."""
    for name in input.listing():
        if re.fullmatch(rf"{stem}(-part\d+)?\.js", name) and (sibling := input.sibling(name)):
            yield from entries(sibling, shape, [])
