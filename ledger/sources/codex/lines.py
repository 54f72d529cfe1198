"""The lines of a Codex rollout, and what its first one says about the thread."""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from ledger.schemas.base import Count
from ledger.sources.times import Stamp
from ledger.text.values import nested

_PROGRAM = re.compile(r"exec|sdk|mcp|automation|heartbeat|schedule", re.IGNORECASE)


class Tokens(Struct):
    """`input_tokens` includes what was read from the cache or written to it."""

    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0


class TokenInfo(Struct):
    total_token_usage: Tokens | None = None
    last_token_usage: Tokens | None = None


class _Git(Struct):
    branch: str | None = None
    repository_url: str | None = None


class _HistoryBase(Struct):
    """The lines of another file that this one continues."""

    end_ordinal_exclusive: int = 0


class _Attribution(Struct):
    turn_trigger: str | None = None


class RolloutPayload(Struct):
    """The fields that are read, of every kind of line."""

    type: str = ""
    id: str | None = None
    # The thread
    cwd: str | None = None
    git: _Git | None = None
    source: Any = None
    originator: Any = None
    thread_source: Any = None
    session_id: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_mode: Any = None
    history_base: _HistoryBase | None = None
    subagent_history_start_ordinal: int | None = None
    # Turns
    thread_id: str | None = None
    turn_id: str | None = None
    turn_attribution: _Attribution | None = None
    model: str | None = None
    num_turns: Count = 0
    # Messages
    role: str | None = None
    content: Any = None
    message: Any = None
    questions: Any = None
    internal_chat_message_metadata_passthrough: dict[str, Any] | None = None
    # Calls
    name: str | None = None
    namespace: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    status: Any = None
    output: Any = None
    item: Any = None
    invocation: Any = None
    result: Any = None
    changes: Any = None
    success: Any = None
    stdout: Any = None
    stderr: Any = None
    query: Any = None
    duration: Any = None
    # Tokens
    info: TokenInfo | None = None
    usage: Tokens | None = None


class RolloutLine(RolloutPayload):
    """Early rollouts have no envelope: the line is its own payload."""

    timestamp: Stamp = None
    ordinal: int | None = None
    payload: RolloutPayload | None = None


LINES = Decoder(RolloutLine, strict=False)


def parent_of(meta: RolloutPayload) -> str | None:
    """Return the id of the thread that started this one, if any."""
    spawn = nested(meta.source, "subagent", "thread_spawn", "parent_thread_id")
    parents = (meta.parent_thread_id, spawn, _started_by_codex(meta) and meta.session_id)
    return next((p for p in parents if isinstance(p, str) and p != meta.id), None)


def is_subagent(meta: RolloutPayload) -> bool:
    """Reviews, and Codex's own work on approvals and memories, are subagents too."""
    return _started_by_codex(meta) or bool(parent_of(meta))


def is_scripted(meta: RolloutPayload, turn: RolloutPayload) -> bool:
    """Whether a program sent a turn's prompt. A thread may be resumed either way."""
    trigger = (turn.turn_attribution and turn.turn_attribution.turn_trigger) or ""
    if trigger == "user":
        return False
    if (turn.turn_id or "").startswith("external-import"):  # A copy of another agent's session.
        return True
    return bool(_PROGRAM.search(f"{trigger} {meta.source} {meta.originator} {meta.thread_source}"))


def _started_by_codex(meta: RolloutPayload) -> bool:
    return isinstance(meta.source, dict) and not {"subagent", "internal"}.isdisjoint(meta.source)
