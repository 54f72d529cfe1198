"""Codex CLI: https://developers.openai.com/codex/hooks"""

from pathlib import Path

from ledger.agents.hosts.claude_code import HookPayload, sample
from ledger.agents.hosts.protocol import Hook, HookEvent, Host, Json, McpConfig, Sample, parse
from ledger.sources.codex.files import current_turn, is_rewound_to_start, thread_of
from ledger.sources.codex.lines import is_scripted, is_subagent, parent_of
from ledger.sources.codex.prompts import MARKUP, replies
from ledger.sources.codex.results import parse_result
from ledger.sources.speakers import who_spoke

_LONGEST_END_SECONDS = 3


class _Payload(HookPayload):
    turn_id: str | None = None


def _read(data: bytes) -> HookEvent:
    payload = parse(data, _Payload)
    hook_event = payload.hook_event(payload.turn_id)
    # The payload says neither that a program sent the prompt nor that this is a review.
    rollout = Path(payload.transcript_path or "")
    thread = thread_of(rollout)
    if thread.id and is_subagent(thread) and not payload.agent_id:
        hook_event.session, hook_event.parent, hook_event.role = (
            thread.id,
            parent_of(thread),
            "delegator",
        )
    # Codex calls it a resume, though the brief has gone with the first turn.
    hook_event.resumed = hook_event.resumed and not is_rewound_to_start(rollout)
    if hook_event.name == "SubagentStart":
        hook_event.forked = bool(thread.forked_from_id)
    if payload.prompt:
        # An answer may be an option that the agent wrote. The rollout will tell.
        unsure = not thread.id or bool(replies(payload.prompt))
        scripted = unsure or is_scripted(thread, current_turn(rollout))
        hook_event.hear(who_spoke(MARKUP, payload.prompt, role=hook_event.role, scripted=scripted))
    if hook_event.name == "PostToolUse":
        _add_result(hook_event, payload)
    return hook_event


def _add_result(hook_event: HookEvent, payload: _Payload) -> None:
    hook_event.result = parse_result(payload.tool_response)[0]
    # Codex gives hooks a command's output without its exit code. The rollout will tell.
    if hook_event.tool == "Bash" and hook_event.result.exit_code is None:
        hook_event.result.outcome = "pending"


def _sample(said: Sample) -> dict[str, Json]:
    events = sample(said)
    events["PostToolUse"]["tool_response"] = ""
    return events


HOST = Host(
    name="codex",
    hooks={
        "SessionStart": Hook("start", speaks=True),
        "SubagentStart": Hook("subagent", speaks=True),
        "UserPromptSubmit": Hook("prompt", speaks=True),
        # Not also `PreToolUse`: the model would read its note no sooner, with the call's result.
        "PostToolUse": Hook("after_tool", speaks=True),
        "Stop": Hook("reply"),
        "SubagentStop": Hook("reply"),
        "SessionEnd": Hook("end", timeout_seconds=_LONGEST_END_SECONDS),
    },
    read=_read,
    sample=_sample,
    trusts_by_position=True,
    folder=".codex",
    variable="CODEX_HOME",
    file="hooks.json",
    project_file=".codex/hooks.json",
    mcp=McpConfig("config.toml", "mcp_servers"),
    next_step="Codex skips new hooks until you trust them: open `/hooks` in Codex.",
)
