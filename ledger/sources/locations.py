"""Where agents keep their histories."""

import os
from pathlib import Path

_PLACES = (
    ("claude-code", "CLAUDE_CONFIG_DIR", ".claude", ("projects",)),
    ("codex", "CODEX_HOME", ".codex", ("sessions", "archived_sessions")),
    ("hermes", "HERMES_HOME", ".hermes", ("state.db", "sessions")),
    ("hermes", "HERMES_HOME", ".hermes", ("profiles/*/state.db", "profiles/*/sessions")),
)
"""The agent, the variable that moves its folder, that folder under `~`, and patterns inside it."""


def default_locations() -> list[tuple[str, Path]]:
    """Each history that exists on this machine, with the name of its agent."""
    return [
        (agent, path)
        for agent, variable, default, patterns in _PLACES
        if os.path.isdir(folder := _home(variable, default))
        for pattern in patterns
        for path in sorted(folder.glob(pattern))
    ]


def _home(variable: str, folder: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / folder).expanduser()
