"""What the views `profile`, `timeline` and `relationships` share.

Each shows the synthesis that a reader last wrote. Until one has, it arranges the study's claims.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from msgspec import Struct

from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.projectors.studies import find_study
from ledger.projectors.understanding import Claim, study_claims
from ledger.schemas.studies import SynthesisKind
from ledger.text.markdown import literal

_WRITTEN = """
    WITH latest AS (
        SELECT id, heading, text, "by", seq, evidence FROM live.synthesis_stated
        WHERE study = $study AND kind = $of
        QUALIFY run = arg_max(run, (clock, writer, seq)) OVER ()
    ), cited AS (
        SELECT said.id, list(claim ORDER BY claim) AS claims,
               bool_or(wording IS DISTINCT FROM ref OR status = 'retired') AS outdated
        FROM (SELECT id, unnest(evidence).ref AS ref FROM latest) AS said
        JOIN claim_edits USING (ref) LEFT JOIN claims ON claims.id = claim
        GROUP BY said.id
    )
    SELECT id, heading, text, "by", claims, outdated FROM latest JOIN cited USING (id) ORDER BY seq
"""

Arrangement = Callable[[list[Claim]], Iterable[tuple[str, Claim]]]
"""Chooses claims, and gives each a heading."""


class SynthesisStatement(Struct, frozen=True):
    """It is `outdated` once one of its claims has been revised or retired."""

    id: str
    heading: str
    text: str
    claims: list[str]
    by: str | None = None
    outdated: bool = False


class Synthesis(Struct, frozen=True):
    study: str
    kind: SynthesisKind
    title: str
    statements: list[SynthesisStatement]


def view(kind: SynthesisKind, title: str, summary: str, arrange: Arrangement) -> View[Synthesis]:
    return View(
        summary,
        partial(_load, kind, title, arrange),
        _render,
        lambda found: (
            Item(each.id, f"{each.heading}: {each.text}", "outdated" if each.outdated else "")
            for each in found.statements
        ),
        takes=("name",),
    )


def _load(
    kind: SynthesisKind, title: str, arrange: Arrangement, reading: Reading, selection: Selection
) -> Synthesis:
    study = find_study(reading, selection.name)
    statements = reading.fetch(SynthesisStatement, _WRITTEN, study=study.study, of=kind)
    if not statements:
        standing = [c for c in study_claims(reading, study.study) if c.status != "retired"]
        statements = [
            SynthesisStatement(c.id, heading, c.text, [c.id]) for heading, c in arrange(standing)
        ]
    return Synthesis(study.study, kind, f"{title} of {study.subject}", statements)


def _render(found: Synthesis) -> str:
    if not found.statements:
        return f"The study has no claims for its {found.kind} yet. Run `ledger study`."
    by = found.statements[0].by
    origin = (
        f"Written by {literal(by)} from the claims in brackets."
        if by
        else f"Arranged from the claims. `ledger study synthesize {found.kind}` has it written up."
    )
    groups = defaultdict(list)
    for each in found.statements:
        stale = " (Outdated: a claim has changed since.)" if each.outdated else ""
        groups[each.heading].append(f"- {literal(each.text)} [{', '.join(each.claims)}]{stale}")
    parts = [f"## {literal(heading)}\n\n" + "\n".join(lines) for heading, lines in groups.items()]
    return "\n\n".join([f"# {literal(found.title)}", origin, *parts])
