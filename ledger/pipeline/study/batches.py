"""Choosing the next batch, fitting it to a budget, and recording what was shown."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import InvalidInputError
from ledger.home import Home
from ledger.models.prompts import File, find_prompt
from ledger.pipeline.ignored import ignored_conversations
from ledger.pipeline.study import definition
from ledger.projectors.engine.reader import Reading
from ledger.projectors.studies import (
    CORPUS,
    DEFAULT,
    READ,
    Checkpoint,
    Study,
    checkpoint,
    find_study,
    progress,
)
from ledger.schemas.studies import BatchOffered
from ledger.store import Run, Store
from ledger.text.formats import day, one_line
from ledger.text.tokens import USUAL_BYTES_PER_TOKEN

NOTES_SHARE = 0.15
ITEMS_SHARE = 0.6
"""Of the room that is left: first for the last notes, then for the items. Claims get the rest."""

MIN_ITEM_CHARS = 20
MIN_ROOM_TOKENS = 150
CLAIMS_CONSIDERED = 400
CITATIONS_SHOWN = 4

OVERVIEW_BATCHES = 3
"""They sample the whole of an archive that is too long to be read in twice as many."""
OVERVIEW_PERIODS = 24
MIN_OVERVIEW_ITEMS = 300
FULL_ITEM_CHARS = 300
BRIEF_ITEM_CHARS = 60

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
_NOT_IGNORED = """NOT EXISTS (
    FROM session_heads AS head
    WHERE head.id = thread AND list_has_any($ignored::VARCHAR[], [head.id, head.parent])
)"""
_UNREAD = f"""
    SELECT digest, ref, id, text, kind, author, time FROM ({CORPUS})
    WHERE digest NOT IN ({READ}) AND ($only::VARCHAR[] IS NULL OR list_contains($only, digest))
      AND {_NOT_IGNORED}
    ORDER BY list_position($only, digest), time::DATE, thread, time, line, ref LIMIT $batch_items
"""
# The profile, and then in turn the fullest item of each period, the latest period first. The
# owner's words come before others', and what is very long was most likely pasted.
_OVERVIEW = rf"""
    WITH placed AS (
        SELECT *, kind IN ('like', 'retweet') OR author ILIKE '%assistant%' AS is_second_hand,
               length(regexp_replace(text, 'https?://\S+|@\w+', '', 'g')) AS chars,
               floor(
                   {OVERVIEW_PERIODS} * (epoch(max(time) OVER ()) - epoch(time))
                   / (epoch(max(time) OVER ()) - epoch(min(time) OVER ()) + 1)
               ) AS age
        FROM ({CORPUS}) WHERE {_NOT_IGNORED}
    ), ranked AS (
        SELECT *, row_number() OVER (
            PARTITION BY age, if(age IS NULL, hash(thread) % {OVERVIEW_PERIODS}, 0)
            ORDER BY is_second_hand, abs(chars - {FULL_ITEM_CHARS}), digest
        ) AS turn
        FROM placed
    )
    SELECT digest, ref, id, text, kind, author, time FROM ranked WHERE digest NOT IN ({READ})
    ORDER BY kind <> 'profile', is_second_hand, chars < {BRIEF_ITEM_CHARS}, turn, age, digest
    LIMIT $batch_items
"""
_TO_REPLAY = f"""
    SELECT batch, items FROM live.batch_read
    WHERE study = $replays AND run IN (
        SELECT run FROM (SELECT run, unnest(items) AS digest FROM live.batch_read)
        SEMI JOIN ({CORPUS}) USING (digest) WHERE digest NOT IN ({READ})
    )
    ORDER BY batch, clock LIMIT 1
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


TokenCounter = Callable[[object], int]
"""The tokens that a request, or a part of one, takes."""

T = TypeVar("T")


def instructions(home: Home, name: str, given: File | None = None) -> str:
    return find_prompt(home, Path(__file__).parent / "prompts" / f"{name}.md", given)


