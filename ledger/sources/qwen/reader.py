"""Qwen Code's chats: a tree of records like Claude Code's, whose messages are like Gemini CLI's.

The format is that of its `chatRecordingService.ts`.
"""

from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from typing import Any

from msgspec import Struct, field
from msgspec.json import Decoder

from ledger.schemas.base import Count
from ledger.sources.decoding import json_lines, text_of
from ledger.sources.gemini.parts import Function, Part, folder_of, typed_inputs, words_of
from ledger.sources.inputs import Input
from ledger.sources.qwen.habits import MARKUP, subagent_session
from ledger.sources.records import Record
from ledger.sources.rewinds import RecordTree
from ledger.sources.sample import Sample
from ledger.sources.speakers import Speech, answered, who_spoke
from ledger.sources.times import Stamp
from ledger.sources.tools import Call
from ledger.sources.transcript import Tokens, Transcript
from ledger.text.values import as_list, nested

SOURCE = "qwen"

_AFTER_SUMMARY = "\n\nResume the prior task using the summary above."
_SPOKEN = (None, "mid_turn_user_message", "realtime_message")


class _Usage(Struct, gc=False, rename="camel"):
    prompt_token_count: Count = 0
    candidates_token_count: Count = 0
    thoughts_token_count: Count = 0
    cached_content_token_count: Count = 0
    total_token_count: Count = 0

    def counts(self) -> Tokens:
        """Whether thoughts are among the candidates depends on the provider. The total tells."""
        prompt = self.prompt_token_count
        output = max(self.candidates_token_count, self.total_token_count - prompt)
        return Tokens.of_prompt(prompt, output, self.cached_content_token_count)


class _Telemetry(Struct, gc=False):
    name: str = field(default="", name="event.name")
    model: str | None = None
    prompt_id: str = ""
    input_token_count: Count = 0
    output_token_count: Count = 0
    cached_content_token_count: Count = 0


class _Message(Struct, gc=False):
    parts: list[str | Part] = []


class _Payload(Struct, gc=False, rename="camel"):
    display_text: str | None = None
    custom_title: str | None = None
    compressed_history: list[_Message] | None = None
    ui_event: _Telemetry | None = None


class _Line(Struct, gc=False, rename="camel"):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    timestamp: Stamp = None
    cwd: str | None = None
    git_branch: str | None = None
    model: str | None = None
    provenance: str = "real_user"
    message: _Message | None = None
    usage_metadata: _Usage | None = None
    tool_call_result: Any = None
    system_payload: _Payload | None = None
    forked_from: Any = None


_LINES = Decoder(_Line, strict=False)


def claims(sample: Sample) -> bool:
    return any(
        "sessionId" in record and ("systemPayload" in record or nested(record, "message", "parts"))
        for record in sample.records
    )


def read(input: Input) -> Iterator[Record]:
    reader = _Reader(input)
    with input.open() as stream:
        for number, line in json_lines(stream, _LINES, reader.transcript.problems):
            reader.take(number, line)
    reader.transcript.withdraw(reader.tree.withdrawn_lines())
    return reader.transcript.records()


