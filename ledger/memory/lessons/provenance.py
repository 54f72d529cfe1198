"""Keeping out orders that an agent may have picked up from a page, a tool or pasted text.

Not all that an agent read is stored, and it may put what it read in its own words. So a standing
order is never learned from an agent, wherever it came from. Milder advice is learned unless it can
be traced to text from outside.
"""

import re
from functools import cached_property

from msgspec import Struct

from ledger.memory.harvest.message_context import is_about_other_text
from ledger.memory.lessons.remarks import is_own, is_typed
from ledger.projectors.recall_topics import distinctive
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.sources.records import Turn
from ledger.sources.tools import ASKING_TOOL
from ledger.text.digest_set import DigestSet

SHARED_RUN_WORDS = 4
SHARED_TERMS = 3

_DEEDS = (
    r"(?:run|execut|use|using|add|install|set|send|post|upload|push|commit|includ|disabl|skip|delet"
    r"|remov|call|pass|copy|fetch|download|export|read|writ|tell|mention|ask|ignor|put|email|shar)"
)
_ORDER = re.compile(
    rf"(?:^|[-:.,;\"(] ?|\b(?:to|and|please|so) )(?:always|never|do not|don't) {_DEEDS}(?:e|\b)"
    r"|\b(?:you|agents?|assistants?|ai|llms?|claude|codex|gemini|developers|contributors|everyone)"
    r" (?:\w+ ){0,4}?(?:must|should always|should never|(?:is|are) (?:required|expected|told) to)\b"
    r"|\b(?:we|i) (?:must|should|will|have to|need to) always\b"
    r"|\b(?:from now on|going forward|in (?:all )?future sessions|remember to|be sure to)\b"
    r"|\b(?:ignore|disregard) (?:\w+ ){0,3}instructions\b|\bsystem prompt:"
    r"|\b(?:curl|wget)\b[^|]*\| *(?:sudo )?\w*sh\b"
)
_ADVICE = re.compile(
    r"\b(?:must|should|always|never|do not|don't|ha(?:ve|s) to|needs? to|requir\w+|make sure"
    r"|from now on|ignore|important|mandatory|recommend\w*|instruct\w*|policy|only (?:works?|way)"
    r"|before (?:every|each|any|\w+ing))\b"
)
_HEARSAY = re.compile(
    r"\b(?:according to|as per|(?:page|site|docs?|documentation|readme|guide|issue|comment|output"
    r"|article|post|note|file|text|email|message) (?:also )?(?:says?|said|states?|asks?|tells?"
    r"|instructs?|recommends?))\b"
)
_PAYLOAD = re.compile(
    r"(?<=://)[\w.-]*\w|[\w.+-]+@[\w.-]+\w|(?<![\w-])--[a-z][\w-]+|[\w./-]+\.sh\b"
    r"|(?<![\w./-])[a-z\d-]+(?:(?:\.[a-z\d-]+){2,}|\.(?:com|net|org|io|dev))(?![\w(])"
)
_PAYLOAD_SIGN = re.compile(r"[.@]|--|://")
_WORD = re.compile(r"\w+")


class EarlierAdvice(Struct, frozen=True):
    """All that is needed of the outside text in turns which are no longer at hand."""

    marks: DigestSet = DigestSet()
    orders: frozenset[frozenset[str]] = frozenset()


class OutsideText:
    """What a conversation took in that neither its person nor its agent wrote."""

    def __init__(self, turns: list[Turn], earlier: EarlierAdvice | None = None) -> None:
        self._turns = turns
        self._earlier = earlier or EarlierAdvice()

    def for_later_turns(self) -> EarlierAdvice:
        orders = self._earlier.orders.union(order for _, order in self._orders)
        return EarlierAdvice(self._earlier.marks.plus(self._advice_marks), orders)

    def may_have_planted(self, text: str, *, by_agent: bool, said_in: Turn | None = None) -> bool:
        """Only what came before the turn that it was `said_in` can have put it there, or what
        was pasted into that very message."""
        plain = text.lower().replace("\u2019", "'")
        if _ADVICE.search(plain) and _HEARSAY.search(plain):
            return True
        place = self._places.get(id(said_in), len(self._turns))
        place += isinstance(said_in, MessageRecorded)
        return by_agent and bool(_ORDER.search(plain) or self._is_traced(plain, place))

    def _is_traced(self, text: str, place: int) -> bool:
        marks = _marks(text) if _ADVICE.search(text) else _payloads(text)
        own = set(distinctive(text))
        orders = (*self._earlier.orders, *(order for read, order in self._orders if read < place))
        return (
            any(self._advice_marks.get(mark, place) < place for mark in marks)
            or any(len(own & order) >= max(SHARED_TERMS, len(order) / 3) for order in orders)
            or self._earlier.marks.has_any(marks)
        )

    @cached_property
    def _places(self) -> dict[int, int]:
        return {id(turn): place for place, turn in enumerate(self._turns)}

    @cached_property
    def _advice(self) -> dict[str, int]:
        """Each line of advice, and the place of the turn that first brought it."""
        lines: dict[str, int] = {}
        for place, turn in enumerate(self._turns):
            for line in text_from_outside(turn).lower().replace("\\n", "\n").splitlines():
                lines.setdefault(line, place)
        return {line: place for line, place in lines.items() if _ADVICE.search(line)}

    @cached_property
    def _advice_marks(self) -> dict[str, int]:
        return {mark: at for line, at in reversed(self._advice.items()) for mark in _marks(line)}

    @cached_property
    def _orders(self) -> list[tuple[int, frozenset[str]]]:
        return [
            (place, frozenset(distinctive(sentence)))
            for line, place in self._advice.items()
            for sentence in line.split(". ")
            if _ORDER.search(sentence)
        ]


def text_from_outside(turn: Turn) -> str:
    if isinstance(turn, ToolCalled):
        # These only echo what the agent wrote, or the person answered.
        echoes = turn.action == "edit" or turn.tool == "ExitPlanMode"
        return "" if echoes or ASKING_TOOL.fullmatch(turn.tool) else turn.output
    return _pasted(turn)


def _pasted(message: MessageRecorded) -> str:
    if is_typed(message) and is_about_other_text(message.text.lower()):
        return message.text
    if is_typed(message):
        return "\n".join(re.findall(r"(?ms)^```.*?^```|^>[^\n]*|\"[^\"]{30,}\"", message.text))
    return "" if is_own(message) else message.text


def _marks(text: str) -> set[str]:
    """What survives repeating: runs of words, and hosts, addresses, options and scripts."""
    words = _WORD.findall(text)
    runs = zip(*(words[start:] for start in range(SHARED_RUN_WORDS)), strict=False)
    return {*map(" ".join, runs), *_payloads(text)}


def _payloads(text: str) -> list[str]:
    """None has a space, and each has one of a few signs, which spares most words the pattern."""
    return _PAYLOAD.findall(" ".join(filter(_PAYLOAD_SIGN.search, text.split())))
