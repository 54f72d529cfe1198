"""How likely a passage is to help someone who was not there."""

import re

from ledger.memory.lessons.remarks import Remark

MIN_WORTH = 0.35
MIN_SENTENCE_WORDS = 9

_CHANGE_REPORT = re.compile(
    r"(?:^|[-:.] )(?:I(?:'ve)? )?(?:Add|Updat|Creat|Remov|Chang|Mov|Renam|Fix|Implement|Modifi"
    r"|Delet|Replac|Test|Verifi)(?:ed|e|s)? |[✅❌✓]"
)
_OF_THE_MOMENT = re.compile(
    r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\b|#\d+|https?://|[a-z]:\d+|\b[Ll]ines? \d+|/tmp/|~/"
)
_UNSETTLED = re.compile(
    r"\b(?:might|maybe|perhaps|possibl[ey]|probably|likely|could|options?|pros|cons|seems?"
    r"|(?:can|could|shall) (?:you|we)|please|let'?s|hm+|wonder\w*|guess|not sure|right now|just now"
    r"|(?:this|that|the|current) (?:pr|branch)|users? (?:asked|said|reported))\b|\?(?:\s|$)",
    re.IGNORECASE,
)
_RECAP = re.compile(
    r"(?i)(?:all user messages|current \w+|pending|(?:optional )?next|files|status|tests?|verif\w+)"
    r"\b[\w ]{0,20}:"
)
_MID_LIST = re.compile(r"(?:[^:]{1,70}: )?(?:[2-9]|\d\d)\. ")


def worth(text: str, signs: float, remark: Remark) -> float:
    """It rises with the `signs` of a lesson, and falls with each sign of a report or a guess."""
    if round(signs / (signs + 1), 2) < MIN_WORTH:  # Most passages, which are spared the rest.
        return 0.0
    if _RECAP.match(text) or text.endswith(":") or not _has_a_sentence(text):
        return 0.0
    against = sum(len(kind.findall(text)) for kind in (_CHANGE_REPORT, _OF_THE_MOMENT, _UNSETTLED))
    against += 2 * remark.in_passing + bool(_MID_LIST.match(text))
    return round(signs / (signs + against + 1), 2)


def _has_a_sentence(text: str) -> bool:
    """A list of fragments explains nothing."""
    clauses = re.split(r"[.:!?…] | - ", re.sub("`[^`]*`", "name", text))
    return any(len(clause.split()) >= MIN_SENTENCE_WORDS for clause in clauses)
