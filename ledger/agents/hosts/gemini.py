"""Gemini CLI: https://github.com/google-gemini/gemini-cli/blob/main/docs/hooks/reference.md"""

from typing import Any

from msgspec import Struct

from ledger.agents.hosts.gemini_files import add_lost_context, is_local_agent, read_prompt
from ledger.agents.hosts.protocol import (
    Hook,
    HookEvent,
    Host,
    Json,
    McpConfig,
    Sample,
    nested_answer,
    output_of,
    parse,
    unescapable_answer,
)
from ledger.schemas.base import Text
from ledger.sources.decoding import text_of
from ledger.sources.gemini.habits import result_of
from ledger.sources.text import clean
from ledger.sources.tools import Result

_DELEGATE = "invoke_agent"
_NO_REPLY = "[no response text]"


class _Payload(Struct):
    hook_event_name: str
    session_id: Text
    cwd: str | None = None
    transcript_path: str | None = None
    timestamp: str | None = None
    source: str | None = None
    prompt: str | None = None
    prompt_response: str | None = None
    tool_name: str | None = None
    tool_input: Any = None
    tool_response: Any = None


def _read(data: bytes) -> HookEvent:
    payload = parse(data, _Payload)
    hook_event = HookEvent(
        name=payload.hook_event_name,
        session=payload.session_id,
        cwd=payload.cwd,
        turn=payload.timestamp,
        resumed=payload.source == "resume",
        tool=payload.tool_name,
        arguments=payload.tool_input,
        result=_result(payload.tool_name, payload.tool_response),
    )
    if hook_event.name == "BeforeAgent":
        hook_event.hear(read_prompt(payload.prompt or "", payload.transcript_path, payload.cwd))
    elif hook_event.name == "AfterAgent" and payload.prompt_response != _NO_REPLY:
        hook_event.text = payload.prompt_response or ""
    elif hook_event.name == "BeforeTool" and not _starts_local_subagent(payload):
        hook_event.session = ""  # A remote agent is someone else's server, and is told nothing.
    elif (
        hook_event.name == "AfterTool"
        and hook_event.tool == _DELEGATE
        and isinstance(hook_event.arguments, dict)
    ):
        hook_event.arguments["prompt"] = clean(text_of(hook_event.arguments.get("prompt")))
    # At the start of a resumed session, the path is not yet that of its transcript.
    if payload.transcript_path and hook_event.name != "SessionStart":
        add_lost_context(hook_event, payload.transcript_path)
    return hook_event


def _starts_local_subagent(payload: _Payload) -> bool:
    match payload.tool_input:
        case {"agent_name": str(name), "prompt": str()} if payload.tool_name == _DELEGATE:
            return is_local_agent(name, payload.transcript_path, payload.cwd)
    return False


def _speak(hook_event: HookEvent, text: str) -> Json:
    if hook_event.name == "BeforeTool":  # A subagent starts with its prompt alone.
        prompt = f"{hook_event.arguments['prompt']}\n\n{text}"
        return nested_answer(hook_event.name, tool_input=hook_event.arguments | {"prompt": prompt})
    return unescapable_answer(hook_event, text)


def _result(tool: str | None, response: Any) -> Result:
    if isinstance(response, dict) and response.get("error"):
        return result_of(tool, output_of(response["error"], "message"), is_error=True)
    return result_of(tool, output_of(response, "llmContent"), is_error=False)


def _sample(said: Sample) -> dict[str, Json]:
    call = {"tool_name": "run_shell_command", "tool_input": {"command": said.command}}
    return {
        "SessionStart": {"source": "startup"},
        "BeforeAgent": {"prompt": said.prompt},
        "AfterTool": call | {"tool_response": {"llmContent": "Output: (empty)"}},
        "AfterAgent": {"prompt": said.prompt, "prompt_response": said.reply},
        "SessionEnd": {"reason": "exit"},
    }


HOST = Host(
    name="gemini",
    hooks={
        # Text given at the start is lost after `/clear`. With `-p` it goes in front of the prompt,
        # where it stops a command from expanding, and where an `@path` in it attaches that file.
        "SessionStart": Hook("start"),
        "BeforeAgent": Hook("prompt", speaks=True),
        "BeforeTool": Hook("subagent", speaks=True, matcher=f"^{_DELEGATE}$"),
        "AfterTool": Hook("after_tool", speaks=True),
        "AfterAgent": Hook("reply"),
        # The automatic one fires before every model call, whether or not anything is compressed.
        "PreCompress": Hook("compacting", matcher="manual"),
        "SessionEnd": Hook("end"),
    },
    read=_read,
    sample=_sample,
    speak=_speak,
    timeout_units_per_second=1000,
    folder=".gemini",
    home_variable="GEMINI_CLI_HOME",
    file="settings.json",
    project_file=".gemini/settings.json",
    mcp=McpConfig("settings.json"),
    allows_comments=True,
    next_step="Gemini CLI runs hooks only in folders that you trust.",
)
