"""Installing the context-engine plugin: its folder, and the two settings that choose it."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ledger.agents.compaction import trigger
from ledger.agents.hosts.command import program
from ledger.agents.hosts.config_files import Document
from ledger.agents.hosts.settings import HookSettings
from ledger.home import Home

NAME = "ledger"
BUILT_IN = "compressor"

_SOURCE = Path(__file__).with_name("hermes_plugin")
_COMMAND = "command.json"
_LEAVES = {"plugins": "enabled", "context": "engine"}


class HermesSettings(HookSettings):
    """An engine that the user has chosen, other than the built-in one, stays chosen."""

    def parts(self, text: str) -> list[str]:
        data = self.data(text)
        keys = [key for key in _LEAVES if key in data]
        return [
            *super().parts(text),
            *keys,
            *(_LEAVES[k] for k in keys if _leaf(data, k) is not None),
        ]

    def with_ours(self, text: str, command: str) -> str:
        document = self._open(super().with_ours(text, command))
        enabled = _leaf(document.data(), "plugins")
        if enabled is None:
            _set(document, "plugins", [NAME])
        elif NAME in enabled:
            return document.text  # The user may have gone back to the built-in engine since.
        else:
            document.add(("plugins", "enabled"), None, NAME)
        if _leaf(document.data(), "context") in (None, BUILT_IN):
            _set(document, "context", NAME)
        return document.text

    def without_ours(self, text: str, there_before: Collection[str]) -> str:
        document = self._open(super().without_ours(text, there_before))
        if _leaf(document.data(), "context") == NAME:
            _set(document, "context", BUILT_IN)
            _tidy(document, "context", there_before)
        if NAME in (enabled := _leaf(document.data(), "plugins") or []):
            document.remove(("plugins", "enabled", enabled.index(NAME)))
            if len(enabled) == 1:
                _tidy(document, "plugins", there_before)
        return document.text

    def _open(self, text: str) -> Document:
        document = super()._open(text)
        data = document.data()
        for key in _LEAVES:
            if not isinstance(data.get(key), dict | None):
                raise ValueError(f"`{key}` is not a mapping")
        if not isinstance(_leaf(data, "plugins"), list | None):
            raise ValueError("`plugins.enabled` is not a list")
        return document


class Plugin:
    """The plugin's folder beside a `config.yaml`."""

    def __init__(self, config: Path, home: Home) -> None:
        self.folder = config.parent / "plugins" / NAME
        sources = (_SOURCE / "__init__.py", _SOURCE / "plugin.yaml", Path(trigger.__file__))
        self.files = {path.name: path.read_bytes() for path in sources}
        self.files[_COMMAND] = msgspec.json.encode([*program(), "--home", str(home.root)])

    def is_ours(self) -> bool:
        return (self.folder / _COMMAND).is_file()

    def outdated(self) -> list[Path]:
        """Raises `ValueError` if another plugin has the name."""
        if not self.is_ours() and any(self.folder.glob("*")):
            raise ValueError(f"{self.folder} holds another plugin")
        paths = (self.folder / name for name in sorted(self.files, key=_COMMAND.__ne__))
        return [p for p in paths if not p.is_file() or p.read_bytes() != self.files[p.name]]

    def install(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for path in self.outdated():
            path.write_bytes(self.files[path.name])

    def uninstall(self) -> None:
        if self.is_ours():
            for name in self.files:
                (self.folder / name).unlink(missing_ok=True)
            shutil.rmtree(self.folder / "__pycache__", ignore_errors=True)
            with suppress(OSError):
                self.folder.rmdir()
                self.folder.parent.rmdir()


def _leaf(data: Any, key: str) -> Any:
    return (data.get(key) or {}).get(_LEAVES[key])


def _set(document: Document, key: str, value: Any) -> None:
    if document.data().get(key) is None:
        document.add((), key, {_LEAVES[key]: value})
    else:
        document.add((key,), _LEAVES[key], value)


def _tidy(document: Document, key: str, there_before: Collection[str]) -> None:
    if _LEAVES[key] not in there_before:
        document.remove((key, _LEAVES[key]))
        if not document.data()[key] and key not in there_before:
            document.remove((key,))
