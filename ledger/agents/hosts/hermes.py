"""Hermes's shell hooks: `agent/shell_hooks.py` in the `hermes-agent` package."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from ledger.agents.hosts.protocol import Hook, HookEvent, Host, Json, McpConfig, Sample, parse
from ledger.sources import keys
from ledger.sources.completions import parse_result
from ledger.sources.decoding import text_of
from ledger.sources.hermes.prompts import SUMMARY_STARTS, THINKING_TAGS, is_messenger, speech_of
from ledger.sources.text import without_spans
from ledger.text.memory_tag import SUMMARY_TITLE

_ONE_SHOT = rb"\bhermes(?:_cli\.main)?(?: .*?)? (?:-[qz]|--query|--oneshot)"


class _Extra(Struct):
    model: str | None = None
    platform: str | None = None
    turn_id: Any = None
    api_request_id: Any = None
    user_message: Any = None
    assistant_response: Any = None
    conversation_history: Any = None
    tool_call_id: str | None = None
    result: Any = None
    status: str | None = None


class _Payload(Struct):
    hook_event_name: str
    session_id: str
    cwd: str | None = None
    tool_name: str | None = None
    tool_input: Any = None
    extra: _Extra = field(default_factory=_Extra)


def _read(data: bytes) -> HookEvent:
    payload = parse(data, _Payload)
    extra = payload.extra
    hook_event = HookEvent(
        name=payload.hook_event_name,
        session=payload.session_id,
        cwd=payload.cwd,
        personal=is_messenger(extra.platform),
        model=extra.model,
        turn=text_of(extra.api_request_id or extra.turn_id),
        role="delegator" if extra.platform == "subagent" else "user",
        tool=payload.tool_name,
        arguments=payload.tool_input,
        call_id=extra.tool_call_id,
    )
    if hook_event.name == "pre_llm_call":
        hook_event.hear(speech_of(text_of(extra.user_message), extra.platform, hook_event.role))
        hook_event.scripted |= extra.platform == "cli" and _is_one_shot()
        summaries = _summaries(extra.conversation_history)
        hook_event.context = keys.digest(*summaries)
        # Our own summary holds the working state already.
        hook_event.compacted = any(SUMMARY_TITLE not in summary for summary in summaries)
    elif hook_event.name == "post_llm_call":
        said = text_of(extra.assistant_response)
        hook_event.text = without_spans(said, *THINKING_TAGS)
    elif hook_event.name == "post_tool_call":
        hook_event.result = parse_result(extra.result)
        if extra.status == "blocked":
            hook_event.result.outcome = "declined"
    return hook_event


def _is_one_shot() -> bool:
    """Only its command line tells. Hermes runs hooks without a shell, so it is our parent."""
    parent = os.getppid()
    with suppress(OSError):
        if sys.platform == "linux":
            command = Path(f"/proc/{parent}/cmdline").read_bytes().replace(b"\0", b" ")
        else:
            import subprocess

            listing = ["ps", "-ww", "-o", "args=", "-p", str(parent)]
            command = subprocess.run(listing, capture_output=True).stdout
        return bool(re.search(_ONE_SHOT, command))
    return False


def _summaries(history: Any) -> list[str]:
    """No hook reports a compaction, but each leaves a new summary in the history."""
    messages = history if isinstance(history, list) else []
    said = (m for m in messages if isinstance(m, dict) and m.get("role") != "tool")
    texts = (text_of(message.get("content")) for message in said)
    return [
        text for text in texts if any(mark in text for mark in (*SUMMARY_STARTS, SUMMARY_TITLE))
    ]


def _sample(said: Sample) -> dict[str, Json]:
    call = {"tool_name": "terminal", "tool_input": {"command": said.command}}
    result = {"result": '{"output": "", "exit_code": 0}', "status": "ok"}
    return {
        "pre_llm_call": {"extra": {"user_message": said.prompt, "is_first_turn": True}},
        "post_tool_call": call | {"extra": result},
        "post_llm_call": {"extra": {"user_message": said.prompt, "assistant_response": said.reply}},
        "on_session_finalize": {},
    }


HOST = Host(
    name="hermes",
    hooks={
        "pre_llm_call": Hook("prompt", speaks=True),
        "post_tool_call": Hook("after_tool"),
        "post_llm_call": Hook("reply"),
        "on_session_finalize": Hook("end"),
    },
    read=_read,
    sample=_sample,
    flat_key="context",
    folder=".hermes",
    variable="HERMES_HOME",
    file="config.yaml",
    mcp=McpConfig("config.yaml", "mcp_servers"),
    skills="skills",
    next_step="Hermes asks once before it runs each hook: start it in a terminal and accept them.",
)
