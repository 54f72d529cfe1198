"""Where agents keep their histories."""

import os
from collections.abc import Iterator
from pathlib import Path

from ledger.sources.inputs import AIDER_HISTORY, SPECSTORY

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
    ("cline", "CLINE_DIR", ".cline", ("data/sessions", "data/tasks")),
    ("kilo", "XDG_DATA_HOME", ".local/share", ("kilo/kilo.db",)),  # It is built on OpenCode now.
    ("cursor", "CURSOR_CONFIG_DIR", ".cursor", ("chats",)),
    ("cursor", "XDG_CONFIG_HOME", ".config", ("cursor/chats",)),
    ("goose", "XDG_DATA_HOME", ".local/share", ("goose/sessions/sessions.db",)),
    ("goose", "APPDATA", "AppData/Roaming", ("Block/goose/data/sessions/sessions.db",)),
)
"""The agent, the variable that moves its folder, that folder under `~`, and patterns inside it."""

_EDITOR_SETTINGS = (
    ("XDG_CONFIG_HOME", ".config"),
    ("APPDATA", "AppData/Roaming"),
    ("", "Library/Application Support"),
    ("", ".vscode-server"),
    ("", ".cursor-server"),
)
_IN_EDITORS = (
    ("cline", "globalStorage/saoudrizwan.claude-dev/tasks"),
    ("roo", "globalStorage/rooveterinaryinc.roo-*/tasks"),
    ("kilo", "globalStorage/kilocode.kilo-code/tasks"),
    ("copilot-vscode", "globalStorage/emptyWindowChatSessions"),
    ("copilot-vscode", "workspaceStorage/*/chatSessions"),
)
"""Under the folder `User` of VS Code, or of any of its forks."""


def default_locations() -> list[tuple[str, Path]]:
    """Each history on this machine and in the current checkout, with the name of its agent."""
    return [*_in_homes(), *_in_editors(), *_in_checkout()]


def _in_homes() -> list[tuple[str, Path]]:
    return [
        (agent, path)
        for agent, variable, default, patterns in _PLACES
        if os.path.isdir(folder := agent_home(variable, default))
        for pattern in patterns
        for path in sorted(folder.glob(pattern))
    ]


def _in_editors() -> Iterator[tuple[str, Path]]:
    for variable, default in _EDITOR_SETTINGS:
        for user in sorted(agent_home(variable, default).glob("*/User")):
            for agent, pattern in _IN_EDITORS:
                yield from ((agent, path) for path in sorted(user.glob(pattern)))
            if user.parent.name == "Cursor":
                yield from (("cursor", path) for path in user.glob("globalStorage/state.vscdb"))


def _in_checkout() -> Iterator[tuple[str, Path]]:
    from ledger.sources.entire import may_have_checkpoints
    from ledger.sources.repos.checkouts import locate

    if not (found := locate(Path())):
        return
    root, git_dir = found
    for agent, name in (("aider", AIDER_HISTORY), ("specstory", f"{SPECSTORY}/history")):
        # A link that came with a clone could lead to anything on this machine.
        if os.path.exists(path := root / name) and os.path.realpath(path) == str(path):
            yield agent, path
    if may_have_checkpoints(git_dir):
        yield "entire", git_dir


def agent_home(variable: str, folder: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / folder).expanduser()
