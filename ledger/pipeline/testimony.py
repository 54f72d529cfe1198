"""What a reader of lessons is shown of a conversation, and who stands behind each part of it."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeGuard

from msgspec.structs import replace

from ledger.memory.lessons.provenance import OutsideText, text_from_outside
from ledger.memory.lessons.remarks import Remark, remarks
from ledger.pipeline.conversations import StepInput, StepTurn
from ledger.pipeline.passages import CUT, Passage, ends, is_narration, without_long_listings
from ledger.projectors.paths import from_repo_root
from ledger.projectors.recall_topics import terms
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, ToolCalled
from ledger.schemas.facts import Speaker
from ledger.sources.records import Conversation
from ledger.sources.tools import ASKING_TOOL
from ledger.text.english import STOP_WORDS

MIN_ASIDE_CHARS = 80
"""Between two calls, an agent that says less is only keeping the user posted."""
COMMAND_CHARS = 120
ERROR_CHARS = 300
OUTSIDE_CHARS = 2_000
MIN_REPEAT_CHARS = 40
MAX_CHOICE_CHARS = 300
RUN_WORDS = 5
MIN_OWN_TERMS = 2
"""A lesson is the user's only if it has so many words of the turn that they typed."""

_COMMENTS = re.compile(r"\bgh (?:pr|issue|api)\b[^|]*(?:--body |[ '\"]body=)")
_ADDRESS = re.compile(r"(?<=://)[\w.-]+\w|[\w.+-]+@[\w.-]+\.[a-z]+|[\w./-]+\.sh\b")
_CREDITS_USER = re.compile(
    r"(?i)\b(?:user|owner|maintainer|developer|team)(?:'s)? (?:\w+ )?"
    r"(?:want|prefer|ask|sa[iy]|requir|decid|insist|approv|instruct)"
)


class Testimony:
    """`passages` are shown. Only those in `remarks`, by ref, were said by the user or the agent."""

    def __init__(self, conversation: StepInput) -> None:
        self.root = conversation.cwd
        self.turns = {turn.ref: turn for turn in conversation.turns}
        self._choices = set(_choices(conversation.turns))
        # The person stands behind an option that they picked, but the agent worded it.
        self._events = [
            (replace(turn, role="assistant") if turn.ref in self._choices else turn).as_event()
            for turn in conversation.turns
        ]
        session = SessionRecorded(conversation.group_key, "pipeline", cwd=self.root)
        # A commit's message says as much when a hook refuses it, or a later command fails.
        carried_out = [
            replace(event, outcome="ok") if _is_run(event) and event.outcome == "failed" else event
            for event in self._events
        ]
        said = remarks(Conversation(session, carried_out))
        self.remarks = {remark.turn.key or "": remark for remark in said if remark.text}
        for call in filter(_is_run, carried_out):
            if call.outcome == "ok" and _COMMENTS.search(call.target):
                comment = Remark(turn=call, text=call.target, medium="pull-request")
                self.remarks.setdefault(call.key or "", comment)
        self._outside = OutsideText(self._events)
        self.passages = list(self._passages())

    def speaker(self, ref: str, quote: str, text: str) -> Speaker | None:
        """Whose lesson it is, whatever the model says. None if it may have been planted."""
        remark = self.remarks.get(ref)
        is_borrowed = self._has_outside_words(text, remark)
        if remark and remark.speaker == "person":
            if _plain(quote) in _plain(text_from_outside(remark.turn)):
                return None
            is_theirs = len(set(terms(text)) & set(terms(remark.text))) >= MIN_OWN_TERMS
            if is_theirs and not is_borrowed:
                return None if self._outside.may_have_planted(quote, by_agent=False) else "person"
        elif self._outside.may_have_planted(quote, by_agent=True):
            return None
        if is_borrowed and _CREDITS_USER.search(text):
            return None
        return None if self._outside.may_have_planted(text, by_agent=True) else "agent"

    def _has_outside_words(self, text: str, remark: Remark | None) -> bool:
        """Whether it has a phrase or address that came from outside, and not from the user."""
        typed = ""
        if remark and remark.speaker == "person" and not text_from_outside(remark.turn):
            typed = _plain(remark.text)
        words = _plain(text).split()
        runs = (words[start : start + RUN_WORDS] for start in range(len(words) - RUN_WORDS + 1))
        marks = [" ".join(run) for run in runs if 2 * len(set(run) - STOP_WORDS) > RUN_WORDS]
        marks += map(_plain, _ADDRESS.findall(text))
        return any(mark not in typed and mark in self._outside_words for mark in marks)

    @cached_property
    def _outside_words(self) -> str:
        return _plain("\n".join(map(text_from_outside, self._events)).replace("\\n", " "))

    def _passages(self) -> Iterator[Passage]:
        seen: set[str] = set()
        for turn in self.turns.values():
            label, text = self._shown(turn)
            paragraphs = []
            for paragraph in from_repo_root(text, self.root).strip().split("\n\n"):
                is_repeat = paragraph in seen and label != "user"
                if not is_repeat:
                    paragraphs.append(paragraph)
                elif paragraphs[-1:] != [CUT.strip()]:
                    paragraphs.append(CUT.strip())
                if len(paragraph) >= MIN_REPEAT_CHARS:
                    seen.add(paragraph)
            if set(paragraphs) - {"", CUT.strip()}:
                yield Passage(turn.ref, label, "\n\n".join(paragraphs))

    def _shown(self, turn: StepTurn) -> tuple[str, str]:
        if remark := self.remarks.get(turn.ref):
            if remark.speaker == "person":
                return "user", remark.text
            if turn.ref in self._choices:
                return "user's choice", remark.text
            if remark.medium != "turn":
                # A summary repeats the turns that are shown anyway.
                text = "" if remark.medium == "summary" else without_long_listings(remark.text)
                return f"agent's {remark.medium}", text
            is_slight = len(remark.text) < MIN_ASIDE_CHARS or is_narration(remark.text)
            if turn.is_delegated or (remark.in_passing and is_slight):
                return "", ""
            return "agent", without_long_listings(remark.text)
        if turn.is_delegated:
            return "", ""
        if turn.outcome == "declined" or (turn.outcome == "failed" and turn.action == "run"):
            error = ends(turn.output, ERROR_CHARS) if turn.outcome == "failed" else ""
            return (
                f"outside, {turn.tool} {turn.outcome}",
                f"{ends(turn.text or turn.input, COMMAND_CHARS)}\n{error}",
            )
        if turn.role == "tool":
            return "", ""
        source = "scripted" if turn.scripted else "pasted or passed on"
        return f"outside, {source}", ends(turn.text, OUTSIDE_CHARS)


def _choices(turns: Sequence[StepTurn]) -> Iterator[str]:
    """The options picked in answer to the agent's questions. Like a script's, none is typed."""
    is_asking = False
    for turn in turns:
        if turn.role == "tool":
            is_asking = turn.outcome == "ok" and bool(ASKING_TOOL.fullmatch(turn.tool))
        is_untyped = turn.role == "user" and turn.scripted and not turn.is_delegated
        if is_asking and is_untyped and len(turn.text) <= MAX_CHOICE_CHARS:
            yield turn.ref


def _is_run(event: MessageRecorded | ToolCalled) -> TypeGuard[ToolCalled]:
    return isinstance(event, ToolCalled) and event.action == "run"


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
