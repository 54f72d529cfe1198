"""What kind of lesson a passage is, by the way English gives reasons, limits and choices."""

import re

from ledger.schemas.facts import LessonKind, Speaker

_SIGNS: dict[LessonKind, str] = {
    "turned-down": r"revert(?:ed)?|rejected|abandoned|decided against|rolled back|not worth"
    r"|ruled out|(?:won't|wouldn't|didn't|did not) work|would (?:break|lose|fail|cause)|why not"
    r"|flaw|overkill|dead end",
    "open": r"deferred|out of scope|not yet|known (?:issue|limitation|gap)|unresolved|tech debt"
    r"|temporary|workaround",
    "cause": r"cause[sd]?|causing|culprit|due to|turn(?:s|ed) out|that's why|which is why"
    r"|(?:issue|problem|bug|reason|insight|catch)(?: here)?(?: is| was|:)|race|regression"
    r"|fail(?:s|ed)? (?:when|with|if|on)|breaks?|broke"
    r"|(?:fail|crash|hang|flak)\w* because",
    "limit": r"can't|cannot|(?:does|do|wo)(?:n't| not)|unsupported|limitation|requires?|must|never"
    r"|silently|no way|there(?:'s| is| are) no|ha(?:s|ve) no|unless",
    "decision": r"because|since|instead|rather than|so that|deci(?:ded|sions?)|chose|on purpose"
    r"|intentional(?:ly)?|deliberate(?:ly)?|by design|trade-?off|no longer|to (?:avoid|prevent)"
    r"|otherwise|always|regardless|means|prevents|avoids|defaults? to|(?<=[,\u2014-] )so"
    r"|(?<=, )not",
}
_HINTS = r"only|not|\w+n't|but|when|if|without|was \w+ing|ensures?|should|fix:|for now|future|later"
_WISHES = r"should(?:n't)?|prefer|rather|don'?t|avoid|ideally|wherever|whenever|we (?:use|want)|^no"
_PATTERNS = {kind: re.compile(rf"\b(?:{signs})(?!\w)") for kind, signs in _SIGNS.items()}
_HINT = re.compile(rf"\b(?:{_HINTS})(?!\w)")
_WISH = re.compile(rf"\b(?:{_WISHES})\b")
HINT_WEIGHT = 0.25


def classify(text: str, speaker: Speaker) -> tuple[LessonKind, float]:
    """The likeliest kind, and how many signs of a lesson the text has."""
    plain = text.lower().replace("\u2019", "'")
    signs = {kind: len(set(pattern.findall(plain))) for kind, pattern in _PATTERNS.items()}
    if speaker == "person":
        signs = {"preference": len(set(_WISH.findall(plain))), **signs}
    total = sum(signs.values())
    kind = max(signs, key=signs.__getitem__) if total else "decision"
    return kind, total + HINT_WEIGHT * len(set(_HINT.findall(plain)))
