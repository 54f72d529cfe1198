"""What OpenCode writes into user turns and tool results, besides the parts marked `synthetic`."""

import re
from typing import Any

from ledger.sources.speakers import Markup
from ledger.sources.tools import Result, exit_code_of, failure_outcome
from ledger.text.values import as_mapping

_SKILL = r"\nBase directory for this skill: .*\nRelative paths in this skill .*"
"""Ends a skill that was run as a command. The person's words follow it."""
_FEEDBACK = (
    "The user rejected permission to use this specific tool call with the following feedback:"
)
_NOTICE_CHARS = 400

MARKUP = Markup(
    wrappers=("system-reminder",),
    unwrap=lambda text: re.split(_SKILL, text)[-1],
    templates=(
        r"Create or update `AGENTS\.md` for this repository\.\n",  # /init
        r"Please analyze this codebase and create an AGENTS\.md file",
        r"You are a code reviewer\. Your job is to review code changes",  # /review
    ),
)


def result_of(tool: str, output: str, is_error: bool, metadata: Any) -> Result:
    """A command that fails is no error to OpenCode: its code is in the metadata."""
    details = as_mapping(metadata)
    if is_error:
        return Result(output, failure_outcome(output))
    if tool == "invalid":  # It stands in for a call that fits no tool.
        return Result(output, "failed")
    if tool != "bash" or "exit" not in details:
        return Result(output)
    if (code := exit_code_of(details["exit"])) is None:
        is_stopped = "User aborted the command" in output[-_NOTICE_CHARS:]
        return Result(output, "cancelled" if is_stopped else "failed")
    return Result(output, "failed" if code else "ok", code)


def refusal_words(error: str) -> str:
    """What was typed on refusing a call."""
    return error.removeprefix(_FEEDBACK) if error.startswith(_FEEDBACK) else ""
