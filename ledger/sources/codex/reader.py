"""Codex rollouts. Messages are read from `response_item` lines, which every version writes."""

import re
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from ledger.schemas.conversations import SUMMARY, Role
from ledger.sources import keys
from ledger.sources.codex import prompts as prompts
from ledger.sources.codex.calls import HOSTED_REQUESTS, REQUESTS, Calls
from ledger.sources.codex.files import UUID, thread_files
from ledger.sources.codex.lines import (
    LINES,
    RolloutLine,
    RolloutPayload,
    is_scripted,
    is_subagent,
    parent_of,
)
from ledger.sources.codex.results import UnknownItemError, event_report, item_report
from ledger.sources.codex.tokens import Meter
from ledger.sources.decoding import embedded_json, json_lines, text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Record
from ledger.sources.sample import Sample
from ledger.sources.speakers import who_spoke
from ledger.sources.transcript import Transcript

SOURCE = "codex"

_BOOKKEEPING = frozenset(
    {"", "world_state", "dynamic_tools_updated", "security_risk_score", "id_allocation"}
    | {"inter_agent_communication_metadata", "realtime_item", "retained_context"}
    | {"reasoning", "ghost_snapshot", "compaction", "compaction_summary", "context_compaction"}
    | {"compaction_trigger", "configuration_update", "additional_tools"}
)


def claims(sample: Sample) -> bool:
    return any(
        ("payload" in record and record.get("type") in ("session_meta", "response_item"))
        or record.get("record_type") == "state"
        or {"id", "timestamp", "instructions"} <= record.keys()
        for record in sample.records
    )


def read(input: Input) -> Iterator[Record]:
    named = re.search(UUID, input.place.name)
    reader = _Reader(Transcript(SOURCE, named[0] if named else keys.digest(input.name), input))
    for file in thread_files(input):
        # Lines are numbered on through a thread's files. Each file reports its own problems.
        before, problems = reader.number, reader.transcript.problems if file is input else []
        reader.rewound = bool(before)
        with file.open() as stream:
            for number, line in json_lines(stream, LINES, problems):
                reader.take(before + number, line)
    return reader.records()


