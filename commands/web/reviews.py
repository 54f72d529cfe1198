"""The review queue, the comparison of runs, and the decisions on both."""

from typing import Literal

from msgspec import Struct, structs

from ledger.api import Ledger
from ledger.commands.web.reads import PAGE_CHANGES, Asked
from ledger.commands.web.shapes import page_of, word_diff

PAGE_CASES = 50
LISTED_RUNS = 200

_RUNS = """
    SELECT id, kind, started, inputs, text, status, study, batch
    FROM runs LEFT JOIN candidate_runs USING (id)
    LEFT JOIN (SELECT DISTINCT run AS id, study, batch FROM live.batch_read) USING (id)
    WHERE kind IN ('derive', 'replay') OR status IS NOT NULL OR study IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY study ORDER BY started DESC, id) <= $limit
    ORDER BY study IS NOT NULL, started DESC, id
"""


class OfRuns(Asked, frozen=True):
    run: str
    against: str | None = None


class Approval(Struct, frozen=True, forbid_unknown_fields=True):
    """`shown` maps each id to the words on the screen, which are all that can be approved."""

    shown: dict[str, str]
    keep_wording: bool = False


class Retirement(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    how: Literal["reject", "deprecate"]


class EditRequest(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    text: str


class Undoing(Struct, frozen=True, forbid_unknown_fields=True):
    id: str


def waiting(ledger: Ledger, asked: Asked) -> object:
    return ledger.review(repo=asked.repo, limit=1).waiting


def review(ledger: Ledger, asked: Asked) -> object:
    queue = ledger.review(repo=asked.repo, limit=asked.page * PAGE_CASES + 1)
    page = structs.replace(page_of(queue.cases, asked.page, PAGE_CASES), total=queue.waiting)
    words = {case.id: word_diff(case.text, case.rewording) for case in page.rows if case.rewording}
    return {"page": page, "words": words}


def runs(ledger: Ledger, asked: Asked) -> object:
    return ledger.sql(_RUNS, limit=LISTED_RUNS)


def compare(ledger: Ledger, asked: OfRuns) -> object:
    found = ledger.compare_runs(asked.against or asked.run, asked.run if asked.against else None)
    pairs = [
        *((None, entry) for entry in found.gained),
        *((entry, None) for entry in found.lost),
        *((pair.before, pair.after) for pair in found.reworded),
    ]
    page = page_of(pairs, asked.page, PAGE_CHANGES)
    rows = [
        {
            "sides": [e and {"id": e.id, "kind": e.kind} for e in pair],
            "verdicts": [e and found.verdicts.get(e.id) for e in pair],
            "words": word_diff(*(entry.text if entry else "" for entry in pair)),
        }
        for pair in page.rows
    ]
    counts = {name: len(getattr(found, name)) for name in ("gained", "lost", "reworded")}
    return {
        "sides": [found.before, found.after],
        "counts": counts | {"unchanged": found.unchanged},
        "page": structs.replace(page, rows=rows),
    }


def approve(ledger: Ledger, asked: Approval) -> object:
    return ledger.approve(*asked.shown, keep_wording=asked.keep_wording, shown=asked.shown)


def retire(ledger: Ledger, asked: Retirement) -> object:
    return ledger.reject(asked.id) if asked.how == "reject" else ledger.deprecate(asked.id)


def edit(ledger: Ledger, asked: EditRequest) -> object:
    return ledger.edit(asked.id, asked.text)


def undo(ledger: Ledger, asked: Undoing) -> object:
    return ledger.revert(asked.id, reason="undone in review").id


CALLS = (waiting, review, runs, compare, approve, retire, edit, undo)
