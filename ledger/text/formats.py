"""Small pieces that all renderings share."""

from collections.abc import Iterable, Sequence
from datetime import datetime

SHORT_ID_CHARS = 8


def short(id: str) -> str:
    """An id as people type it. Only one that starts with random characters can be cut."""
    start = id[:SHORT_ID_CHARS]
    return start if start.isalnum() and ":" not in id and "_" not in id else id


def one_line(text: str, max_chars: int | None = None) -> str:
    """Collapse whitespace, and shorten to `max_chars`, at a word's end if possible."""
    line = " ".join(text.split())
    if max_chars is None or len(line) <= max_chars:
        return line
    whole_words = line[:max_chars].rpartition(" ")[0]
    return (whole_words if len(whole_words) > max_chars // 2 else line[: max_chars - 1]) + "…"


def quoted(text: str, max_chars: int | None = None) -> str:
    """One line in quotation marks that the text cannot close."""
    return "“" + one_line(text, max_chars).replace("“", '"').replace("”", '"') + "”"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as "1 fact" or "1,200 facts"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """Join the first `most` names, and say how many more there are."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def day(time: datetime | None) -> str:
    """Format a time as its date, or "undated"."""
    return f"{time:%Y-%m-%d}" if time else "undated"


def minute(time: datetime | None) -> str:
    """Format a time to the minute, or "undated"."""
    return f"{time:%Y-%m-%d %H:%M}" if time else "undated"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, one line a row, so that it reads well and also suits grep and cut."""
    cells = [
        [one_line("" if cell is None else str(cell)) for cell in row] for row in (header, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in cells
    )
