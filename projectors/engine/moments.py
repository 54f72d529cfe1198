"""Times as people give them to `--at`, `--since` and `--until`."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from ledger.errors import InvalidInputError
from ledger.sources.times import parse_time

When = str | datetime

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
"""An event's clock counts microseconds from here."""

_UNITS = ("seconds", "minutes", "hours", "days", "weeks", "months", "years")
_RELATIVE = r"(?:(\d{1,5}|an?|last) ?)([a-z]+?)s?(?: ago)?"
_DAYS_BACK = {"today": 0, "yesterday": 1}


def moment(when: When, *, end_of_day: bool = False) -> datetime:
    """A date, a time, or a phrase such as "2 days ago". A bare day means its local start or end."""
    if isinstance(when, datetime):
        return when.astimezone(UTC)
    text = " ".join(when.lower().split())
    now = datetime.now(UTC)
    if text == "now":
        return now
    if text in _DAYS_BACK:
        text = f"{now.astimezone().date() - timedelta(_DAYS_BACK[text])}"
    try:
        if earlier := _before(now, text):
            return earlier
        time = parse_time(text.upper())
    except (ValueError, OverflowError) as error:
        raise InvalidInputError(
            f"Cannot read {when!r}: {error}.", 'Try 2026-01-31, "2026-01-31 14:00" or "2 days ago".'
        ) from None
    local = time.astimezone().replace(tzinfo=None)
    if end_of_day and ":" not in text and local.time() == datetime.min.time():
        return datetime.combine(local, datetime.max.time()).astimezone(UTC)
    return time


def period(since: When | None, until: When | None) -> tuple[datetime | None, datetime | None]:
    """Parse `since` and `until`. A date given as `until` means the end of that day."""
    return moment(since) if since else None, moment(until, end_of_day=True) if until else None


def _before(now: datetime, phrase: str) -> datetime | None:
    match = re.fullmatch(_RELATIVE, phrase)
    units = [unit for unit in _UNITS if match and unit.startswith(match[2].replace("hr", "h"))]
    if not match or not units:
        return None
    if len(units) > 1:
        raise ValueError(f"the unit could be {' or '.join(units)}")
    from dateutil.relativedelta import relativedelta

    amount: dict[str, Any] = {units[0]: int(match[1]) if match[1].isdigit() else 1}
    return now - relativedelta(**amount)
