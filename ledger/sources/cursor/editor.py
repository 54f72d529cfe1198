"""`globalStorage/state.vscdb` of the Cursor editor: a row for each chat and each of its bubbles."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder, encode

from ledger.errors import InvalidInputError
from ledger.schemas.base import Count
from ledger.schemas.conversations import Role
from ledger.sources.cursor.messages import SOURCE
from ledger.sources.decoding import embedded_object, json_value, text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.speakers import Markup, who_spoke
from ledger.sources.sqlite import has_tables, snapshot
from ledger.sources.times import Stamp
from ledger.sources.tools import Call, Result, describe, exit_code_of, failure_outcome
from ledger.sources.transcript import Tokens, Transcript
from ledger.sources.vscode import path_of, workspace_folder
from ledger.text.values import nested

_USER = 1
_MARKUP = Markup(handovers=(r"(?s).{0,300}Implement the plan as specified, it is attached",))
_ROWS = "SELECT CAST(value AS BLOB), key FROM cursorDiskKV WHERE value IS NOT NULL AND key"


class _Tool(Struct, gc=False, rename="camel"):
    """`raw_args` are the model's, and `params` what Cursor made of them. Both are JSON text."""

    name: str | None = None
    tool_call_id: str | None = None
    raw_args: Any = None
    params: Any = None
    result: Any = None
    error: Any = None
    status: str | None = None
    user_decision: str | None = None
    additional_data: Any = None


class _Tokens(Struct, gc=False, rename="camel"):
    input_tokens: Count = 0
    output_tokens: Count = 0


class _Timing(Struct, gc=False, rename="camel"):
    client_rpc_send_time: float | None = None


class _Bubble(Struct, gc=False, rename="camel"):
    bubble_id: str = ""
    type: int = 0
    text: str | None = None
    created_at: Stamp = None
    timestamp: Stamp = None
    timing_info: _Timing | None = None
    model_info: Any = None
    token_count: _Tokens | None = None
    tool_former_data: _Tool | None = None
    workspace_uris: list[str] | None = None
    is_simulated_msg: bool | None = None


class _Chat(Struct, rename="camel"):
    """An older one holds its bubbles in `conversation`, and their calls in `capabilities`."""

    name: str | None = None
    created_at: Stamp = None
    last_updated_at: float | None = None
    capabilities: list[Any] | None = None
    conversation: list[_Bubble] = []
    full_conversation_headers_only: list[_Bubble] = []
    model_config: Any = None
    workspace_identifier: Any = None
    subagent_info: Any = None


_CHAT, _BUBBLE, _TOOLS = Decoder(_Chat), Decoder(_Bubble), Decoder(dict[str, _Tool])


def claims(sample: Sample) -> bool:
    return has_tables(sample, cursorDiskKV={"key", "value"})


def read(input: Input) -> Iterator[Record]:
    problems: list[Problem] = []
    folders = cache(lambda: dict(_folders_of_chats(input)))
    with snapshot(input, problems) as db:
        rows = db.execute(f"{_ROWS} GLOB 'composerData:?*'")
        for number, (value, key) in enumerate(rows, 1):
            id, chat = str(key).partition(":")[2], json_value(value, _CHAT, problems, number)
            if chat and not input.held.has_all_of(id, chat.last_updated_at or 0):
                transcript = Transcript(SOURCE, id, input)
                named = path_of(nested(chat.workspace_identifier, "uri"))
                if chat.conversation or chat.full_conversation_headers_only:
                    transcript.cwd = named or folders().get(id)
                _read_chat(transcript, chat, db)
                yield from transcript.records()
    yield from problems


def _folders_of_chats(input: Input) -> Iterator[tuple[str, str | None]]:
    """Until chats named their workspace, each workspace's own database listed its chats."""
    query = "SELECT CAST(value AS TEXT) FROM ItemTable WHERE key = 'composer.composerData'"
    for name in input.listing("../workspaceStorage"):
        if database := input.sibling(f"../workspaceStorage/{name}/state.vscdb"):
            folder = workspace_folder(database.sibling("workspace.json"))
            with suppress(InvalidInputError, sqlite3.Error, OSError), snapshot(database, []) as db:
                for (value,) in db.execute(query).fetchall():
                    chats = embedded_object(value).get("allComposers") or ()
                    yield from ((text_of(nested(chat, "composerId")), folder) for chat in chats)


