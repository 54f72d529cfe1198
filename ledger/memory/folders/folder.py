"""A knowledge folder on disk: its index, and reading its files."""

from collections.abc import Iterable
from datetime import datetime
from hashlib import sha256
from pathlib import PurePosixPath

import msgspec
from msgspec import Struct

from ledger.memory.folders.entries import (
    MAX_FILE_BYTES,
    FactEntry,
    FactFile,
    UnreadableError,
    category_in,
    parse,
)
from ledger.memory.folders.layout import INDEX, Files

FORMAT = "ledger-knowledge-1"
MAX_INDEX_BYTES = 256 * 2**20


class Cited(Struct, frozen=True):
    id: str
    time: datetime
    quote: str


class Indexed(Struct, frozen=True):
    """A fact as it was exported. Its entry in `file` is compared with this to find edits."""

    id: str
    fact: str
    category: str
    repo: str | None
    agent: str | None
    status: str
    confidence: float
    file: str
    evidence: list[Cited] = []


class FolderIndex(Struct, frozen=True):
    """`frontier` is the point that was exported, and `files` has the stamp of each file."""

    format: str
    frontier: dict[str, int]
    files: dict[str, str]
    items: list[Indexed]


class FolderProblem(Struct, frozen=True):
    file: str
    line: int | None
    reason: str


class KnowledgeFolder(Struct):
    """`index` is None unless a ledger exported it. `listed` has the entries of another's index."""

    name: str
    index: FolderIndex | None = None
    pages: dict[str, FactFile] = {}
    listed: list[FactEntry] = []
    troubles: list[FolderProblem] = []

    def complain(self, file: str, reason: str, line: int | None = None) -> None:
        self.troubles.append(FolderProblem(f"{self.name}/{file}", line, reason))


def stamp_of(entries: Iterable[FactEntry]) -> str:
    return sha256(msgspec.json.encode(list(entries))).hexdigest()[:16]


def read_folder(name: str, files: Files) -> KnowledgeFolder:
    """Read `files`, given by their paths within the folder. One that is broken stops no other."""
    folder = KnowledgeFolder(name)
    for path, input in sorted(files.items()):
        try:
            with input.open() as stream:
                data = stream.read((MAX_INDEX_BYTES if path == INDEX else MAX_FILE_BYTES) + 1)
            if path != INDEX:
                folder.pages[path] = parse(data, input.place.suffix.lower(), _implied_by(path))
            elif FORMAT.encode() in data:
                folder.index = msgspec.json.decode(data.decode("utf-8-sig"), type=FolderIndex)
            else:
                folder.listed = parse(data, ".json", FactEntry()).entries
        except UnreadableError as error:
            folder.complain(path, error.reason, error.line)
        except (OSError, ValueError, RecursionError) as error:
            folder.complain(path, str(error))
    return folder


def _implied_by(path: str) -> FactEntry:
    """`repos/shop.yaml` and `repos/shop/pitfalls.md` are both about the repo `shop`."""
    place = PurePosixPath(path)
    section, *folders = place.parent.parts
    category = category_in(place.stem) if folders or section == "global" else None
    name = "/".join(folders) or place.stem
    return FactEntry(
        category=category,
        repo=name if section == "repos" else None,
        agent=name if section == "agents" else None,
    )
