"""Copilot CLI's `events.jsonl`, as `schemas/session-events.schema.json` in its package has it.

A subagent's events lie among its parent's.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from ledger.schemas.base import Count
from ledger.sources import keys
from ledger.sources.copilot.habits import MARKUP, result_of, shell_ending
from ledger.sources.decoding import ANYTHING, UNREADABLE, decode, json_lines, reason, text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.speakers import Speech, who_spoke
from ledger.sources.times import Stamp
from ledger.sources.tools import Call, Result, exit_code_of
from ledger.sources.transcript import Tokens, Transcript
from ledger.text.values import nested

SOURCE = "copilot"

_BOOKKEEPING = re.compile(
    r"(?:session|model|subagent|permission|hook|skill|mcp|tool_search|human_response)\.|abort\Z"
    r"|assistant\.(?:turn_|reasoning|fusion_)|tool\.user_requested|external_tool\.requested"
)
_HEADLESS = "You are running in non-interactive mode"
_FEEDBACK = "The user rejected this tool call. User feedback:"
_ANSWER = r"(?s)User (selected|responded): (.*)"
_EDITOR_TOOLS = {"view": "view", "create": "create", "str_replace": "edit", "insert": "edit"}
"""Older versions have one tool for these."""


class _Usage(Struct, gc=False, rename="camel"):
    model: str | None = None
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0

    def counts(self) -> Tokens:
        cached = self.cache_read_tokens, self.cache_write_tokens
        return Tokens.of_prompt(self.input_tokens, self.output_tokens, *cached)


class _Metrics(Struct, gc=False):
    usage: _Usage


class _Request(Struct, gc=False, rename="camel"):
    tool_call_id: str | None = None
    name: str = "unknown"
    arguments: Any = None


class _Context(Struct, gc=False):
    cwd: str | None = None
    branch: str | None = None


class _Data(_Context, gc=False, rename="camel"):
    """The fields of all the kinds of event that are read."""

    session_id: str | None = None
    context: _Context | None = None
    content: str | None = None
    source: str | None = None
    is_autopilot_continuation: bool = False
    model: str | None = None
    tool_requests: list[_Request] | None = None
    tool_call_id: str | None = None
    parent_tool_call_id: str | None = None
    tool_name: str = "unknown"
    arguments: Any = None
    is_user_requested: bool = False
    success: bool = True
    result: Any = None
    error: Any = None
    kind: Any = None
    agent_description: str | None = None
    summary_content: str | None = None
    compaction_tokens_used: _Usage | None = None
    usage: _Usage | None = None
    model_metrics: dict[str, _Metrics] = {}
    session_start_time: Stamp = None


class _Event(Struct, gc=False, rename="camel"):
    type: str = ""
    id: str | None = None
    timestamp: Stamp = None
    agent_id: str | None = None
    data: Raw = Raw(b"{}")


class _Step(Struct, gc=False):
    transcript: Transcript
    data: _Data
    id: str
    time: datetime | None
    line: int


_EVENTS, _DATA = Decoder(_Event), Decoder(_Data, strict=False)


def claims(sample: Sample) -> bool:
    kinds = ("session.start", "user.message", "assistant.message")
    return any("data" in record and record.get("type") in kinds for record in sample.records)


def read(input: Input) -> Iterator[Record]:
    reader = _Reader(input)
    with input.open() as stream:
        for number, event in json_lines(stream, _EVENTS, reader.main.problems):
            try:
                reader.take(number, event)
            except UNREADABLE as error:
                reader.main.problems.append(Problem(number, reason(error)))
    reader.settle_prompts()
    for transcript in (reader.main, *reader.subagents.values()):
        yield from transcript.records()


class _Reader:
    def __init__(self, input: Input) -> None:
        place = input.place
        self.main = Transcript(
            SOURCE, place.parent.name if place.stem == "events" else place.stem, input
        )
        self.subagents: dict[str, Transcript] = {}
        self.cwd: str | None = None
        self.is_headless = False
        self.has_receipts = False
        self.new_prompts: list[int] = []
        self.requested: set[str | None] = set()
        self.handlers = {
            "session.start": self._start,
            "session.resume": self._locate,
            "session.context_changed": self._locate,
            "subagent.started": self._subagent,
            "system.message": self._system,
            "system.notification": self._notice,
            "user.message": self._prompt,
            "assistant.message": self._reply,
            "tool.execution_start": self._started,
            "tool.execution_complete": self._result,
            "session.compaction_complete": self._compaction,
            "session.usage_record": self._receipt,
            "session.shutdown": self._totals,
        }

    def take(self, number: int, event: _Event) -> None:
        if handle := self.handlers.get(event.type):
            data = decode(bytes(event.data), _DATA)
            transcript = self._transcript(event.agent_id or data.parent_tool_call_id)
            time = transcript.time(event.timestamp, number)
            handle(_Step(transcript, data, event.id or str(number), time, number))
        elif not _BOOKKEEPING.match(event.type):
            record = decode(bytes(event.data), ANYTHING)
            self.main.pass_over(event.type or "untyped", record, number)

    def settle_prompts(self) -> None:
        """The system prompt, which tells the mode, follows the first prompt that it applies to."""
        for line in self.new_prompts if self.is_headless else ():
            self.main.mark_scripted(line)
        self.new_prompts.clear()

    def _transcript(self, agent: str | None) -> Transcript:
        if not agent:
            return self.main
        if agent not in self.subagents:
            self.subagents[agent] = subagent = Transcript(SOURCE, f"agent-{agent}", self.main.input)
            subagent.parent, subagent.cwd = self.main.session, self.cwd
            subagent.branch = self.main.branch
        return self.subagents[agent]

    def _start(self, step: _Step) -> None:
        if step.transcript is self.main:
            self.main.session = step.data.session_id or self.main.session
            self.main.started = step.time
        self._locate(step)

    def _locate(self, step: _Step) -> None:
        context, transcript = step.data.context or step.data, step.transcript
        self.cwd = context.cwd or self.cwd
        transcript.cwd = transcript.cwd or self.cwd
        transcript.branch = context.branch or transcript.branch

    def _subagent(self, step: _Step) -> None:
        if step.transcript.parent:
            step.transcript.title = step.data.agent_description

    def _system(self, step: _Step) -> None:
        if step.transcript is self.main:
            self.is_headless = _HEADLESS in (step.data.content or "")

    def _notice(self, step: _Step) -> None:
        kind = step.data.kind
        if (code := exit_code_of(nested(kind, "exitCode"))) is not None:
            ending = Result("", "failed" if code else "ok", code, step.time)
            step.transcript.end_task(text_of(nested(kind, "shellId")), ending)

    def _prompt(self, step: _Step) -> None:
        data, source = step.data, step.data.source or "user"
        if data.is_autopilot_continuation or source.startswith(("skill-", "system")):
            return
        if step.transcript.parent:
            speech = who_spoke(MARKUP, data.content or "", role="delegator")
        elif source.startswith("agent-"):
            speech = who_spoke(MARKUP, data.content or "", role="other")
        else:  # Other sources are commands and schedules.
            speech = who_spoke(MARKUP, data.content or "", scripted=source != "user")
            self.new_prompts.append(step.line)
        step.transcript.add(speech, step.time, step.line, step.id)

    def _reply(self, step: _Step) -> None:
        transcript, data = step.transcript, step.data
        self.settle_prompts()
        transcript.model = data.model or transcript.model
        transcript.add(Speech("assistant", data.content or ""), step.time, step.line, step.id)
        for request in data.tool_requests or ():
            self._call(step, request.tool_call_id, request.name, request.arguments)

    def _started(self, step: _Step) -> None:
        data = step.data
        if data.tool_call_id not in self.requested and not data.is_user_requested:
            self._call(step, data.tool_call_id, data.tool_name, data.arguments)

    def _call(self, step: _Step, id: str | None, tool: str, arguments: Any) -> None:
        self.requested.add(id)
        if tool == "str_replace_editor":
            tool = _EDITOR_TOOLS.get(text_of(nested(arguments, "command")), tool)
        transcript, is_added = step.transcript, "-" in tool  # An MCP tool is `server-tool`.
        key = transcript.call_key(id) or transcript.call_key(keys.digest(step.id, id))
        transcript.call(Call(key, tool, arguments, step.time, self.cwd, step.line, id, is_added))

    def _result(self, step: _Step) -> None:
        transcript, data = step.transcript, step.data
        if data.is_user_requested or not (call := transcript.waiting(data.tool_call_id)):
            return
        output = text_of(nested(data.result, "content") or nested(data.error, "message"))
        result = result_of(call.tool, output, not data.success)
        if nested(data.error, "code") in ("denied", "rejected"):
            result.outcome = "declined"
        result.time = step.time
        transcript.finish(call, result)
        if call.tool in ("read_bash", "read_powershell") and (ending := shell_ending(output)):
            transcript.end_task(*ending)
        elif not data.success and output.startswith(_FEEDBACK):
            transcript.dialog(call, step.time, [Speech("user", output.removeprefix(_FEEDBACK))])
        elif call.tool == "ask_user" and (answer := re.match(_ANSWER, output)):
            question = Speech("assistant", text_of(nested(call.arguments, "question")))
            is_typed = answer[1] == "responded" and bool(question.text)  # Else it filled in a form.
            transcript.dialog(call, step.time, [question, Speech("user", answer[2], not is_typed)])

    def _compaction(self, step: _Step) -> None:
        step.transcript.summary(step.data.summary_content or "", step.time, step.line, step.id)
        self._spend(step, step.id, step.data.compaction_tokens_used)

    def _receipt(self, step: _Step) -> None:
        self.has_receipts = True
        self._spend(step, step.id, step.data.usage)

    def _totals(self, step: _Step) -> None:
        """Older versions record tokens only on leaving, as totals since a time."""
        for model, metrics in () if self.has_receipts else step.data.model_metrics.items():
            metrics.usage.model = model
            id = keys.digest(self.main.session, model, step.data.session_start_time)
            self._spend(step, id, metrics.usage)

    def _spend(self, step: _Step, id: str, usage: _Usage | None) -> None:
        if usage:
            step.transcript.spend(id, step.time, step.line, usage.model, usage.counts())
