"""A study's document: the claims that its edits have left standing, each with its evidence.

Asked of a repo, the view is that repo's handbook.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.projectors import handbook
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.projectors.studies import CARES, Checkpoint, checkpoint, find_study, progress
from ledger.text.formats import counted, first_few
from ledger.text.markdown import literal

CITATIONS_SHOWN = 6

# Of all history, so that the earlier side of a diff is the same kind of document as the later.
_HAS_LESSONS = """
    FROM history.fact_stated
    WHERE lesson IS NOT NULL
      AND (repo = $repo OR repo IN (SELECT alias FROM repo_aliases WHERE repo = $repo))
    LIMIT 1
"""
_CLAIMS = """
    WITH gathered AS (
        SELECT claim AS id,
               list(cited.id ORDER BY time, line, cited.id) FILTER (supports) AS evidence,
               list(cited.id ORDER BY time, line, cited.id) FILTER (NOT supports) AS against,
               min(time) FILTER (supports) AS first_seen, max(time) FILTER (supports) AS last_seen
        FROM claim_evidence AS cited WHERE study = $study GROUP BY claim
    )
    SELECT * REPLACE (coalesce(evidence, []) AS evidence, coalesce(against, []) AS against)
    FROM claims LEFT JOIN gathered USING (id)
    WHERE study = $study
    ORDER BY rank, if(section = $ranked, -support, 0), first_batch, first_seen, id
"""


class Claim(Struct, frozen=True):
    """`evidence` and `against` are ids of items. `reason` says why it is contested or retired."""

    id: str
    section: str
    theme: str | None
    rank: int | None
    text: str
    status: str
    reason: str | None
    evidence: list[str]
    against: list[str]
    first_batch: int
    last_batch: int
    first_seen: datetime | None
    last_seen: datetime | None


class Understanding(Struct, frozen=True):
    study: str
    subject: str
    checkpoint: Checkpoint
    sections: list[str]
    claims: list[Claim]
    retired: list[Claim]


def study_claims(reading: Reading, study: str) -> list[Claim]:
    """Return a study's current claims."""
    return reading.fetch(Claim, _CLAIMS, study=study, ranked=CARES)


def load(reading: Reading, selection: Selection) -> Understanding:
    """Return the selected study's document, with its claims in section order."""
    study = find_study(reading, selection.name)
    claims = study_claims(reading, study.study)
    sections = list(dict.fromkeys([*study.sections, *(claim.section for claim in claims)]))
    claims.sort(key=lambda claim: sections.index(claim.section))
    return Understanding(
        study.study,
        study.subject,
        checkpoint(reading, study),
        sections,
        [claim for claim in claims if claim.status != "retired"],
        [claim for claim in claims if claim.status == "retired"],
    )


def render(document: Understanding) -> str:
    """Format a study's document as Markdown."""
    if not document.checkpoint.batches:
        return "Nothing has been studied yet. Run `ledger study`, or `ledger study next`."
    batches = counted(document.checkpoint.batches, "batch", "batches")
    parts = [
        f"# Understanding {literal(document.subject)}",
        f"Study `{document.study}` after {batches}: {progress(document.checkpoint)}.\n"
        "Each claim ends with its id, for `ledger why`, and the items that it rests on.",
    ]
    for section in document.sections:
        if claims := [claim for claim in document.claims if claim.section == section]:
            parts += [f"## {literal(section)}", "\n".join(_section(claims, section == CARES))]
    if document.retired:
        parts += ["## No longer believed", "\n".join(map(_retired, document.retired))]
    return "\n\n".join(parts)


def _section(claims: list[Claim], ranked: bool) -> Iterator[str]:
    """Claims of one theme stand together, in the place of the first."""
    groups = defaultdict(list)
    for claim in claims:
        groups[claim.theme or claim.id].append(claim)
    for place, group in enumerate(groups.values(), 1):
        mark = f"{place}. " if ranked else "- "
        theme = f"**{literal(group[0].theme)}**" if group[0].theme else ""
        if len(group) == 1:
            yield f"{mark}{theme}{': ' if theme else ''}{_claim(group[0])}"
        else:
            yield f"{mark}{theme}"
            yield from (f"{' ' * len(mark)}- {_claim(claim)}" for claim in group)


def _claim(claim: Claim) -> str:
    line = f"{literal(claim.text)} [{claim.id}: {first_few(claim.evidence, CITATIONS_SHOWN)}]"
    if claim.status == "contested":
        against = first_few(claim.against, CITATIONS_SHOWN)
        line += f" **Contradicted:** {literal(claim.reason or '')} [{against}]"
    return line


def _retired(claim: Claim) -> str:
    why = literal(claim.reason or "")
    return f"- ~~{literal(claim.text)}~~ Retired in batch {claim.last_batch}: {why} [{claim.id}]"


def _items(document: Understanding) -> Iterator[Item]:
    for claim in (*document.claims, *document.retired):
        place = " / ".join(filter(None, (claim.section, claim.theme)))
        rank = f", rank {claim.rank}" if claim.rank else ""
        state = counted(len(claim.evidence), "item") if claim.status == "active" else claim.status
        yield Item(claim.id, f"{place}{rank}: {claim.text}", state)


def _is_of_repo(reading: Reading, selection: Selection) -> bool:
    if selection.name or not selection.repo:
        return False
    has_lessons = bool(reading.execute(_HAS_LESSONS, repo=selection.repo))
    has_claims = bool(study_claims(reading, find_study(reading, None).study))
    if selection.is_repo_named or selection.until or selection.limit:
        return has_lessons or not has_claims
    return has_lessons and not has_claims


def _load_either(reading: Reading, selection: Selection) -> Understanding | handbook.Handbook:
    if _is_of_repo(reading, selection):
        return handbook.load(reading, selection)
    if selection.until or selection.limit:
        raise InvalidInputError(
            "A study's document takes no --until or --limit.", "A repo's does: give --repo."
        )
    return load(reading, selection)


VIEW = View(
    "A repo's handbook, or what a study believes about its subject and on what evidence",
    _load_either,
    lambda found: render(found) if isinstance(found, Understanding) else handbook.render(found),
    lambda found: _items(found) if isinstance(found, Understanding) else handbook.items(found),
    takes=("name", "until", "limit"),
)
