"""The passages of a conversation that are worth keeping as lessons."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from msgspec import Struct

from ledger.memory.harvest.message_context import is_about_other_text
from ledger.memory.lessons.kinds import classify
from ledger.memory.lessons.passages import LessonPassage, passages
from ledger.memory.lessons.provenance import OutsideText
from ledger.memory.lessons.remarks import Remark
from ledger.memory.lessons.worth import worth
from ledger.projectors.recall_topics import terms
from ledger.schemas.facts import LessonKind
from ledger.text.english import EVERYDAY_STEMS

MIN_TERMS = 4
"""With fewer, a passage leans on the turns around it."""


class LessonCandidate(Struct, frozen=True):
    remark: Remark
    passage: LessonPassage
    kind: LessonKind
    worth: float
    terms: frozenset[str]

    @property
    def subject(self) -> str:
        digest = sha256(self.passage.text.lower().encode(errors="replace")).hexdigest()
        return f"lesson:{digest[:16]}"


def candidates(remarks: Sequence[Remark], outside: OutsideText) -> Iterator[LessonCandidate]:
    for remark in remarks:
        by_agent = remark.speaker == "agent"
        if not by_agent and is_about_other_text(remark.text.lower()):
            continue
        for place, passage in enumerate(passages(remark.text, is_typed=not by_agent)):
            kind, signs = classify(passage.text, remark.speaker)
            if not (value := worth(passage.text, signs, remark, place)):
                continue
            words = frozenset(terms(passage.text))
            if len(words - EVERYDAY_STEMS) < MIN_TERMS:
                continue
            if not outside.may_have_planted(passage.text, by_agent=by_agent, said_in=remark.turn):
                yield LessonCandidate(remark, passage, kind, value, words)
