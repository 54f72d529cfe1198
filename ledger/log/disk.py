"""Every call that changes the log's files, in one place, so that tests can fail each in turn."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledger.home import PRIVATE_FILE, PRIVATE_FOLDER


class Disk:
    """Assumes that synced bytes stay, and nothing at all about bytes that were not synced."""

    def write_some(self, path: Path, offset: int, data: memoryview) -> int:
        with _opened(path, os.O_WRONLY | os.O_CREAT) as descriptor:
            return os.pwrite(descriptor, data, offset)

    def sync(self, path: Path) -> None:
        """Make a file's bytes, or a folder's names, durable."""
        with _opened(path, os.O_RDONLY) as descriptor:
            if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
                fcntl.fcntl(descriptor, full_sync)  # On macOS, fsync stops at the drive's cache.
            else:
                os.fsync(descriptor)

    def truncate(self, path: Path, size_bytes: int) -> None:
        os.truncate(path, size_bytes)

    def rename(self, source: Path, target: Path) -> None:
        source.replace(target)

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)

    def make_folder(self, path: Path) -> None:
        path.mkdir(PRIVATE_FOLDER, exist_ok=True)

    def write(self, path: Path, offset: int, data: bytes) -> None:
        """Write all of `data`: near a limit, one call takes only a part and raises nothing."""
        rest = memoryview(data)
        while True:  # At least once, so that the file exists.
            written = self.write_some(path, offset, rest)
            offset, rest = offset + written, rest[written:]
            if not rest:
                return

    def replace(self, path: Path, data: bytes) -> None:
        """Give a file new content durably. A crash leaves the old content or the new."""
        staging = path.with_name(f"{path.name}.new")
        self.write(staging, 0, data)
        self.truncate(staging, len(data))
        self.sync(staging)
        self.rename(staging, path)
        self.sync(path.parent)


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags, PRIVATE_FILE)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
