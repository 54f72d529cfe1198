"""Where agents keep their histories."""

import os
from pathlib import Path

_PLACES = (
    ("claude-code", "CLAUDE_CONFIG_DIR", ".claude", ("projects",)),
    ("codex", "CODEX_HOME", ".codex", ("sessions", "archived_sessions")),
    ("hermes", "HERMES_HOME", ".hermes", ("state.db", "sessions")),
    ("hermes", "HERMES_HOME", ".hermes", ("profiles/*/state.db", "profiles/*/sessions")),
    ("opencode", "XDG_DATA_HOME", ".local/share", ("opencode/*.db", "opencode/storage/session")),
    ("gemini", "GEMINI_CLI_HOME", ".", (".gemini/tmp/*/chats",)),
    ("qwen", "QWEN_HOME", ".qwen", ("projects/*/chats", "projects/*/subagents")),
    ("copilot", "COPILOT_HOME", ".copilot", ("session-state",)),
    ("pi", "PI_CODING_AGENT_DIR", ".pi/agent", ("sessions",)),
)
"""The agent, the variable that moves its folder, that folder under `~`, and patterns inside it."""


def default_locations() -> list[tuple[str, Path]]:
    """Each history that exists on this machine, with the name of its agent."""
    return [
        (agent, path)
        for agent, variable, default, patterns in _PLACES
        if os.path.isdir(folder := agent_home(variable, default))
        for pattern in patterns
        for path in sorted(folder.glob(pattern))
    ]


def agent_home(variable: str, folder: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / folder).expanduser()
