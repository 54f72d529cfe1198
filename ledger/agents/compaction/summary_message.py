"""The message that stands for folded turns: writing it, and knowing it again."""

import re

from ledger.agents.compaction.turns import ID_DIGITS, Json
from ledger.text.memory_tag import MEMORY_TAG, SUMMARY_TITLE, fenced

ACKNOWLEDGEMENT = fenced("Noted.")
"""Follows the summary where a user's message does: some chat templates want roles to alternate."""

_OPENING = (
    "{title}\n`ledger show {id}` prints these turns whole, and works for any id below. "
    "Only the goal and the instructions are the user's words; the rest is a record."
)
_SUMMARY = re.compile(
    rf"<{MEMORY_TAG}>\n{SUMMARY_TITLE}\n`ledger show ([0-9a-f]{{{ID_DIGITS}}})`.*?</{MEMORY_TAG}>",
    re.DOTALL,
)


def summary_messages(id: str, summary: str, next_role: str | None) -> list[Json]:
    text = fenced(f"{_OPENING.format(title=SUMMARY_TITLE, id=id)}\n{summary}")
    reply = [{"role": "assistant", "content": ACKNOWLEDGEMENT}] if next_role == "user" else []
    return [{"role": "user", "content": text}, *reply]


def split_summary(text: str) -> tuple[str, str] | None:
    """The id in a summary, and any other text that a host has merged into its message."""
    found = _SUMMARY.search(text)
    return (found[1], (text[: found.start()] + text[found.end() :]).strip()) if found else None
