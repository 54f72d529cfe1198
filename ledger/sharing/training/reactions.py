"""What a person's next message says of the reply before it. The rules are for English."""

import re
from typing import Literal

Reaction = Literal["approved", "corrected", "doubted", "unchallenged"]

OPENING_CHARS = 300
OBJECTION_CHARS = 60

_OPENER = r"^(?:(?:hmm+|um+|uh+|oh|ah|wait|actually|sorry|but|well|ok|okay)\W+)*"
_DECLINES = r"no(?:pe)?\W+(?:thanks|thank you|need|problem|worries|that'?s (?:all|fine|ok|it|good))"
_CORRECTS = re.compile(
    rf"{_OPENER}(?:no(?:pe)?\s*[,.!:;-]|no (?:i|we|you|it|that|the|use|don'?t)\b"
    r"|wrong\b|incorrect\b|not (?:quite|like that|that)\b)"
    r"|\b(?:that|this|it)(?:'?s| is) (?:\w+ly |still |just )?"
    r"(?:wrong|incorrect|not (?:right|correct|true|what))"
    r"|\byou(?:'re| are) wrong|\bnot what i (?:asked|meant|wanted|said)"
    r"|^i (?:meant|said|asked for)\b"
    r"|\byou (?:misunderstood|misread|forgot|missed|got (?:it|that|this) wrong)"
)
_MOVES_ON = re.compile(r"\b(?:ignore|forget|skip) (?:this|that|it)\b|never ?mind")
_DOUBTS = re.compile(
    r"^(?:no|nope|hmm+|wait|stop|but|actually|why|huh|what\?|are you sure|really|try again|retry)\b"
    r"|\b(?:still|wrong|revert|undo|instead|broken?|fail(?:s|ed|ing|ure)?|errors?|crash\w*|bug"
    r"|missing|missed|again|but|not|\w+n'?t|too \w+)\b"
)
_APPROVES = re.compile(
    r"^(?:yes|yep|yeah|yup|great|perfect|nice|awesome|cool|good|excellent|exactly|lgtm|ship it"
    r"|go ahead|do it|sounds good|(?:please )?(?:commit|push|merge))\b"
    r"|\b(?:thanks|thank you|looks good|(?:that|it) work(?:s|ed)|works now|it'?s perfect)\b"
)
_CONCESSION = re.compile(
    r"^(?:(?:ah|oh|yes|yeah|ok|okay)\W+)?(?:(?:you(?:'re| are) (?:\w+ )?(?:right|correct)"
    r"|good (?:catch|point|call)|(?:i'm |so )?sorry|(?:my )?apologies|i apologi[sz]e"
    r"|my (?:mistake|bad)|got it|understood|i see|fair (?:point|enough))"
    r"\b[^.!:\n\u2014,-]{0,40}[.!:\n\u2014,-]+\s*)+",
    re.IGNORECASE,
)


def reaction_to(following: str, conceded: bool) -> Reaction:
    """`conceded` is whether the agent then granted the point, which makes a doubt a correction."""
    opening = " ".join(following[:OPENING_CHARS].lower().replace("\u2019", "'").split())
    if re.match(_DECLINES, opening):
        return "unchallenged"
    objects = conceded and _DOUBTS.search(opening[:OBJECTION_CHARS])
    if (objects or _CORRECTS.search(opening)) and not _MOVES_ON.search(opening):
        return "corrected"
    if conceded or _DOUBTS.search(opening):
        return "doubted"
    return "approved" if _APPROVES.search(opening) else "unchallenged"


def concedes(reply: str) -> bool:
    return bool(
        re.match(r"(?i).{0,20}(?:you(?:'re| are) (?:\w+ )?right|good catch|my mistake)", reply)
    )


def without_concession(reply: str) -> str:
    """Less an opening such as "You're right, sorry.", which answers the correction alone."""
    rest = _CONCESSION.sub("", reply)
    first = rest.partition(" ")[0]
    return rest[0].upper() + rest[1:] if rest != reply and first.isalpha() else rest
