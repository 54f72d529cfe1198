"""What kind of lesson a passage is, by the way English gives reasons, limits and choices."""

import re

from ledger.schemas.facts import LessonKind, Speaker

_SIGNS: dict[LessonKind, str] = {
    "turned-down": r"revert(?:ed)?|rejected|abandoned|decided against|rolled back|not worth"
    r"|ruled out|(?:won't|wouldn't|didn't|did not) work|would (?:break|lose|fail|cause)|why not"
    r"|flaw|overkill|dead end",
    "open": r"deferred|defer|follow-up|todo|out of scope|not yet|for now|future|temporary"
    r"|known (?:issue|limitation|gap)|unresolved|tech debt|later",
    "cause": r"cause[sd]?|causing|culprit|due to|turn(?:s|ed) out|that's why|which is why"
    r"|(?:issue|problem|bug|reason|insight|catch|fix)(?: here)?(?: is| was|:)|race|regression"
    r"|(?:was|were)(?:n't| not| \w+ing)|fail(?:s|ed) (?:when|with|if|on)|breaks?|broke",
    "limit": r"can't|cannot|(?:does|do|is|are|will|wo)(?:n't| not)|unsupported|limit(?:s|ation)?"
    r"|requires?|must|only|never|silently|no way|there(?:'s| is| are) no|ha(?:s|ve) no|unless",
    "decision": r"because|since|instead|rather than|so that|deci(?:ded|sion)|chose|on purpose"
    r"|intentional(?:ly)?|deliberate(?:ly)?|by design|trade-?off|no longer|to (?:avoid|prevent)"
    r"|otherwise|always|regardless|means|ensures?|prevents?|avoids?|defaults? to|(?<=[,\u2014-] )so"
    r"|(?<=, )not",
}
_WISHES = (
    r"should(?:n't)?|always|never|prefer|rather|instead|don'?t|do not|avoid|stop|ideally|make sure"
    r"|i (?:want|like|would like|think)|i'd|we (?:want|need|use)|^no"
)
_PATTERNS = {kind: re.compile(rf"\b(?:{signs})(?!\w)") for kind, signs in _SIGNS.items()}
_WISH = re.compile(rf"\b(?:{_WISHES})\b")


def classify(text: str, speaker: Speaker) -> tuple[LessonKind, int] | None:
    """The kind, and how many signs of a lesson the text has. With none it only reports or asks."""
    plain = text.lower().replace("\u2019", "'")
    signs = {kind: len(set(pattern.findall(plain))) for kind, pattern in _PATTERNS.items()}
    if speaker == "person":
        signs = {"preference": len(set(_WISH.findall(plain))), **signs}
    if not (total := sum(signs.values())):
        return None
    return max(signs, key=signs.__getitem__), total
