"""All event types, found by importing every family, and the JSON Schema generated from them."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import msgspec

import ledger.schemas
from ledger.schemas.base import Event, type_name

_FAMILIES = "ledger.schemas."


@cache
def event_types() -> dict[str, type[Event]]:
    """Each event class by its type name, in the order of the names."""
    found = {
        type_name(member): member
        for module in iter_modules(ledger.schemas.__path__, _FAMILIES)
        for member in vars(import_module(module.name)).values()
        if isinstance(member, type) and issubclass(member, Event) and "." in type_name(member)
    }
    return dict(sorted(found.items()))


def event_type(name: str) -> type[Event] | None:
    """The class of that name. The families are imported only if none at hand has it."""
    at_hand = (kind for kind in Event.__subclasses__() if kind.__module__.startswith(_FAMILIES))
    return next((k for k in at_hand if type_name(k) == name), None) or event_types().get(name)


def json_schema() -> dict[str, Any]:
    """A JSON Schema that accepts the body of any event."""
    references, definitions = msgspec.json.schema_components(event_types().values())
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "oneOf": list(references),
        "$defs": definitions,
    }
