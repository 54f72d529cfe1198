"""A short conversation in each host's own payloads, to try hooks with."""

from ledger.agents.hosts.protocol import Json


def conversation(
    agent: str, session: str, cwd: str, prompt: str, command: str, reply: str
) -> dict[str, Json]:
    """By event, in order: a start, a prompt, a command that succeeds, a reply and an end."""
    common: Json = {"session_id": session, "cwd": cwd}
    call: Json = {"tool_input": {"command": command}}
    events: dict[str, Json]
    if agent == "cursor":
        common = {"conversation_id": session, "workspace_roots": [cwd], "cursor_version": "2"}
        events = {
            "sessionStart": {},
            "beforeSubmitPrompt": {"prompt": prompt},
            "postToolUse": call | {"tool_name": "Shell", "tool_output": '{"exitCode":0}'},
            "afterAgentResponse": {"text": reply},
            "sessionEnd": {"reason": "completed"},
        }
    elif agent == "gemini":
        response = {"llmContent": "Output: (empty)"}
        events = {
            "SessionStart": {"source": "startup"},
            "BeforeAgent": {"prompt": prompt},
            "AfterTool": call | {"tool_name": "run_shell_command", "tool_response": response},
            "AfterAgent": {"prompt": prompt, "prompt_response": reply},
            "SessionEnd": {"reason": "exit"},
        }
    elif agent == "hermes":
        result = {"result": '{"output": "", "exit_code": 0}', "status": "ok"}
        events = {
            "pre_llm_call": {"extra": {"user_message": prompt, "is_first_turn": True}},
            "post_tool_call": call | {"tool_name": "terminal", "extra": result},
            "post_llm_call": {"extra": {"user_message": prompt, "assistant_response": reply}},
            "on_session_finalize": {},
        }
    else:
        call["tool_name"] = "Bash"
        events = {
            "SessionStart": {"source": "startup"},
            "UserPromptSubmit": {"prompt": prompt},
            "PreToolUse": call,
            "PostToolUse": call | {"tool_response": "" if agent == "codex" else {"stdout": ""}},
            "Stop": {"last_assistant_message": reply},
            "SessionEnd": {"reason": "other"},
        }
    return {event: common | {"hook_event_name": event} | rest for event, rest in events.items()}
