"""Gemini CLI as a model.

It saves every session, so each call gets a home of its own, with links to the user's log-in.
"""

import json
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec import Struct

from ledger.models.agents.base import AgentModel
from ledger.models.protocol import Completion
from ledger.models.replies import strict_schema

DEFAULT_MODEL = "flash"
"""Every plan has it. Gemini's own default first sends the input to another model, to route it."""

_LOG_IN_FILES = (
    ".env",
    ".gemini/.env",
    ".gemini/settings.json",
    ".gemini/oauth_creds.json",
    ".gemini/google_accounts.json",
    ".gemini/gemini-credentials.json",
    ".gemini/installation_id",
)
_OPTIONS = ("--extensions=none", "--allowed-mcp-server-names=none", "--output-format=stream-json")
_SETTINGS = {
    "context": {"fileName": "none", "includeDirectoryTree": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "general": {"maxAttempts": 1, "enableAutoUpdate": False},
    "hooksConfig": {"enabled": False},
    "ide": {"enabled": False},
    "model": {"maxSessionTurns": 3},
    "skills": {"enabled": False},
    "tools": {"core": [], "discoveryCommand": "", "useRipgrep": False},
}
_VARIABLES = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_SANDBOX": "false", "NO_BROWSER": "true"}
_SIGNED_OUT_STATUS = 41
_WAIT = re.compile(r"(?:reset after|retry in|retry after) ((?:[\d.]+(?:ms|[hms]))+)")
_UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


class _Problem(Struct):
    message: str = ""


class _Stats(Struct):
    total_tokens: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached: int = 0


class _Event(Struct):
    type: str
    role: str = ""
    content: str = ""
    error: _Problem | None = None
    stats: _Stats | None = None


class GeminiModel(AgentModel):
    agent = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    log_in = "gemini"

    def _check(self, folder: Path) -> None:
        """It has no command that says whether it is logged in."""
        self._require_option(folder, "--skip-trust")

    def _ask(
        self, folder: Path, instructions: Path, prompt: str, schema: dict[str, Any]
    ) -> Completion:
        _link_log_in(folder)
        printed = self._run(
            _workspace(folder, schema),
            *_OPTIONS,
            "--skip-trust",
            f"--model={self.model or DEFAULT_MODEL}",
            prompt=prompt.replace("@", r"\@"),  # Or `@path` would attach that file.
            variables=_VARIABLES
            | {
                "GEMINI_CLI_HOME": str(folder),
                "GEMINI_SYSTEM_MD": str(instructions),
                "TMPDIR": str(folder),  # It writes the whole request there when a call fails.
            },
        )
        if printed.status == _SIGNED_OUT_STATUS:
            raise self._signed_out()
        events = list(printed.lines(_Event))
        end = next((event for event in events if event.type == "result"), None)
        stats = (end and end.stats) or _Stats()
        if end is None or (end.error and not stats.output_tokens):
            said = end.error.message if end and end.error else printed.last_words
            raise self._failure(said, reset_time(said, datetime.now(UTC)))
        return Completion(
            "".join(e.content for e in events if e.role == "assistant").replace(r"\\@", "@"),
            stats.input_tokens,
            max(stats.output_tokens, stats.total_tokens - stats.input_tokens),  # With its thoughts.
            stats.cached,
        )


def reset_time(message: str, now: datetime) -> datetime | None:
    if not (found := _WAIT.search(message)):
        return None
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|[hms])", found[1])
    return now + timedelta(seconds=sum(float(count) * _UNIT_SECONDS[unit] for count, unit in parts))


def _link_log_in(home: Path) -> None:
    own = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute()
    (home / ".gemini").mkdir()
    for name in _LOG_IN_FILES:
        if (own / name).is_file():
            (home / name).symlink_to(own / name)
    # It reads the nearest `.env` above its folder, and anyone can write to the temporary one.
    if not (home / ".env").exists():
        (home / ".env").touch()


def _workspace(home: Path, schema: dict[str, Any]) -> Path:
    """A folder whose settings outrank the user's."""
    reply = {"responseMimeType": "application/json", "responseJsonSchema": strict_schema(schema)}
    override = {"match": {"overrideScope": "core"}, "modelConfig": {"generateContentConfig": reply}}
    settings = home / "work" / ".gemini" / "settings.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps(_SETTINGS | {"modelConfigs": {"customOverrides": [override]}}))
    return home / "work"
