"""Claude Code as a model."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from ledger.models.agents.base import AgentModel
from ledger.models.protocol import Completion

_OPTIONS = (
    "--print",
    "--safe-mode",  # No hooks, plugins or CLAUDE.md. Unlike --bare, it keeps the log-in.
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--output-format=stream-json",  # Only the stream says when a limit resets.
    "--verbose",
)
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "MAX_STRUCTURED_OUTPUT_RETRIES": "2",
}
_MAX_TURNS = 3
"""Each turn sends the whole input again."""


class _Limit(Struct, rename="camel"):
    status: str = ""
    resets_at: float | None = None


class _Usage(Struct):
    input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int = 0


class _Event(Struct):
    type: str
    subtype: str = ""
    is_error: bool = False
    result: str = ""
    errors: list[str] = []
    api_error_status: int | None = None
    structured_output: Any = None
    usage: _Usage | None = None
    rate_limit_info: _Limit | None = None


class ClaudeCodeModel(AgentModel):
    agent = "claude-code"
    title = "Claude Code"
    program = "claude"
    log_in = "claude auth login"

    def _check(self, folder: Path) -> None:
        self._require_option(folder, "--safe-mode")
        if self._run(folder, "auth", "status").status:
            raise self._signed_out()

    def _ask(
        self, folder: Path, instructions: Path, prompt: str, schema: dict[str, Any]
    ) -> Completion:
        printed = self._run(
            folder,
            *_OPTIONS,
            f"--max-turns={_MAX_TURNS}",
            f"--system-prompt-file={instructions}",
            f"--json-schema={json.dumps(schema)}",
            *([f"--model={self.model}"] if self.model else []),
            prompt=prompt,
            variables=_VARIABLES,
        )
        events = list(printed.lines(_Event))
        end = next((event for event in events if event.type == "result"), None)
        if end is None:
            raise self._failure(printed.last_words)
        # The subtypes `error_max_*` mean that the model gave no reply that fits, at a cost.
        if end.is_error and not end.subtype.startswith("error_max"):
            said, status = " ".join([end.result, *end.errors]), str(end.api_error_status or "")
            raise self._failure(said if status in said else f"{said} ({status})", _resets(events))
        usage = end.usage or _Usage()
        return Completion(
            "" if end.structured_output is None else json.dumps(end.structured_output),
            usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens,
            usage.output_tokens,
            usage.cache_read_input_tokens,
        )


def _resets(events: list[_Event]) -> datetime | None:
    limits = (event.rate_limit_info for event in events if event.rate_limit_info)
    times = [limit.resets_at for limit in limits if limit.status == "rejected" and limit.resets_at]
    return datetime.fromtimestamp(max(times), UTC) if times else None
