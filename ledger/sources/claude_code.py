"""Claude Code transcripts: `<project>/<session>.jsonl`, and those of its subagents."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from ledger.schemas.base import Count
from ledger.schemas.conversations import Role, TokensUsed
from ledger.sources import keys
from ledger.sources.decoding import json_lines, text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Record
from ledger.sources.sample import Sample
from ledger.sources.text import without_spans
from ledger.sources.times import Stamp
from ledger.sources.tools import Call, Result, failure_outcome
from ledger.sources.transcript import Transcript

SOURCE = "claude-code"

_BOOKKEEPING = frozenset(
    {"system", "progress", "file-history-snapshot", "queue-operation", "last-prompt", "mode"}
    | {"permission-mode", "agent-name", "pr-link", "worktree-state"}
)
_SILENT_BLOCKS = frozenset({"thinking", "redacted_thinking", "image", "document"})
_WRAPPERS = (
    *("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics"),
    *("system_instruction", "system-instruction"),  # From programs that drive Claude Code.
)
_MACHINE_TEXT = re.compile(
    r"<(?:local-command-\w+|bash-\w+|[\w-]+-notification|user-prompt-submit-hook|teammate-message)"
    r"[ >]|\[Request interrupted by user|Stop hook feedback:|Caveat: The messages below"
    r"|This session is being continued from a previous|Operation stopped by hook:"
)
_COMMAND_PART = re.compile(r"<command-(name|args)>(.*?)(?:</command-\1>|\Z)", re.DOTALL)
_PLAN_HANDOVER = "Implement the following plan:\n"
"""How Claude Code passes an agent's approved plan to a fresh session."""
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,9})\b\n?")


class Block(Struct, gc=False):
    """A part of a message's content, here and in Claude.ai's exports."""

    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None

    def call(
        self, transcript: Transcript, time: datetime | None, cwd: str | None, line: int
    ) -> Call:
        key = transcript.call_key(self.id)
        return Call(key, self.name or "unknown", self.input, time, cwd, line, self.id)


