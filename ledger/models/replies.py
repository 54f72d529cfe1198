"""What a reply must look like, and how it is read."""

from functools import cache
from typing import Any, TypeVar

import msgspec

from ledger.log.redaction import redact
from ledger.models.protocol import CallFailedError

T = TypeVar("T")

GRAMMAR_BOUNDS = {"maxLength": 1500, "maxItems": 100}
"""llama.cpp makes no grammar at all past some size, so higher bounds are checked on the reply."""

_NOT_STRICT = ("default", "minLength", "maxLength")


class BadReplyError(CallFailedError):
    """The reply was cut short, or does not fit the schema."""


@cache
def schema_of(kind: type) -> dict[str, Any]:
    """The type's JSON Schema with an object at its root, as servers expect."""
    schema: dict[str, Any] = _for_grammars(msgspec.json.schema(kind))
    if root := schema.pop("$ref", None):
        schema |= schema["$defs"][root.rpartition("/")[2]]
    return schema


def strict_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema as hosted models take it: all fields required, and a string's bounds in words."""
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    strict = {name: part for name, part in schema.items() if name not in _NOT_STRICT}
    for name in strict.keys() & {"properties", "$defs"}:
        strict[name] = {key: strict_schema(part) for key, part in schema[name].items()}
    if "anyOf" in schema:
        strict["anyOf"] = list(map(strict_schema, schema["anyOf"]))
    if isinstance(schema.get("items"), dict):
        strict["items"] = strict_schema(schema["items"])
    if "properties" in schema:
        strict["required"] = list(schema["properties"])
    if "enum" in schema and all(isinstance(value, str) for value in schema["enum"]):
        strict["type"] = "string"
    if "maxLength" in schema:
        bound = f"At most {schema['maxLength']} characters."
        strict["description"] = f"{schema.get('description', '')} {bound}".strip()
    return strict


def parse(response: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(response, type=kind)
    except (ValueError, RecursionError) as error:
        raise BadReplyError(f"The reply does not fit the schema: {error}.") from error


def without_secrets(response: str) -> str:
    """The reply as the log will hold it, so that a fresh one and a reused one are the same.

    Strings are first redacted one by one, since JSON's escapes would hide where a secret ends.
    """
    return redact(msgspec.json.encode(_redacted(parse(response, object))).decode())


def _for_grammars(part: Any) -> Any:
    if isinstance(part, list):
        return list(map(_for_grammars, part))
    if not isinstance(part, dict):
        return part
    kept = {
        name: _for_grammars(value)
        for name, value in part.items()
        if not (isinstance(value, int) and value > GRAMMAR_BOUNDS.get(name, value))
    }
    if part.get("type") != "object" or "properties" not in part:
        return kept
    # A grammar puts optional fields last. One that belongs earlier would be passed over for good.
    required = list(part["properties"])
    while required and required[-1] not in part.get("required", ()):
        required.pop()
    return kept | {"required": required, "additionalProperties": False}


def _redacted(value: object) -> object:
    match value:
        case str():
            return redact(value)
        case list():
            return list(map(_redacted, value))
        case dict():
            return {name: _redacted(part) for name, part in value.items()}
    return value
