"""The two steps that every reader takes: ask for a batch, and hand in what it made of it."""

from datetime import UTC, datetime, timedelta
from typing import get_args

import msgspec
from msgspec import Struct

from ledger.errors import ConflictError, InvalidInputError
from ledger.models.citations import WORD_IN_SQL, keywords
from ledger.pipeline.agent_reader import (
    ANONYMOUS,
    Given,
    RefusedError,
    parse_submission,
)
from ledger.pipeline.study.batches import (
    Offer,
    StudyBatch,
    estimate,
    instructions,
    offer_next,
    open_offer,
    resumed,
)
from ledger.pipeline.study.definition import LOCK
from ledger.pipeline.study.edits import Editor, RefusedEditError
from ledger.pipeline.study.submissions import Submission, as_text
from ledger.projectors.engine.reader import Reading
from ledger.projectors.studies import (
    CORPUS,
    DEFAULT,
    READ,
    Checkpoint,
    Study,
    checkpoint,
    find_study,
)
from ledger.schemas.base import Evidence
from ledger.schemas.studies import BatchRead, ClaimEdited, NotesWritten, Op, Phase
from ledger.store import Store
from ledger.text.tokens import USUAL_BYTES_PER_TOKEN

_HOW_TO_SUBMIT = (
    "Add `study` and `batch` as given here, and hand the object to `ledger study submit` on stdin "
    "or to the `study_submit` tool. A bare id also does as evidence. Then ask for the next batch."
)
_SHAPE = (
    'Send {"batch": N, "edits": [{"op": "add", "section": "...", "text": "...", "evidence": '
    '["ID"]}], "notes": "...", "phase": "discovery", "next_focus": "..."}. '
    f"The phases are {', '.join(get_args(Phase))}, and the ops {', '.join(get_args(Op))}."
)

# For each word of the notes that the batch lacks, the latest item read before it that has the word.
_WORD_SOURCES = f"""
    SELECT DISTINCT arg_max(ref, (time, line, ref)) AS source
    FROM (
        SELECT ref, time, line, list_contains($items, digest) AS is_in_batch,
               unnest(regexp_extract_all(lower(text), '{WORD_IN_SQL}')) AS word
        FROM ({CORPUS}) WHERE is_in_batch OR digest IN ({READ})
    )
    WHERE word IN (SELECT unnest($words::VARCHAR[]))
    GROUP BY word HAVING NOT bool_or(is_in_batch) ORDER BY source
"""


class Committed(Struct, frozen=True):
    """`claims` has the id of the claim that each edit made or changed. `run` is the batch's own."""

    study: str
    batch: int
    run: str
    claims: list[str]
    refused: list[str]
    checkpoint: Checkpoint


def study_next(
    store: Store, name: str | None = None, *, max_tokens: int | None = None
) -> StudyBatch:
    """The next batch of a study, with what is known so far. It is the same until it is submitted.

    With no name, it is the default study of all conversations and posts. `max_tokens` lowers the
    study's budget for this batch.
    """
    text = f"{instructions(store.home, 'study')}\n\n{_HOW_TO_SUBMIT}"
    return offer_next(store, name, text, estimate, max_tokens).request


def study_submit(
    store: Store, submission: Given, name: str | None = None, *, reader: str = ANONYMOUS
) -> Committed:
    """Commit a batch's edits and notes, all or none. `RefusedError` gives each edit's reason."""
    given = parse_submission(submission, Submission, _SHAPE)
    if name and given.study and name.lower() != given.study.lower():
        raise InvalidInputError(f"The submission is for the study {given.study}, not {name}.")
    return commit(store, name or given.study, given, given.reader or reader)


