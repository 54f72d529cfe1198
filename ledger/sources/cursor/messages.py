"""Messages as Cursor sends them to a model. `agent-transcripts/ID.jsonl` lacks their results."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from ledger.schemas.conversations import Role
from ledger.sources.decoding import json_lines, text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.speakers import Markup, who_spoke
from ledger.sources.text import without_spans
from ledger.sources.tools import Call, Result, describe, failure_outcome
from ledger.sources.transcript import Transcript
from ledger.text.values import nested

SOURCE = "cursor"

_QUERY = re.compile(r"^<user_query>(.*)</user_query>", re.DOTALL | re.MULTILINE)
_MARKUP = Markup(
    wrappers=("attached_files", "additional_data", "system_reminder", "cursor_commands"),
    unwrap=lambda text: query[1] if (query := _QUERY.search(text)) else text,
    templates=(r"<[a-z_]+>\n|<timestamp>|\[Previous conversation summary\]",),
)
_FOLDER = re.compile(r"^Workspace Path: (.+)", re.MULTILINE)
_EXIT_CODE = re.compile(r"Exit code: (-?\d{1,9})\b")
_SILENT_BLOCKS = ("text", "reasoning", "redacted-reasoning", "thinking", "image", "file")


class _Block(Struct, gc=False, rename="camel"):
    type: str = ""
    text: str | None = None
    tool_call_id: str | None = None
    tool_name: str | None = None
    name: str | None = None
    args: Any = None
    input: Any = None
    result: Any = None


class Message(Struct, gc=False, rename="camel"):
    role: str = ""
    content: str | list[_Block] | None = None
    provider_options: Any = None


class _Line(Struct, gc=False):
    role: str = ""
    message: Message | None = None


def claims(sample: Sample) -> bool:
    return any(
        record.keys() == {"role", "message"} and nested(record, "message", "content")
        for record in sample.records
    )


def read(input: Input) -> Iterator[Record]:
    transcript = Transcript(SOURCE, input.place.stem, input)
    if input.place.parent.name == "subagents":
        transcript.parent = input.place.parent.parent.name
    with input.open() as stream:
        for number, line in json_lines(stream, Decoder(_Line), transcript.problems):
            if line.message:
                line.message.role = line.role
                take(transcript, line.message, number)
    return transcript.records()


def take(transcript: Transcript, message: Message, line: int) -> None:
    """No message has a time, so each gets that of the conversation's start."""
    content, time = message.content, transcript.started
    blocks = [_Block("text", content)] if isinstance(content, str) else content or []
    texts = [block.text for block in blocks if block.type == "text" and block.text]
    details = nested(message.provider_options, "cursor")
    if message.role == "assistant":
        reply = without_spans("\n\n".join(texts), "think").replace("[REDACTED]", "")
        transcript.say("assistant", reply, time, line)
    elif message.role == "user" and not nested(details, "isSummary"):
        if texts and texts[0].startswith("<user_info>") and (folder := _FOLDER.search(texts[0])):
            transcript.cwd = transcript.cwd or folder[1].strip()
        role: Role = "delegator" if transcript.parent else "user"
        transcript.prompt(who_spoke(_MARKUP, *texts, role=role), time, line)
    elif message.role not in ("user", "tool", "system"):
        transcript.problems.append(Problem(line, "has no known role"))
    for block in blocks:
        if block.type in ("tool-call", "tool_use"):
            tool, id = block.tool_name or block.name or "unknown", block.tool_call_id
            arguments = block.args or block.input
            transcript.call(
                Call(transcript.call_key(id), tool, arguments, time, transcript.cwd, line, id)
            )
        elif block.type == "tool-result":
            if call := transcript.waiting(block.tool_call_id):
                is_error = nested(details, "highLevelToolCallResult", "isError")
                transcript.finish(call, _result(call, text_of(block.result), bool(is_error)))
        elif block.type not in _SILENT_BLOCKS:
            transcript.pass_over(f"{block.type} block", block.args, line)


def _result(call: Call, output: str, is_error: bool) -> Result:
    exited = describe(call.tool, None)[0] == "run" and _EXIT_CODE.match(output)
    code = int(exited[1]) if exited else None
    if output.startswith("Rejected:"):
        return Result(output, "declined")
    failed = is_error or code or output.startswith("Error: ")
    return Result(output, failure_outcome(output) if failed else "ok", code)
