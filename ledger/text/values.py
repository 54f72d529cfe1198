"""Looking into decoded JSON, TOML or YAML, where anything may stand in any place."""

from collections.abc import Iterator
from typing import Any


def nested(value: Any, *keys: str) -> Any:
    """What lies under these keys, one inside the other, or None."""
    for key in keys:
        value = as_mapping(value).get(key)
    return value


def as_mapping(value: Any) -> dict[Any, Any]:
    """Anything but a mapping counts as an empty one."""
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """Anything but a list counts as an empty one."""
    return value if isinstance(value, list) else []


def strings_in(value: Any) -> Iterator[str]:
    """Yield every string in nested lists and dicts, leaving out the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings_in(part)
