"""The managed block of an instructions file. It works on bytes, so all others stay as they are.

The block has a part for each ledger that applied, under a comment that names it.
"""

import re
from collections.abc import Collection, Iterable

from ledger.text.formats import one_line
from ledger.text.markdown import code_blocks

BEGIN = "<!-- ledger:begin -->"
END = "<!-- ledger:end -->"

_MARKER = re.compile(rb"(?m)(?:^|(?<=\r)|(?<=\A\xef\xbb\xbf))[ \t]*(<!--\s*ledger:[^\r\n]*)")
_CONFLICT = re.compile(rb"(?m)^(?:<{7}|>{7}) ")
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_NOTICE = "<!-- Written by `ledger apply`. Changes between the markers are overwritten. -->"
_AUTHOR = re.compile(r"(?m)^[ \t]*<!-- From ledger (\w+) -->[ \t]*$")

Part = tuple[str, str]
"""An author's name, which release 0.1.0 left empty, and their Markdown."""


def find_block(content: bytes) -> tuple[int, int] | None:
    """The span between the markers. Raises `ValueError` unless there is one sound pair, or none."""
    if b"\0" in content:
        raise ValueError("it is not UTF-8 text")
    examples = [range(*span) for span in code_blocks(content.decode("latin-1"))]  # Keeps offsets.
    markers = [m for m in _MARKER.finditer(content) if not any(m.start() in e for e in examples)]
    if not markers:
        return None
    if [marker[1].rstrip() for marker in markers] != [BEGIN.encode(), END.encode()]:
        lines = ", ".join(str(content.count(b"\n", 0, m.start()) + 1) for m in markers)
        raise ValueError(f"its markers (line {lines}) are not one `{BEGIN}` and then one `{END}`")
    span = markers[0].end(), markers[1].start()
    if _CONFLICT.search(content, *span):
        raise ValueError("its block has a merge conflict")
    return span


def with_block(content: bytes, text: str) -> bytes:
    """A new block goes at the end. Its lines end as the file's first line does."""
    line_end = found[0] if (found := re.search(rb"\r\n?|\n", content)) else b"\n"
    inside = f"\n{text}".encode(errors="surrogateescape").replace(b"\n", line_end)
    if span := find_block(content):
        return content[: span[0]] + inside + content[span[1] :]
    gap = line_end * (1 if content.endswith((b"\n", b"\r")) else 2) if content else b""
    return content + gap + BEGIN.encode() + inside + END.encode() + line_end


def outside_block(content: bytes) -> bytes:
    start, end = find_block(content) or (0, 0)
    rest = content[:start] + content[end:]
    return rest.replace(BEGIN.encode(), b"").replace(END.encode(), b"")


def parts_in(content: bytes) -> list[Part]:
    start, end = find_block(content) or (0, 0)
    inside = re.sub(r"\r\n?", "\n", content[start:end].decode(errors="surrogateescape"))
    pieces = ["", *_AUTHOR.split(inside.replace(_NOTICE, ""))]
    return [(name, text.strip()) for name, text in zip(pieces[::2], pieces[1::2], strict=True)]


def block_of(parts: Iterable[Part]) -> str:
    texts = (
        f"<!-- From ledger {name} -->\n\n{text}" if name else text for name, text in parts if text
    )
    return "\n\n".join([_NOTICE, *texts]) + "\n"


def items_in(markdown: str) -> list[str]:
    return re.findall(r"(?m)^[-*] (.*\S)", markdown)


def without_items(markdown: str, items: Collection[str]) -> str:
    """A heading goes with the last of its items."""
    if not items:
        return markdown
    lines = (line for line in markdown.split("\n") if line[2:].rstrip() not in items)
    return re.sub(r"(?m)^## .*\s*(?=^## |\Z)", "", "\n".join(lines)).strip()


def visible(text: str) -> str:
    return _UNSEEN.sub("", text)


def inline(text: str) -> str:
    """One line that opens no comment, closes no block, and imports no file as `@path` would."""
    text = one_line(visible(text)).replace("<!--", "&lt;!--").replace("-->", "--&gt;")
    return re.sub(r"(`+)[^`]+\1|(?<!\S)(@[^\s`]+)", lambda m: f"`{m[2]}`" if m[2] else m[0], text)