class _Reader:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.calls = Calls(transcript)
        self.meter = Meter()
        self.meta = RolloutPayload()
        self.turn = RolloutPayload()
        self.number = 0
        self.forked = False
        self.rewound = False
        self.counted_at: datetime | None = None
        self.ordinals: dict[int, int] = {}
        self.prompt_lines: list[int] = []
        self.answered: set[str | None] = set()
        self.options: set[str] = set()
        self.reply: tuple[str, datetime | None, int, str | None] | None = None

    def take(self, number: int, line: RolloutLine) -> None:
        self.number, item = number, line.payload or line
        if line.type == "session_meta" or (not line.type and line.id):
            self._meta(item, line)
        elif line.type == "turn_context" or item.type == "task_started":
            self._turn(item)
        elif self._is_inherited(line):
            if item.info:
                self.meter.inherit(item.info.total_token_usage)
        elif line.type == "event_msg":
            self._event(item, line)
        elif line.type == "response_item" or not line.payload:
            self._item(item, self._time(line))
        elif line.type == "token_usage_record":
            if item.usage:
                self.meter.itemize(item.usage)
                self.counted_at = self._time(line)
        elif line.type == "compacted":
            self._summary(text_of(item.message).strip(), self._time(line))
        elif line.type == "inter_agent_communication":
            self._relay(item, self._time(line))
        elif item.type == "verified_answer":
            self._answers(item.call_id, prompts.fields(item.questions, "answer"), self._time(line))
        elif line.type not in _BOOKKEEPING:
            self.transcript.pass_over(line.type, None, number)
        if line.ordinal is not None:
            self.ordinals[number] = line.ordinal

    def records(self) -> Iterator[Record]:
        transcript = self.transcript
        self._keep_reply()
        self.calls.close()
        used = self.meter.used(transcript.session)
        transcript.total_usage(replace(used, time=self.counted_at, model=transcript.model))
        return transcript.records()

    def _time(self, line: RolloutLine) -> datetime | None:
        return self.transcript.time(line.timestamp, self.number) or self.transcript.started

    def _meta(self, meta: RolloutPayload, line: RolloutLine) -> None:
        transcript = self.transcript
        if self.meta.id and meta.id != self.meta.id:
            self.forked = True
        elif self.meta.id:
            if self.rewound:
                self._rewind(meta.history_base.end_ordinal_exclusive if meta.history_base else 0)
        else:
            self.meta, self.forked = meta, bool(meta.forked_from_id)
            transcript.session = meta.id or transcript.session
            transcript.started = self._time(line)
            transcript.parent = parent_of(meta)
            transcript.cwd = self.calls.cwd = meta.cwd
            self.calls.reporting = meta.history_mode == "paginated"
            if meta.git:
                transcript.branch, transcript.remote = meta.git.branch, meta.git.repository_url
            if self.forked or meta.history_base:
                self.meter.inherit()

    def _rewind(self, first_ordinal: int) -> None:
        """The thread goes on in a new file, without the lines from this ordinal on."""
        self.transcript.withdraw(n for n, own in self.ordinals.items() if own >= first_ordinal)
        self.rewound = False
        self.meter.inherit()

    def _turn(self, turn: RolloutPayload) -> None:
        if turn.type == "task_started":
            self._keep_reply()
            self.calls.end_turn()
        if turn.turn_id and turn.turn_id != self.turn.turn_id:
            self.turn = turn
        self.calls.cwd = turn.cwd or self.calls.cwd
        self.transcript.model = turn.model or self.transcript.model

    def _is_inherited(self, line: RolloutLine) -> bool:
        """A fork may open with a copy of its parent's lines, under new timestamps."""
        start = self.meta.subagent_history_start_ordinal
        if start is not None and line.ordinal is not None:
            return line.ordinal < start
        # Version 7 UUIDs start with their time, so the parent's turns sort before the fork's id.
        turn, session = self.turn.turn_id or "", self.transcript.session
        return self.forked and turn[14:15] == session[14:15] == "7" and turn[:13] < session[:13]

    def _event(self, event: RolloutPayload, line: RolloutLine) -> None:
        if event.info:
            self.meter.count(event.info)
            self.counted_at = self._time(line)
        elif event.type == "turn_aborted":
            self.calls.end_turn()
        elif event.type == "thread_rolled_back" and event.num_turns and self.prompt_lines:
            self.transcript.withdraw(range(self.prompt_lines[-event.num_turns :][0], self.number))
            del self.prompt_lines[-event.num_turns :]
        elif event.type == "item_completed":
            self._completed(event, line)
        elif report := event_report(event):
            self.calls.report(report, self._time(line), self.number)

    def _completed(self, event: RolloutPayload, line: RolloutLine) -> None:
        if event.thread_id not in (None, self.transcript.session):
            return  # A reviewer's, which its own rollout has.
        try:
            report = item_report(event.item)
        except UnknownItemError as error:
            kind = re.sub(r"\B(?=[A-Z])", "_", str(error)[:40]).lower()
            self.transcript.pass_over(kind, event.item, self.number)
            return
        if report:
            self.calls.reporting = True
            self.calls.report(report, self._time(line), self.number)

    def _item(self, item: RolloutPayload, time: datetime | None) -> None:
        self._keep_reply()
        if item.type == "message":
            if item.role == "assistant":
                self.meter.replied()
                self.reply = text_of(item.content), time, self.number, item.id
            elif item.role == "user":
                self._prompt(item, time)
        elif item.type == "agent_message":
            self._relay(item, time)
        elif item.type in REQUESTS + HOSTED_REQUESTS:
            self.meter.replied()
            call = self.calls.request(item, time, self.number)
            for questions in prompts.fields(call.arguments, "questions"):
                for options in prompts.fields(questions, "options"):
                    self.options.update(text_of(options).split("\n"))
        elif item.type.endswith("_output"):
            asked = self.calls.output(item, time)
            if asked and asked.tool == "request_user_input":
                for given in prompts.fields(embedded_json(text_of(item.output)), "answers"):
                    rows = list(given.values()) if isinstance(given, dict) else []
                    self._answers(item.call_id, prompts.fields(rows, "answers"), time)
        elif item.type not in _BOOKKEEPING:
            self.transcript.pass_over(item.type, {"call_id": item.call_id}, self.number)

    def _keep_reply(self) -> None:
        """A reply is held until it is clear that it is not a compaction's summary."""
        if self.reply:
            self.transcript.say("assistant", *self.reply)
        self.reply = None

    def _summary(self, message: str, time: datetime | None) -> None:
        """It is empty where the provider compacted, and keeps the summary encrypted."""
        if self.reply and message.endswith(self.reply[0].strip()):
            self.reply = None
        self._keep_reply()
        if not self.transcript.input.whole:
            summary = prompts.SUMMARY_PREFACE.sub("", message)
            self.transcript.say("other", summary, time, self.number, name=SUMMARY)

    def _prompt(self, message: RolloutPayload, time: datetime | None) -> None:
        blocks = prompts.typed_blocks(message)
        if prompts.opens_a_turn(blocks):
            self.prompt_lines.append(self.number)
        picked = any(reply in self.options for b in blocks for reply in prompts.replies(b))
        speech = who_spoke(
            prompts.MARKUP,
            *blocks,
            role="delegator" if is_subagent(self.meta) else "user",
            scripted=picked or is_scripted(self.meta, self.turn),
        )
        self.transcript.prompt(speech, time, self.number, message.id)

    def _relay(self, message: RolloutPayload, time: datetime | None) -> None:
        """Another agent's message. Only its heading can be read if the provider encrypted it."""
        text = text_of(message.content)
        briefs = is_subagent(self.meta) and not text.startswith("Message Type: FINAL_ANSWER")
        role: Role = "delegator" if briefs else "other"
        if not text.rstrip().endswith("\nPayload:"):
            self.transcript.say(role, text, time, self.number, message.id)

    def _answers(self, call_id: str | None, rows: list[object], time: datetime | None) -> None:
        if call_id not in self.answered:
            self.answered.add(call_id)
            for speech in prompts.answers(rows):
                self.transcript.prompt(speech, time, self.number)
