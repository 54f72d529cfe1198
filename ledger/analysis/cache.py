"""What is remembered between runs. Like all under `views/`, it can be deleted at any time."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ledger.home import Home
from ledger.log.redaction import encode_redacted
from ledger.projectors.engine.snapshot import read_stamped, stamped
from ledger.schemas.findings import digest_of

T = TypeVar("T")


class Cache:
    """The values kept about one `subject`, such as a checkout. Each holds for one `state` of it."""

    def __init__(self, home: Home, *subject: object) -> None:
        self._home = home
        self._folder = _root(home) / digest_of(*subject)

    def recall(self, name: str, kind: type[T], state: str = "") -> T | None:
        return read_stamped(self._folder / name, kind, _label(state))

    def keep(self, name: str, value: object, state: str = "") -> None:
        content = stamped(value, _label(state))
        with self._home.lock("analysis-cache"):
            self._home.publish(self._folder / name, content)

    def once(self, name: str, kind: type[T], state: str, compute: Callable[[], T]) -> T:
        if (value := self.recall(name, kind, state)) is None:
            self.keep(name, value := compute(), state)
        return value


def redacted(values: list[Any], kind: type[T]) -> list[T]:
    """Without their secrets, as the log would store them. Nothing is cached that it would not."""
    return [msgspec.json.decode(body, type=kind) for body in encode_redacted(values)]


def clear(home: Home) -> None:
    with home.lock("analysis-cache"), suppress(FileNotFoundError):
        shutil.rmtree(_root(home))


def _root(home: Home) -> Path:
    return home.views / "analysis"


def _label(state: str) -> str:
    return f"{_version()} {state}"


@cache
def _version() -> str:
    """Changes with an upgrade, and when somebody adds or edits an analyzer."""
    return digest_of(
        sorted(path.stat().st_mtime_ns for path in Path(__file__).parent.rglob("*.py"))
    )
