"""Which conclusions a conversation went on to take back."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ledger.memory.lessons.candidates import LessonCandidate
from ledger.memory.lessons.remarks import Remark
from ledger.projectors.recall_topics import terms
from ledger.text.english import EVERYDAY_STEMS

MIN_SHARED_TERMS = 2
OBJECTION_CHARS = 300
REACH_EXCHANGES = 2
"""An objection comes within one exchange of a conclusion, and its successor within one more."""

_OBJECTION = re.compile(
    r"^\W*(?:no|nope|wrong)\b(?! (?:problem|worries|need))"
    r"|\b(?:that|this|it)(?:'s| is| was) (?:not (?:right|true|correct|it|the|what)|wrong|incorrect)"
    r"|\b(?:doesn't|didn't|does not|did not|isn't|not) (?:work|help|fix)"
    r"|\bstill (?:\w+ )?(?:fail|broken|happen|get|see|crash|the same|not|doesn't)"
    r"|\bsame (?:error|problem|issue|failure)\b"
    r"|(?:^|[.,] |\b(?:please|let's|you|just|to) )(?:revert|undo|roll back)\b"
    r"|\bare (?:you|we) sure\b",
    re.IGNORECASE,
)
_ADMISSION = re.compile(
    r"\b(?:i was (?:wrong|mistaken)|my (?:mistake|bad)|i mis(?:read|understood|diagnosed)"
    r"|i apologi[sz]e|red herring"
    r"|^(?:you(?:'re| are) (?:absolutely )?right(?! to)|good catch|fair point)"
    r"|^you raise a \w+ point|(?:let me|i'll) (?:revert|undo)"
    r"|(?:actual|real|true) (?:root )?(?:cause|bug|issue|problem|culprit)"
    r"|(?:earlier|previous|original) (?:\w+ )?(?:was|is) (?:wrong|incorrect))\b",
    re.IGNORECASE,
)


class Reversal(Struct, frozen=True):
    """`words` are those of `remark` that took a conclusion back."""

    remark: Remark
    words: str
    successor: LessonCandidate | None


def reversals(remarks: Sequence[Remark], found: Sequence[LessonCandidate]) -> dict[str, Reversal]:
    """By the subject of each candidate that did not stand."""
    places = {id(remark): place for place, remark in enumerate(remarks)}
    taken_back: dict[str, Reversal] = {}
    for place, remark, words in _turning_points(remarks):
        later = [c for c in found if places[id(c.remark)] >= place and _is_near(c.remark, remark)]
        about = set(terms(remark.text[:OBJECTION_CHARS])) - EVERYDAY_STEMS
        for old in found:
            if places[id(old.remark)] >= place or not _is_near(remark, old.remark):
                continue
            # A summary retells much that the objection is not about.
            if old.remark.speaker == "person" or old.remark.medium == "summary":
                continue
            own = old.terms - EVERYDAY_STEMS
            is_bare = remark.speaker == "person" and len(about) <= MIN_SHARED_TERMS
            if is_bare or len(own & about) >= MIN_SHARED_TERMS:
                heirs = (c for c in later if len(own & c.terms) >= MIN_SHARED_TERMS)
                heir = max(heirs, key=lambda c: c.worth * len(own & c.terms), default=None)
                if not heir or heir.subject != old.subject:
                    taken_back.setdefault(old.subject, Reversal(remark, words, heir))
    return taken_back


def _is_near(later: Remark, earlier: Remark) -> bool:
    return later.exchange - earlier.exchange <= 1


def _turning_points(remarks: Sequence[Remark]) -> Iterator[tuple[int, Remark, str]]:
    """Where the person objected, or the agent owned to an error."""
    for place, remark in enumerate(remarks):
        sign = _OBJECTION if remark.speaker == "person" else _ADMISSION
        opening = remark.text[:OBJECTION_CHARS]
        if remark.medium == "turn" and sign.search(opening.replace("\u2019", "'")):
            yield place, remark, opening.partition("```")[0].strip() or opening
