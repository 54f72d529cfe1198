"""Choosing the next batch, and recording it, so that what is committed is what was shown."""

from datetime import datetime

from msgspec import Struct

from ledger.pipeline.study import definition
from ledger.pipeline.study.batch_context import Meter, ShownItem, StudyBatch, fill
from ledger.projectors.engine.reader import Reading
from ledger.projectors.studies import CORPUS, DEFAULT, READ, Study, checkpoint, find_study
from ledger.schemas.studies import BatchOffered
from ledger.store import Run, Store
from ledger.text.formats import day

_UNREAD = f"""
    SELECT digest, ref, id, text, kind, author, time FROM ({CORPUS})
    WHERE digest NOT IN ({READ}) AND ($only::VARCHAR[] IS NULL OR list_contains($only, digest))
    ORDER BY time::DATE, thread, time, line, ref LIMIT $batch_items
"""
_TO_REPLAY = f"""
    SELECT batch, items FROM live.batch_read
    WHERE study = $replays AND run IN (
        SELECT run FROM (SELECT run, unnest(items) AS digest FROM live.batch_read)
        SEMI JOIN ({CORPUS}) USING (digest) WHERE digest NOT IN ({READ})
    )
    ORDER BY batch, clock LIMIT 1
"""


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
    """A briefing, the run of its batch, and the refs of all that it shows."""

    briefing: StudyBatch
    run: Run | None = None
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
    store: Store, name: str | None, instructions: str, meter: Meter, max_tokens: int | None
) -> BatchContext:
    """The same batch until it is committed. A smaller budget can only make that batch smaller."""
    if not store.home.exists():
        with store.read() as reading:
            return BatchContext(_bare(reading, find_study(reading, name or DEFAULT), "", None))
    with store.home.lock(definition.LOCK):
        with store.read() as reading:
            study = find_study(reading, name or DEFAULT)
            is_defined = reading.execute("FROM studies WHERE study = $study", study=study.study)
            offer = open_offer(reading, study.study)
            number, rows = _unread(reading, study, offer)
            if not rows:
                return BatchContext(_bare(reading, study, "", None))
            briefing = fill(
                reading,
                _bare(reading, study, instructions, number),
                [row.shown() for row in rows],
                min(max_tokens or study.max_tokens, study.max_tokens),
                meter,
                whole=bool(study.replays),
            )
            rows = rows[: len(briefing.items)]
            refs = [row.ref for row in rows] + _refs_of_memory(reading, briefing)
        if not is_defined:
            definition.record(store, study)
        digests = [row.digest for row in rows]
        if offer and offer.batch != number:
            offer = None
        run = resumed(store, offer) if offer else store.run("study", [study.study, str(number)])
        if not offer or offer.items != digests:
            run.append([BatchOffered(study.study, number, tuple(digests), meter(briefing))])
    return BatchContext(briefing, run, refs)


def _unread(reading: Reading, study: Study, offer: Offer | None) -> tuple[int, list[_Unread]]:
    given = study.parameters()
    if study.replays:
        for number, items in reading.execute(_TO_REPLAY, **given):
            return number, reading.fetch(_Unread, _UNREAD, only=items, **given)
        return 0, []
    if offer and (rows := reading.fetch(_Unread, _UNREAD, only=offer.items, **given)):
        return offer.batch, rows
    # An offer whose items have all gone still uses up its number: its reader may yet answer.
    [last] = reading.column("SELECT max(batch) FROM live.batch_read WHERE study = $study", **given)
    number = max(last or 0, offer.batch if offer else 0) + 1
    return number, reading.fetch(_Unread, _UNREAD, only=None, **given)


def _bare(reading: Reading, study: Study, instructions: str, batch: int | None) -> StudyBatch:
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


def _refs_of_memory(reading: Reading, briefing: StudyBatch) -> list[str]:
    return reading.column(
        """SELECT ref FROM live.claim_edited
           WHERE claim IN (SELECT unnest($claims::VARCHAR[])) AND coalesce(text, reason) NOTNULL
           UNION ALL (
               SELECT id FROM study_notes WHERE study = $study
               ORDER BY batch DESC, clock DESC LIMIT 1
           )""",
        claims=[claim.id for claim in briefing.understanding],
        study=briefing.study,
    )
