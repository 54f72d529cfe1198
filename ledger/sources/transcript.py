"""Gathers one conversation while a reader walks its records."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ledger.schemas.conversations import (
    SUMMARY,
    MessageRecorded,
    Role,
    SessionRecorded,
    TokensUsed,
    ToolCalled,
)
from ledger.sources import keys
from ledger.sources.bookmarks import Bookmark, Mentions
from ledger.sources.inputs import Input
from ledger.sources.own_output import SavedOutput
from ledger.sources.records import Conversation, Ignored, Problem, Record, Turn
from ledger.sources.speakers import Speech
from ledger.sources.text import clean
from ledger.sources.times import Stamp, parse_time
from ledger.sources.tools import Call, Result, describe, is_understood, tool_called

CALL_LIKE = re.compile(r"(?:^|[-_.])(?:tool|call|function|command|exec|shell|patch)", re.IGNORECASE)
"""Finds, in the name of a kind of record, that it is about a call."""

# Each is above a finished call's, so that it holds whichever account of the turn came first.
_TASK_ENDED_REVISION = 2
_WITHDRAWN_REVISION = 3
_PATIENCE_LINES = 300
"""A call that is unfinished after this many lines will most likely stay so."""
_DETAILS = ("title", "model", "parent", "cwd", "branch", "remote")


class Tokens(NamedTuple):
    """Counts that do not overlap."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0

    @classmethod
    def of_prompt(cls, prompt: int, output: int, cache_read: int, cache_write: int = 0) -> "Tokens":
        """For hosts whose count of the prompt includes what was cached."""
        return cls(max(0, prompt - cache_read - cache_write), output, cache_read, cache_write)


