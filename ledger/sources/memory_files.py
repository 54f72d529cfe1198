"""The notes that Claude Code and Codex keep for themselves, in files beside their transcripts."""

import re
from collections.abc import Iterator
from pathlib import Path

from ledger.sources.inputs import MAX_NOTE_BYTES
from ledger.sources.text import clean

_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_SECTION_START = re.compile(r"^(?=#{1,3} )", re.MULTILINE)
_INDEX_ENTRY = re.compile(r"^[-*] \[.*\]\(.*\.md\).*\n?", re.MULTILINE)
_TASK_GROUP = re.compile(r"^# Task Group:", re.MULTILINE)
_APPLIES_TO = re.compile(r"^applies_to: cwd=`?([^;`\n]+)", re.MULTILINE)
_TASK_LISTING = re.compile(r"## Task \d|###")
_TASK_REFERENCE = re.compile(r" ?\[Task \d+\]")


def memory_files(source: str, transcript: Path) -> list[Path]:
    """Claude Code has a folder of them for each project, and Codex one file for all."""
    if source == "claude-code":
        return sorted(transcript.parent.glob("memory/*.md"))
    homes = (folder.parent for folder in transcript.parents if folder.name == "sessions")
    return [file for home in homes for file in home.glob("memories/MEMORY.md")]


def sections(source: str, file: Path) -> Iterator[tuple[str | None, str]]:
    """Each with the folder that it is about, where the file says so."""
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        text = clean(_FRONT_MATTER.sub("", stream.read(MAX_NOTE_BYTES)))
    if source == "claude-code":
        yield from (
            (None, part.strip()) for part in _SECTION_START.split(_INDEX_ENTRY.sub("", text))
        )
        return
    for group in _TASK_GROUP.split(text):
        if folder := _APPLIES_TO.search(group):
            for part in _SECTION_START.split(_TASK_REFERENCE.sub("", group))[1:]:
                if not _TASK_LISTING.match(part):  # The other headings are the same in every group.
                    yield folder[1].strip(), part.partition("\n")[2].strip()
