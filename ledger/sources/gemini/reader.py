"""Gemini CLI's chats: JSON Lines that repeat a message whenever it changes, or one JSON object.

The format is that of `chatRecordingService.ts`. Its `$patch` records are passed over: they only
shorten or reorder what the model is shown.
"""

import os
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from pathlib import PurePath
from typing import Any

from msgspec import Struct, field
from msgspec.json import Decoder

from ledger.schemas.base import Count
from ledger.sources import keys
from ledger.sources.decoding import UNREADABLE, decode, embedded_json, json_lines, reason
from ledger.sources.gemini import prompts
from ledger.sources.gemini.habits import MARKUP
from ledger.sources.gemini.parts import Content, folder_of, parts_of, typed_inputs, words_of
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.speakers import Speech, answered, who_spoke
from ledger.sources.times import Stamp
from ledger.sources.tools import Call, Result
from ledger.sources.transcript import Tokens, Transcript
from ledger.text.values import as_list, nested, strings_in

SOURCE = "gemini"

_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_NOTICES = ("info", "error", "warning")


class _Usage(Struct, gc=False):
    input: Count = 0
    output: Count = 0
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0


class _ToolCall(Struct, gc=False):
    id: str | None = None
    name: str = "unknown"
    args: Any = None
    result: Content = None
    status: str = ""
    timestamp: Stamp = None


class _Record(Struct, gc=False, rename="camel"):
    """A message, the session's details, or a change to either."""

    id: str | None = None
    type: str = ""
    timestamp: Stamp = None
    content: Content = None
    tool_calls: list[_ToolCall] | None = None
    tokens: _Usage | None = None
    model: str | None = None
    session_id: str | None = None
    project_hash: str | None = None
    start_time: Stamp = None
    kind: str | None = None
    summary: str | None = None
    messages: "list[_Record] | None" = None
    update: "_Record | None" = field(default=None, name="$set")
    rewind_to: str | None = field(default=None, name="$rewindTo")


_RECORDS = Decoder(_Record, strict=False)


def claims(sample: Sample) -> bool:
    return sample.has_keys("sessionId", "projectHash") or any(
        record.get("type") == "gemini" or "$set" in record for record in sample.records
    )


def read(input: Input) -> Iterator[Record]:
    chat = _Chat(input)
    problems = chat.transcript.problems
    with input.open() as stream:
        if Sample(input).records:
            for number, record in json_lines(stream, _RECORDS, problems):
                chat.take(number, record)
        else:
            try:
                chat.take(0, decode(stream.read(), _RECORDS))
            except UNREADABLE as error:
                problems.append(Problem(None, reason(error)))
    return chat.records()


