"""Exports that are one JSON array, too large to hold in memory."""

import json
import re
from collections.abc import Iterator
from io import TextIOWrapper
from typing import IO, TypeVar

from msgspec.json import Decoder

from ledger.sources.decoding import MAX_LINE_BYTES, UNREADABLE, decode, reason
from ledger.sources.records import Problem

T = TypeVar("T")

CONVERSATIONS_OPENING = r'\[|\{[^\[]{0,2000}?"conversations"\s*:\s*\[|'
"""For `json_items`: an array, an array under this key, or a single object."""

_CHUNK_CHARS = 4 * 2**20
_GAP = re.compile(r"[\s,]*")
_find_end = json.JSONDecoder().raw_decode


def json_items(
    stream: IO[bytes], decoder: Decoder[T], problems: list[Problem], opening: str = r"\[|"
) -> Iterator[T]:
    """The items of a huge array one at a time, or the objects of a file that is no array.

    `opening` matches all that comes before the first item.
    """
    text = TextIOWrapper(stream, encoding="utf-8-sig", errors="replace", newline="")
    buffer = text.read(_CHUNK_CHARS).lstrip()
    at = opened.end() if (opened := re.match(opening, buffer)) else 0
    in_array, number = at > 0, 1
    while True:
        at = _GAP.match(buffer, at).end()  # type: ignore[union-attr]
        if buffer[at : at + 1] == "]":
            return
        try:
            end = _find_end(buffer, at)[1]
        except (ValueError, RecursionError) as error:
            left_chars = len(buffer) - at
            if _is_cut_short(error) and left_chars < MAX_LINE_BYTES:
                if more := text.read(max(_CHUNK_CHARS, left_chars)):
                    buffer, at = buffer[at:] + more, 0
                    continue
                cause = "damaged or cut short"
            else:
                cause = "too large" if _is_cut_short(error) else reason(error)
            if left_chars or in_array:
                problems.append(Problem(None, f"unreadable from item {number} on: {cause}"))
            return
        try:
            yield decode(buffer[at:end].encode(), decoder)
        except UNREADABLE as error:
            problems.append(Problem(None, f"item {number}: {reason(error)}"))
        at, number = end, number + 1


def _is_cut_short(error: Exception) -> bool:
    return isinstance(error, json.JSONDecodeError) and (
        error.msg.startswith("Unterminated") or len(error.doc) - error.pos <= len(r"\u0000\u0000")
    )
