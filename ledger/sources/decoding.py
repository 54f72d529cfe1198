"""JSON as other programs really write it: what can be read is, and the rest is named."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from typing import IO, TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec.json import Decoder

from ledger.sources.bookmarks import LineStream
from ledger.sources.records import Problem
from ledger.text.values import as_mapping

if TYPE_CHECKING:
    from ledger.sources.inputs import Input

T = TypeVar("T")

MAX_LINE_BYTES = 128 * 2**20
"""Lines with pasted images reach tens of megabytes."""

NO_BREAK_SPACE = "\xa0"
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
ANYTHING: Decoder[Any] = Decoder()
_ESCAPES = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


def decode(data: bytes, decoder: Decoder[T]) -> T:
    """Decodes past a BOM, bad UTF-8 and lone surrogates. Raises one of `UNREADABLE`."""
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError):
        whole = _ESCAPES.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data)
        return decoder.decode(whole.decode("utf-8-sig", errors="replace"))


def embedded_json(value: Any) -> Any:
    """The object or array that a string holds, or else the value as it is."""
    if not isinstance(value, str) or value.lstrip()[:1] not in ("{", "["):
        return value
    try:
        return decode(value.encode(), ANYTHING)
    except UNREADABLE:
        return value


def embedded_object(value: Any) -> dict[str, Any]:
    """The object that a value is, or that it holds as a string. Empty if there is none."""
    return as_mapping(embedded_json(value))


def reason(error: Exception) -> str:
    """Why decoding failed, in words that do not quote the data."""
    if isinstance(error, msgspec.ValidationError):
        return f"unexpected shape: {error}"
    return "nested too deeply" if isinstance(error, RecursionError) else "not valid JSON"


def json_lines(
    stream: IO[bytes] | LineStream, decoder: Decoder[T], problems: list[Problem], first: int = 1
) -> Iterator[tuple[int, T]]:
    """Each readable line with its number. The others are added to `problems`."""
    lines = iter(partial(stream.readline, MAX_LINE_BYTES), b"")
    for number, line in enumerate(lines, first):
        if len(line) == MAX_LINE_BYTES and not line.endswith(b"\n"):
            problems.append(Problem(number, f"longer than {MAX_LINE_BYTES // 2**20} MB"))
            del line
            any(rest.endswith(b"\n") for rest in lines)
            continue
        try:
            record = decode(line, decoder)
        except UNREADABLE as error:
            mid_write = not line.endswith(b"\n") and not isinstance(error, msgspec.ValidationError)
            if not mid_write and line.removeprefix(BOM_UTF8).strip():
                problems.append(Problem(number, reason(error)))
        else:
            yield number, record


def json_value(
    data: bytes, decoder: Decoder[T], problems: list[Problem], line: int | None = None
) -> T | None:
    """None if it cannot be read, and then the cause is added to `problems`."""
    try:
        return decode(data, decoder)
    except UNREADABLE as error:
        problems.append(Problem(line, reason(error)))
        return None


def json_document(input: "Input | None", decoder: Decoder[T], problems: list[Problem]) -> T | None:
    """As `json_value`, for a whole file that may be absent."""
    return json_value(input.read(), decoder, problems) if input else None


def text_lines(input: "Input") -> list[str]:
    """Of a history in Markdown, whose markers may have gained no-break spaces in a browser."""
    text = input.read().decode("utf-8-sig", errors="replace").replace(NO_BREAK_SPACE, " ")
    return text.replace("\r\n", "\n").split("\n" if "\n" in text else "\r")


def text_of(content: Any) -> str:
    """The text of a string, a content block, or a list of either."""
    if isinstance(content, str):
        return content
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return "\n".join([text for text in texts if text and isinstance(text, str)])
