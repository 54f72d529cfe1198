"""The shape of a transcript's lines, as far as they are read."""

from datetime import datetime
from typing import Any

from msgspec import Raw, Struct

from ledger.schemas.base import Count
from ledger.sources.times import Stamp
from ledger.sources.tools import Call
from ledger.sources.transcript import Transcript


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


class Usage(Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    iterations: "list[Usage] | None" = None
    type: str | None = None
    model: str | None = None

    @property
    def completeness(self) -> tuple[int, int]:
        return self.output_tokens or 0, len(self.iterations or ())


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    usage: Usage | None = None


class Attachment(Struct, gc=False, rename="camel"):
    type: str = ""
    came: Message | None = None
    prompt: Any = None
    origin: Any = None
    is_meta: bool | None = None


class Line(Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    timestamp: Stamp = None
    cwd: str | None = None
    git_branch: str | None = None
    message: Message | str | None = None
    attachment: Attachment | None = None
    content: Any = None
    tool_use_result: Raw = Raw(b"null")
    origin: Any = None
    entrypoint: str | None = None
    prompt_source: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    tool_denial_kind: str | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    summary: Any = None
    leaf_uuid: str | None = None


def texts_of(content: str | list[Block] | None) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [block.text for block in content or () if block.type == "text" and block.text]
