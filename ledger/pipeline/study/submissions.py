"""What a reader hands in, and how it is read."""

from typing import Annotated

from msgspec import Meta, Struct

from ledger.pipeline.agent_reader import Label
from ledger.schemas.studies import Confidence, Op, Phase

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
