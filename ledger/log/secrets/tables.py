"""Finds the secrets in a column whose heading names them."""

import re

from ledger.log.secrets.names import Name
from ledger.log.secrets.values import (
    BREAK,
    LINE,
    CandidateValue,
    Found,
    Span,
    is_random,
    line_before,
    line_end,
)

_HEADING = r"""[\w "'`*\\()/.#+→-]{0,40}"""
_SEPARATORS = (r"\|", "│", r"\t|\\+t", ",", ";", "  +")


def column(text: str, start: int, found: Found) -> list[Span] | None:
    """In CSV, Markdown, or the output of a database client."""
    name = Name(text, start, found.start())
    if not (name.is_label() and (name.may_be_key() or name.purpose.endswith("api"))):
        return None
    left, at = line_before(text, start), line_end(text, start)
    heading = left + text[start:at]
    separator = next((each for each in _SEPARATORS if re.search(each, heading.strip())), None)
    if separator is None:
        return None
    headings = re.split(separator, heading)
    if not all(re.fullmatch(_HEADING, cell.strip()) and len(cell.split()) < 4 for cell in headings):
        return None
    if sum(bool(cell.strip()) for cell in headings) < 2:
        return None
    number = len(re.split(separator, left)) - 1
    spans = []
    rows, cells = re.compile(rf"{BREAK}((?:(?!\r|\\+r\\){LINE})*+)"), re.compile(separator)
    at -= len(heading) - len(re.sub(r"(?:\r|\\+r)$", "", heading))
    while (row := rows.match(text, at)) and row[1]:
        at = row.end()
        gaps = list(cells.finditer(text, row.start(1), at))
        if not row[1].strip("-+=|:─┼├┤ "):
            continue
        if len(gaps) != len(headings) - 1:
            break
        first = gaps[number - 1].end() if number else row.start(1)
        cell = text[first : gaps[number].start() if number < len(gaps) else at]
        word = cell.strip(" \\\"'`")
        if _is_secret(name, word):
            spans.append((first + cell.index(word), first + cell.index(word) + len(word)))
    return spans


def inserted(text: str, start: int, found: Found) -> list[Span] | None:
    """In the rows of an `INSERT` that names its columns."""
    statement = re.compile(r"(?i)[^()]{1,80}\(([^()]{1,600})\)(?:\s|\\+n)*values").match(
        text, found.start()
    )
    if not statement:
        return None
    columns = statement[1].lower().split(",")
    secret = r"(?:passw(?:or)?d|pwd|pass|secret|token|api_?key)\W*$"
    spans: list[Span] = []
    at = statement.end()
    cell = re.compile(
        r"""(?:\s|\\+n)*(?:N?'((?:[^']|'')*+)'|\\*"([^"\\]*)\\*"|(?:[^,()]|\([^()]*\))*)\s*[,)]"""
    )
    while row := re.compile(r"(?:[\s,]|\\+n)*\(").match(text, at):
        at = row.end()
        for heading in columns:
            if not (item := cell.match(text, at, at + 2_000)):
                return spans
            at = item.end()
            if (
                item.lastindex
                and re.search(secret, heading)
                and CandidateValue(f"'{item[item.lastindex]}'", 0).is_literal()
            ):
                spans.append(item.span(item.lastindex))
    return spans


def _is_secret(name: Name, word: str) -> bool:
    value = CandidateValue(f"'{word}'", 0)
    if not value.is_chosen() or (re.search(r"[(\[{]|^\w+_\w+$", word) and not is_random(word)):
        return False
    return name.is_password() or value.is_unmistakable() or (len(word) >= 16 and is_random(word))
