"""Gathers one conversation while a reader walks its records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec.structs import replace

from ledger.schemas.conversations import (
    MessageRecorded,
    Role,
    SessionRecorded,
    TokensUsed,
    ToolCalled,
)
from ledger.sources import keys
from ledger.sources.inputs import Input
from ledger.sources.records import Conversation, Ignored, Problem, Record, Turn
from ledger.sources.speakers import Speech
from ledger.sources.text import clean
from ledger.sources.times import Stamp, parse_time
from ledger.sources.tools import Call, Result, describe, tool_called

_WITHDRAWN_REVISION = 2
"""Above a finished call's, so that a turn stays withdrawn whichever account of it came first."""


class Transcript:
    """Pairs calls with results, keeps each key once, and notes what could not be read."""

    def __init__(self, source: str, session: str, input: Input) -> None:
        self.source = source
        self.session = session
        self.input = input
        self.started: datetime | None = None
        self.title: str | None = None
        self.model: str | None = None
        self.parent: str | None = None
        self.cwd: str | None = None
        self.branch: str | None = None
        self.remote: str | None = None
        self.usage: list[TokensUsed] = []
        self.problems: list[Problem] = []
        self.ignored: Counter[str] = Counter()
        self._turns: dict[str, Turn | Call] = {}
        self._waiting: list[Call] = []
        self._withdrawn_lines: set[int | None] = set()
        self._occurrences = keys.Occurrences()

    def time(self, stamp: Stamp, line: int | None = None) -> datetime | None:
        """A time that cannot be read is a problem, and its record is kept without one."""
        if not stamp:
            return None
        try:
            return parse_time(stamp)
        except ValueError as error:
            if any(map(str.isdigit, str(stamp))):
                self.problems.append(Problem(line, f"kept without a time: {error}"))
            else:
                self.ignored["placeholder for a time"] += 1
            return None

    def say(
        self,
        role: Role,
        text: str,
        time: datetime | None,
        line: int,
        source_id: str | None = None,
        *,
        key: str | None = None,
        name: str | None = None,
        scripted: bool = False,
    ) -> None:
        """Adds a message if it has text. With no `key`, it is known by its text."""
        text = clean(text)
        if not text:
            return
        if key is None:
            nth = self._occurrences.next(role, text)
            key = keys.text_key(self.source, self.session, role, text, nth)
        if key not in self._turns:
            self._turns[key] = MessageRecorded(
                key=key,
                time=time,
                session=self.session,
                role=role,
                text=text,
                line=line,
                source_id=source_id,
                name=name,
                scripted=scripted,
            )

    def prompt(
        self,
        speech: Speech,
        time: datetime | None,
        line: int,
        source_id: str | None = None,
        *,
        key: str | None = None,
    ) -> None:
        """Adds a user turn as `who_spoke` read it."""
        self.say(speech.role, speech.text, time, line, source_id, key=key, scripted=speech.scripted)

    def withdraw(self, lines: Iterable[int]) -> None:
        """Marks the messages and calls on these lines as taken back. Their tokens still count."""
        self._withdrawn_lines.update(lines)

    def call_key(self, source_id: str | None) -> str:
        """Empty where the id may be one that recurs."""
        if source_id and keys.is_random(source_id):
            return keys.call_key(self.source, self.session, source_id)
        return ""

    def call(self, call: Call) -> None:
        """Adds a tool call. With an empty key, it is known by its tool and target."""
        if not call.key:
            target = describe(call.tool, call.arguments)[1]
            nth = self._occurrences.next(f"tool {call.tool}", target)
            call.key = keys.target_key(self.source, self.session, call.tool, target, nth)
        if call.key not in self._turns:
            self._turns[call.key] = call
            self._waiting.append(call)

    def waiting(self, source_id: str | None) -> Call | None:
        """Takes the call that a result answers: the latest with its id, else the next in order."""
        for index in reversed(range(len(self._waiting))) if source_id else ():
            if self._waiting[index].source_id == source_id:
                return self._waiting.pop(index)
        for index, call in enumerate(self._waiting):
            if not (source_id and call.source_id):
                return self._waiting.pop(index)
        return None

    def stop_waiting(self) -> None:
        """Calls still unanswered stay so, and take no later call's result."""
        self._waiting.clear()

    def finish(self, call: Call, result: Result) -> None:
        self._turns[call.key] = self._event(call, result)

    def total_usage(self, tokens: TokensUsed) -> None:
        """For sources that keep one running total, which outranks its earlier self."""
        spent = tokens.input_tokens + tokens.output_tokens
        spent += tokens.cache_read_tokens + tokens.cache_write_tokens
        if spent > sum(known.revision for known in self.usage):
            key = keys.usage_key(self.source, self.session)
            self.usage = [replace(tokens, key=key, revision=min(spent, 2**63 - 1))]

    def records(self) -> Iterator[Record]:
        """The conversation, unless nothing happened in it, and then what was left out."""
        if self._turns:
            turns = [self._settled(turn) for turn in self._turns.values()]
            yield Conversation(self._session(turns), turns, self.usage)
        yield from self.problems
        yield from (Ignored(kind, count) for kind, count in self.ignored.items())

    def _settled(self, turn: Turn | Call) -> Turn:
        turn = self._event(turn) if isinstance(turn, Call) else turn
        if turn.line in self._withdrawn_lines:
            turn = replace(turn, withdrawn=True, revision=_WITHDRAWN_REVISION)
        # A reader may learn the session's true id only after its first turns.
        return turn if turn.session == self.session else replace(turn, session=self.session)

    def _event(self, call: Call, result: Result | None = None) -> ToolCalled:
        return tool_called(self.session, call, result, whole=self.input.whole)

    def _session(self, turns: list[Turn]) -> SessionRecorded:
        details = (self.title, self.model, self.parent, self.cwd, self.branch, self.remote)
        return SessionRecorded(
            key=keys.session_key(self.source, self.session),
            # Whichever account of a session knows more replaces the other.
            revision=len(turns) + sum(map(bool, details)),
            time=self.started or next((turn.time for turn in turns if turn.time), None),
            session=self.session,
            source=self.source,
            path=self.input.name,
            title=clean(self.title or "") or None,
            model=self.model or None,
            parent=self.parent or None,
            cwd=self.cwd or None,
            branch=self.branch or None,
            remote=self.remote or None,
        )
