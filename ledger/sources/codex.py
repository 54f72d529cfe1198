"""Codex rollouts. Only `response_item` lines are read for turns: events repeat them."""

import posixpath
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import astuple

from ledger.schemas.base import Count
from ledger.schemas.conversations import Role, TokensUsed
from ledger.sources import keys
from ledger.sources.decoding import embedded_json, json_lines, text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Record
from ledger.sources.sample import Sample
from ledger.sources.times import Stamp
from ledger.sources.tools import Call, Result, describe, exit_code_of, failure_outcome
from ledger.sources.transcript import Transcript

SOURCE = "codex"

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
_HOSTED_CALLS = ("web_search_call", "image_generation_call")
_SILENT = ("reasoning", "ghost_snapshot", "compacted", "compaction", "world_state", "")
_INJECTED = re.compile(
    r"</?(?:environment_context|user_instructions|recommended_plugins|turn_aborted|skill|image"
    r"|user_shell_command|subagent_notification|user_action|hook_prompt|goal_context)[ >]"
    r"|# AGENTS\.md instructions|Another language model started to solve this problem"
    r"|Warning: (?:apply_patch was requested|The maximum number of unified exec)"
)
_IDE_REQUEST = "## My request for Codex:"
_TYPED_KINDS = ("user.text", "unknown", None)
_HEADER = re.compile(
    r"(?:(?:Chunk ID:|Original token count:|Total output lines:|Script \w+).*\n"
    r"|Wall time:? (?P<seconds>\d{1,9}(?:\.\d+)?) .*\n"
    r"|(?:Process exited with code|Exit code:) (?P<exit>-?\d{1,10})\n"
    r"|Process running with session ID (?P<process>\d+)\n)+Output:\n?"
)
_FAILURE = re.compile(
    r"[\w ]{1,30} (?:failed|rejected|error)\b|failed (?:to|in) |unsupported |aborted|err(?:or)?:"
)


class _Tokens(Struct):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    output_tokens: Count = 0


class _Info(Struct):
    total_token_usage: _Tokens | None = None
    last_token_usage: _Tokens | None = None


class _Git(Struct):
    branch: str | None = None
    repository_url: str | None = None


class _Item(Struct):
    type: str = ""
    id: str | None = None
    cwd: str | None = None
    git: _Git | None = None
    source: Any = None
    session_id: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    subagent_history_start_ordinal: int | None = None
    turn_id: str | None = None
    model: str | None = None
    role: str | None = None
    content: Any = None
    internal_chat_message_metadata_passthrough: dict[str, Any] | None = None
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    status: Any = None
    output: Any = None
    info: _Info | None = None


class _Line(_Item):
    """Early rollouts have no envelope: the line is the item."""

    timestamp: Stamp = None
    ordinal: int | None = None
    payload: _Item | None = None


_LINES = Decoder(_Line, strict=False)


def claims(sample: Sample) -> bool:
    return any(
        ("payload" in record and record.get("type") in ("session_meta", "response_item"))
        or record.get("record_type") == "state"
        or {"id", "timestamp", "instructions"} <= record.keys()
        for record in sample.records
    )


def read(input: Input) -> Iterator[Record]:
    named = _UUID.search(input.place.name)
    reader = _Reader(Transcript(SOURCE, named[0] if named else keys.digest(input.name), input))
    with input.open() as stream:
        for number, line in json_lines(stream, _LINES, reader.transcript.problems):
            reader.take(number, line)
    return reader.records()


def typed_text(text: str) -> str:
    """What the person typed, out of a block that Codex or an editor may have written."""
    text = text.rpartition(_IDE_REQUEST)[2].strip()
    return "" if _INJECTED.match(text) else text


def parse_result(output: Any) -> tuple[Result, str | None]:
    """A tool's result, and the id of its process if that is still running."""
    text = text_of(output)
    wrapped = embedded_json(text) if text else output
    process = seconds = code = None
    if isinstance(wrapped, dict) and isinstance(about := wrapped.get("metadata"), dict):
        text = text_of(wrapped.get("output", text))
        code, seconds = exit_code_of(about.get("exit_code")), about.get("duration_seconds")
    elif header := _HEADER.match(text):
        code = int(header["exit"]) if header["exit"] else None
        process, seconds = header["process"], float(header["seconds"] or 0)
        text = text if text.startswith("Script failed") else text[header.end() :]
    result = Result(text, exit_code=code)
    if isinstance(seconds, int | float) and 0 < seconds < 1e9:
        result.duration_ms = round(seconds * 1000)
    if code or (code is None and not process and _FAILURE.match(text)):
        result.outcome = failure_outcome(text)
    return result, process


