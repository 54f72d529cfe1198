"""What a study's reader hands in, and the stricter schemas that a model is held to."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, defstruct

from ledger.pipeline.agent_reader import Label
from ledger.pipeline.study.batches import StudyBatch
from ledger.schemas.studies import Confidence, Op, Phase

TOKENS_PER_STATEMENT = 180
MAX_EDITS = 200
MAX_CITATIONS = 200
Sentence = Annotated[str, Meta(max_length=1000)]
Prose = Annotated[str, Meta(max_length=20_000)] | Annotated[list[Sentence], Meta(max_length=50)]


class Citation(Struct, frozen=True, forbid_unknown_fields=True):
    id: Label
    quote: Sentence = ""


class ClaimEdit(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    op: Op
    claim: Label | None = None
    section: Label | None = None
    theme: Label | None = None
    rank: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    text: Sentence | None = None
    reason: Sentence | None = None
    evidence: Annotated[list[Label | Citation], Meta(max_length=MAX_CITATIONS)] = []

    def citations(self) -> list[Citation]:
        return [Citation(cited) if isinstance(cited, str) else cited for cited in self.evidence]


class Submission(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A misspelt field is refused: the batch would otherwise be committed without it."""

    batch: int
    edits: Annotated[list[ClaimEdit], Meta(max_length=MAX_EDITS)] = []
    notes: Prose | None = None
    assessment: Prose | None = None
    reflection: Prose | None = None
    next_focus: Prose | None = None
    phase: Phase | None = None
    confidence: Confidence | None = None
    study: Label | None = None
    reader: Label | None = None


def as_text(prose: Prose | None) -> str:
    return "\n".join(prose) if isinstance(prose, list) else (prose or "").strip()


def reply_type(request: StudyBatch, edits: int, chars: int) -> Any:
    """A submission of at most `edits`, each with quotes, and notes of at most `chars`."""
    quote = Annotated[str, Meta(min_length=3, max_length=100)]
    cited = defstruct("cited", [("id", _one_of(i.id for i in request.items)), ("quote", quote)])
    evidence, reason = ("evidence", _some(cited, 1, 3)), ("reason", _text(200))
    section, theme = ("section", _one_of(request.sections)), ("theme", _text(40))
    rank = ("rank", Annotated[int, Meta(ge=1, le=99)] | None, None)
    kinds = _edit("add", evidence, ("text", _text(300)), section, theme, rank)
    if request.understanding:
        claim = ("claim", _one_of(known.id for known in request.understanding))
        kinds |= _edit("confirm", claim, evidence) | _edit("contradict", claim, evidence, reason)
        kinds |= _edit("revise", claim, evidence, reason, ("text", _text(300)))
        kinds |= _edit("retire", claim, reason) | _edit("restructure", claim, section, theme, rank)
    fields = {
        "assessment": _text(chars // 2),
        "edits": _some(kinds, 0, edits),
        "notes": _text(chars),
        "reflection": _text(chars // 2),
        "next_focus": _text(chars // 2),
        "phase": Phase,
        "confidence": float,
    }
    return defstruct("reply", list(fields.items()))


def draft_type(claims: list[str], max_tokens: int) -> Any:
    """A synthesis that fits a reply of `max_tokens`."""
    fields = [
        ("claims", _some(_one_of(claims), 1, 4)),
        ("heading", _text(40)),
        ("text", _text(320)),
    ]
    most = max(1, max_tokens // TOKENS_PER_STATEMENT)
    return defstruct("draft", [("statements", _some(defstruct("said", fields), 1, most))])


def _text(max_chars: int) -> Any:
    return Annotated[str, Meta(max_length=max_chars)]


def _some(kind: Any, least: int, most: int) -> Any:
    return Annotated[list[kind], Meta(min_length=least, max_length=most)]


def _one_of(values: Iterable[str]) -> Any:
    return Literal[tuple(values)]


def _edit(op: str, *fields: Any) -> Any:
    return defstruct(op, fields, tag_field="op", tag=op)