class _Usage(Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    usage: _Usage | None = None


class _Attachment(Struct, gc=False, rename="camel"):
    type: str = ""
    prompt: Any = None
    origin: Any = None
    is_meta: bool | None = None


class _Line(Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    timestamp: Stamp = None
    cwd: str | None = None
    git_branch: str | None = None
    message: _Message | str | None = None
    attachment: _Attachment | None = None
    origin: Any = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    tool_denial_kind: str | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    summary: Any = None
    leaf_uuid: str | None = None


class _Reply(Struct, gc=False):
    line: int
    time: datetime | None
    model: str | None
    usage: _Usage

    def tokens(self, session: str, reply_id: str) -> TokensUsed:
        usage = self.usage
        return TokensUsed(
            key=keys.usage_key(SOURCE, session, reply_id),
            revision=usage.output_tokens or 0,
            time=self.time,
            session=session,
            model=self.model,
            input_tokens=usage.input_tokens or 0,
            output_tokens=usage.output_tokens or 0,
            cache_read_tokens=usage.cache_read_input_tokens or 0,
            cache_write_tokens=usage.cache_creation_input_tokens or 0,
            line=self.line,
        )


_LINES = Decoder(_Line, strict=False)


def claims(sample: Sample) -> bool:
    return any(
        "type" in record
        and "role" not in record
        and (
            not {"sessionId", "parentUuid", "leafUuid"}.isdisjoint(record)
            or record.keys() >= {"uuid", "message"}
            or record["type"] == "file-history-snapshot"
        )
        for record in sample.records
    )


def read(input: Input) -> Iterator[Record]:
    reader = _Reader(input)
    with input.open() as stream:
        for number, line in json_lines(stream, _LINES, reader.transcript.problems):
            reader.take(number, line)
    return reader.records()


def subagent_session(agent_id: str) -> str:
    return f"agent-{agent_id}"


def typed_text(text: str) -> str:
    """What the person typed, out of a prompt that Claude Code may have written or added to."""
    text = without_spans(text, *_WRAPPERS).strip()
    if text.startswith(("<command-name>", "<command-message>")):
        parts = dict(_COMMAND_PART.findall(text))
        words = parts.get("args", "").strip()
        return f"{parts.get('name', '')} {words}" if words else ""
    return "" if _MACHINE_TEXT.match(text) else text


def texts_of(content: str | list[Block] | None) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [block.text for block in content or () if block.type == "text" and block.text]


class _Reader:
    def __init__(self, input: Input) -> None:
        self.place = input.place
        self.stem = self.place.name.partition(".")[0]
        self.transcript = Transcript(SOURCE, keys.digest(input.name), input)
        self.identified = False
        self.time: datetime | None = None
        self.replies: dict[str, _Reply] = {}
        self.uuids: set[str | None] = set()
        self.summaries: dict[str | None, str] = {}
        self.custom_title: str | None = None

    def take(self, number: int, line: _Line) -> None:
        kind, message = line.type, line.message
        if kind in ("assistant", "user") and isinstance(message, _Message):
            if line.uuid and line.uuid in self.uuids and keys.is_random(line.uuid):
                return
            self._locate(number, line)
            if kind == "user":
                self._user(number, line, message)
            elif not line.is_api_error_message and message.model != "<synthetic>":
                self._assistant(number, line, message)
        elif kind == "attachment":
            queued = line.attachment
            if queued and queued.type == "queued_command" and not queued.is_meta:
                self._locate(number, line)
                self._prompt(number, line, [text_of(queued.prompt)], queued.origin)
        elif kind == "summary":
            self.summaries[line.leaf_uuid] = text_of(line.summary)
        elif kind == "custom-title":
            self.custom_title = line.custom_title
        elif kind == "ai-title":
            self.transcript.title = line.ai_title
        elif kind in _BOOKKEEPING:
            self.uuids.add(line.uuid)
        else:
            self.transcript.ignored[kind or "untyped"] += 1

    def records(self) -> Iterator[Record]:
        transcript = self.transcript
        # A summary line may title another file's conversation.
        own = [title for leaf, title in self.summaries.items() if leaf in self.uuids]
        transcript.title = self.custom_title or transcript.title or (own[-1] if own else None)
        transcript.usage = [
            reply.tokens(transcript.session, id) for id, reply in self.replies.items()
        ]
        return transcript.records()

    def _locate(self, number: int, line: _Line) -> None:
        transcript = self.transcript
        self.time = transcript.time(line.timestamp, number)
        self.uuids.add(line.uuid)
        if not self.identified:
            self.identified = True
            if line.is_sidechain and line.agent_id:
                transcript.session = subagent_session(line.agent_id)
                transcript.parent = self._parent(line.session_id)
            else:
                transcript.session = line.session_id or transcript.session
        elif line.session_id == self.stem and not transcript.parent:
            # A resumed transcript can open with lines of the session that it continues.
            transcript.session = self.stem
        transcript.cwd = transcript.cwd or line.cwd
        transcript.branch = line.git_branch or transcript.branch

    def _parent(self, session_id: str | None) -> str | None:
        if session_id and session_id != self.transcript.session:
            return session_id
        return next((f.parent.name for f in self.place.parents if f.name == "subagents"), None)

    def _assistant(self, number: int, line: _Line, message: _Message) -> None:
        transcript = self.transcript
        transcript.model = message.model or transcript.model
        reply, usage = message.id or line.uuid, message.usage
        if reply and usage:
            # Each line of a reply repeats its usage, and the output count can grow.
            known = self.replies.get(reply)
            if not known or (usage.output_tokens or 0) > (known.usage.output_tokens or 0):
                self.replies[reply] = _Reply(number, self.time, message.model, usage)
        if isinstance(message.content, str):
            self._say(number, line, "assistant", message.content)
            return
        said = False
        for block in message.content or ():
            if block.type == "tool_use":
                transcript.call(block.call(transcript, self.time, line.cwd, number))
            elif block.type == "text":
                if not said:
                    self._say(number, line, "assistant", "\n\n".join(texts_of(message.content)))
                said = True
            elif block.type not in _SILENT_BLOCKS:
                transcript.ignored[f"{block.type} block"] += 1

    def _user(self, number: int, line: _Line, message: _Message) -> None:
        content, answered = message.content, False
        for block in content if isinstance(content, list) else ():
            if block.type == "tool_result":
                answered = True
                if call := self.transcript.waiting(block.tool_use_id):
                    self.transcript.finish(call, self._result(line, block, call))
        if not (answered or line.is_meta or line.is_compact_summary):
            self._prompt(number, line, texts_of(content), line.origin)

    def _result(self, line: _Line, block: Block, call: Call) -> Result:
        output = text_of(block.content)
        if "<" in output:
            output = without_spans(output, "system-reminder")
        result = Result(output, time=self.time)
        if block.is_error:
            result.outcome = "declined" if line.tool_denial_kind else failure_outcome(output)
            if exited := _EXIT_CODE.match(output):
                result.exit_code = int(exited[1])
        elif call.tool == "Bash" and not output.startswith("Command running in background"):
            result.exit_code = 0
        return result

    def _prompt(self, number: int, line: _Line, texts: list[str], origin: Any) -> None:
        text = "\n\n".join(filter(None, map(typed_text, texts)))
        role: Role = "user"
        if line.is_sidechain or text.startswith(_PLAN_HANDOVER):
            role = "delegator"
        elif isinstance(origin, dict) and (
            "from" in origin or origin.get("kind") in ("channel", "coordinator", "peer")
        ):
            role = "other"
        self._say(number, line, role, text)

    def _say(self, number: int, line: _Line, role: Role, text: str) -> None:
        transcript = self.transcript
        key = keys.message_key(SOURCE, transcript.session, line.uuid) if line.uuid else None
        transcript.say(role, text, self.time, number, line.uuid, key=key)
