"""Lets `Ledger` list every operation while importing only the one that is called."""

from importlib import import_module
from types import MethodType
from typing import Any

from ledger.store import Store


class Operation:
    """The dotted path of a function. In a class it acts as that function, imported on first use.

    Each attribute is a longer path, so `Operation("ledger").status.status` is written just as the
    function is, and type checkers and editors can be shown the real package in its place.
    """

    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> "Operation":
        if name.startswith("_"):
            raise AttributeError(name)
        return Operation(f"{self._path}.{name}")

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, store: Store | None, owner: type) -> Any:
        module, _, name = self._path.rpartition(".")
        function = getattr(import_module(module), name)
        if store and store.caller.agent:
            from ledger.access import for_agent

            function = for_agent(self._name, function)
        return function if store is None else MethodType(function, store)
