"""Cleans text and cuts it to a bound."""

import re

from ledger.log.redaction import redact, redact_spans
from ledger.text.memory_tag import MEMORY_TAG

_APPLIED_BLOCK = re.compile(r"<!-- ledger:begin -->.*?<!-- ledger:end -->", re.DOTALL)
_ANSI = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
ERROR_WORDS = (
    *("error", "fail", "fatal", "panic", "exception", "traceback", "denied", "not found"),
    *("cannot", "undefined", "no such"),
)
_MAX_ERROR_LINE_CHARS = 240
_WORD_CHARS = bytes(range(ord("!"), ord("~") + 1)).decode()  # All of ASCII that is visible.


def without_spans(text: str, *tags: str) -> str:
    """Removes each `<tag ...>...</tag>`. A tag that is never closed is only being talked about."""
    for tag in tags:
        if f"</{tag}>" not in text:
            continue
        *closed, rest = text.split(f"</{tag}>")
        opening = re.compile(rf"<{re.escape(tag)}(?: [^<>\n]*)?>")
        kept = []
        for piece in closed:
            opened = opening.search(piece)
            kept.append(piece[: opened.start()] if opened else f"{piece}</{tag}>")
        text = "".join(kept) + rest
    return text


def clean(text: str) -> str:
    """Without ledger's own context, terminal colours or surrounding space."""
    if "<" in text:
        text = _APPLIED_BLOCK.sub("", without_spans(text, MEMORY_TAG))
    if f"&lt;/{MEMORY_TAG}" in text:  # As some hosts escape it.
        text = without_spans(re.sub(rf"&lt;(/?{MEMORY_TAG})&gt;", r"<\1>", text), MEMORY_TAG)
    if "\x1b" in text:
        text = _ANSI.sub("", text)
    return text.strip()


def start_of(text: str, limit_chars: int) -> str:
    """The start of a text, for where the rest is of no use."""
    if len(text) <= limit_chars:
        return text
    text = redact_spans(text)
    return text if len(text) <= limit_chars else f"{_head(text, limit_chars - 1)}…"


def excerpt(text: str, limit_chars: int) -> str:
    """The start and end of a text, and the lines between them that report errors."""
    if len(text) <= limit_chars:
        return text
    text = redact_spans(text)
    if len(text) <= limit_chars:
        return text
    third = limit_chars // 3
    head = _head(text, third)
    start, end = text.find("\n", len(head)), text.find("\n", -third)
    errors = _error_lines(text[start : end if end > 0 else None], third) if start >= 0 else ""
    tail = _tail(text, limit_chars - len(head) - len(errors) - len("\n…\n") * 2)
    errors = "\n".join(line for line in errors.split("\n") if line not in tail)
    return "\n…\n".join([head, errors, tail] if errors else [head, tail]).strip()


def _head(text: str, limit_chars: int) -> str:
    """Ends at a line if it can, and never inside a word: half a secret would go unrecognised."""
    end = text.rfind("\n", limit_chars // 2, limit_chars + 1)
    return text[:end] if end > 0 else text[:limit_chars].rstrip(_WORD_CHARS)


def _tail(text: str, limit_chars: int) -> str:
    """Starts at a line if it can: a secret is often known only by the words in front of it."""
    start = text.find("\n", -limit_chars - 1)
    if start >= 0:
        return text[start + 1 :]
    return redact(text[-limit_chars * 2 :])[-limit_chars:].lstrip(_WORD_CHARS).lstrip()


def _error_lines(text: str, limit_chars: int) -> str:
    # Bytes are lowered and searched several times faster than text that is not all ASCII.
    lowered = text.encode(errors="replace").lower()
    words = [word for word in map(str.encode, ERROR_WORDS) if word in lowered]
    if not words:
        return ""
    reports_error = re.compile(b"|".join(words)).search
    kept: dict[str, None] = {}
    for line, lowered_line in zip(text.split("\n"), lowered.split(b"\n"), strict=True):
        if reports_error(lowered_line) and line not in kept:
            line = start_of(line, _MAX_ERROR_LINE_CHARS)
            limit_chars -= len(line) + 1
            if limit_chars < 0:
                break
            kept[line] = None
    return "\n".join(kept)
