"""Lets `Ledger` list every operation while importing only the one that is called."""

from collections.abc import Callable
from importlib import import_module
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from ledger.store import Store

P = ParamSpec("P")
R = TypeVar("R")


class Package:
    """Stands in for a package, and imports each of its modules when first named."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, module: str) -> Any:
        found = import_module(f"{self._name}.{module}")
        return Package(found.__name__) if hasattr(found, "__path__") else found


class Operation(Generic[P, R]):
    """A method whose body, signature and docstring are those of a capability's function."""

    def __init__(self, find: Callable[[], Callable[Concatenate[Store, P], R]]) -> None:
        self._find = find

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, store: Store | None, owner: type) -> Callable[P, R]:
        function: Any = self._find()
        if store and store.caller.agent:
            from ledger.access import for_agent

            function = for_agent(self._name, function)
        return function if store is None else MethodType(function, store)