def commit(
    store: Store, name: str | None, given: Submission, reader: str, *, lenient: bool = False
) -> Committed:
    """If `lenient`, edits that cannot be made are left out and counted, and the rest committed."""
    with store.home.lock(LOCK):
        with store.read() as reading:
            study = find_study(reading, name or _waiting_for(reading, given.batch))
            offer = _offer(reading, study, given.batch)
            edits, refused = _edits(reading, study, offer, given)
            if refused and not lenient:
                raise RefusedError(f"Batch {given.batch} was not committed", refused)
            notes = _notes(reading, study, offer, given)
            before = checkpoint(reading, study)
            cost = _cost(reading, offer, given)
        read = BatchRead(
            study.study,
            offer.batch,
            tuple(offer.items),
            given.phase or before.phase,
            reader,
            given.confidence,
            *cost,
            len(refused),
        )
        resumed(store, offer).append([*edits, notes, read])
    after = msgspec.structs.replace(
        before,
        batches=before.batches + 1,
        last_batch=max(before.last_batch, offer.batch),
        items_read=before.items_read + len(offer.items),
        version=before.version + bool(edits),
        phase=read.phase,
        confidence=before.confidence if given.confidence is None else given.confidence,
        next_focus=notes.next_focus,
    )
    return Committed(study.study, offer.batch, offer.run, [e.claim for e in edits], refused, after)


def _waiting_for(reading: Reading, batch: int) -> str:
    """The study that a submission with no name is for."""
    offers = {
        name: open_offer(reading, name)
        for name in reading.column("SELECT study FROM studies WHERE replays IS NULL")
    }
    waiting = [name for name, offer in offers.items() if offer and offer.batch == batch]
    return waiting[0] if len(waiting) == 1 and DEFAULT not in offers else DEFAULT


def _offer(reading: Reading, study: Study, batch: int) -> Offer:
    offer = open_offer(reading, study.study)
    if offer and offer.batch == batch:
        return offer
    read = reading.column("SELECT batch FROM live.batch_read WHERE study = $s", s=study.study)
    state = "is committed already" if batch in read else "is not open"
    raise ConflictError(
        f"Batch {batch} of the study {study.study} {state}, so nothing was changed.",
        f"`ledger study next {study.study}` shows the batch to read.",
    )


def _edits(
    reading: Reading, study: Study, offer: Offer, given: Submission
) -> tuple[list[ClaimEdited], list[str]]:
    editor = Editor(reading, study, offer, given.edits)
    made, refused = [], []
    for number, edit in enumerate(given.edits, 1):
        try:
            made.append(editor.apply(edit))
        except RefusedEditError as reason:
            refused.append(f"Edit {number} ({edit.op}) is refused: {reason}.")
    return made, refused


def _notes(reading: Reading, study: Study, offer: Offer, given: Submission) -> NotesWritten:
    refs = reading.column(
        f"""SELECT ref FROM ({CORPUS}) WHERE list_contains($items, digest)
            ORDER BY list_position($items, digest)""",
        items=offer.items,
        **study.parameters(),
    )
    if len(set(refs)) < len(set(offer.items)):  # The notes might repeat what was erased.
        raise ConflictError(
            f"An item of batch {offer.batch} was erased or reverted after it was shown.",
            f"Read the batch again: `ledger study next {study.study}`.",
        )
    texts = map(as_text, (given.notes, given.assessment, given.reflection, given.next_focus))
    notes, assessment, reflection, focus = texts
    if words := keywords(f"{notes} {assessment} {reflection} {focus}"):
        refs += reading.column(
            _WORD_SOURCES, words=list(words), items=offer.items, **study.parameters()
        )
    cited = tuple(map(Evidence, refs))
    return NotesWritten(study.study, offer.batch, notes, assessment, reflection, focus, cited)


def _cost(reading: Reading, offer: Offer, given: Submission) -> tuple[int, int, bool, int]:
    """Tokens in and out, whether they were measured, and the time taken."""
    [(input_tokens, output_tokens, duration_ms)] = reading.execute(
        """SELECT sum(input_tokens), sum(output_tokens), sum(duration_ms) FROM live.model_called
           WHERE run = $run""",
        run=offer.run,
    )
    if input_tokens:
        return input_tokens, output_tokens, True, duration_ms
    waited_ms = max(0, (datetime.now(UTC) - offer.recorded) // timedelta(milliseconds=1))
    return offer.tokens, len(msgspec.json.encode(given)) // USUAL_BYTES_PER_TOKEN, False, waited_ms
