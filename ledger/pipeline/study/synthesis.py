"""Writing a profile, timeline or relationship map from a study's claims."""

from typing import Annotated, get_args

from msgspec import Meta, Struct

from ledger.errors import InvalidInputError
from ledger.models import selection
from ledger.models.calling import Caller
from ledger.models.protocol import Message
from ledger.pipeline.agent_reader import ANONYMOUS, Given, Label, RefusedError, parse_submission
from ledger.pipeline.study import model_reader
from ledger.pipeline.study.batches import (
    TokenCounter,
    estimate,
    first_that_fit,
    instructions,
    lines,
)
from ledger.pipeline.study.submissions import draft_type
from ledger.projectors.studies import CHANGES, PEOPLE, find_study
from ledger.projectors.understanding import Claim, study_claims
from ledger.schemas.base import Evidence
from ledger.schemas.studies import SynthesisKind, SynthesisStated
from ledger.store import Run, Store
from ledger.text.formats import day, one_line

MAX_STATEMENTS = 60
_FIRST_SECTION = {"relationships": PEOPLE, "timeline": CHANGES}
_SHAPE = 'Send {"statements": [{"heading": "...", "text": "...", "claims": ["ID"]}]}.'


class Statement(Struct, frozen=True, forbid_unknown_fields=True):
    heading: Label
    text: Annotated[str, Meta(max_length=800)]
    claims: Annotated[list[Label], Meta(max_length=20)]


class Draft(Struct, frozen=True, forbid_unknown_fields=True):
    statements: Annotated[list[Statement], Meta(min_length=1, max_length=MAX_STATEMENTS)]


class SynthesisRequest(Struct, frozen=True):
    """What the writer of a synthesis is shown."""

    study: str
    instructions: str
    subject: str
    claims: list[str]

    def material(self) -> str:
        return f"Study: {self.study}\nSubject: {self.subject}\n\n{lines(self.claims)}"

    def __str__(self) -> str:
        return f"{self.instructions}\n\n{self.material()}"


class Written(Struct, frozen=True):
    study: str
    run: str
    statements: int
    refused: list[str]


def synthesis_request(
    store: Store, kind: SynthesisKind, name: str | None = None, *, max_tokens: int | None = None
) -> SynthesisRequest:
    """The instructions and claims from which an agent can write a synthesis."""
    return _prepare_request(store, kind, name, estimate, max_tokens)[0]


def synthesize(
    store: Store,
    kind: SynthesisKind,
    name: str | None = None,
    *,
    draft: Given | None = None,
    by: str = ANONYMOUS,
    model: selection.Spec | None = None,
) -> Written:
    """Record an agent's `draft`, whole or not at all, or else have the local model write one."""
    if draft is not None:
        request, wordings = _prepare_request(store, kind, name, estimate, None)
        run = store.run("synthesis", [request.study, kind])
        return _record(
            run, request.study, kind, parse_submission(draft, Draft, _SHAPE), wordings, by
        )
    writer = model_reader.required_model(store, model, None, f"study synthesize {kind} --ask")
    request, wordings = _prepare_request(
        store, kind, name, model_reader.token_counter(writer), model_reader.room_for_input(writer)
    )
    run = store.run("synthesis", [request.study, kind])
    most = model_reader.reply_tokens(writer)
    material = request.material()
    shown = [id for id in wordings if f"[{id}]" in material]
    reply = Caller(store, writer, run).ask(
        [Message("system", request.instructions), Message("user", material)],
        draft_type(shown, most),
        evidence=[wordings[id] for id in shown],
        max_tokens=most,
        purpose=f"study {kind}",
        makes=lambda draft: [_key(run, n) for n, _ in enumerate(draft.statements, 1)],
    )
    written = Draft([Statement(s.heading, s.text, s.claims) for s in reply.value.statements])
    return _record(run, request.study, kind, written, wordings, writer.name, lenient=True)


def _prepare_request(
    store: Store,
    kind: SynthesisKind,
    name: str | None,
    count_tokens: TokenCounter,
    max_tokens: int | None,
) -> tuple[SynthesisRequest, dict[str, str]]:
    """Also gives the ref of the wording of each standing claim."""
    if kind not in (kinds := get_args(SynthesisKind)):
        raise InvalidInputError(f"There is no synthesis {kind!r}.", f"Try: {', '.join(kinds)}.")
    with store.read() as reading:
        study = find_study(reading, name)
        claims = [c for c in study_claims(reading, study.study) if c.status != "retired"]
        query = "SELECT id, wording FROM claims WHERE study = $s AND status <> 'retired' ORDER BY 1"
        wordings = dict(reading.execute(query, s=study.study))
    if not claims:
        raise InvalidInputError(
            f"The study {study.study} has no claims yet.", "Run `ledger study`."
        )
    claims.sort(key=lambda c: (c.section != _FIRST_SECTION.get(kind), -len(c.evidence)))
    empty = SynthesisRequest(
        study.study, instructions(store.home, f"study-{kind}"), study.subject, []
    )
    room = min(max_tokens or study.max_tokens, study.max_tokens) - count_tokens(empty)
    if not (shown := first_that_fit([_line(claim) for claim in claims], room, count_tokens)):
        raise InvalidInputError("The instructions leave no room for claims.", "Shorten the prompt.")
    return SynthesisRequest(study.study, empty.instructions, study.subject, shown), wordings


def _line(claim: Claim) -> str:
    seen = " to ".join(dict.fromkeys(map(day, (claim.first_seen, claim.last_seen))))
    doubt = f" Contradicted: {claim.reason}" if claim.reason else ""
    return f"[{claim.id}] {claim.section}, {seen}: {claim.text}{doubt}"


def _key(run: Run, number: int) -> str:
    return f"statement:{run.id}:{number}"


def _record(
    run: Run,
    study: str,
    kind: SynthesisKind,
    draft: Draft,
    wordings: dict[str, str],
    by: str,
    *,
    lenient: bool = False,
) -> Written:
    events, refused = [], []
    for number, said in enumerate(draft.statements, 1):
        heading, text = one_line(said.heading), one_line(said.text)
        if unknown := [id for id in said.claims if id not in wordings]:
            refused.append(f"Statement {number} cites {unknown[0]!r}, which is no standing claim.")
        elif not (heading and text and said.claims):
            refused.append(f"Statement {number} lacks a heading, a text or claims.")
        else:
            cited = tuple(Evidence(wordings[id]) for id in dict.fromkeys(said.claims))
            events.append(
                SynthesisStated(study, kind, heading, text, by, cited, key=_key(run, number))
            )
    if not events or (refused and not lenient):
        raise RefusedError(f"The {kind} was not recorded", refused)
    run.append(events)
    return Written(study, run.id, len(events), refused)
