"""Finds the files under the paths that a user names, inside archives too, and opens them."""

import io
import os
import posixpath
import re
from binascii import crc32
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any

from msgspec import Struct, structs

from ledger.errors import InvalidInputError, LedgerError, NotFoundError
from ledger.sources.bookmarks import Bookmark

SKIPPED_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".jj", "node_modules", ".venv", "site-packages", "__pycache__"}
    | {".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".obsidian", ".trash", "__MACOSX"}
    | {"model-calls"}  # Claude Code's side requests, which are read with their session.
    | {".session-operation-locks"}  # Copilot CLI's.
)
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.xz", ".tar.gz", ".tar.bz2", ".tgz", ".txz")
NOTE_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text")
AIDER_HISTORY = ".aider.chat.history.md"
SPECSTORY = ".specstory"
MAX_NOTE_BYTES = 32 * 2**20
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_BUFFER_BYTES = 256 * 1024


class Held(Struct, frozen=True):
    """The `sessions` of a database that the ledger holds, as they were at `until_ms` or later."""

    sessions: frozenset[str] = frozenset()
    until_ms: int = 0

    def has_all_of(self, session: str, last_begun_ms: float) -> bool:
        """For a host that dates only the start of a turn, which is taken to end within a day."""
        return session in self.sessions and 0 < last_begun_ms < self.until_ms - 24 * 3600 * 1000


class Input(Struct, frozen=True):
    """A file, or a member of the archive at `path`.

    `fingerprint` changes whenever the content may have. `explicit`: the user named this very file.
    `packed` is a tar member's content, since a compressed tar can only be read from its start.
    `whole`: its tool calls are to be read uncut. `opening_messages`: a plain chat is to be known by
    that many, since fewer do not tell it from another. What is `held` need not be read again,
    nor what lies before the `bookmark`.

    One that a repository carries is `contributed`, by `author` if that is known. With `blobs`, it
    lies in the git directory at `path`.
    """

    path: Path
    size_bytes: int
    fingerprint: str
    explicit: bool = False
    member: str | None = None
    packed: bytes | None = None
    whole: bool = False
    opening_messages: int = 0
    held: Held = Held()
    bookmark: Bookmark | None = None
    contributed: bool = False
    author: str | None = None
    blobs: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        name = str(self.path) if self.member is None else f"{self.path}!{self.member}"
        return os.fsencode(name).decode(errors="replace")

    @property
    def place(self) -> PurePosixPath:
        """Where it lies, in its archive or else on disk."""
        return PurePosixPath(self.member or self.path)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, decompressed if it is Zstandard."""
        with ExitStack() as stack:
            if self.member is None:
                raw: Any = stack.enter_context(self.path.open("rb", buffering=0))
            elif self.blobs:
                from ledger.sources.entire import transcript

                raw = io.BytesIO(transcript(self.path, self.blobs))
            else:
                from ledger.sources.archives import open_member

                raw = stack.enter_context(open_member(self.path, self.member, self.packed))
            stream: io.BufferedReader[Any] = io.BufferedReader(raw, _BUFFER_BYTES)
            if stream.peek(len(_ZSTD_MAGIC)).startswith(_ZSTD_MAGIC):
                from ledger.sources.archives import Unzstd

                stream = io.BufferedReader(
                    Unzstd(stream, self.name, self.size_bytes), _BUFFER_BYTES
                )
            yield stream

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def sibling(self, relative: str) -> "Input | None":
        """The file at a path relative to this one's folder, if there is one."""
        place = posixpath.normpath(self.place.parent / relative)
        if self.contributed:  # It could name any file of this machine.
            return None
        if self.member is None:
            return _file(Path(place)) if os.path.isfile(place) else None
        from ledger.sources.archives import folders

        folder, name = posixpath.split(place)
        size_bytes = folders(self.path).get(folder, {}).get(name)
        if size_bytes is None:
            return None
        return Input(self.path, size_bytes, self.fingerprint, member=place)

    def listing(self, relative: str = ".") -> list[str]:
        """The names in a folder relative to this file's own; none if there is no such folder."""
        place = posixpath.normpath(self.place.parent / relative)
        if self.contributed:
            return []
        if self.member is None:
            return sorted(os.listdir(place)) if os.path.isdir(place) else []
        from ledger.sources.archives import folders

        return sorted(folders(self.path).get("" if place == "." else place, {}))


def find_inputs(paths: Iterable[Path]) -> Iterator[Input]:
    """Every file at or under `paths`, once each, in a stable order."""
    roots = [Path(os.path.abspath(path)) for path in paths]
    for root in roots:
        if not os.path.exists(root):
            raise NotFoundError(f"{root} does not exist.", "Check the path.")
        if not (root.is_dir() or root.is_file()):
            raise InvalidInputError(f"{root} is not a file or folder.", "Save it to a file first.")
        if not os.access(root, os.R_OK):
            raise InvalidInputError(f"{root} cannot be read.", "Check its permissions.")
    seen: set[str] = set()
    for root in roots:
        is_git_dir = os.path.isfile(root / "HEAD") and os.path.isdir(root / "objects")
        for path in () if is_git_dir else _walk(root, seen):
            file = _by_content(_file(path, explicit=path == root))
            if _is_carried(path):
                yield structs.replace(file, contributed=True)
            else:
                yield from _expand(file)
        if is_git_dir or os.path.exists(root / ".git"):
            yield from _checkpoints(root, is_git_dir, seen)


