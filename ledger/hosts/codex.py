"""Codex CLI: https://developers.openai.com/codex/hooks"""

from ledger.hosts.claude_code import Payload
from ledger.hosts.protocol import Hook, Host, Notice, parse
from ledger.sources.codex import parse_result, typed_text

_LONGEST_END_SECONDS = 3


class _Payload(Payload):
    turn_id: str | None = None


def _read(data: bytes) -> Notice:
    payload = parse(data, _Payload)
    notice = payload.notice(payload.turn_id)
    notice.text = notice.text or typed_text(payload.prompt or "")
    if notice.event == "PostToolUse":
        notice.result = parse_result(payload.tool_response)[0]
        # Codex gives hooks a command's output without its exit code. The rollout will tell.
        if notice.tool == "Bash" and notice.result.exit_code is None:
            notice.result.outcome = "pending"
    return notice


HOST = Host(
    name="codex",
    hooks={
        "SessionStart": Hook("start", speaks=True),
        "UserPromptSubmit": Hook("prompt", speaks=True),
        "PreToolUse": Hook("before_tool", True, "Bash|apply_patch"),
        "PostToolUse": Hook("after_tool", speaks=True),
        "Stop": Hook("reply"),
        "SessionEnd": Hook("end", timeout_seconds=_LONGEST_END_SECONDS),
    },
    read=_read,
    folder=".codex",
    variable="CODEX_HOME",
    file="hooks.json",
    project_file="hooks.json",
    next_step="Codex skips new hooks until you trust them: open `/hooks` in Codex.",
)
