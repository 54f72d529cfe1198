"""Which parts of a conversation are worth a model's time.

Most of a transcript is files that were read, edits that applied and an agent saying what it will do
next. Lessons lie in what people say, what goes wrong, and what the agent explains.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from ledger.pipeline.conversations import StepTurn
from ledger.text.markdown import replace_code_blocks

COMMAND_CHARS = 300
ERROR_CHARS = 700
BRIEFING_CHARS = 1_500
CUT = " […] "

_SHORT_LISTING_CHARS = 200
_SENTENCE = re.compile(r"(?=\S).*?(?:[.!?:](?=\s)|\Z)", re.DOTALL)
_NARRATION = re.compile(
    r"((now|next|first|then|ok|okay|so),? )*(let me|let's|i'll|i will|i'm going to)\b", re.I
)
_FILLER_WORDS = 4


class Passage(Struct, frozen=True):
    """Text for a model to read, and the `ref` of the event that it comes from."""

    ref: str
    label: str
    text: str


def choose(turns: Sequence[StepTurn]) -> Iterator[Passage]:
    """The passages that may hold a lesson. Whatever is left out of one is marked with […]."""
    failed_action = None
    follows_surprise = False
    for turn in turns:
        went_wrong = turn.outcome in ("failed", "declined")
        if went_wrong:
            yield _call(turn, ends(turn.output, ERROR_CHARS))
            failed_action = turn.action
        elif turn.role == "tool":
            if turn.action == failed_action:  # What worked next is often the fix.
                yield _call(turn, "")
                failed_action = None
        elif turn.role == "delegator":
            yield Passage(turn.ref, turn.role, ends(turn.text, BRIEFING_CHARS))
        elif turn.role != "assistant":
            yield Passage(turn.ref, turn.role, turn.text)
        elif follows_surprise or not is_narration(turn.text):
            yield Passage(turn.ref, turn.role, without_long_listings(turn.text))
        follows_surprise = went_wrong


def whole(turns: Iterable[StepTurn]) -> Iterator[Passage]:
    """Every turn, with all that is stored of it."""
    for turn in turns:
        if turn.role == "tool":
            text = "\n".join(filter(None, (turn.text, turn.input, turn.output)))
            yield Passage(turn.ref, f"{turn.tool}, {turn.outcome}", text)
        else:
            yield Passage(turn.ref, turn.role, turn.text)


def is_narration(text: str) -> bool:
    """Whether it only announces the next move, as in "Good. Now let me run the tests." """
    announces = False
    for sentence in _SENTENCE.finditer(text):
        if _NARRATION.match(sentence[0]):
            announces = True
        elif len(sentence[0].split()) > _FILLER_WORDS:
            return False
    return announces


def without_long_listings(text: str) -> str:
    return replace_code_blocks(text, _unless_long)


def _call(turn: StepTurn, output: str) -> Passage:
    text = "\n".join(filter(None, (ends(turn.text, COMMAND_CHARS), output)))
    return Passage(turn.ref, f"{turn.tool}, {turn.outcome}", text)


def _unless_long(listing: str) -> str:
    return listing if len(listing) <= _SHORT_LISTING_CHARS else CUT.strip()


def ends(text: str, max_chars: int) -> str:
    half = max_chars // 2
    return text if len(text) <= max_chars else f"{text[:half]}{CUT}{text[-half:]}"
