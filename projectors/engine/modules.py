"""Discovers what projector modules define, so that adding one needs no registration."""

from importlib import import_module
from pathlib import Path
from typing import Any

_PACKAGE = "ledger.projectors"


def discover_all(attribute: str) -> dict[str, Any]:
    """The value of `attribute` in each projector module that has it, by the module's name."""
    sources = {
        path.stem: source
        for folder in import_module(_PACKAGE).__path__
        for path in sorted(Path(folder).iterdir())
        if (source := path if path.suffix == ".py" else path / "__init__.py").is_file()
    }
    # To import them all would cost each write half as much as to start Python.
    names = (name for name, source in sources.items() if attribute.encode() in source.read_bytes())
    return {name: value for name in names if (value := discover_one(name, attribute))}


def discover_one(name: str, attribute: str) -> Any:
    """Return `attribute` of the projector module `name`, or None if either does not exist."""
    module = f"{_PACKAGE}.{name}"
    try:
        return getattr(import_module(module), attribute, None)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        return None
