"""Who is calling: a person, or an agent over MCP or from its shell.

This guards against an agent's mistakes. One that unsets its variables passes for a person.
"""

import os
from typing import NamedTuple

from ledger.errors import LedgerError

AGENT_VARIABLES = {
    "CLAUDE_CODE_CHILD_SESSION": "claude-code",
    "CODEX_THREAD_ID": "codex",
    "CODEX_SANDBOX": "codex",
    "CODEX_SANDBOX_NETWORK_DISABLED": "codex",
    "CODEX_CI": "codex",
    "GEMINI_CLI": "gemini",
    "CURSOR_AGENT": "cursor",
    "HERMES_AGENT": "hermes",
    "HERMES_SESSION_ID": "hermes",
    "OPENCODE": "opencode",
    "COPILOT_CLI": "copilot",
    "COPILOT_AGENT": "copilot",
    "QWEN_CODE": "qwen",
    "PI_CODING_AGENT": "pi",
    "CLINE_CONNECTOR_CLI_LAUNCH": "cline",
    "CLINE_ACTIVE": "cline",
    "AMP_CURRENT_THREAD_ID": "amp",
    "AUGMENT_AGENT": "augment",
    "GOOSE_TERMINAL": "goose",
    "AI_AGENT": "agent",
    "CLAUDECODE": "claude-code",
}
"""What hosts set for the commands that their model runs, and not for a person's terminal."""


class NotAllowedError(LedgerError):
    """An agent asked for what only a person may do or see."""


class PersonOnlyError(NotAllowedError):
    """It names the `ledger` command that the agent should ask the user for."""

    def ask_for(self, command: str) -> "PersonOnlyError":
        self.hint = f"Ask the user to run `ledger {command}` in their own terminal."
        return self


class Actor(NamedTuple):
    """`agent` is None for a person. An agent works in `repo`, and may read what `allow` adds."""

    agent: str | None = None
    repo: str = "."
    allow: tuple[str, ...] = ()

    def require_person(self, command: str) -> None:
        """Refuse an agent, and tell it which `ledger` command to ask the user for."""
        if self.agent:
            reason = f"Only a person may do this, and the call came from an agent ({self.agent})."
            raise PersonOnlyError(reason).ask_for(command)


PERSON = Actor()


def detect_caller() -> Actor:
    """The caller of this process, going by its environment."""
    found = [name for name in AGENT_VARIABLES if os.environ.get(name, "") not in ("", "0", "false")]
    # Claude Code's editor extensions set this one in the user's terminals too. Its shell tool
    # gives a command no terminal.
    if not found or (found == ["CLAUDECODE"] and (os.isatty(0) or os.isatty(2))):
        return PERSON
    names = [AGENT_VARIABLES[name] for name in found]
    return Actor(next((name for name in names if name != "agent"), "agent"))
