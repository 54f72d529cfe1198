"""Scoring notes without knowing which reader wrote them."""

import random
from collections import defaultdict
from itertools import chain, zip_longest

from msgspec import Struct

from ledger.errors import InvalidInputError, NotFoundError
from ledger.projectors.studies import all_studies, find_study
from ledger.schemas.base import Evidence
from ledger.schemas.studies import NotesScored
from ledger.store import Store, whoami

# An event's id would tell which notes were written later, and so by which run.
_TICKET = "sha256('notes ' || id)[:10]"


class BlindNotes(Struct, frozen=True):
    """Notes, with the items that they are about. `ticket` tells nothing of their origin."""

    ticket: str
    notes: str
    items: list[str]


def sample_notes(
    store: Store, *names: str, size: int = 10, seed: int | None = None
) -> list[BlindNotes]:
    """Notes that you have not scored, in random order, evenly from the studies named.

    One name, or none, stands for that study and its replays. Only batches that all have read count.
    """
    with store.read() as reading:
        studies = [find_study(reading, name).study for name in names] or [
            find_study(reading, None).study
        ]
        if len(studies) == 1:
            studies += [s.study for s in all_studies(reading) if s.replays == studies[0]]
        rows = reading.execute(
            f"""WITH written AS (FROM study_notes WHERE list_contains($studies, study))
                SELECT id, study, {_TICKET}, notes FROM written
                WHERE batch <= ALL (SELECT max(batch) FROM written GROUP BY study)
                  AND id NOT IN (SELECT evidence[1].ref FROM live.notes_scored WHERE "by" = $by)
                ORDER BY id""",
            studies=studies,
            by=whoami(),
        )
        chance = random.Random(seed)
        by_study = defaultdict(list)
        for row in chance.sample(rows, len(rows)):
            by_study[row[1]].append(row)
        chosen = list(filter(None, chain(*zip_longest(*by_study.values()))))[:size]
        chance.shuffle(chosen)
        items = dict(
            reading.execute(
                """SELECT shown.id, list(author || ': ' || text ORDER BY time, line, ref)
                   FROM (
                       SELECT notes.id, unnest(evidence[:len(items)]).ref AS ref
                       FROM live.notes_written AS notes JOIN live.batch_read USING (run)
                       WHERE list_contains($ids::VARCHAR[], notes.id)
                   ) AS shown JOIN study_items USING (ref) GROUP BY shown.id""",
                ids=[row[0] for row in chosen],
            )
        )
    return [
        BlindNotes(ticket, notes or "Nothing new.", items.get(id, []))
        for id, _, ticket, notes in chosen
    ]


def score_notes(store: Store, ticket: str, score: int) -> str:
    """Record a score from 1 (useless) to 5 (insightful and true). Returns the event's id."""
    if score not in range(1, 6):
        raise InvalidInputError(f"A score is a whole number from 1 to 5, not {score}.")
    with store.read() as reading:
        found = reading.execute(f"SELECT id, study FROM study_notes WHERE {_TICKET} = $t", t=ticket)
    if not found:
        raise NotFoundError(
            f"No notes have the ticket {ticket!r}.", "`ledger study score --json` draws a sample."
        )
    id, study = found[0]
    return store.log.append([NotesScored(study, score, whoami(), (Evidence(id),))])[0]
