"""Events as scripts write them: one JSON object a line."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import msgspec

from ledger.errors import InvalidInputError
from ledger.log.format import InvalidEventError
from ledger.memory.intake.append import record, require_appendable
from ledger.schemas.base import Event
from ledger.schemas.registry import event_types
from ledger.sources.decoding import decode
from ledger.sources.times import parse_time
from ledger.store import Store

MAX_BATCH_BYTES = 1 << 30
_OBJECT = msgspec.json.Decoder(dict[str, Any])


def append_lines(store: Store, lines: Iterable[bytes]) -> list[str]:
    """Record JSON lines as one batch, and return the ids. One invalid line refuses them all."""
    events, numbers, size_bytes = [], [], 0
    try:
        for number, line in enumerate(lines, 1):
            size_bytes += len(line)
            if size_bytes > MAX_BATCH_BYTES:
                raise ValueError(f"a batch may have {MAX_BATCH_BYTES:,} bytes at most")
            if text := line.removeprefix(BOM_UTF8).strip():
                events.append(_event(text))
                numbers.append(number)
    except RecursionError:
        raise _refusal(number, "it is nested too deeply") from None
    except ValueError as error:
        raise _refusal(number, str(error)) from None
    except InvalidInputError as error:
        raise _refusal(number, error.message) from None
    try:
        return record(store, events)
    except InvalidEventError as error:
        raise _refusal(numbers[error.index], error.reason) from None


def _event(line: bytes) -> Event:
    fields = decode(line, _OBJECT)
    name = fields.pop("type", None)
    if not isinstance(name, str):
        raise ValueError('the field `type` is missing; a note is "observation.recorded"')
    kind = event_types().get(name)
    if kind is None:
        raise ValueError(f"the field `type` is not a known event type{_hint(name, event_types())}")
    require_appendable(kind)
    for field in fields:
        if field not in kind.__struct_fields__:
            raise ValueError(f"{name} has no field `{field}`{_hint(field, kind.__struct_fields__)}")
    if isinstance(fields.get("time"), str | int | float):
        try:
            fields["time"] = parse_time(fields["time"])
        except ValueError as error:
            raise ValueError(f"{error} - at `$.time`") from None
    return msgspec.convert(fields, kind)


def _hint(word: str, choices: Iterable[str]) -> str:
    return "".join(f" (did you mean `{close}`?)" for close in get_close_matches(word, choices, 1))


def _refusal(line_number: int, reason: str) -> InvalidInputError:
    return InvalidInputError(f"Line {line_number}: {reason.rstrip('.')}.", "Nothing was written.")
