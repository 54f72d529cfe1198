"""What a reader is shown for one batch, and how that is kept within a budget."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import InvalidInputError
from ledger.home import Home
from ledger.models.prompts import File, find_prompt
from ledger.pipeline.agent_reader import BYTES_PER_TOKEN
from ledger.projectors.engine.reader import Reading
from ledger.projectors.studies import Checkpoint, progress
from ledger.text.formats import one_line

NOTES_SHARE = 0.15
ITEMS_SHARE = 0.6
"""Of the room that is left: first for the last notes, then for the items. Claims get the rest."""

MIN_ITEM_CHARS = 20
MIN_ROOM_TOKENS = 150
CLAIMS_CONSIDERED = 400
CITATIONS_SHOWN = 4

# A claim that shares rare words with the batch is the one that the batch may confirm or contradict.
_RELEVANT = r"""
    WITH standing AS (FROM claims WHERE study = $study AND status <> 'retired'), shared AS (
        SELECT DISTINCT id, word
        FROM (SELECT id, unnest(regexp_extract_all(lower(text), '\pL{3,}')) AS word FROM standing)
        WHERE word IN (SELECT unnest(regexp_extract_all(lower($text), '\pL{3,}')))
    ), weighed AS (
        SELECT id, sum(1000 // uses) AS bearing
        FROM (SELECT id, count(*) OVER (PARTITION BY word) AS uses FROM shared) GROUP BY id
    ), chosen AS (
        SELECT *, count(*) OVER () AS total,
               coalesce(bearing, 0) + 500 * ln(support) + 500 * (status = 'contested')::INT AS worth
        FROM standing LEFT JOIN weighed USING (id)
        ORDER BY worth DESC, last_batch DESC, id LIMIT $most
    ), cited AS (
        SELECT claim AS id, list(item.id ORDER BY time, line, item.id)[:$citations] AS evidence
        FROM claim_evidence AS item
        WHERE supports AND claim IN (SELECT id FROM chosen) GROUP BY claim
    )
    SELECT total, id, section, text, coalesce(evidence, []), theme, rank, reason
    FROM chosen LEFT JOIN cited USING (id) ORDER BY worth DESC, last_batch DESC, id
"""


class ShownItem(Struct, frozen=True, omit_defaults=True):
    """An item. If it is too long to show whole, `cut_chars` are left out of its middle."""

    id: str
    text: str
    kind: str
    author: str
    time: str
    cut_chars: int = 0

    def __str__(self) -> str:
        kind = "" if self.kind == "message" else f" {self.kind} by"
        return f"[{self.id}] {self.time}{kind} {one_line(self.author)}: {one_line(self.text)}"


class ShownClaim(Struct, frozen=True, omit_defaults=True):
    """A claim, as a reader sees it."""

    id: str
    section: str
    text: str
    evidence: list[str]
    theme: str | None = None
    rank: int | None = None
    contradicted: str | None = None

    def __str__(self) -> str:
        place = " / ".join(str(part) for part in (self.section, self.theme, self.rank) if part)
        doubt = f" Contradicted: {self.contradicted}" if self.contradicted else ""
        return f"[{self.id}] {place}: {self.text} ({', '.join(self.evidence)}){doubt}"


class StudyBatch(Struct, frozen=True):
    """When all has been read, the study is `done`, `batch` is None and there are no items."""

    study: str
    batch: int | None
    done: bool
    instructions: str
    subject: str
    sections: list[str]
    checkpoint: Checkpoint
    last_notes: str = ""
    understanding: list[ShownClaim] = []
    claims_not_shown: int = 0
    items: list[ShownItem] = []

    def __str__(self) -> str:
        if not self.done:
            return f"{self.instructions}\n\n{self.material()}"
        if not self.checkpoint.items_total:
            return f"The study {self.study} has nothing to read. Run `ledger ingest PATH` first."
        return f"The study {self.study} is up to date: {progress(self.checkpoint)}."

    def material(self) -> str:
        more = f" ({self.claims_not_shown:,} more claims are not shown)"
        parts = {
            f"Study {self.study}, batch {self.batch}": (
                f"Subject: {self.subject}\nSections: {'; '.join(self.sections)}\n"
                f"Checkpoint: {progress(self.checkpoint)}\n"
                f"Focus: {self.checkpoint.next_focus or 'none yet'}"
            ),
            "Your last notes": self.last_notes,
            f"Your understanding{more if self.claims_not_shown else ''}": lines(self.understanding),
            "Items": lines(self.items),
        }
        return "\n\n".join(f"## {title}\n{text or 'None.'}" for title, text in parts.items())


Meter = Callable[[object], int]
"""The tokens that a briefing, or a part of one, takes."""

T = TypeVar("T")


def instructions(home: Home, name: str, given: File | None = None) -> str:
    return find_prompt(home, Path(__file__).parent / "prompts" / f"{name}.md", given)


def lines(parts: Iterable[object]) -> str:
    return "\n".join(map(str, parts))


def estimate(part: object) -> int:
    """For a reader whose tokenizer is unknown. It covers the JSON form, which is the longer."""
    printed = msgspec.json.format(msgspec.json.encode(part), indent=2)
    indentation = 4 * (printed.count(b"\n") + 2)
    return (len(printed) + indentation) // BYTES_PER_TOKEN + 1


def fill(
    reading: Reading,
    bare: StudyBatch,
    items: list[ShownItem],
    budget: int,
    meter: Meter,
    *,
    whole: bool,
) -> StudyBatch:
    """Add as many of the items as fit, or all of them if `whole`, and the claims that bear most."""
    briefing = replace(bare, last_notes="", checkpoint=replace(bare.checkpoint, next_focus=""))
    room = budget - meter(replace(briefing, claims_not_shown=10**6))
    if room < MIN_ROOM_TOKENS:
        raise _too_small(budget)
    share = int(room * NOTES_SHARE)
    focus = _shortened(bare.checkpoint.next_focus, share // 2, meter)
    notes = _shortened(bare.last_notes, share - meter(focus), meter)
    room -= meter(focus) + meter(notes)
    share = int(room * ITEMS_SHARE)
    shown = first_that_fit(items, share, meter)
    if whole or not shown:
        shown = _cut_to_fit(items if whole else items[:1], share, room, meter)
        if not shown:
            raise _too_small(budget)
    total, claims = relevant_claims(reading, bare.study, " ".join(item.text for item in shown))
    known = first_that_fit(claims, room - sum(map(meter, shown)), meter)
    return replace(
        briefing,
        checkpoint=replace(bare.checkpoint, next_focus=focus),
        last_notes=notes,
        understanding=sorted(known, key=lambda claim: (claim.section, claim.theme or "")),
        claims_not_shown=total - len(known),
        items=shown,
    )


def relevant_claims(reading: Reading, study: str, text: str) -> tuple[int, list[ShownClaim]]:
    """How many claims stand, and those that bear most on a text, best first."""
    rows = reading.execute(
        _RELEVANT, study=study, text=text, most=CLAIMS_CONSIDERED, citations=CITATIONS_SHOWN
    )
    return (rows[0][0] if rows else 0), [ShownClaim(*row[1:]) for row in rows]


def first_that_fit(parts: Sequence[T], room: int, meter: Meter) -> list[T]:
    for count, part in enumerate(parts):
        if (room := room - meter(part)) < 0:
            return list(parts[:count])
    return list(parts)


def _shortened(text: str, room: int, meter: Meter) -> str:
    while text and meter(text) > room:
        text = one_line(text, len(text) * 3 // 4) if len(text) > MIN_ITEM_CHARS else ""
    return text


def _cut_to_fit(items: list[ShownItem], share: int, room: int, meter: Meter) -> list[ShownItem]:
    """Shorten the longest until all fit their share; at the very shortest, `room` will do."""
    chars = min(max(len(item.text) for item in items), share * BYTES_PER_TOKEN * 2)
    while True:
        cut = [_cut(item, max(chars, MIN_ITEM_CHARS)) for item in items]
        size = sum(map(meter, cut))
        if size <= share or chars <= MIN_ITEM_CHARS:
            return cut if size <= room else []
        chars = chars * 3 // 4


def _cut(item: ShownItem, chars: int) -> ShownItem:
    if len(item.text) <= chars:
        return item
    end = chars // 2
    text = f"{item.text[:end]} […] {item.text[-end:]}"
    return replace(item, text=text, cut_chars=len(item.text) - 2 * end)


def _too_small(budget: int) -> InvalidInputError:
    return InvalidInputError(
        f"The instructions and the batch do not fit in {budget:,} tokens.",
        "Shorten the prompt, or allow more with --max-tokens or a model with a larger context.",
    )
