"""How likely a passage is to help someone who was not there."""

import re

from ledger.memory.lessons.remarks import Remark

MIN_WORTH = 0.3
LEAD_SIGNS = 0.5
"""An agent's text leads with its conclusion, and goes on to details."""
PLACE_EFFECT = 0.3
AGAINST = {"agent": 0.5, "person": 1.5}
"""Most of what a person types is a request, which is soon done with."""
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
_GUESS = re.compile(
    r"(?i)\b(?:likely|probably|i suspect|(?:might|may) be (?:because|caused|due))\b"
)
_RECAP = re.compile(
    r"(?i)(?:all user messages|primary request|current \w+|pending|(?:optional )?next|files|status"
    r"|tests?|verif\w+)\b[\w ]{0,20}:"
)


def worth(text: str, signs: float, remark: Remark, place: int) -> float:
    """It rises with the `signs` of a lesson, and falls with each sign of a report or a guess, and
    with the number of passages before it. It is 0 for a passage that is not worth keeping."""
    if remark.in_passing:
        signs -= 1
    elif remark.speaker == "agent" and not place:
        signs += LEAD_SIGNS

    def value(against: int) -> float:
        balance = signs / (signs + 1 + AGAINST[remark.speaker] * against + remark.in_passing)
        rounded: float = round(balance / (1 + place) ** PLACE_EFFECT, 2)
        return rounded if rounded >= MIN_WORTH else 0.0

    # Most passages fall short with nothing against them, and are spared the search for it.
    if signs <= 0 or not value(0) or _RECAP.match(text) or not _has_a_sentence(text):
        return 0.0
    if remark.speaker == "agent" and _GUESS.search(text):
        return 0.0
    against = sum(len(kind.findall(text)) for kind in (_CHANGE_REPORT, _OF_THE_MOMENT, _UNSETTLED))
    return value(against + text.endswith(":"))


def _has_a_sentence(text: str) -> bool:
    """A list of fragments explains nothing."""
    clauses = re.split(r"[.:!?…] | - ", re.sub("`[^`]*`", "name", text))
    return any(len(clause.split()) >= MIN_SENTENCE_WORDS for clause in clauses)