class _Reader:
    def __init__(self, input: Input) -> None:
        self.transcript = Transcript(SOURCE, input.place.stem, input)
        self.tree = RecordTree()
        self.time: datetime | None = None

    def take(self, number: int, line: _Line) -> None:
        transcript, id = self.transcript, line.uuid or str(number)
        self._locate(number, line)
        parts = line.message.parts if line.message else []
        if line.forked_from:
            pass  # It is its parent's, which may sort after it.
        elif line.type == "user":
            transcript.add(self._speech(line, words_of(parts)), self.time, number, id)
        elif line.type == "assistant":
            self._reply(number, id, line, parts)
        elif line.type == "tool_result":
            for part in parts:
                if isinstance(part, Part) and part.function_response:
                    self._result(part.function_response, line.tool_call_result)
        elif line.type != "system":
            transcript.pass_over(line.type or "untyped", None, number)
        elif line.system_payload:
            self._note(number, id, line.system_payload)
        is_prompt = line.type == "user" and not line.subtype
        self.tree.add(id, line.parent_uuid, number, is_message=bool(parts), is_prompt=is_prompt)

    def _locate(self, number: int, line: _Line) -> None:
        transcript = self.transcript
        self.time = transcript.time(line.timestamp, number)
        if not (transcript.cwd or transcript.parent):
            transcript.session = line.session_id or transcript.session
            if line.agent_id:
                transcript.parent = transcript.session
                transcript.session = subagent_session(transcript.parent, line.agent_id)
        transcript.cwd = transcript.cwd or line.cwd
        transcript.branch = line.git_branch or transcript.branch
        # A subagent's records say nothing of where it works.
        if transcript.parent and not transcript.cwd and number == 1:
            self._locate_as_parent()

    def _locate_as_parent(self) -> None:
        transcript = self.transcript
        if parent := transcript.input.sibling(f"../../chats/{transcript.parent}.jsonl"):
            with parent.open() as stream:
                first = next(json_lines(stream, _LINES, []), (0, _Line()))[1]
            transcript.cwd, transcript.branch = first.cwd, first.git_branch

    def _speech(self, line: _Line, prompt: str) -> Speech:
        transcript = self.transcript
        if line.subtype not in _SPOKEN:  # Such as a notification, or a scheduled prompt.
            return who_spoke(MARKUP, prompt if line.subtype == "cron" else "", scripted=True)
        if transcript.parent:
            return who_spoke(MARKUP, prompt, role="delegator")
        if line.provenance != "real_user":
            return who_spoke(MARKUP, prompt, role="other")
        if line.subtype and line.system_payload:
            prompt = line.system_payload.display_text or prompt
        if line.subtype or transcript.input.place.parent.name != "chats":
            return who_spoke(MARKUP, prompt)
        project = sha256((transcript.cwd or "").encode()).hexdigest()
        history = transcript.input.sibling(f"../../../tmp/{project}/logs.json")
        return typed_inputs(MARKUP, history).speech(prompt)

    def _reply(self, number: int, id: str, line: _Line, parts: list[str | Part]) -> None:
        transcript = self.transcript
        transcript.model = line.model or transcript.model
        transcript.add(Speech("assistant", words_of(parts)), self.time, number, id)
        if line.usage_metadata:
            transcript.spend(id, self.time, number, line.model, line.usage_metadata.counts())
        for place, part in enumerate(parts):
            if isinstance(part, Part) and (made := part.function_call):
                tool, arguments = made.name, made.args
                if tool == "tool_call":  # It calls a tool that the model was not shown.
                    tool = text_of(nested(made.args, "name")) or tool
                    arguments = nested(made.args, "arguments")
                key = transcript.call_key(made.id) or transcript.call_key(f"{id}+{place}")
                cwd = folder_of(arguments, line.cwd or transcript.cwd)
                transcript.call(Call(key, tool, arguments, self.time, cwd, number, made.id))

    def _result(self, response: Function, details: Any) -> None:
        if not (call := self.transcript.waiting(response.id)):
            return
        result = response.result(call.tool)
        result.time = self.time
        if nested(details, "errorType") == "execution_denied":
            result.outcome = "declined"
        elif nested(details, "status") == "cancelled" and result.outcome != "declined":
            result.outcome = "cancelled"
        self.transcript.finish(call, result)
        if answers := as_list(nested(details, "resultDisplay", "answers")):
            given = {text_of(nested(each, "question")): nested(each, "answer") for each in answers}
            asked = as_list(nested(call.arguments, "questions"))
            said = (answered(each, given.get(text_of(nested(each, "question")))) for each in asked)
            self.transcript.dialog(call, self.time, (speech for pair in said for speech in pair))

    def _note(self, number: int, id: str, payload: _Payload) -> None:
        transcript, event = self.transcript, payload.ui_event
        transcript.title = payload.custom_title or transcript.title
        if payload.compressed_history:
            summary, found, _ = words_of(payload.compressed_history[0].parts).partition(
                _AFTER_SUMMARY
            )
            if found or summary.startswith("<state_snapshot>"):
                transcript.summary(summary, self.time, number, id)
        # The id of a request that is a turn has a `#`, and that turn has its tokens.
        if event and event.name.endswith("api_response") and "#" not in event.prompt_id:
            counts = event.input_token_count, event.output_token_count
            tokens = Tokens.of_prompt(*counts, event.cached_content_token_count)
            transcript.spend(id, self.time, number, event.model, tokens)
