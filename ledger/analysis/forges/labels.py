"""Priority labels, as teams spell them."""

import re
from collections.abc import Iterable

from ledger.schemas.issues import LEVELS, Level

COLOURS: dict[Level, str] = {
    "critical": "b60205",
    "high": "d93f0b",
    "medium": "fbca04",
    "low": "0e8a16",
}
_WORDS: dict[Level, str] = {
    "critical": "p?0|critical|urgent|highest|blocker",
    "high": "p?1|high|important",
    "medium": "p?2|medium|normal",
    "low": "p?[345]|low|lowest|minor",
}


def level_of(label: str) -> Level | None:
    """What `Priority/High`, `prio: high`, `high priority`, `P-high` or `P1` stands for."""
    name = " ".join(re.findall(r"[a-z0-9]+", label.lower()))
    for level, words in _WORDS.items():
        if re.fullmatch(
            rf"(?:priority|prio|pri|p) ?(?:{words})(?: .*)?|(?:{words}) prio(?:rity)?", name
        ):
            return level
    return None


def priority_of(labels: Iterable[str]) -> Level | None:
    return max(filter(None, map(level_of, labels)), key=LEVELS.index, default=None)