def lines(parts: Iterable[object]) -> str:
    return "\n".join(map(str, parts))


def estimate(part: object) -> int:
    """For a reader whose tokenizer is unknown. It covers the JSON form, which is the longer."""
    printed = msgspec.json.format(msgspec.json.encode(part), indent=2)
    indentation = 4 * (printed.count(b"\n") + 2)
    return (len(printed) + indentation) // USUAL_BYTES_PER_TOKEN + 1


def fill(
    reading: Reading,
    empty: StudyBatch,
    items: list[ShownItem],
    budget: int,
    count_tokens: TokenCounter,
    *,
    whole: bool,
) -> StudyBatch:
    """Add as many of the items as fit, or all of them if `whole`, and the claims that bear most."""
    request = replace(empty, last_notes="", checkpoint=replace(empty.checkpoint, next_focus=""))
    room = budget - count_tokens(replace(request, claims_not_shown=10**6))
    if room < MIN_ROOM_TOKENS:
        raise _too_small(budget)
    share = int(room * NOTES_SHARE)
    focus = _shortened(empty.checkpoint.next_focus, share // 2, count_tokens)
    notes = _shortened(empty.last_notes, share - count_tokens(focus), count_tokens)
    room -= count_tokens(focus) + count_tokens(notes)
    share = int(room * ITEMS_SHARE)
    shown = first_that_fit(items, share, count_tokens)
    if whole or not shown:
        shown = _cut_to_fit(items if whole else items[:1], share, room, count_tokens)
        if not shown:
            raise _too_small(budget)
    total, claims = relevant_claims(reading, empty.study, " ".join(item.text for item in shown))
    known = first_that_fit(claims, room - sum(map(count_tokens, shown)), count_tokens)
    return replace(
        request,
        checkpoint=replace(empty.checkpoint, next_focus=focus),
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


def first_that_fit(parts: Sequence[T], room: int, count_tokens: TokenCounter) -> list[T]:
    for count, part in enumerate(parts):
        if (room := room - count_tokens(part)) < 0:
            return list(parts[:count])
    return list(parts)


def _shortened(text: str, room: int, count_tokens: TokenCounter) -> str:
    while text and count_tokens(text) > room:
        text = one_line(text, len(text) * 3 // 4) if len(text) > MIN_ITEM_CHARS else ""
    return text


def _cut_to_fit(
    items: list[ShownItem], share: int, room: int, count_tokens: TokenCounter
) -> list[ShownItem]:
    """Shorten the longest until all fit their share; at the very shortest, `room` will do."""
    chars = min(max(len(item.text) for item in items), share * USUAL_BYTES_PER_TOKEN * 2)
    while True:
        cut = [_cut(item, max(chars, MIN_ITEM_CHARS)) for item in items]
        size = sum(map(count_tokens, cut))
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


class Offer(Struct, frozen=True):
    """A batch that has been shown and not yet committed."""

    batch: int
    run: str
    items: list[str]
    tokens: int
    recorded: datetime


class _Unread(Struct, frozen=True):
    digest: str
    ref: str
    id: str
    text: str
    kind: str
    author: str
    time: datetime | None

    def shown(self) -> ShownItem:
        return ShownItem(self.id, self.text, self.kind, self.author, day(self.time))


class BatchContext(Struct, frozen=True):
    """A batch, the id of its run, and the refs of all that it shows."""

    request: StudyBatch
    run: str = ""
    refs: list[str] = []


def open_offer(reading: Reading, study: str) -> Offer | None:
    offers = reading.fetch(
        Offer,
        """FROM (
               FROM live.batch_offered WHERE study = $study
               ORDER BY clock DESC, writer DESC, seq DESC LIMIT 1
           ) WHERE run NOT IN (SELECT run FROM history.batch_read WHERE run IS NOT NULL)""",
        study=study,
    )
    return offers[0] if offers else None


def resumed(store: Store, offer: Offer) -> Run:
    run = store.run("study")
    run.id, run.started = offer.run, True
    return run


def offer_next(
    store: Store,
    name: str | None,
    instructions: str,
    count_tokens: TokenCounter,
    max_tokens: int | None,
) -> BatchContext:
    """The same batch until it is committed. A smaller budget can only make that batch smaller."""
    if not store.home.exists():
        with store.read() as reading:
            return BatchContext(
                _empty_batch(reading, find_study(reading, name or DEFAULT), "", None)
            )
    with store.home.lock(definition.LOCK):
        with store.read() as reading:
            study = find_study(reading, name or DEFAULT)
            is_defined = reading.execute("FROM studies WHERE study = $study", study=study.study)
            offer = open_offer(reading, study.study)
            number, rows = _unread(store.home, reading, study, offer)
            if not rows:
                return BatchContext(_empty_batch(reading, study, "", None))
            request = fill(
                reading,
                _empty_batch(reading, study, instructions, number),
                [row.shown() for row in rows],
                min(max_tokens or study.max_tokens, study.max_tokens),
                count_tokens,
                whole=bool(study.replays),
            )
            rows = rows[: len(request.items)]
            refs = [row.ref for row in rows] + _refs_of_memory(reading, request)
        if not is_defined:
            definition.record(store, study)
        digests = [row.digest for row in rows]
        if offer and offer.batch != number:
            offer = None
        run = resumed(store, offer) if offer else store.run("study", [study.study, str(number)])
        if not offer or offer.items != digests:
            run.append([BatchOffered(study.study, number, tuple(digests), count_tokens(request))])
    return BatchContext(request, run.id, refs)


def _unread(
    home: Home, reading: Reading, study: Study, offer: Offer | None
) -> tuple[int, list[_Unread]]:
    given = study.parameters() | {"ignored": sorted(ignored_conversations(home, reading))}
    if study.replays:
        for number, items in reading.execute(_TO_REPLAY, **given):
            return number, reading.fetch(_Unread, _UNREAD, only=items, **given)
        return 0, []
    if offer and (rows := reading.fetch(_Unread, _UNREAD, only=offer.items, **given)):
        return offer.batch, rows
    # An offer whose items have all gone still uses up its number: its reader may yet answer.
    [last] = reading.column("SELECT max(batch) FROM live.batch_read WHERE study = $study", **given)
    number = max(last or 0, offer.batch if offer else 0) + 1
    if number <= OVERVIEW_BATCHES:
        [total] = reading.column(f"SELECT count(*) FROM ({CORPUS})", **given)
        if total > max(MIN_OVERVIEW_ITEMS, 2 * OVERVIEW_BATCHES * study.batch_items):
            return number, reading.fetch(_Unread, _OVERVIEW, **given)
    return number, reading.fetch(_Unread, _UNREAD, only=None, **given)


def _empty_batch(
    reading: Reading, study: Study, instructions: str, batch: int | None
) -> StudyBatch:
    notes = reading.column(
        """SELECT concat_ws(' Reflection: ', notes, nullif(reflection, '')) FROM study_notes
           WHERE study = $study ORDER BY batch DESC, clock DESC LIMIT 1""",
        study=study.study,
    )
    return StudyBatch(
        study.study,
        batch,
        batch is None,
        instructions,
        study.subject,
        list(study.sections),
        checkpoint(reading, study),
        "".join(notes) if batch else "",
    )


def _refs_of_memory(reading: Reading, request: StudyBatch) -> list[str]:
    return reading.column(
        """SELECT ref FROM live.claim_edited
           WHERE claim IN (SELECT unnest($claims::VARCHAR[])) AND coalesce(text, reason) NOTNULL
           UNION ALL (
               SELECT id FROM study_notes WHERE study = $study
               ORDER BY batch DESC, clock DESC LIMIT 1
           )""",
        claims=[claim.id for claim in request.understanding],
        study=request.study,
    )