def _is_carried(path: Path) -> bool:
    """By its place, whatever it holds. Aider's file is the user's own unless git tracks it."""
    if path.name == AIDER_HISTORY:
        from ledger.sources.repos.git import may_be_tracked

        return may_be_tracked(path)
    return SPECSTORY in path.parts


def _checkpoints(root: Path, is_git_dir: bool, seen: set[str]) -> Iterator[Input]:
    from ledger.sources import entire
    from ledger.sources.repos.checkouts import locate

    git_dir = root.resolve() if is_git_dir or not (found := locate(root)) else found[1]
    if str(git_dir) in seen or not entire.may_have_checkpoints(git_dir):
        return
    seen.add(str(git_dir))
    try:
        sessions = entire.checkpointed_sessions(git_dir)
    except OSError:
        # One damaged repository must not stop an import. Reading this reports it.
        yield Input(git_dir, 1, "", member="entire", contributed=True, blobs=("",))
        return
    for session, blobs, size_bytes, author in sessions:
        file = Input(git_dir, size_bytes, "+".join(blobs), member=f"entire/{session}.jsonl")
        yield structs.replace(file, contributed=True, author=author, blobs=blobs)


def _walk(path: Path, seen: set[str], real: str | None = None) -> Iterator[Path]:
    real = real or os.path.realpath(path)
    if real in seen:
        return
    seen.add(real)
    if not (os.path.isdir(path) and os.access(path, os.R_OK | os.X_OK)):
        # A folder that cannot be listed goes on as an input, so that reading it reports it.
        if os.path.isfile(path) or os.path.isdir(path):
            yield path
        return
    entries = sorted(os.scandir(path), key=lambda entry: entry.name)
    asides = _asides(path, {entry.name for entry in entries})
    for entry in entries:
        is_carried_link = entry.is_symlink() and SPECSTORY in path.parts  # It could lead anywhere.
        if not (entry.name in SKIPPED_FOLDERS or entry.name in asides or is_carried_link):
            known = None if entry.is_symlink() else os.path.join(real, entry.name)
            yield from _walk(path / entry.name, seen, known)


def _asides(folder: Path, names: set[str]) -> set[str]:
    """What an agent keeps beside its sessions."""
    if folder.parent.name == "session-state" and "workspace.yaml" in names:
        return names - {"events.jsonl"}  # Copilot CLI's scratch files, and copies of yours.
    if folder.name == "storage" and names >= {"session", "message", "part"}:
        return names - {"session"}  # OpenCode's messages are read with their session.
    if folder.name == "chats" or folder.parent.name == "subagents":
        return {name for name in names if name.endswith((".runtime.json", ".meta.json"))}  # Qwen's.
    return set()


def _file(path: Path, explicit: bool = False) -> Input:
    # SQLite keeps its newest rows in the -wal file, and leaves the database itself untouched.
    stats = []
    for name in (path, f"{path}-wal"):
        try:
            stats.append(os.stat(name))
        except OSError:
            break
    marks = (f"{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}" for s in stats if s.st_size)
    return Input(path, stats[0].st_size if stats else 0, "+".join(marks), explicit)


def modified_ms(fingerprint: str) -> int:
    """When a file, or the `-wal` file beside it, had last been written. 0 if that is not known."""
    return max(map(int, re.findall(r"\d+:(\d+):\d+", fingerprint)), default=0) // 10**6


def _by_content(file: Input) -> Input:
    """A note is stored anew whenever it is read, so merely touching it must not count."""
    if file.path.suffix.lower() in NOTE_SUFFIXES and file.size_bytes <= MAX_NOTE_BYTES:
        with suppress(OSError):  # Reading it reports the cause.
            checksum = crc32(file.path.read_bytes())
            return structs.replace(file, fingerprint=f"{file.size_bytes}:{checksum:08x}")
    return file


def _expand(file: Input) -> Iterable[Input]:
    if not (file.explicit or file.path.name.lower().endswith(ARCHIVE_SUFFIXES)):
        return [file]
    from ledger.sources.archives import members

    try:
        found = members(file.path)
    except LedgerError:
        if file.explicit:
            raise
        return [file]  # One bad archive must not stop a folder. Reading it reports the cause.
    if found is None:
        return [file]
    return [
        Input(file.path, size_bytes, file.fingerprint, member=name, packed=packed)
        for name, size_bytes, packed in found
        if SKIPPED_FOLDERS.isdisjoint(name.split("/"))
    ]
