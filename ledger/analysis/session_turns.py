"""A session's turns, with what each one cost."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property

from msgspec import Struct

from ledger.analysis.shell_commands import only_looks
from ledger.memory.harvest.call_sequence import CallSequence, ObservedCall, ShellStep
from ledger.projectors.paths import from_repo_root
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, ToolCalled
from ledger.sources.records import Conversation, Turn
from ledger.text.formats import day, one_line, short

MAX_GAP_SECONDS = 120
MAX_RUN_SECONDS = 600
"""Longer than these, the clock was most likely running while a prompt waited for a person."""

MAX_NAMES = 2
QUOTE_CHARS = 200


class Sighting(Struct, frozen=True, array_like=True, gc=False):
    """One time that `subject` happened. `quote` shows it, in the words of the event `ref`."""

    subject: str
    conversation: str
    ref: str
    time: float
    quote: str
    seconds: float
    tokens: int

    @property
    def source(self) -> str:
        """When and where, with an id that `ledger show` takes."""
        where = f" in conversation {short(self.conversation)}" if self.conversation else ""
        return f"on {day(datetime.fromtimestamp(self.time, UTC))}{where}"


class SessionTurns:
    """`conversation` is the parent's id for a subagent, which is no second witness.

    `replies` has the line on which each reply starts, and its tokens, in order.
    """

    def __init__(
        self, head: SessionRecorded, turns: list[Turn], replies: list[tuple[int, int]]
    ) -> None:
        self.id = head.session
        self.conversation = head.parent or head.session
        self.turns = sorted(turns, key=_order)
        self.trail = CallSequence(Conversation(head, self.turns))
        self._cwd = head.cwd
        self._replies = replies
        self._places = {turn.key: index for index, turn in enumerate(self.turns)}

    def place(self, turn: Turn) -> int:
        return self._places[turn.key]

    def edited_after(self, turn: Turn) -> list[str]:
        """The files, as the calls named them."""
        later = self.turns[self.place(turn) :]
        return sorted({t.target for t in later if isinstance(t, ToolCalled) and t.action == "edit"})

    def folder(self, call: ObservedCall) -> str:
        """Where the session began, which is usually the top of a clone."""
        return self._cwd or call.turn.cwd or ""

    @cached_property
    def work(self) -> dict[ObservedCall, list[ShellStep]]:
        """Each call's commands, less those that only look."""
        return {
            call: [step for step in call.steps if not only_looks(step.words)]
            if call.turn.action == "run"
            else []
            for call in self.trail.calls
        }

    def name(self, call: ObservedCall) -> str:
        """The tool, or for a shell call the few commands that matter."""
        steps = self.work[call] or call.steps[:1]
        names = dict.fromkeys(" ".join(step.full_name) for step in steps)
        return " && ".join(names) if 0 < len(names) <= MAX_NAMES else call.turn.tool

    def sighting(
        self, subject: str, turn: Turn, quote: str, seconds: float = 0, tokens: int = 0
    ) -> Sighting:
        about = (self.conversation, turn.key or "", _timestamp(turn))
        return Sighting(subject, *about, one_line(quote, QUOTE_CHARS), seconds, tokens)

    def portable(self, call: ObservedCall, text: str) -> str:
        """With paths as anyone else with the repo would know them."""
        return from_repo_root(text, self.folder(call))

    def cost(self, turns: Iterable[Turn]) -> tuple[float, int]:
        """In seconds and tokens."""
        spent = list(turns)
        return sum(map(self._seconds, spent)), sum(self._tokens.get(one.key, 0) for one in spent)

    def _seconds(self, turn: Turn) -> float:
        """The time until the agent's next turn. A person's time is never counted."""
        is_run = isinstance(turn, ToolCalled) and turn.action == "run"
        most = MAX_RUN_SECONDS if is_run else MAX_GAP_SECONDS
        after = next(iter(self.turns[self.place(turn) + 1 : self.place(turn) + 2]), None)
        if after and not is_typed(after) and after.time and turn.time:
            return min(most, max(0, (after.time - turn.time).total_seconds()))
        return min(most, (turn.duration_ms or 0) / 1000) if isinstance(turn, ToolCalled) else 0

    @cached_property
    def _tokens(self) -> dict[str | None, int]:
        """A reply's tokens are shared among its turns."""
        starts = [line for line, _ in self._replies]
        reply_of = {
            turn.key: bisect_right(starts, turn.line) - 1
            for turn in self.turns
            if turn.line is not None and (isinstance(turn, ToolCalled) or turn.role == "assistant")
        }
        sizes = Counter(reply_of.values())
        return {key: self._replies[at][1] // sizes[at] for key, at in reply_of.items() if at >= 0}


def is_typed(turn: Turn) -> bool:
    """Return whether the turn is a message from the user."""
    return isinstance(turn, MessageRecorded) and turn.role == "user"


def _order(turn: Turn) -> tuple[float, int, bool, str]:
    return _timestamp(turn), turn.line or 0, isinstance(turn, ToolCalled), turn.key or ""


def _timestamp(turn: Turn) -> float:
    return turn.time.timestamp() if turn.time else 0
