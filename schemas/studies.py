"""Studies: a reader's account of a corpus, built in batches of small edits.

One batch is one run. Its progress holds no words and cites nothing, so erasing an item takes what
was written about it and leaves the study where it was.
"""

from typing import Annotated, Literal

from msgspec import Meta

from ledger.schemas.base import Count, Event, Evidence, Text

Phase = Literal["discovery", "taxonomy", "delta"]
Op = Literal["add", "confirm", "revise", "contradict", "retire", "restructure"]
SynthesisKind = Literal["profile", "timeline", "relationships"]
Confidence = Annotated[float, Meta(ge=0, le=1)]


class StudyDefined(Event, frozen=True, tag="study.defined"):
    """What a study reads and asks. One that `replays` another is given that study's batches.

    `on_purpose`: a person defined it, where the default study begins with its first batch.
    """

    study: Text
    subject: Text
    sections: tuple[Text, ...]
    sources: tuple[Text, ...]
    batch_items: Count
    max_tokens: Count
    with_dms: bool = False
    repo: str | None = None
    replays: str | None = None
    on_purpose: bool = False

    def gist(self) -> str:
        return f"{self.study}: a study of {self.subject}"


class BatchOffered(Event, frozen=True, tag="batch.offered"):
    """What a reader was shown. `items` are the digests of the items' refs."""

    study: Text
    batch: Count
    items: tuple[Text, ...]
    tokens: Count = 0

    def gist(self) -> str:
        return f"{self.study}: batch {self.batch} has {len(self.items)} items"


class BatchRead(Event, frozen=True, tag="batch.read"):
    """Commits the edits and notes of its run. Tokens are estimates unless they were `measured`."""

    study: Text
    batch: Count
    items: tuple[Text, ...]
    phase: Phase
    reader: Text
    confidence: Confidence | None = None
    input_tokens: Count = 0
    output_tokens: Count = 0
    measured: bool = False
    duration_ms: Count = 0
    refused: Count = 0

    def gist(self) -> str:
        return f"{self.study}: batch {self.batch} was read by {self.reader} ({self.phase})"


class ClaimEdited(Event, frozen=True, tag="claim.edited"):
    """One step in the life of a claim. What it leaves out stays as it was.

    It cites items, and last, unless it adds the claim, the edit whose wording it acts on.
    """

    study: Text
    batch: Count
    claim: Text
    op: Op
    text: Text | None = None
    reason: Text | None = None
    section: Text | None = None
    theme: Text | None = None
    rank: Count | None = None
    evidence: tuple[Evidence, ...] = ()

    def gist(self) -> str:
        said = self.text or (self.section if self.op == "restructure" else None)
        why = f" (because: {self.reason})" if self.reason else ""
        return f"{self.op} in batch {self.batch}{why}" + (f": {said}" if said else "")


class NotesWritten(Event, frozen=True, tag="notes.written"):
    """What the reader made of a batch.

    It cites every item that the batch showed, then earlier items whose words it repeats.
    """

    study: Text
    batch: Count
    notes: str = ""
    assessment: str = ""
    reflection: str = ""
    next_focus: str = ""
    evidence: tuple[Evidence, ...] = ()

    def gist(self) -> str:
        return f"batch {self.batch}: {self.notes or 'nothing new'}"


class NotesScored(Event, frozen=True, tag="notes.scored"):
    """A person's score for the notes that it cites, given without knowing who wrote them."""

    study: Text
    score: Annotated[int, Meta(ge=1, le=5)]
    by: str = ""
    evidence: tuple[Evidence, ...] = ()


class SynthesisStated(Event, frozen=True, tag="synthesis.stated"):
    """One statement of the synthesis that its run wrote. It cites the wordings of claims."""

    study: Text
    kind: SynthesisKind
    heading: Text
    text: Text
    by: str = ""
    evidence: tuple[Evidence, ...] = ()
