"""Values that are costly to work out, kept in files with the code and state that they hold for."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from ledger import home as home_module
from ledger.home import INSTALLED_NS, Home

T = TypeVar("T")

_ANCHOR = Path(home_module.__file__)


@cache
def code_version(*patterns: str) -> str:
    """Tells this code from any other, which may derive something else from the same events.

    It changes with each installation. Given the `patterns` of some files in the package, it changes
    only with their content: for what is too costly to make again at every upgrade.
    """
    if not patterns:
        return str(INSTALLED_NS)
    files = sorted(path for pattern in patterns for path in _ANCHOR.parent.glob(pattern))
    digest = sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    is_running = _ANCHOR.stat().st_mtime_ns == INSTALLED_NS  # Else it was upgraded since it loaded.
    return digest if is_running else f"before {digest}"


class Cache:
    """A folder of named values. Each file says on its first line what its value holds for.

    That is the `version` of the code, by default this installation, and a `state` of whatever the
    value was made from. A value that may hold stored text belongs under `views/`.
    """

    def __init__(self, home: Home, folder: Path, version: str | None = None) -> None:
        self._home = home
        self._folder = folder
        self._version = code_version() if version is None else version

    def get(self, name: str, kind: type[T], state: str | None = "") -> T | None:
        """None if it is absent, damaged or out of date. With None for `state`, any age will do."""
        with suppress(FileNotFoundError, ValueError):
            stamp, _, content = (self._folder / name).read_bytes().partition(b"\n")
            if state is None or stamp == self._stamp(state):
                return msgspec.json.decode(content, type=kind)
        return None

    def put(self, name: str, value: object, state: str = "") -> None:
        content = b"%b\n%b" % (self._stamp(state), msgspec.json.encode(value))
        with self._home.lock("caches", shared=True):
            self._home.publish(self._folder / name, content)

    def get_or_compute(self, name: str, kind: type[T], state: str, compute: Callable[[], T]) -> T:
        if (value := self.get(name, kind, state)) is None:
            self.put(name, value := compute(), state)
        return value

    def remove(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)

    def clear(self) -> None:
        """Remove the folder, with those inside it."""
        from shutil import rmtree

        with self._home.lock("caches"), suppress(FileNotFoundError):
            rmtree(self._folder)

    def _stamp(self, state: str) -> bytes:
        return " ".join(filter(None, (self._version, state))).encode()
