"""Items that people decide on, of whatever kind, as they stand now."""

from collections.abc import Sequence
from datetime import datetime
from typing import get_args

from msgspec import Struct

from ledger.errors import AmbiguousError, InvalidInputError, NotFoundError
from ledger.log.redaction import redact
from ledger.projectors.engine.names import MIN_PREFIX_CHARS
from ledger.projectors.engine.reader import Reading
from ledger.schemas.facts import Category
from ledger.text.formats import short

MAX_FACT_CHARS = 4_000
CATEGORIES: tuple[Category, ...] = get_args(Category)


class ReviewItem(Struct, frozen=True, kw_only=True):
    """A row of `reviewable_items`. `proposed` is the wording that its own events give it.

    A finding has the `path` and `line` where it is, and the `action` that would resolve it.
    """

    id: str
    kind: str
    text: str
    status: str
    proposed: str
    aliases: list[str]
    repo: str | None = None
    agent: str | None = None
    category: str | None = None
    decided_category: str | None = None
    origin: str | None = None
    confidence: float | None = None
    conversations: int | None = None
    last_seen: datetime | None = None
    verdict: str | None = None
    rewording: str | None = None
    freshness: str | None = None
    freshness_reason: str | None = None
    rivals: list[str] | None = None
    conflict: str | None = None
    superseded_by: str | None = None
    path: str | None = None
    line: int | None = None
    action: str | None = None


def find_items(reading: Reading, names: Sequence[str]) -> list[ReviewItem]:
    """The items that these ids, older ids or starts of ids name, each once."""
    starts = [name.strip().strip("[]").lower() for name in names]
    if not starts:
        return []
    candidates = reading.fetch(
        ReviewItem,
        """FROM reviewable_items
           WHERE list_has_any([lower(alias)[:$least] FOR alias IN aliases], $starts)""",
        least=MIN_PREFIX_CHARS,
        starts=[start[:MIN_PREFIX_CHARS] for start in starts],
    )
    exact = {alias.lower(): item for item in candidates for alias in item.aliases}
    found = (exact.get(start) or _only(start, candidates) for start in starts)
    return list({item.id: item for item in found}.values())


def _only(start: str, candidates: list[ReviewItem]) -> ReviewItem:
    found = [
        item
        for item in candidates
        if len(start) >= MIN_PREFIX_CHARS and any(a.lower().startswith(start) for a in item.aliases)
    ]
    if not found:
        raise NotFoundError(
            f"Nothing that can be decided on has the id {start!r}.",
            "`ledger review` and `ledger project facts` show ids.",
        )
    if len(found) > 1:
        matches = " or ".join(sorted(short(item.id) for item in found))
        raise AmbiguousError(f"{start!r} could be {matches}.", "Give more of the id.")
    return found[0]


def checked_text(text: str, kind: str = "fact") -> str:
    """The text as the log will hold it."""
    text = redact(text.strip())
    if not text:
        raise InvalidInputError("The text is empty.", "Nothing was written.")
    if kind == "fact" and len(text) > MAX_FACT_CHARS:
        raise InvalidInputError(
            f"A fact has at most {MAX_FACT_CHARS:,} characters, and this has {len(text):,}.",
            "`ledger append` records longer notes.",
        )
    return text


def checked_category(category: str) -> Category:
    """Return the string as a `Category`, or raise an error that lists the choices."""
    for known in CATEGORIES:
        if category == known:
            return known
    choices = ", ".join(CATEGORIES)
    raise InvalidInputError(f"{category!r} is not a category.", f"Choose one of: {choices}.")