class _Reader:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.meta: _Item | None = None
        self.forked = False
        self.turn_id = ""
        self.cwd: str | None = None
        self.inherited_tokens: _Tokens | None = None
        self.running: dict[str, tuple[Call, list[str]]] = {}

    def take(self, number: int, line: _Line) -> None:
        item = line.payload or line
        if line.type == "session_meta" or (not line.type and line.id):
            self._meta(item, line.timestamp, number)
            return
        if line.type == "turn_context" or item.type == "task_started":
            self.turn_id = item.turn_id or self.turn_id
            self.cwd = item.cwd or self.cwd
            self.transcript.model = item.model or self.transcript.model
        elif self._is_inherited(line):
            pass
        elif line.type == "event_msg":
            if item.info and item.info.total_token_usage:
                time = self.transcript.time(line.timestamp, number)
                self._tokens(item.info.total_token_usage, item.info.last_token_usage, time)
        elif line.type == "response_item" or not line.payload:
            self._item(item, self.transcript.time(line.timestamp, number), number)
        elif line.type not in _SILENT:
            self.transcript.ignored[line.type] += 1

    def records(self) -> Iterator[Record]:
        for process in list(self.running):
            self._leave_running(process)
        return self.transcript.records()

    def _meta(self, meta: _Item, stamp: Stamp, number: int) -> None:
        transcript = self.transcript
        self.forked = self.forked or bool(meta.forked_from_id)
        if self.meta:
            self.forked = self.forked or meta.id != self.meta.id
            return
        self.meta = meta
        transcript.session = meta.id or transcript.session
        transcript.started = transcript.time(stamp, number)
        transcript.cwd = self.cwd = meta.cwd
        if meta.git:
            transcript.branch, transcript.remote = meta.git.branch, meta.git.repository_url
        spawn = meta.source
        for name in ("subagent", "thread_spawn", "parent_thread_id"):
            spawn = spawn.get(name) if isinstance(spawn, dict) else None
        parents = (meta.parent_thread_id, spawn, self._is_subagent() and meta.session_id)
        transcript.parent = next((p for p in parents if isinstance(p, str) and p != meta.id), None)

    def _is_subagent(self) -> bool:
        source = self.meta and self.meta.source
        return bool(self.transcript.parent) or (isinstance(source, dict) and "subagent" in source)

    def _is_inherited(self, line: _Line) -> bool:
        """A fork opens with a copy of its parent's lines, under new timestamps."""
        start = self.meta.subagent_history_start_ordinal if self.meta else None
        if start is not None and line.ordinal is not None:
            return line.ordinal < start
        # Version 7 UUIDs start with their time, so the parent's turns sort before the fork's id.
        session = self.transcript.session
        timed = self.turn_id[14:15] == session[14:15] == "7"
        return self.forked and timed and self.turn_id[:13] < session[:13]

    def _tokens(self, total: _Tokens, last: _Tokens | None, time: datetime | None) -> None:
        if self.inherited_tokens is None:
            self.inherited_tokens = _less(total, last) if self.forked and last else _Tokens()
        own, transcript = _less(total, self.inherited_tokens), self.transcript
        transcript.total_usage(
            TokensUsed(
                time=time,
                session=transcript.session,
                model=transcript.model,
                input_tokens=max(0, own.input_tokens - own.cached_input_tokens),
                output_tokens=own.output_tokens,
                cache_read_tokens=own.cached_input_tokens,
            )
        )

    def _item(self, item: _Item, time: datetime | None, number: int) -> None:
        transcript = self.transcript
        time = time or transcript.started
        prompter: Role = "delegator" if self._is_subagent() else "user"
        if item.type == "message":
            if item.role == "assistant":
                transcript.say("assistant", text_of(item.content), time, number, item.id)
            elif item.role == "user":
                transcript.say(prompter, _prompt(item), time, number, item.id)
        elif item.type == "agent_message":
            role: Role = "other" if prompter == "user" else prompter
            transcript.say(role, text_of(item.content), time, number, item.id)
        elif item.type in _CALLS + _HOSTED_CALLS:
            self._call(item, time, number)
        elif item.type.endswith("_output"):
            if call := transcript.waiting(item.call_id):
                self._finish(call, item.output, time)
        elif item.type not in _SILENT:
            transcript.ignored[item.type] += 1

    def _call(self, item: _Item, time: datetime | None, number: int) -> None:
        transcript, call_id = self.transcript, item.call_id or item.id
        arguments = item.arguments or item.input or item.action
        arguments = embedded_json(arguments) if isinstance(arguments, str) else arguments
        workdir = arguments.get("workdir") if isinstance(arguments, dict) else None
        cwd = posixpath.join(self.cwd or "", workdir) if isinstance(workdir, str) else self.cwd
        tool = item.name or item.type.removesuffix("_call")
        call = Call(transcript.call_key(call_id), tool, arguments, time, cwd, number, call_id)
        transcript.call(call)
        if item.type in _HOSTED_CALLS:
            transcript.waiting(call_id)
            transcript.finish(call, Result("", "failed" if item.status == "failed" else "ok"))

    def _finish(self, call: Call, output: Any, time: datetime | None) -> None:
        """A slow command answers in pieces, through later polls. It gets them all, and the exit."""
        result, process = parse_result(output)
        result.time = time
        pieces = [result.output]
        if call.tool == "write_stdin":
            polled = str(describe(call.tool, call.arguments)[2].get("session_id"))
            if polled in self.running and (process or result.exit_code is not None):
                self.transcript.finish(call, Result(result.output, time=time))
                call, pieces = self.running.pop(polled)
                pieces.append(result.output)
                result.duration_ms = None
        if not process:
            result.output = "".join(pieces)
            self.transcript.finish(call, result)
            return
        if process in self.running:  # Its id has been given to another.
            self._leave_running(process)
        self.running[process] = call, pieces

    def _leave_running(self, process: str) -> None:
        call, pieces = self.running.pop(process)
        self.transcript.finish(call, Result("".join(pieces), "pending"))


def _prompt(item: _Item) -> str:
    blocks = item.content if isinstance(item.content, list) else [item.content]
    kinds = (item.internal_chat_message_metadata_passthrough or {}).get("content_item_kinds")
    if isinstance(kinds, list) and len(kinds) == len(blocks):
        blocks = [b for b, kind in zip(blocks, kinds, strict=True) if kind in _TYPED_KINDS]
    return "\n\n".join(filter(None, (typed_text(text_of(block)) for block in blocks)))


def _less(tokens: _Tokens, part: _Tokens) -> _Tokens:
    return _Tokens(*(max(0, a - b) for a, b in zip(astuple(tokens), astuple(part), strict=True)))