class _Chat:
    def __init__(self, input: Input) -> None:
        self.input = input
        self.transcript = Transcript(SOURCE, input.place.stem, input)
        self.project_hash: str | None = None
        self.is_subagent = False
        self.messages: dict[str, _Record] = {}
        self.summaries: set[str] = set()
        self.rewound: set[str] = set()
        self.copies: dict[str, str] = {}
        """The words of the messages that a compression kept, which get new ids."""
        self.is_copying = False

    def take(self, number: int, record: _Record) -> None:
        if record.id:
            self._message(record.id, record)
            return
        transcript, details = self.transcript, record.update or record
        transcript.session = details.session_id or transcript.session
        transcript.started = transcript.started or transcript.time(details.start_time, number)
        transcript.title = details.summary or transcript.title
        self.project_hash = details.project_hash or self.project_hash
        self.is_subagent |= details.kind == "subagent"
        for place, message in enumerate(details.messages or ()):
            if not (record.update and message.id in self.messages):
                self._message(message.id or str(place), message)
        if record.rewind_to:
            self._rewind(record.rewind_to)
        self.is_copying = False

    def _message(self, id: str, message: _Record) -> None:
        if id in self.copies or (self.is_copying and id not in self.messages):
            self.copies[id] = words_of(message.content)
        elif message.type == "gemini" and not message.model and self._ends_summary(message):
            self.summaries.update(list(self.messages)[-1:])
            self.copies[id], self.is_copying = "", True
        else:
            self.messages[id] = message

    def _ends_summary(self, message: _Record) -> bool:
        return words_of(message.content) == _AFTER_SUMMARY

    def _rewind(self, target: str) -> None:
        ids = list(self.messages)
        if words := self.copies.get(target):
            same = (id for id in reversed(ids) if words_of(self.messages[id].content) == words)
            target = next(same, target)
        if target in self.messages:
            self.rewound.update(ids[ids.index(target) :])

    def records(self) -> Iterator[Record]:
        transcript, place = self.transcript, self.input.place
        if self.is_subagent and place.parent.parent.name == "chats":
            transcript.parent = place.parent.name
        transcript.cwd = self._project_root()
        for number, (id, message) in enumerate(self.messages.items(), 1):
            time = transcript.time(message.timestamp, number)
            if id in self.summaries:
                transcript.summary(words_of(message.content), time, number, id)
            elif message.type == "user":
                transcript.add(self._speech(words_of(message.content)), time, number, id)
            elif message.type == "gemini":
                self._reply(number, time, id, message)
            elif message.type not in _NOTICES:
                shape = {"tool_calls": None} if message.tool_calls else None
                transcript.pass_over(message.type or "untyped", shape, number)
            if id in self.rewound:
                transcript.withdraw([number])
        return transcript.records()

    def _speech(self, prompt: str) -> Speech:
        if self.is_subagent or not prompt:
            return who_spoke(MARKUP, prompt, role="delegator")
        history = self.input.sibling("../logs.json")
        if not (history or self.input.sibling("../.project_root")):
            return prompts.without_history(MARKUP, prompt)
        return typed_inputs(MARKUP, history).speech(prompt, self._commands)

    @cached_property
    def _commands(self) -> list[tuple[str, str]]:
        return list(prompts.custom_commands(str(self.input.path), self.transcript.cwd))

    def _reply(self, number: int, time: datetime | None, id: str, message: _Record) -> None:
        transcript = self.transcript
        transcript.model = message.model or transcript.model
        if message.model or isinstance(message.content, str):  # Else it is Gemini CLI's filler.
            transcript.add(Speech("assistant", words_of(message.content)), time, number, id)
        if used := message.tokens:
            tokens = Tokens.of_prompt(
                used.input + used.tool, used.output + used.thoughts, used.cached
            )
            transcript.spend(id, time, number, message.model, tokens)
        for place, made in enumerate(message.tool_calls or ()):
            # An id is only a tool's name and the time.
            key = transcript.call_key(keys.digest(transcript.session, made.id or (id, place)))
            cwd = folder_of(made.args, transcript.cwd)
            call = Call(key, made.name, made.args, time, cwd, number, made.id)
            transcript.call(call)
            if result := _result(made):
                result.time = transcript.time(made.timestamp, number)
                transcript.finish(call, result)
                if made.name == "ask_user":
                    transcript.dialog(call, result.time, _answers(made.args, result.output))
        transcript.stop_waiting()

    def _project_root(self) -> str | None:
        """Older versions keep only its hash, which a path in some call may explain."""
        if marker := self.input.sibling(
            "../" * (1 + bool(self.transcript.parent)) + ".project_root"
        ):
            return marker.read().decode("utf-8-sig", errors="replace").strip()
        calls = (call for message in self.messages.values() for call in message.tool_calls or ())
        texts = (text for call in calls for text in strings_in(call.args) if "\n" not in text)
        for path in map(PurePath, filter(os.path.isabs, texts)):
            for folder in map(str, (path, *path.parents)):
                if sha256(folder.encode()).hexdigest() == self.project_hash:
                    return folder
        return None


def _result(call: _ToolCall) -> Result | None:
    """The results of calls that were made together may all lie with each of them."""
    responses = [part.function_response for part in parts_of(call.result) if part.function_response]
    own = [response for response in responses if response.id == call.id] or responses
    result = own[0].result(call.name) if own else Result(words_of(call.result))
    if call.status == "cancelled" and result.outcome != "declined":
        result.outcome = "cancelled"
    elif call.status == "error" and result.outcome == "ok":
        result.outcome, result.exit_code = "failed", None
    return result if own or call.status in ("success", "error", "cancelled") else None


def _answers(arguments: Any, output: str) -> Iterator[Speech]:
    answers = nested(embedded_json(output), "answers")
    for place, question in enumerate(as_list(nested(arguments, "questions"))):
        yield from answered(question, nested(answers, str(place)))
