"""What a person says of themselves in a chat, as English marks it."""

import re
from collections.abc import Iterable, Iterator

from ledger.memory.lessons.remarks import is_typed
from ledger.projectors.progress import prose
from ledger.projectors.progress.signs import Sign
from ledger.schemas.conversations import MessageRecorded
from ledger.sources.records import Turn

MAX_CHARS = 200
MIN_WORDS = 3

_I = r"\b(?:i|we)(?: (?:also|still|just|currently|recently|really|usually|actually|now|only))*"
_I_AM = (
    r"\b(?:i'?m|i am|we're|we are)"
    r"(?: (?:also|still|now|currently|actually|not|very|quite|\w+ly))*"
)
_I_HAVE = rf"(?:{_I} have|\b(?:i|we)'ve got)"
_KIN = (
    r"wife|husband|partner|spouse|(?:girl|boy)friend|fianc[eé]e?|sons?|daughters?|kids?|child(?:ren)?"
    r"|baby|twins|m[ou]m|mother|dad|father|parents|brothers?|sisters?|grand(?:ma|pa|\w+er|son)"
    r"|dogs?|cats?|pets?"
)
_KINDS = (
    # Health and diet: advice that ignores these does harm.
    Sign(
        rf"(?:{_I_AM}|\bmy (?:{_KIN})(?: \w+)? (?:is|are)(?: \w+ly)?)(?: an?)? (?:\w+[ -])?"
        r"(?:allergic|intolerant|diabetic|pregnant|vegan|vegetarian|pescatarian|c(?:o)?eliac"
        r"|asthmatic|disabled|deaf|blind|dyslexic|autistic|sober)\b"
        rf"|(?:{_I_HAVE}|\bmy) (?:[\w-]+ ){{0,3}}(?:allerg|intoleran|diabetes|asthma|adhd|disease"
        r"|disorder|syndrome|injury|medication|blood pressure|migraine|arthritis|surgery)"
        rf"|\bi(?: was|'ve been| have been| got) diagnosed|{_I} (?:can't|cannot|don't|do not|never)"
        r" (?:eat|drink)\b|\bi(?: take|'m on|'m taking) .{0,30}\b(?:\d+ ?mg|daily|medication)"
    ),
    # Who they are, where, and with whom.
    Sign(
        rf"{_I_AM} (?:an? (?!bit|little|lot|tad)|from |based in|living in|moving to|married|single"
        r"|divorced|retired|studying|\d\d\b(?!%))|\bmy name(?:'s| is)\b|\bcall me\b"
        rf"|{_I} (?:lived?|work(?:ed)? (?:as|at|for|in)|moved (?:to|from)|grew up|was born|study"
        r"|studied|teach|speak|own|graduated|got (?:married|divorced|engaged)|adopted)\b"
        rf"|(?:^|{_I} |{_I_AM} )(?:lost|quit|left|got|start(?:ed|ing)|open(?:ed|ing)|run(?:ning)?"
        r"|bought) (?:my|our|an?) (?:\w+ ){0,2}(?:job|business|company|shop|house|flat|own)\b"
        rf"|{_I_HAVE} (?:[\w-]+ ){{1,3}}(?:{_KIN})\b"
        rf"|\bmy (?:[\w-]+ )?(?:{_KIN}|job|birthday|home ?town)\b"
        r"(?:,? \w+,?)? (?:is|are|has|have)\b"
    ),
    # Tastes and habits, in a main clause: "that is what I love" names none.
    Sign(
        rf"(?:^|[,;-] |\b(?:and|but) )(?:{_I} (?:love|hate|enjoy|prefer|dislike|can't stand"
        r"|don't like|play|collect|volunteer)"
        rf"|{_I_AM} (?:training for|learning|into)|my favou?rite)"
        r" (?!(?:it|that|this|how|you|your|the|when|a (?:lot|ton)|so)\b)"
        r"|\bi(?:'ve| have) been \w+ing .*\b(?:for \w+ (?:years|months)|since)\b"
    ),
)
_is_supposed = Sign(
    r"\b(?:if|suppose|imagine|pretend|say|assume|whether|when|as though) (?:that )?(?:i|we|my)\b"
    r"|^\W*(?:do|should|can|could|would|how do|what do) (?:i|we)\b"
)
_is_make_believe = Sign(
    r"\b(?:role-?play|pretend|translate|proofread|rewrite|rephrase|in character|first[- ]person)\b"
)
_CLAUSE_END = re.compile(
    r"(?i)[,;:—-]+ *(?=(?:so |and |but )?(?:what|which|how|where|can|could|any|should|is there"
    r"|do you|please|give|suggest)\b)"
)


def self_reports(turns: Iterable[Turn]) -> list[tuple[str, str | None]]:
    """Their sentences, each with its turn's key, those that matter most first."""
    typed = (turn for turn in turns if isinstance(turn, MessageRecorded) and is_typed(turn))
    found = {text: turn.key for turn in typed for text in _statements(turn.text) if weight(text)}
    return sorted(found.items(), key=lambda each: -weight(each[0]))


def weight(sentence: str) -> int:
    """3 for health and diet, 2 for who they are, 1 for tastes, and 0 for anything else."""
    return next((len(_KINDS) - n for n, is_kind in enumerate(_KINDS) if is_kind(sentence)), 0)


def _statements(text: str) -> Iterator[str]:
    """Without what is quoted, supposed or asked."""
    if _is_make_believe(text):
        return
    own = re.sub(r'(?m)^>.*|"[^"\n]{20,}"|“[^”]{20,}”', "", text)
    for block in prose.blocks(own):
        for sentence in re.split(r"(?<=[.!?])(?<!\b[A-Z]r\.) +", block.text):
            stated = _CLAUSE_END.split(sentence)[0]
            is_whole = len(stated.split()) >= MIN_WORDS and len(stated) <= MAX_CHARS
            if is_whole and not stated.endswith("?") and not _is_supposed(stated):
                yield stated
