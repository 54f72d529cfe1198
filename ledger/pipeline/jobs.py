"""What a step's function is given, and what it returns."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from datetime import datetime
from threading import Event
from typing import Any, TypeVar

from msgspec import Struct

from ledger.models.calling import Answer, Caller, Makes
from ledger.models.fitting import pack, room
from ledger.models.protocol import LimitReachedError, Message
from ledger.pipeline.agent_reader import AgentReader, Check
from ledger.pipeline.conversations import StepInput
from ledger.pipeline.known_lessons import KnownLesson
from ledger.pipeline.passages import Passage
from ledger.schemas.base import Evidence
from ledger.schemas.facts import Category, Lesson
from ledger.schemas.pipeline import Tally
from ledger.text.tokens import by_size

T = TypeVar("T")

REPLY_SHARE = 4
"""A reply takes at most one part in so many of the window, so that two always fit the next call."""


class DraftFact(Struct, frozen=True):
    """A fact that a step found. It is recorded as a draft, or if it is a `lesson`, as noted.

    It goes with its evidence, and with the other turns that it `draws_on`. It is merged with the
    known lessons that say the `same`. Of it and each that it `contradicts`, the later one holds.
    """

    text: str
    category: Category
    evidence: Evidence
    draws_on: Sequence[str] = ()
    lesson: Lesson | None = None
    time: datetime | None = None
    same: Sequence[KnownLesson] = ()
    contradicts: Sequence[KnownLesson] = ()


class Output(Struct, frozen=True):
    """`turns_used` are the refs of the turns that it draws on; with None, it cites them all.

    `files` are by default those of the inputs. `dropped` counts lessons that had no evidence.
    """

    text: str = ""
    title: str = ""
    turns_used: Sequence[str] | None = None
    files: tuple[Tally, ...] | None = None
    lessons: Sequence[DraftFact] = ()
    dropped: int = 0


class Job(Struct, kw_only=True):
    """One artifact to build. In a fold, `state` is the artifact so far.

    `known` are the repo's lessons. They are no part of the key, so a new one rebuilds nothing.
    """

    step: str
    key: str = ""
    repo: str | None
    group_key: str
    inputs: list[StepInput]
    state: StepInput | None = None
    prompt: str = ""
    max_tokens: int
    settings: Mapping[str, object] = {}
    caller: Caller | None = None
    stop: Event | None = None
    known: Sequence[KnownLesson] = ()
    answers: list[Answer[Any]] = []

    def tokens(self, text: str) -> int:
        if self.caller:
            return self.caller.model.count_tokens(text)
        return by_size(text)

    def fit(self, lines: Sequence[str]) -> list[str]:
        """As many of the first lines as stay within the step's budget."""
        counts = range(1, len(lines) + 1)
        most = bisect(counts, self.max_tokens, key=lambda n: self.tokens("\n".join(lines[:n])))
        return list(lines[:most])

    @property
    def context_tokens(self) -> int:
        return self._calling.model.context_tokens

    @property
    def reply_tokens(self) -> int:
        return min(self.max_tokens, self.context_tokens // REPLY_SHARE)

    def windows(self, passages: Sequence[Passage], reserve: int = 0) -> list[list[Passage]]:
        """The passages in order, in lists that each fit one call. A long one is split, not cut."""
        model = self._calling.model
        free = room(model, [Message("system", self.prompt)], self.reply_tokens + reserve)
        label = max((passage.label for passage in passages), key=len, default="")
        # Each is measured with the longest heading, since its number depends on where it lands.
        heading = _headed(999, label)
        windows = pack(model, (heading + p.text for p in passages), free - self.tokens(heading))
        return [
            [
                Passage(whole.ref, whole.label, piece.text.removeprefix(heading))
                for piece in window
                for whole in (passages[piece.position],)
            ]
            for window in windows
        ]

    def ask(
        self,
        window: Sequence[Passage],
        kind: type[T],
        makes: Makes[T] = lambda _: (),
        check: Check[T] = lambda _: (),
        *,
        aside: str = "",
        aside_refs: Sequence[str] = (),
    ) -> Answer[T]:
        """Show numbered passages after the prompt, which all calls share as their prefix.

        `check` finds fault with an agent's reply, which is then refused and can be corrected. An
        `aside` follows the passages, and a reply stands even if that changes.
        """
        if self.stop and self.stop.is_set():
            raise LimitReachedError("The run was stopped.")
        if isinstance(self._calling.model, AgentReader):
            self._calling.model.expect(kind, check, aside)
        shown = "\n\n".join(_headed(n, p.label) + p.text for n, p in enumerate(window, 1))
        answer = self._calling.ask(
            [Message("system", self.prompt), Message("user", shown)],
            kind,
            # With its own key, so that erasing the artifact takes the replies that it was made of.
            evidence=[*(passage.ref for passage in window), *aside_refs, *filter(None, [self.key])],
            max_tokens=self.reply_tokens,
            purpose=self.step,
            makes=makes,
            aside=aside,
        )
        self.answers.append(answer)
        return answer

    @property
    def _calling(self) -> Caller:
        if self.caller is None:
            raise ValueError("only `build`, in a step with a prompt, can use the model")
        return self.caller


def _headed(number: int, label: str) -> str:
    return f"[{number}] {label}: "
