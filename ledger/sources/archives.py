"""Zip, tar and Zstandard, read in place: nothing is unpacked to disk."""

import io
import lzma
import posixpath
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from os import getpid
from pathlib import Path
from typing import IO, Any

from ledger.errors import InvalidInputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_EXPANSION = 400
"""Histories shrink by 5 to 30 times; only padding shrinks by this much."""
HARMLESS_BYTES = 64 * 2**20
"""What may unpack at any ratio."""
MAX_PACKED_BYTES = 2**30
"""A tar's members wait in memory, compressed."""

DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, zstd.ZstdError)

Member = tuple[str, int, bytes | None]
"""Its name, its size in bytes, and for a tar its content as Zstandard."""


def members(path: Path) -> list[Member] | None:
    """An archive's files by name, or None if `path` is no archive."""
    try:
        if _is_zip(path):
            found = _zip_members(path)
        elif tarfile.is_tarfile(path):
            found = list(_tar_members(path))
        else:
            return None
    except (*DAMAGE, OSError, EOFError, ValueError, NotImplementedError) as error:
        raise InvalidInputError(
            f"{path} is a damaged or incomplete archive ({error}).", "Download or copy it again."
        ) from error
    return sorted(found, key=lambda member: member[0])


@contextmanager
def open_member(path: Path, name: str, packed: bytes | None) -> Iterator[Any]:
    if packed is not None:
        yield zstd.ZstdFile(io.BytesIO(packed)) if packed else io.BytesIO()  # Empty has no frame.
    elif _is_zip(path):
        archive, entries = _open_zip(path, _version(path))
        with archive.open(entries[name]) as stream:
            yield stream
    else:
        with tarfile.open(path) as tar:
            yield tar.extractfile(next(entry for entry in tar if _tidy(entry.name) == name))


def folders(path: Path) -> dict[str, dict[str, int | None]]:
    """What each of an archive's folders holds: files with their sizes, and folders."""
    return _folders(path, _version(path))


class Unzstd(io.RawIOBase):
    """A Zstandard stream, which need not declare its size, held to the limit as it is read."""

    def __init__(self, stream: IO[bytes], name: str, size_bytes: int) -> None:
        self._unpacked = zstd.ZstdFile(stream)
        self._name, self._size_bytes = name, size_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            # One step at a time, so that all before a cut is handed on.
            count = self._unpacked.readinto1(buffer)
        except EOFError:
            raise EOFError("it is cut short") from None
        _check_expansion(self._name, self._size_bytes, self._unpacked.tell())
        return count


def _is_zip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _tidy(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/")


def _version(path: Path) -> tuple[int, ...]:
    # The process counts, because a forked worker must not share its parent's file position.
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, getpid()


@lru_cache(maxsize=2)
def _open_zip(path: Path, version: object) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    """Kept open: parsing the directory anew for each member would take quadratic time."""
    archive = zipfile.ZipFile(path)
    return archive, {_tidy(e.filename): e for e in archive.infolist() if e.filename[-1:] != "/"}


@lru_cache(maxsize=2)
def _folders(path: Path, version: object) -> dict[str, dict[str, int | None]]:
    tree: dict[str, dict[str, int | None]] = {}
    for place, size_bytes, _ in members(path) or []:
        folder, name = posixpath.split(place)
        tree.setdefault(folder, {})[name] = size_bytes
        while folder:
            folder, name = posixpath.split(folder)
            tree.setdefault(folder, {})[name] = None
    return tree


def _zip_members(path: Path) -> list[Member]:
    _, entries = _open_zip(path, _version(path))
    _check_expansion(path, path.stat().st_size, sum(e.file_size for e in entries.values()))
    for name, entry in entries.items():
        _check_expansion(f"{path}!{name}", entry.compress_size, entry.file_size)
        if entry.flag_bits & 1:
            raise InvalidInputError(f"{path} is encrypted.", "Unpack it and ingest the folder.")
    return [(name, entry.file_size, None) for name, entry in entries.items()]


def _tar_members(path: Path) -> Iterator[Member]:
    archive_bytes, packed_bytes = path.stat().st_size, 0
    with tarfile.open(path) as tar:
        for entry in tar:
            _check_expansion(path, archive_bytes, entry.offset_data + entry.size)
            if entry.isfile() and (content := tar.extractfile(entry)):
                packed = io.BytesIO()
                with zstd.ZstdFile(packed, "w", level=1) as packing:
                    shutil.copyfileobj(content, packing)
                packed_bytes += packed.tell()
                if packed_bytes > MAX_PACKED_BYTES:
                    raise InvalidInputError(
                        f"{path} is too large to read in place.", "Unpack it and ingest the folder."
                    )
                yield _tidy(entry.name), entry.size, packed.getvalue()


def _check_expansion(name: object, stored_bytes: int, expanded_bytes: int) -> None:
    if expanded_bytes > max(HARMLESS_BYTES, stored_bytes * MAX_EXPANSION):
        raise InvalidInputError(
            f"{name} expands to over {MAX_EXPANSION} times its size "
            f"({stored_bytes:,} to {expanded_bytes:,} bytes), as a decompression bomb does.",
            "If you trust it, unpack it and ingest the result.",
        )
