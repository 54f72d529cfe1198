"""Goose's `sessions.db`."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from ledger.schemas.base import Count
from ledger.sources import keys
from ledger.sources.decoding import embedded_object, json_value, text_of
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.speakers import Markup, who_spoke
from ledger.sources.sqlite import has_tables, select, snapshot
from ledger.sources.tools import Call, Result, exit_code_of, failure_outcome
from ledger.sources.transcript import Tokens, Transcript
from ledger.text.values import nested

SOURCE = "goose"

_MARKUP = Markup(wrappers=("info-msg", "turn-context"), templates=(r"/[\w-]+\Z",))
_SILENT_BLOCKS = frozenset(
    {"text", "image", "thinking", "redactedThinking", "reasoning", "systemNotification"}
    | {"toolConfirmationRequest", "actionRequired", "contextLengthExceeded"}
    | {"summarizationRequested", "conversationCompacted"}
)
_LAST_BEGUN_MS = "SELECT session_id, max(created_timestamp) * 1000 FROM messages GROUP BY 1"
_DECLINED = "The user has declined to run this tool"


class _Session(Struct):
    id: str
    working_dir: str | None = None
    created_at: str | float | None = None
    name: str | None = None
    description: str | None = None
    session_type: str | None = None
    parent_session_id: str | None = None
    schedule_id: str | None = None
    recipe_json: str | None = None
    model_config_json: str | None = None
    accumulated_input_tokens: Count | None = None
    accumulated_output_tokens: Count | None = None
    accumulated_cache_read_tokens: Count | None = None
    accumulated_cache_write_tokens: Count | None = None

    @property
    def unique_id(self) -> str:
        """Goose counts sessions by day, so other machines have the same ids."""
        return f"{keys.digest(self.id, self.created_at)[:12]}-{self.id}"


class _Row(Struct, gc=False):
    role: str
    content_json: str
    created_timestamp: float | None = None
    metadata_json: str | None = None


class _Block(Struct, gc=False, rename="camel"):
    type: str = ""
    text: str | None = None
    id: str | None = None
    tool_call: Any = None
    tool_result: Any = None


_BLOCKS = Decoder(list[_Block])


def claims(sample: Sample) -> bool:
    return has_tables(sample, sessions={"id", "working_dir"}, messages={"role", "content_json"})


def read(input: Input) -> Iterator[Record]:
    problems: list[Problem] = []
    with snapshot(input, problems) as db:
        sessions = list(select(db, _Session, "sessions", "ORDER BY id", (), problems))
        ids: dict[str | None, str] = {session.id: session.unique_id for session in sessions}
        last_begun = dict(db.execute(_LAST_BEGUN_MS))
        for session in sessions:
            if input.held.has_all_of(session.unique_id, last_begun.get(session.id) or 0):
                continue
            clause = "WHERE session_id = ? ORDER BY id"
            rows = select(db, _Row, "messages", clause, (session.id,), problems)
            transcript = Transcript(SOURCE, session.unique_id, input)
            transcript.parent = ids.get(session.parent_session_id)
            _read_session(transcript, session, rows)
            yield from transcript.records()
    yield from problems


def _read_session(transcript: Transcript, session: _Session, rows: Iterable[_Row]) -> None:
    transcript.cwd, transcript.title = session.working_dir, session.name or session.description
    transcript.model = text_of(embedded_object(session.model_config_json).get("model_name"))
    is_subagent = session.session_type == "sub_agent"
    scripted = session.session_type not in (None, "user", "acp") or bool(
        session.schedule_id or session.recipe_json
    )
    time = None
    for line, row in enumerate(rows, 1):
        blocks = json_value(row.content_json.encode(), _BLOCKS, transcript.problems, line) or []
        time = transcript.time(row.created_timestamp, line)
        texts = [block.text for block in blocks if block.type == "text" and block.text]
        if embedded_object(row.metadata_json).get("userVisible") is False:
            continue  # A compaction's summary, or its copy of the last prompt.
        if row.role == "assistant":
            transcript.say("assistant", "".join(texts), time, line)
        elif is_subagent:
            transcript.prompt(who_spoke(_MARKUP, *texts, role="delegator"), time, line)
        else:
            transcript.prompt(who_spoke(_MARKUP, *texts, scripted=scripted), time, line)
        for block in blocks:
            _take_block(transcript, block, time, line)
    tokens = Tokens.of_prompt(
        session.accumulated_input_tokens or 0,
        session.accumulated_output_tokens or 0,
        session.accumulated_cache_read_tokens or 0,
        session.accumulated_cache_write_tokens or 0,
    )
    transcript.spend("total", time, 1, transcript.model, tokens)


def _take_block(transcript: Transcript, block: _Block, time: datetime | None, line: int) -> None:
    if block.type in ("toolRequest", "frontendToolRequest"):
        asked = nested(block.tool_call, "value")
        tool, arguments = text_of(nested(asked, "name")), nested(asked, "arguments")
        tool = tool.removeprefix("developer__") or "unknown"
        if tool == "text_editor":
            tool = "read" if nested(arguments, "command") == "view" else "edit"
        key = transcript.call_key(block.id)
        transcript.call(Call(key, tool, arguments, time, transcript.cwd, line, block.id))
    elif block.type == "toolResponse":
        if call := transcript.waiting(block.id):
            transcript.finish(call, _result(block.tool_result, time))
    elif block.type not in _SILENT_BLOCKS:
        transcript.pass_over(f"{block.type} block", block.tool_call, line)


def _result(answer: Any, time: datetime | None) -> Result:
    value = nested(answer, "value")
    parts = value if isinstance(value, list) else nested(value, "content")
    # A result may hold its text twice: for the model, and for the screen.
    for_model = [
        part
        for part in (parts if isinstance(parts, list) else ())
        if nested(part, "annotations", "audience") != ["user"]
    ]
    output = text_of(for_model) or text_of(nested(answer, "error"))
    code = exit_code_of(nested(value, "structuredContent", "exit_code"))
    if output.startswith(_DECLINED):
        return Result(output, "declined", time=time)
    failed = code or nested(value, "isError") or nested(answer, "status") == "error"
    return Result(output, failure_outcome(output) if failed else "ok", code, time)
