"""The review queue, the comparison of runs, and the decisions on both."""

from hashlib import sha256
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from msgspec import Meta, Struct, structs

from ledger.api import Ledger
from ledger.commands.web.reads import PAGE_CHANGES, Asked, OfItem
from ledger.commands.web.shapes import page_of, prose, word_diff

if TYPE_CHECKING:
    from ledger.memory.facts.review import Case
    from ledger.memory.facts.side_effects import SideEffect

PAGE_CASES = 50
LISTED_RUNS = 200
LISTED_EFFECTS = 100

_RUNS = """
    SELECT id, kind, started, status, study, batch
    FROM runs LEFT JOIN candidate_runs USING (id)
    LEFT JOIN (SELECT DISTINCT run AS id, study, batch FROM live.batch_read) USING (id)
    WHERE study IS NOT NULL OR (kind IN ('derive', 'replay') OR status IS NOT NULL) AND (
        $repo IS NULL OR id IN (
            SELECT choice.run FROM version_choices AS choice
            JOIN with_known_repo('live.artifact_built') AS built ON built.key = version
            WHERE coalesce(repo, $repo) = $repo
        )
    )
    QUALIFY row_number() OVER (PARTITION BY study ORDER BY started DESC, id) <= $limit
    ORDER BY study IS NOT NULL, started DESC, id
"""


class OfQueue(Asked, frozen=True):
    queue: Literal["drafts", "findings"] | None = None
    limit: Annotated[int, Meta(ge=1, le=1_000_000)] = PAGE_CASES


class OfRuns(Asked, frozen=True):
    run: str
    against: str | None = None


class Write(Struct, frozen=True, forbid_unknown_fields=True):
    """The page names each `request`, so that it can ask what came of one whose answer was lost."""

    request: Annotated[str, Meta(min_length=1, max_length=64)]


class Deciding(Write, frozen=True):
    """`accepted` is the digest of the side effects that the person has seen."""

    id: str
    key: str
    version: str
    text: str | None = None
    accepted: str | None = None


class Undoing(Write, frozen=True):
    id: str


class _UnseenEffectsError(Exception):
    pass


def waiting(ledger: Ledger, asked: Asked) -> object:
    return ledger.review(repo=asked.repo, limit=1).waiting


def review(ledger: Ledger, asked: OfQueue) -> object:
    kind, drafts = "finding" if asked.queue == "findings" else None, asked.queue == "drafts"
    queue = ledger.review(repo=asked.repo, kind=kind, drafts=drafts, limit=asked.limit)
    return {"total": queue.waiting, "cases": list(map(_drawn, queue.cases))}


def case(ledger: Ledger, asked: OfItem) -> object:
    return _drawn(ledger.case(asked.id))


def _drawn(case: "Case") -> object:
    is_document = "\n" in case.text and not case.rewording
    return structs.asdict(case) | {
        "words": case.rewording and word_diff(case.text, case.rewording),
        "prose": prose(case.text) if is_document else None,
    }


def runs(ledger: Ledger, asked: Asked) -> object:
    return ledger.sql(_RUNS, repo=asked.repo, limit=LISTED_RUNS)


def compare(ledger: Ledger, asked: OfRuns) -> object:
    named = filter(None, [asked.against, asked.run])
    found = ledger.compare_runs(*named, repo=asked.repo)
    pairs = [
        *((None, entry) for entry in found.gained),
        *((entry, None) for entry in found.lost),
        *((pair.before, pair.after) for pair in found.reworded),
    ]
    page = page_of(pairs, asked.page, PAGE_CHANGES)
    rows = [
        {
            "sides": [e and {"id": e.id, "kind": e.kind, "repo": e.repo} for e in pair],
            "verdicts": [e and found.verdicts.get(e.id) for e in pair],
        }
        | _wording(*(entry.text if entry else "" for entry in pair))
        for pair in page.rows
    ]
    counts = {name: len(getattr(found, name)) for name in ("gained", "lost", "reworded")}
    return {
        "sides": [found.before, found.after],
        "counts": counts | {"unchanged": found.unchanged},
        "page": structs.replace(page, rows=rows),
    }


def _wording(before: str, after: str) -> dict[str, object]:
    """A document that only one side has is there to be read, and has no words to compare."""
    if not (before and after) and "\n" in before + after:
        return {"prose": prose(before + after)}
    return {"words": word_diff(before, after)}


def decide(ledger: Ledger, asked: Deciding) -> object:
    """Gives the decision's `id`; or records nothing, and gives the side `effects` to accept."""

    def confirm(effects: "list[SideEffect]") -> None:
        digest = sha256(msgspec.json.encode(effects)).hexdigest()
        if digest != asked.accepted:
            listed = effects[:LISTED_EFFECTS]
            raise _UnseenEffectsError({"effects": listed, "count": len(effects), "digest": digest})

    try:
        made = ledger.decide(
            asked.id, asked.key, version=asked.version, text=asked.text, confirm=confirm
        )
    except _UnseenEffectsError as unseen:
        return unseen.args[0]
    changed = [item.id for item in made.items] + [effect.id for effect in made.side_effects]
    return {"id": made.id, "changed": changed}


def undo(ledger: Ledger, asked: Undoing) -> object:
    return {"id": ledger.revert(asked.id, reason="undone in review").id}


CALLS = (waiting, review, case, runs, compare, decide, undo)
