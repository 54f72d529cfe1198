"""Each host's own command to reopen one of its sessions."""

import re
import shlex

REOPEN = {
    "claude-code": "claude --resume",
    "cline": "cline --id",
    "codex": "codex resume",
    "copilot": "copilot --resume",
    "cursor": "cursor-agent --resume",
    "gemini": "gemini --resume",
    "hermes": "hermes --resume",
    "opencode": "opencode --session",
    "pi": "pi --session",
    "qwen": "qwen --resume",
}
"""By a session's `source`. The session's id follows."""


def reopen_command(source: str, session: str, folder: str | None = None) -> str | None:
    """A shell line, which first changes to `folder` if one is given. None if there is no way."""
    # A transcript can claim any id, and one that starts with a dash would pass for an option.
    if source not in REOPEN or not re.fullmatch(r"\w[\w.:-]*", session):
        return None
    change = f"cd {shlex.quote(folder)} && " if folder and folder.isprintable() else ""
    return f"{change}{REOPEN[source]} {session}"