def _read_chat(transcript: Transcript, chat: _Chat, db: sqlite3.Connection) -> None:
    transcript.title, transcript.started = chat.name, transcript.time(chat.created_at)
    transcript.model = text_of(nested(chat.model_config, "modelName"))
    transcript.parent = text_of(nested(chat.subagent_info, "parentComposerId"))
    role: Role = "delegator" if transcript.parent else "user"
    time, tools = transcript.started, _older_tools(transcript, chat)
    for line, bubble in enumerate(chat.conversation or _bubbles(transcript, chat, db), 1):
        sent = bubble.timing_info.client_rpc_send_time if bubble.timing_info else None
        time = transcript.time(bubble.created_at or bubble.timestamp or sent, line) or time
        transcript.model = text_of(nested(bubble.model_info, "modelName")) or transcript.model
        transcript.cwd = transcript.cwd or path_of(next(iter(bubble.workspace_uris or ()), None))
        if bubble.type != _USER:
            transcript.say("assistant", bubble.text or "", time, line)
        elif not bubble.is_simulated_msg:
            transcript.prompt(who_spoke(_MARKUP, bubble.text or "", role=role), time, line)
        if tool := tools.get(bubble.bubble_id) or bubble.tool_former_data:
            _call(transcript, tool, time, line)
        if used := bubble.token_count:
            tokens = Tokens(used.input_tokens, used.output_tokens)
            transcript.spend(bubble.bubble_id, time, line, transcript.model, tokens)


def _older_tools(transcript: Transcript, chat: _Chat) -> dict[str, _Tool]:
    """By the id of their bubbles."""
    for capability in chat.capabilities if chat.conversation and chat.capabilities else ():
        if calls := embedded_object(nested(capability, "data", "bubbleDataMap")):
            return json_value(encode(calls), _TOOLS, transcript.problems) or {}
    return {}


def _bubbles(transcript: Transcript, chat: _Chat, db: sqlite3.Connection) -> Iterator[_Bubble]:
    """The headers leave out what was rewound. Cursor may have dropped an old bubble's row."""
    for line, header in enumerate(chat.full_conversation_headers_only, 1):
        key = f"bubbleId:{transcript.session}:{header.bubble_id}"
        row = db.execute(f"{_ROWS} = ?", (key,)).fetchone()
        yield (row and json_value(row[0], _BUBBLE, transcript.problems, line)) or header


def _call(transcript: Transcript, tool: _Tool, time: datetime | None, line: int) -> None:
    if not tool.name:  # Bubbles that call nothing can have the field, with only a status.
        if tool.raw_args or tool.params:
            transcript.unreadable("a call with no tool", line)
        return
    action, target, _ = describe(tool.name, tool.raw_args)
    arguments = tool.raw_args if target else tool.params or tool.raw_args
    id = tool.tool_call_id
    call = Call(
        transcript.call_key(id), tool.name, arguments, time, transcript.cwd or None, line, id
    )
    transcript.call(call)
    if tool.status in ("completed", "error", "cancelled") or tool.user_decision == "rejected":
        transcript.finish(call, _result(tool, action == "run"))


def _result(tool: _Tool, is_command: bool) -> Result:
    fields, error = embedded_object(tool.result), embedded_object(tool.error)
    output = text_of(fields.get("output") if is_command else fields.get("contents") or tool.result)
    output = output or text_of(error.get("modelVisibleErrorMessage") or tool.error)
    code = exit_code_of(fields.get("exitCodeV2", fields.get("exitCode")))
    if tool.user_decision == "rejected" or fields.get("rejected"):
        return Result(output, "declined")
    if tool.status == "cancelled":
        return Result(output, "cancelled")
    statuses = tool.status, nested(tool.additional_data, "status")
    failed = code or "error" in statuses or fields.get("applyFailed")
    return Result(output, failure_outcome(output) if failed else "ok", code)
