"""The folder that holds a ledger, and the few file habits that every part of it shares."""

import errno
import fcntl
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ledger.errors import InvalidInputError

PRIVATE_FOLDER = 0o700
PRIVATE_FILE = 0o600
INSTALLED_NS = os.stat(__file__).st_mtime_ns
"""Tells the installation that this process loaded from one that has replaced it since."""
_USUAL_FILE = 0o666


class Home:
    """`log` is the truth, `state` is this machine's own, and `views` can be deleted at any time."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        chosen = path or os.environ.get("LEDGER_HOME") or _data_folder() / "ledger"
        self.root = Path(chosen).expanduser().resolve()
        if self.root.is_file():
            raise InvalidInputError(f"{self.root} is a file.", "The ledger's home is a folder.")
        self.log = self.root / "log"
        self.state = self.root / "state"
        self.views = self.root / "views"
        self.quarantine = self.root / "quarantine"
        self.config = self.root / "config.toml"

    def exists(self) -> bool:
        return self.log.is_dir()

    def ensure(self, folder: Path) -> Path:
        """Create a folder in the home, and the home itself, for their owner's eyes only."""
        if not folder.is_dir():
            if folder != self.root:
                self.ensure(folder.parent)
            folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        return folder

    @contextmanager
    def lock(self, name: str, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
        """Hold a named lock, against other threads too. The kernel frees it if we are killed.

        Without `wait`, a lock that is taken raises `BlockingIOError`.
        """
        try:
            path = self.ensure(self.state / "locks") / name
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, PRIVATE_FILE)
        except OSError as error:
            if not (shared and is_read_only(error)):
                raise
            # A read-only copy: any writer would have left the lock file behind.
            descriptor = os.open(self.root, os.O_RDONLY)
        try:
            mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
            fcntl.flock(descriptor, mode if wait else mode | fcntl.LOCK_NB)
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # A forked child may still hold the descriptor.
            os.close(descriptor)

    def publish(self, path: Path, content: bytes) -> None:
        """Replace a disposable file of the home in one step."""
        self.ensure(path.parent)
        replace_file(path, content)

    def settings(self, section: str) -> dict[str, object]:
        """One table of `config.toml`; empty if the file or the table is absent."""
        if not self.config.exists():
            return {}
        import tomllib

        try:
            return dict(tomllib.loads(self.config.read_text("utf-8-sig")).get(section, {}))
        except (TypeError, ValueError) as error:
            raise InvalidInputError(f"{self.config}: {error}.", "Fix that file.") from error


def replace_file(
    path: Path,
    content: bytes | Iterable[bytes],
    *,
    mode: int = _USUAL_FILE,
    sync: bool = False,
) -> None:
    """Readers see the old content or the new, however many write at once. A link is replaced.

    The file gets `mode` less the umask. With `sync`, a crash cannot leave the name on bytes that
    never reached the disk.
    """
    with _staged(path, content, mode, sync) as staging:
        staging.replace(path)


def rewrite_file(path: Path, content: bytes, *, mode: int = _USUAL_FILE) -> None:
    """Change a file that is someone else's. Its links, owner, mode and attributes stay.

    A file that is not there yet gets `mode` less the umask.
    """
    path = path.resolve()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content, mode=mode, sync=True)
        return
    import shutil

    old = path.stat()
    # Staged even where it cannot be renamed, so that a full disk fails before anything is lost.
    with _staged(path, content, PRIVATE_FILE, sync=True) as staging:
        new = staging.stat()
        if old.st_nlink == 1 and (old.st_uid, old.st_gid) == (new.st_uid, new.st_gid):
            shutil.copystat(path, staging)
            staging.touch()
            staging.replace(path)
            return
    with open(path, "r+b") as file:
        file.write(content)
        file.truncate()
        os.fsync(file.fileno())


@contextmanager
def _staged(path: Path, content: bytes | Iterable[bytes], mode: int, sync: bool) -> Iterator[Path]:
    """The content in a file beside `path`, which is gone afterwards."""
    staging = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with open(staging, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        yield staging
    finally:
        staging.unlink(missing_ok=True)


def is_read_only(error: OSError) -> bool:
    """Return whether the error means that writing is not permitted."""
    return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)


def _data_folder() -> Path:
    # platformdirs would add half of what a whole hook may take.
    configured = Path(os.environ.get("XDG_DATA_HOME", ""))
    if configured.is_absolute():
        return configured
    usual = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return Path.home() / usual
