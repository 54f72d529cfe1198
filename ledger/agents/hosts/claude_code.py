"""Claude Code: https://code.claude.com/docs/en/hooks"""

import os
import re
from typing import Any

from msgspec import Struct

from ledger.agents.hosts.protocol import (
    Hook,
    HookEvent,
    Host,
    Json,
    McpConfig,
    Sample,
    output_of,
    parse,
)
from ledger.schemas.base import Text
from ledger.sources.tools import Result, failure_outcome


class HookPayload(Struct):
    """The fields that Codex sends too."""

    hook_event_name: str
    session_id: Text
    cwd: str | None = None
    transcript_path: str | None = None
    agent_id: str | None = None
    agent_type: str | None = None
    agent_transcript_path: str | None = None
    source: Any = None
    prompt: str | None = None
    last_assistant_message: str | None = None
    tool_name: str | None = None
    tool_input: Any = None
    tool_use_id: str | None = None
    tool_response: Any = None

    def hook_event(self, turn: str | None) -> HookEvent:
        """All but the prompt and a call's result, which each host words in its own way."""
        return HookEvent(
            name=self.hook_event_name,
            session=self.agent_id or self.session_id,
            parent=self.session_id if self.agent_id else None,
            cwd=self.cwd,
            transcript=self.agent_transcript_path or self.transcript_path,
            turn=turn,
            compacted=self.source == "compact",
            resumed=self.source == "resume",
            forked="fork" in (self.source, self.agent_type),
            role="delegator" if self.agent_id else "user",
            text=self.last_assistant_message or "",
            tool=self.tool_name,
            arguments=self.tool_input,
            call_id=self.tool_use_id,
        )


class _Payload(HookPayload):
    prompt_id: str | None = None
    error: Any = None
    is_interrupt: bool | None = None


def _read(data: bytes) -> HookEvent:
    payload = parse(data, _Payload)
    hook_event = payload.hook_event(payload.prompt_id)
    hook_event.result = _result(payload)
    if payload.agent_id:
        from ledger.sources.claude_code.reader import subagent_session

        hook_event.session = subagent_session(payload.agent_id)
    # A slash command with no words after it is no message in the transcript either.
    if payload.prompt and not re.fullmatch(r"/[\w:-]+\s*", payload.prompt):
        from ledger.sources.claude_code.prompts import Sender, is_scripted

        unattended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
        scripted = unattended or is_scripted(os.environ.get("CLAUDE_CODE_ENTRYPOINT"))
        hook_event.hear(Sender(hook_event.role, scripted).speech(payload.prompt))
    return hook_event


def _result(payload: _Payload) -> Result | None:
    response = payload.tool_response
    if payload.hook_event_name == "PostToolUseFailure":
        output = output_of(payload.error)
        exited = re.match(r"(?:Error: )?Exit code (\d{1,9})\b", output)
        outcome = "cancelled" if payload.is_interrupt else failure_outcome(output)
        return Result(output, outcome, int(exited[1]) if exited else None)
    if payload.hook_event_name != "PostToolUse":
        return None
    result = Result(output_of(response, "stdout", "stderr", "content", "result", "filePath"))
    if payload.tool_name == "Bash" and isinstance(response, dict):
        if response.get("interrupted"):
            result.outcome = "cancelled"
        elif response.get("backgroundTaskId"):
            result.outcome = "pending"  # The transcript will tell how it ended.
        else:
            result.exit_code = 0
    return result


def sample(said: Sample) -> dict[str, Json]:
    call = {"tool_name": "Bash", "tool_input": {"command": said.command}}
    return {
        "SessionStart": {"source": "startup"},
        "UserPromptSubmit": {"prompt": said.prompt},
        "PreToolUse": call,
        "PostToolUse": call | {"tool_response": {"stdout": ""}},
        "Stop": {"last_assistant_message": said.reply},
        "SessionEnd": {"reason": "other"},
    }


HOST = Host(
    name="claude-code",
    hooks={
        "SessionStart": Hook("start", speaks=True),
        "SubagentStart": Hook("subagent", speaks=True),
        "UserPromptSubmit": Hook("prompt", speaks=True),
        "PreToolUse": Hook(
            "before_tool", True, "Bash|Edit|MultiEdit|Write|NotebookEdit|Read|Grep|Glob"
        ),
        "PostToolUse": Hook("after_tool", speaks=True, is_async=True),
        "PostToolUseFailure": Hook("after_tool", speaks=True),
        "Stop": Hook("reply"),
        "SessionEnd": Hook("end"),
    },
    read=_read,
    sample=sample,
    folder=".claude",
    variable="CLAUDE_CONFIG_DIR",
    file="settings.json",
    project_file=".claude/settings.local.json",  # The command names this machine's paths.
    mcp=McpConfig("~/.claude.json", options={"type": "stdio"}),
    skills="skills",
)
