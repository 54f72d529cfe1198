"""Markdown and text notes. Plain text has no mark of its own, so here the name decides."""

import re
from collections.abc import Iterator
from io import BytesIO, TextIOWrapper

from ledger.errors import InvalidInputError
from ledger.log.redaction import redact
from ledger.schemas.documents import DocumentRecorded
from ledger.sources import keys
from ledger.sources.inputs import MAX_NOTE_BYTES, NOTE_SUFFIXES, Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.text import clean, start_of
from ledger.sources.times import parse_time

MAX_PART_CHARS = 16_000
_MAX_TITLE_CHARS = 200
_MIN_BYTES_PER_NUL = 20
"""Text may hold a stray NUL. UTF-16 and most binary files are full of them."""

_AGENT_FOLDERS = frozenset(
    {".claude", ".codex", ".copilot", ".gemini", ".hermes", ".pi", ".qwen", "tool-results"}
    | {".cline", ".cursor", "globalStorage"}
)
_KNOWLEDGE_FOLDERS = ("global", "repos", "agents")
_EXPORT_MARKS = ("conversations.json", "conversations-000.json", "manifest.js", "data/manifest.js")
_GAPS = ("\n#", "\n\n", "\n", " ")
_TITLE = re.compile(r"^(?:# +|title: *[\"']?)(.*[^\s\"'])", re.MULTILINE)


def claims(sample: Sample) -> bool:
    input = sample.input
    is_text = sample.head.count(0) * _MIN_BYTES_PER_NUL < len(sample.head)
    named = input.place.suffix.lower() in NOTE_SUFFIXES
    return (
        named and is_text and not _is_knowledge(input) and (input.explicit or not _is_aside(input))
    )


def read(input: Input) -> Iterator[Record]:
    with input.open() as stream:
        data = stream.read(MAX_NOTE_BYTES + 1)
    if len(data) > MAX_NOTE_BYTES:
        raise InvalidInputError(
            f"{input.name} is over {MAX_NOTE_BYTES // 2**20} MB, too large for a note.", "Split it."
        )
    text = TextIOWrapper(BytesIO(data), encoding="utf-8-sig", errors="replace").read()
    if text.count("\ufffd") > data.count("\ufffd".encode()):
        yield Problem(None, "not UTF-8: some characters were replaced; save it as UTF-8")
    text = redact(clean(text))  # Before it is cut, so that no secret lies across two parts.
    heading = _TITLE.search(text[:MAX_PART_CHARS])
    title = heading[1] if heading else input.name.rpartition("/")[2].rpartition(".")[0]
    document, stat, line = keys.digest(input.name), input.path.stat(), 1
    for number, part in enumerate(_parts(text)):
        yield DocumentRecorded(
            key=f"note:{document}:{number}",
            # Unlike the modification time, this also grows when an older version is put back.
            revision=stat.st_ctime_ns // 1000,
            time=parse_time(stat.st_mtime),
            document=document,
            path=input.name,
            text=part,
            title=start_of(title, _MAX_TITLE_CHARS),
            part=number,
            line=line,
        )
        line += part.count("\n")


def _parts(text: str) -> Iterator[str]:
    """Cut at a heading, else a paragraph, line or word. Joined, they are the text again."""
    start = 0
    while len(text) - start > MAX_PART_CHARS:
        limit = start + MAX_PART_CHARS
        gaps = (text.rfind(gap, limit - MAX_PART_CHARS // 2, limit) for gap in _GAPS)
        end = next((gap + 1 for gap in gaps if gap > 0), limit)
        yield text[start:end]
        start = end
    if text:
        yield text[start:]


def _is_knowledge(input: Input) -> bool:
    """Whether it lies in a knowledge folder, whose files are facts and not notes."""
    folders = reversed(input.place.parent.parts)
    return any(
        folder in _KNOWLEDGE_FOLDERS and input.sibling("../" * depth + "index.json")
        for depth, folder in enumerate(folders, 1)
    ) or bool(input.sibling("index.json") and any(map(input.listing, _KNOWLEDGE_FOLDERS)))


def _is_aside(input: Input) -> bool:
    """Whether an agent or an export wrote it, beside the history itself."""
    folders = input.place.parent.parts
    if not _AGENT_FOLDERS.isdisjoint(folders) or folders[-3::2] == ("projects", "memory"):
        return True
    if "assets" in folders:
        depth = folders[::-1].index("assets") + 1
        return input.sibling("../" * depth + "data/manifest.js") is not None
    packaging = input.place.name.lower().startswith(("readme.", "file-", "file_"))
    return packaging and any(map(input.sibling, (*_EXPORT_MARKS, "tweets.js")))
