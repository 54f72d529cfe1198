"""Times as programs and people spell them."""

import re
from datetime import UTC, datetime

Stamp = str | float | None
"""A time as a source wrote it."""

_EPOCH = re.compile(r"\d{9,}(\.\d+)?")
_MAX_EPOCH_SECONDS = 1e11
"""The year 5138. A larger number counts milliseconds, microseconds or nanoseconds."""
_MAX_SPELLING_CHARS = 100

# dateutil reads "GMT+1" the POSIX way, as an hour behind. Everyone who writes it means ahead.
# It would also take the "on" of "1:56 pm on 8 May" for a zone.
_ZONE_DECORATION = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\s*\(.*\)$| ON\b")
_ZONE_HOURS = (
    {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
    | {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
)  # fmt: skip


class _UnclearError(ValueError):
    """A time with more than one reading."""


def parse_time(value: str | float) -> datetime:
    """The moment that `value` names, in UTC. A time with no zone is local.

    Raises ValueError with the cause, which never quotes the value.
    """
    if isinstance(value, str) and value.endswith("Z"):
        try:
            return datetime.fromisoformat(value)  # Nearly every line of a transcript.
        except ValueError:
            pass
    try:
        moment = _from_text(value.strip()) if isinstance(value, str) else _from_epoch(value)
        return moment.astimezone(UTC)
    except _UnclearError:
        raise
    except (ValueError, ArithmeticError, OSError):
        raise ValueError("the time is not a date in any known spelling") from None


def sort_key(value: Stamp) -> float:
    """Orders times, with those that are missing or unreadable first."""
    try:
        return parse_time(value).timestamp() if value else 0
    except ValueError:
        return 0


def _from_epoch(number: float) -> datetime:
    units = (number / 1000**power for power in range(4))
    seconds = next((n for n in units if abs(n) < _MAX_EPOCH_SECONDS), number)
    return datetime.fromtimestamp(seconds, UTC)


def _from_text(text: str) -> datetime:
    if text[4:5] != "-" and len(text) != len("YYYYMMDDhhmmss") and _EPOCH.fullmatch(text):
        return _from_epoch(float(text))
    if len(text) <= len("YYYYMMDD") or not text.isdigit():
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    return _from_prose(_ZONE_DECORATION.sub("", text[:_MAX_SPELLING_CHARS].upper()))


def _from_prose(text: str) -> datetime:
    from dateutil.parser import parse

    def reading(default: datetime, dayfirst: bool = False) -> datetime:
        return parse(text, default=default, dayfirst=dayfirst, tzinfos=_zone_seconds)

    moment = reading(datetime(2000, 1, 1))
    if moment != reading(datetime(2004, 3, 3)):
        raise _UnclearError("the date is incomplete: it needs a year, a month and a day")
    if not text[:4].isdigit() and moment != reading(datetime(2000, 1, 1), dayfirst=True):
        raise _UnclearError("the date is ambiguous: day or month could be first; use YYYY-MM-DD")
    return moment


def _zone_seconds(name: str | None, offset_seconds: int | None) -> int | None:
    if offset_seconds is not None or not name:
        return offset_seconds
    if name not in _ZONE_HOURS:
        raise _UnclearError("the time zone's name is ambiguous; use an offset such as +02:00")
    return _ZONE_HOURS[name] * 3600
