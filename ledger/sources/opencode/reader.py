"""An OpenCode session: messages made of parts, the same in each of its stores."""

import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from ledger.schemas.base import Count
from ledger.sources.decoding import text_of
from ledger.sources.inputs import Input
from ledger.sources.locations import agent_home
from ledger.sources.opencode.habits import MARKUP, refusal_words, result_of
from ledger.sources.records import Record
from ledger.sources.speakers import Speech, answered, who_spoke
from ledger.sources.templates import expands_to, markdown_templates
from ledger.sources.times import Stamp, sort_key
from ledger.sources.tools import Call
from ledger.sources.transcript import Tokens, Transcript
from ledger.text.values import as_list, nested

SOURCE = "opencode"

_SILENT_PARTS = frozenset(
    {"reasoning", "file", "step-start", "snapshot", "patch", "agent", "retry", "compaction"}
    | {"subtask"}  # The call of `task` that follows it says the same.
)
_OWN_COMMAND = "The following tool was executed by the user"
_NO_QUESTIONS = {"permission": "question", "pattern": "*", "action": "deny"}
"""The rule that `opencode run` gives its sessions."""
_UNTITLED = ("New session - ", "Child session - ")


class Times(Struct, gc=False, frozen=True):
    created: Stamp = None
    completed: Stamp = None
    start: Stamp = None
    end: Stamp = None


class Session(Struct, gc=False):
    id: str
    parent_id: str | None = field(default=None, name="parentID")
    directory: str | None = None
    title: str | None = None
    time: Times = Times()
    permission: Any = None
    revert: Any = None


class Message(Struct, gc=False):
    role: str
    id: str = ""
    time: Times = Times()
    model_id: str | None = field(default=None, name="modelID")
    mode: str | None = None
    summary: Any = None
    """True of a compaction's reply. A prompt has its turn's diffs here."""


class _Cache(Struct, gc=False, frozen=True):
    read: Count = 0
    write: Count = 0


class _Usage(Struct, gc=False):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    total: Count | None = None
    cache: _Cache = _Cache()

    def counts(self) -> Tokens:
        """Older versions count reasoning in `output` too, which shows in the total."""
        tokens = Tokens(self.input, self.output, self.cache.read, self.cache.write)
        if self.total == sum(tokens):
            return tokens
        return tokens._replace(output=self.output + self.reasoning)


class _State(Struct, gc=False):
    status: str = ""
    input: Any = None
    output: Any = None
    error: Any = None
    metadata: Any = None
    time: Times = Times()


class Part(Struct, gc=False):
    type: str = ""
    id: str = ""
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    time: Times = Times()
    tool: str | None = None
    call_id: str | None = field(default=None, name="callID")
    state: _State | None = None
    tokens: _Usage | None = None


def read_session(
    input: Input, session: Session, messages: Iterable[tuple[Message, list[Part]]]
) -> Iterator[Record]:
    reader = _Reader(input, session)
    began, is_undone = sort_key(session.time.created), False
    held = list(messages)
    for number, (message, parts) in enumerate(held, 1):
        # A fork copies its parent's messages under new ids, and with their times.
        if 0 < sort_key(message.time.created) < began:
            continue
        # What `/undo` hides is deleted only at the next prompt.
        if is_undone := is_undone or message.id == nested(session.revert, "messageID"):
            reader.transcript.withdraw([number])
        reader.take(number, message, parts, is_last=number == len(held))
    return reader.transcript.records()


class _Reader:
    def __init__(self, input: Input, session: Session) -> None:
        self.transcript = transcript = Transcript(SOURCE, session.id, input)
        transcript.parent, transcript.cwd = session.parent_id, session.directory
        transcript.started = transcript.time(session.time.created)
        transcript.title = None if (session.title or "").startswith(_UNTITLED) else session.title
        self.is_headless = _NO_QUESTIONS in as_list(session.permission)
        self.is_own_command = False

    def take(self, number: int, message: Message, parts: list[Part], is_last: bool) -> None:
        transcript = self.transcript
        time = transcript.time(message.time.created, number)
        if message.role == "user":
            self._prompt(number, time, message, parts)
        elif message.role != "assistant":
            transcript.pass_over(f"{message.role} message", None, number)
        elif not self.is_own_command:
            is_streaming = is_last and not message.time.completed
            if message.summary is not True:
                transcript.model = message.model_id or transcript.model
            for part in parts:
                if not (is_streaming and part.type == "text" and not part.time.end):
                    self._part(number, time, message, part)

    def _prompt(
        self, number: int, time: datetime | None, message: Message, parts: list[Part]
    ) -> None:
        texts = [part for part in parts if part.type == "text"]
        self.is_own_command = any(part.synthetic and part.text == _OWN_COMMAND for part in texts)
        if words := [part.text for part in texts if not (part.synthetic or part.ignored)]:
            speech = who_spoke(
                MARKUP,
                *words,
                role="delegator" if self.transcript.parent else "user",
                scripted=self.is_headless or any(expands_to(t, words[0]) for t in self._templates),
            )
            self.transcript.add(speech, time, number, message.id)

    def _part(self, number: int, time: datetime | None, message: Message, part: Part) -> None:
        transcript = self.transcript
        if part.type == "text":
            time = transcript.time(part.time.start, number) or time
            if message.summary is True:
                transcript.summary(part.text, time, number, part.id)
            elif not part.synthetic:
                transcript.add(Speech("assistant", part.text), time, number, part.id)
        elif part.type == "step-finish":
            if part.tokens:
                transcript.spend(part.id, time, number, message.model_id, part.tokens.counts())
        elif part.type == "tool" and part.state:
            if part.state.status != "pending":  # Its arguments are still on their way.
                self._call(number, time, part, part.state)
        elif part.type not in _SILENT_PARTS:
            shape = {"tool": part.tool} if part.tool else None
            transcript.pass_over(f"{part.type or 'untyped'} part", shape, number)

    def _call(self, number: int, time: datetime | None, part: Part, state: _State) -> None:
        transcript, tool = self.transcript, part.tool or "unknown"
        key = transcript.call_key(part.call_id) or transcript.call_key(part.id)
        cwd, workdir = transcript.cwd, text_of(nested(state.input, "workdir"))
        if cwd and workdir:
            cwd = os.path.normpath(os.path.join(cwd, workdir))
        time = transcript.time(state.time.start, number) or time
        call = Call(key, tool, state.input, time, cwd, number, part.call_id, is_added="_" in tool)
        transcript.call(call)
        transcript.stop_waiting()
        if state.status == "running":
            return
        if state.status not in ("completed", "error"):
            transcript.unreadable(f"a call in the unknown state {state.status}", number)
            return
        is_error = state.status == "error"
        output = text_of(state.error if is_error else state.output)
        result = result_of(tool, output, is_error, state.metadata)
        result.time = transcript.time(state.time.end, number)
        transcript.finish(call, result)
        if is_error:
            transcript.dialog(call, result.time, [Speech("user", refusal_words(output))])
        elif tool == "question":
            asked = as_list(nested(state.input, "questions"))
            pairs = zip(asked, as_list(nested(state.metadata, "answers")), strict=False)
            transcript.dialog(call, result.time, (s for pair in pairs for s in answered(*pair)))

    @cached_property
    def _templates(self) -> list[str]:
        homes = (
            agent_home("XDG_CONFIG_HOME", ".config") / "opencode",
            Path(self.transcript.cwd or "", ".opencode"),
        )
        return markdown_templates(home / name for home in homes for name in ("command", "commands"))
