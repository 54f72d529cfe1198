"""pi's sessions: JSON Lines whose entries form a tree. See `docs/session-format.md` in its package.

A fork copies entries with their times, and ids are short, so an entry is known by time and content.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from ledger.schemas.base import Count
from ledger.sources import keys
from ledger.sources.decoding import json_lines
from ledger.sources.inputs import Input
from ledger.sources.locations import agent_home
from ledger.sources.pi.habits import MARKUP, result_of
from ledger.sources.records import Record
from ledger.sources.rewinds import RecordTree
from ledger.sources.sample import Sample
from ledger.sources.speakers import Speech, who_spoke
from ledger.sources.templates import expands_to, markdown_templates
from ledger.sources.times import Stamp
from ledger.sources.tools import Call
from ledger.sources.transcript import Tokens, Transcript

SOURCE = "pi"

_BOOKKEEPING = frozenset(
    {"model_change", "usage", "context_edit", "custom", "custom_message", "label"}
)
_SILENT_ROLES = ("system", "custom", "hookMessage", "bashExecution")
_SILENT_BLOCKS = ("text", "thinking", "image")
_TOO_SOON_TO_TYPE = timedelta(seconds=1)


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str | None = None
    name: str | None = None
    arguments: Any = None


class _Usage(Struct, gc=False, rename="camel"):
    input: Count | None = None
    output: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None


class _NestedCall(Struct, gc=False, rename="camel"):
    name: str = "unknown"
    arguments: Any = None
    status: str = ""
    error: str = ""


class _NestedCalls(Struct, gc=False):
    calls: list[_NestedCall] = []


class _Message(Struct, gc=False, rename="camel"):
    role: str = ""
    content: str | list[_Block] | None = None
    model: str | None = None
    usage: _Usage | None = None
    tool_call_id: str | None = None
    is_error: bool = False
    duration_ms: float | None = None
    nested_calls: _NestedCalls | None = None

    @property
    def texts(self) -> list[str]:
        if isinstance(self.content, str):
            return [self.content]
        return [block.text for block in self.content or () if block.type == "text"]


class _Entry(Struct, gc=False, rename="camel"):
    type: str = ""
    id: str | None = None
    parent_id: str | None = None
    timestamp: Stamp = None
    message: _Message | None = None
    cwd: str | None = None
    name: str | None = None
    summary: str = ""
    model: str | None = None
    usage: _Usage | None = None


_ENTRIES = Decoder(_Entry, strict=False)


def claims(sample: Sample) -> bool:
    return any(
        (record.get("type") == "session" and record.keys() >= {"id", "cwd"})
        or (record.get("type") == "message" and record.keys() >= {"parentId", "message"})
        for record in sample.records
    )


def read(input: Input) -> Iterator[Record]:
    reader = _Reader(input)
    with input.open() as stream:
        for number, entry in json_lines(stream, _ENTRIES, reader.transcript.problems):
            reader.take(number, entry)
    reader.transcript.withdraw(reader.tree.withdrawn_lines())
    return reader.transcript.records()


class _Reader:
    def __init__(self, input: Input) -> None:
        self.transcript = Transcript(SOURCE, input.place.stem.rpartition("_")[2], input)
        self.tree = RecordTree()
        self.time: datetime | None = None
        self.ready: datetime | None = None
        """When pi had started up, which it ends by recording the thinking level."""

    def take(self, number: int, entry: _Entry) -> None:
        transcript, message = self.transcript, entry.message
        self.time = transcript.time(entry.timestamp, number)
        role = message.role if message else ""
        if entry.type == "session":
            transcript.session = entry.id or transcript.session
            transcript.cwd, transcript.started = entry.cwd, self.time
            return
        if entry.type == "message" and message:
            self._message(number, message)
        elif entry.type in ("compaction", "branch_summary"):
            transcript.summary(entry.summary, self.time, number, self._id(entry.summary))
        elif entry.type == "session_info":
            transcript.title = entry.name
        elif entry.type == "thinking_level_change":
            self.ready = self.ready or self.time
        elif entry.type not in _BOOKKEEPING:
            transcript.pass_over(entry.type or "untyped", None, number)
        spender = message or entry
        if usage := spender.usage:
            counts = (usage.input, usage.output, usage.cache_read, usage.cache_write)
            tokens = Tokens(*(count or 0 for count in counts))
            model = spender.model or transcript.model
            transcript.spend(self._id(*tokens), self.time, number, model, tokens)
        if entry.id:
            is_message = role in ("user", "assistant", "toolResult")
            self.tree.add(
                entry.id, entry.parent_id, number, is_message=is_message, is_prompt=role == "user"
            )

    def _message(self, number: int, message: _Message) -> None:
        transcript, text = self.transcript, "\n\n".join(message.texts)
        if message.role == "user":
            speech = who_spoke(MARKUP, *message.texts, scripted=self._is_scripted(text))
            transcript.add(speech, self.time, number, self._id(text))
        elif message.role == "assistant":
            transcript.model = message.model or transcript.model
            transcript.add(Speech("assistant", text), self.time, number, self._id(text))
            for block in message.content if isinstance(message.content, list) else ():
                if block.type == "toolCall":
                    self._call(number, block.id, block.name or "unknown", block.arguments)
                elif block.type not in _SILENT_BLOCKS:
                    shape = {"name": block.name, "arguments": None} if block.name else None
                    transcript.pass_over(f"{block.type} block", shape, number)
        elif message.role == "toolResult":
            self._result(number, message, text)
        elif message.role not in _SILENT_ROLES:
            transcript.pass_over(f"{message.role or 'untyped'} message", None, number)

    def _call(self, number: int, id: str | None, tool: str, arguments: Any) -> Call:
        transcript = self.transcript
        key = transcript.call_key(id) or keys.call_key(SOURCE, "", self._id(id, tool, arguments))
        call = Call(key, tool, arguments, self.time, transcript.cwd, number, id)
        transcript.call(call)
        return call

    def _result(self, number: int, message: _Message, output: str) -> None:
        transcript = self.transcript
        if call := transcript.waiting(message.tool_call_id):
            result = result_of(call.tool, output, message.is_error)
            result.time = self.time
            result.duration_ms = int(max(0, message.duration_ms or 0)) or None
            transcript.finish(call, result)
        # A script's own calls, of which pi keeps no output, nor arguments that are large.
        for place, nested in enumerate(message.nested_calls.calls if message.nested_calls else ()):
            if nested.arguments is not None:
                id = f"{message.tool_call_id}:{place}"
                self._call(number, id, nested.name, nested.arguments)
                if (call := transcript.waiting(id)) and nested.status != "unfinished":
                    result = result_of(call.tool, nested.error, nested.status == "error")
                    transcript.finish(call, result)

    def _is_scripted(self, prompt: str) -> bool:
        """pi keeps no mode. A prompt that is there as soon as it is came from the command line."""
        if self.ready and self.time and self.time - self.ready < _TOO_SOON_TO_TYPE:
            return True
        return any(expands_to(template, prompt) for template in self._templates)

    @cached_property
    def _templates(self) -> list[str]:
        homes = (
            agent_home("PI_CODING_AGENT_DIR", ".pi/agent"),
            Path(self.transcript.cwd or "", ".pi"),
        )
        return markdown_templates(home / "prompts" for home in homes)

    def _id(self, *content: object) -> str:
        return keys.digest(self.time or self.transcript.session, *content)
