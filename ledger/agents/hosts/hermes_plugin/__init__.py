"""ledger as Hermes's context engine.

`ledger hooks install` copies this folder to Hermes, adding `trigger.py` and `command.json`. It runs
in Hermes's own Python, so it reaches ledger through the command line.
"""
# mypy: disable-error-code="import-not-found, import-untyped, misc"

import json
import subprocess
from pathlib import Path
from typing import Any

from agent.context_engine import ContextEngine
from agent.model_metadata import estimate_messages_tokens_rough

from .trigger import target, threshold

Json = dict[str, Any]

TIMEOUT_SECONDS = 600
MAX_SHOWN_CHARS = 16_000
MIN_BUDGET_TOKENS = 1_000

_SHOW = {
    "name": "ledger_show",
    "description": "Fetch what compaction took out of this conversation. Give the id that follows "
    "`ledger show` in a stub or summary.",
    "parameters": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
}


class LedgerEngine(ContextEngine):
    name = "ledger"
    # Hermes does not compact a list this short, and in a small window one may well need it.
    protect_first_n = 0
    protect_last_n = 1

    def __init__(self) -> None:
        self.session = ""
        self._last_compress_aborted = False
        self._last_summary_error: str | None = None

    def update_model(self, model: str, context_length: int, *_: Any, **__: Any) -> None:
        self.context_length = context_length
        self.threshold_tokens = threshold(context_length)
        self.threshold_percent = self.threshold_tokens / max(context_length, 1)

    def on_session_start(self, session_id: str, **_: Any) -> None:
        self.session = session_id

    def update_from_response(self, usage: Json) -> None:
        self.last_prompt_tokens = usage.get("prompt_tokens") or 0
        self.last_completion_tokens = usage.get("completion_tokens") or 0
        self.last_total_tokens = usage.get("total_tokens") or 0

    def should_compress(self, prompt_tokens: int | None = None) -> bool:
        tokens = self.last_prompt_tokens if prompt_tokens is None else prompt_tokens
        return bool(0 < self.threshold_tokens < tokens)

    def compress(self, messages: list[Json], current_tokens: int | None = None) -> list[Json]:
        """If ledger fails, nothing is dropped, and Hermes shows the reason."""
        own = estimate_messages_tokens_rough(messages)
        unseen = max(0, (current_tokens or 0) - own)  # The system prompt and the tools.
        room = target(self.threshold_tokens, unseen) - unseen
        budget = max(min(room, own // 2), MIN_BUDGET_TOKENS)
        options = ["--budget", str(budget), "--session", self.session, "--agent", "hermes"]
        sent = json.dumps(messages, default=str)
        # If even the last turn is too large, it is better fetched by id than left to overflow.
        for keep in ([], ["--keep", "0"]):
            try:
                compacted = json.loads(
                    _ledger("compact", "-", *options, *keep, "--json", stdin=sent)
                )
            except RuntimeError as error:
                self._last_compress_aborted, self._last_summary_error = True, str(error)
                continue
            self._last_compress_aborted, self._last_summary_error = False, None
            if compacted == json.loads(sent):
                break
            self.compression_count += 1
            # Hermes would not save a message that still has this mark.
            return [{k: v for k, v in each.items() if k != "_db_persisted"} for each in compacted]
        return messages

    def get_tool_schemas(self) -> list[Json]:
        return [_SHOW]

    def handle_tool_call(self, name: str, args: Json, **_: Any) -> str:
        try:
            text = _ledger("show", "--", str(args.get("id", "")))
        except RuntimeError as error:
            return json.dumps({"error": str(error)})
        if len(text) > MAX_SHOWN_CHARS:
            half = MAX_SHOWN_CHARS // 2
            text = f"{text[:half]}\n[Cut. Ask for the pages that are named below.]\n{text[-half:]}"
        return json.dumps({"content": text}, ensure_ascii=False)


def _ledger(*arguments: str, stdin: str = "") -> str:
    try:
        command = json.loads(Path(__file__).with_name("command.json").read_text("utf-8"))
        done = subprocess.run(
            [*command, *arguments],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise RuntimeError(f"ledger could not be run ({error}); try `ledger doctor`") from error
    if done.returncode:
        raise RuntimeError(done.stderr.strip() or f"ledger exited with {done.returncode}")
    return done.stdout


def register(context: Any) -> None:
    context.register_context_engine(LedgerEngine())