class SoFar(Struct, frozen=True):
    """What a transcript's lines up to some point leave for the rest. `turns` counts theirs."""

    session: str
    details: list[str | None]
    started: datetime | None
    turns: int
    problems: list[Problem]
    unreadable: dict[str, list[int | None]]
    saved_output: set[str]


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
        self._call_ids: set[str | None] = set()
        self._tasks: dict[str, tuple[Call, Result]] = {}
        self._saved_output = SavedOutput()
        self._unreadable: dict[str, list[int | None]] = {}
        self._withdrawn_lines: set[int | None] = set()
        self._occurrences = keys.Occurrences()
        self._earlier_turns = 0
        self.mentions = Mentions(input.bookmark or Bookmark())
        self.pairs_by_order = False

    @property
    def turn_count(self) -> int:
        return self._earlier_turns + len(self._turns)

    def is_at_rest(self, line: int) -> bool:
        """Whether no call is still expected to finish."""
        unfinished = (*self._waiting, *(call for call, _ in self._tasks.values()))
        return all(line - (call.line or 0) > _PATIENCE_LINES for call in unfinished)

    def so_far(self) -> SoFar:
        """It shares its lists with the transcript, so encode it at once."""
        details = [getattr(self, name) for name in _DETAILS]
        found = (self.problems, self._unreadable, self._saved_output.names)
        return SoFar(self.session, details, self._start(), self.turn_count, *found)

    def go_on_from(self, earlier: SoFar) -> None:
        vars(self).update(zip(_DETAILS, earlier.details, strict=True))
        self.session, self.started = earlier.session, earlier.started
        self.problems, self._unreadable = earlier.problems, earlier.unreadable
        self._earlier_turns, self._saved_output.names = earlier.turns, earlier.saved_output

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
            nth = self._nth(role, text)
            key = keys.text_key(self.source, self.session, role, text, nth)
        self.mentions.ids.append(key)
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

    def add(
        self, speech: Speech, time: datetime | None, line: int, id: str, name: str | None = None
    ) -> None:
        """Adds a message that is known by its id."""
        key = keys.message_key(self.source, self.session, id)
        self.say(
            speech.role, speech.text, time, line, id, key=key, name=name, scripted=speech.scripted
        )

    def summary(self, text: str, time: datetime | None, line: int, id: str) -> None:
        """Adds what the host put in the place of earlier turns, unless those are wanted whole."""
        if not self.input.whole:
            self.add(Speech("other", text), time, line, id, SUMMARY)

    def dialog(self, call: Call, time: datetime | None, said: Iterable[Speech]) -> None:
        """Adds what was said in the host's dialog about a call: questions, answers, a refusal."""
        for place, speech in enumerate(said):
            self.add(speech, time, call.line or 0, f"{keys.digest(call.key)}+{place:02}")

    def spend(
        self, id: str, time: datetime | None, line: int, model: str | None, tokens: Tokens
    ) -> None:
        """Adds the tokens of one request, or a total that outranks its earlier self."""
        if spent := sum(tokens):
            key = keys.usage_key(self.source, self.session, id)
            revision = min(spent, 2**63 - 1)
            self.usage.append(
                TokensUsed(
                    self.session, model, *tokens, line, key=key, revision=revision, time=time
                )
            )

    def mark_scripted(self, line: int) -> None:
        """For a prompt that only the rest of its session shows to have come from a program."""
        for key, turn in self._turns.items():
            if turn.line == line and isinstance(turn, MessageRecorded):
                self._turns[key] = replace(turn, scripted=True)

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
            nth = self._nth(f"tool {call.tool}", target)
            call.key = keys.target_key(self.source, self.session, call.tool, target, nth)
        self._call_ids.add(call.source_id)
        self.mentions.ids += (call.key, call.source_id)
        self.pairs_by_order |= not call.source_id
        if call.key not in self._turns:
            self._turns[call.key] = call
            self._waiting.append(call)

    def waiting(self, source_id: str | None) -> Call | None:
        """Takes the call that a result answers: the latest with its id, else the next in order."""
        self.mentions.ids.append(source_id)
        self.pairs_by_order |= not source_id
        for index in reversed(range(len(self._waiting))) if source_id else ():
            if self._waiting[index].source_id == source_id:
                return self._waiting.pop(index)
        for index, call in enumerate(self._waiting):
            if not (source_id and call.source_id):
                return self._waiting.pop(index)
        # A file that was begun in mid-conversation can open with a result.
        if source_id and source_id not in self._call_ids and self._turns:
            self.unreadable("a result with no call")
        return None

    def stop_waiting(self) -> None:
        """Calls still unanswered stay so, and take no later call's result."""
        self._waiting.clear()

    def finish(self, call: Call, result: Result) -> None:
        self._turns[call.key] = self._event(call, result)
        if result.task:
            self.mentions.ids.append(result.task)
            self._tasks[result.task] = call, result
        # A call that failed may be the model's mistake, and so says nothing of the host's format.
        if self.cwd and result.outcome == "ok" and not is_understood(call):
            self.unreadable(f"{call.tool} with arguments that are not known", call.line)

    def end_task(self, task: str, ending: Result) -> None:
        """Gives a call that went on in the background the outcome that its host reported later."""
        self.mentions.ids.append(task)
        if task in self._tasks:
            call, start = self._tasks.pop(task)
            event = self._event(call, replace(ending, output=ending.output or start.output))
            self._turns[call.key] = replace(event, revision=_TASK_ENDED_REVISION)

    def unreadable(self, what: str, line: int | None = None) -> None:
        """Notes a call that cannot be made out: the sign that a host's format has moved on."""
        self._unreadable.setdefault(what, []).append(line)

    def pass_over(self, kind: str, record: Any, line: int | None = None) -> None:
        """Counts a record of an unknown kind, as unreadable if it seems to carry a call."""
        if CALL_LIKE.search(kind) or _carries_call(record):
            self.unreadable(f"an unknown kind of record, {kind}", line)
        else:
            self.ignored[kind] += 1

    def total_usage(self, tokens: TokensUsed) -> None:
        """For sources that keep one running total, which outranks its earlier self."""
        spent = tokens.input_tokens + tokens.output_tokens
        spent += tokens.cache_read_tokens + tokens.cache_write_tokens
        if spent > sum(known.revision for known in self.usage):
            key = keys.usage_key(self.source, self.session)
            self.usage = [replace(tokens, key=key, revision=min(spent, 2**63 - 1))]

    def records(self, first_line: int = 0, bookmark: Bookmark | None = None) -> Iterator[Record]:
        """The conversation, unless nothing happened in it, and then what was left out."""
        if self._turns or self._unreadable:
            turns = [self._settled(turn) for turn in self._turns.values()]
            yield Conversation(self._session(), turns, self.usage, first_line, bookmark)
        yield from self.problems
        for what, lines in self._unreadable.items():
            calls = "a call" if len(lines) == 1 else f"{len(lines):,} calls"
            yield Problem(lines[0] or 1, f"{calls} cannot be read: {what}")
        yield from (Ignored(kind, count) for kind, count in self.ignored.items())

    def _nth(self, kind: str, text: str) -> int:
        self.mentions.ids.append(f"{kind} {text}")
        return self._occurrences.next(kind, text)

    def _start(self) -> datetime | None:
        return self.started or next((turn.time for turn in self._turns.values() if turn.time), None)

    def _settled(self, turn: Turn | Call) -> Turn:
        turn = self._event(turn) if isinstance(turn, Call) else turn
        if turn.line in self._withdrawn_lines:
            turn = replace(turn, withdrawn=True, revision=_WITHDRAWN_REVISION)
        if self.input.contributed and isinstance(turn, MessageRecorded) and turn.role == "user":
            turn = replace(turn, role="contributor", name=self.input.author)
        # A reader may learn the session's true id only after its first turns.
        return turn if turn.session == self.session else replace(turn, session=self.session)

    def _event(self, call: Call, result: Result | None = None) -> ToolCalled:
        event = tool_called(self.session, call, result, whole=self.input.whole)
        saved = self._saved_output
        if event.own_output:
            saved.add(event.target, result.output if result else "")
        elif saved and saved.is_read_by(event.action, event.target, event.input):
            return replace(event, output="", own_output=True)
        return event

    def _session(self) -> SessionRecorded:
        details = (getattr(self, name) for name in _DETAILS)
        unreadable_calls = sum(map(len, self._unreadable.values()))
        return SessionRecorded(
            key=keys.session_key(self.source, self.session),
            # Whichever account of a session knows more replaces the other.
            revision=self.turn_count + sum(map(bool, details)) + unreadable_calls,
            time=self._start(),
            session=self.session,
            source=self.source,
            path=self.input.name,
            title=clean(self.title or "") or None,
            model=self.model or None,
            parent=self.parent or None,
            cwd=self.cwd or None,
            branch=self.branch or None,
            remote=self.remote or None,
            unreadable_calls=unreadable_calls,
            contributed=self.input.contributed,
        )


def _carries_call(record: Any) -> bool:
    values = [record]
    for value in values:
        if isinstance(value, dict):
            if (
                CALL_LIKE.search(str(value.get("type")))
                or not value.keys().isdisjoint(("command", "tool", "tool_name", "tool_calls"))
                or ("name" in value and not value.keys().isdisjoint(("input", "arguments")))
            ):
                return True
            values += value.values()
        elif isinstance(value, list):
            values += value
    return False
