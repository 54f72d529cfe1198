"""Codex as a model."""

import json
import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from ledger.models.agents.base import AgentModel
from ledger.models.protocol import Completion, ModelUnavailableError
from ledger.models.replies import strict_schema

_OPTIONS = (
    "--json",
    "--ephemeral",
    "--skip-git-repo-check",
    "--ignore-rules",
    "--sandbox=read-only",  # Some models keep `apply_patch`, whatever is switched off.
    # Unlike a setting, these fail in a release that does not know the feature.
    "--disable=hooks",
    "--disable=shell_tool",
)
_FEATURES_OFF = (
    "apps", "browser_use", "code_mode_host", "computer_use", "daemon_auto_start", "goals",
    "image_generation", "memories", "multi_agent", "multi_agent_v2", "plugins", "shell_snapshot",
    "sleep_tool", "tool_suggest", "unbounded_connection_retries", "unified_exec", "view_image",
)  # fmt: skip
_SETTINGS = (
    *(f"features.{name}=false" for name in _FEATURES_OFF),
    "agents.enabled=false",
    'approval_policy="never"',
    'developer_instructions=""',
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    'web_search="disabled"',
)

_INERT_DOLLAR = "$\N{WORD JOINER}"
"""`$name` in a prompt attaches the skill of that name."""
_RESETS = re.compile(r"(?i)try again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)")


class _Server(Struct):
    name: str


class _Item(Struct):
    type: str = ""
    text: str = ""
    message: str = ""


class _Usage(Struct):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0


class _Event(Struct):
    item: _Item | None = None
    error: _Item | None = None
    usage: _Usage | None = None


class CodexModel(AgentModel):
    agent = "codex"
    title = "Codex"
    program = "codex"
    log_in = "codex login"

    def _check(self, folder: Path) -> None:
        """Whether it needs a log-in depends on its provider, so that shows at the first call."""
        self._require_option(folder, "--ignore-rules", "exec")

    def _ask(
        self, folder: Path, instructions: Path, prompt: str, schema: dict[str, Any]
    ) -> Completion:
        schema_file = folder / "schema.json"
        schema_file.write_text(json.dumps(strict_schema(schema)))
        settings = (f"model_instructions_file={_toml(instructions)}", self._no_servers(folder))
        printed = self._run(
            folder,
            "exec",
            *_OPTIONS,
            *(f"--config={setting}" for setting in (*_SETTINGS, *settings)),
            f"--output-schema={schema_file}",
            *([f"--model={self.model}"] if self.model else []),
            "-",
            prompt=re.sub(r"\$(?=[\w-])", _INERT_DOLLAR, prompt),
        )
        events = list(printed.lines(_Event))
        usage = next((event.usage for event in events if event.usage), None)
        if usage is None:
            said = next((e.error.message for e in events if e.error), printed.last_words)
            raise self._failure(said, reset_time(said, datetime.now()))
        replies = [e.item.text for e in events if e.item and e.item.type == "agent_message"]
        text = re.sub(r"\$(\u2060|\\u2060)", "$", replies[-1] if replies else "")
        return Completion(text, usage.input_tokens, usage.output_tokens, usage.cached_input_tokens)

    def _no_servers(self, folder: Path) -> str:
        """Tables of settings are merged, so each MCP server has to be switched off by name."""
        off = (f"--config=features.{name}=false" for name in ("apps", "plugins"))
        printed = self._run(folder, "mcp", "list", "--json", *off)
        try:
            servers = msgspec.json.decode(printed.stdout, type=list[_Server])
        except msgspec.DecodeError as error:
            raise ModelUnavailableError(
                f"Codex did not list its MCP servers: {printed.last_words}", "Check its settings."
            ) from error
        entries = ",".join(f"{_toml(server.name)}={{enabled=false}}" for server in servers)
        return f"mcp_servers={{{entries}}}"


def reset_time(message: str, now: datetime) -> datetime | None:
    """Codex gives local time, leaves out the seconds, and gives the date unless it is today's."""
    if found := _RESETS.search(message):
        date = found[1] + found[2] if found[1] else f"{now:%b %d, %Y}"
        with suppress(ValueError):
            minute = datetime.strptime(f"{date} {found[3]}", "%b %d, %Y %I:%M %p")
            return minute.astimezone() + timedelta(minutes=1)
    return None


def _toml(text: str | Path) -> str:
    return json.dumps(str(text), ensure_ascii=False)
