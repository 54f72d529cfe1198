"""What Codex and its editors write into user turns, and the person's words among it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ledger.sources.codex.lines import RolloutPayload
from ledger.sources.decoding import embedded_json, text_of
from ledger.sources.speakers import Markup, Speech

_TYPED_KINDS = ("user.text", "user.goal", "unknown", None)
_EDITOR_REQUEST = re.compile(r"## My request for Codex:|^## My request:", re.MULTILINE)
_GOAL = re.compile(
    r'<codex_internal_context source="user_goal">\nUser set the goal: ("(?:[^"\\]|\\["\\nrt])*")'
)
_REPLY_TAG = "send_user_message_question_reply"
_NOTE = "user_note: "
_CONTEXT_TAGS = (
    "agent_message_board_notification",
    "environment_context",
    "goal_context",
    "hook_prompt",
    "recommended_plugins",
    "subagent_notification",
    "turn_aborted",
    "user_action",
    "user_instructions",
    "user_shell_command",
)
_CONTEXT = (
    rf"</?(?:{'|'.join(_CONTEXT_TAGS)}|codex_internal_context|skill|external_\w+)[ >]",
    r"# AGENTS\.md instructions",
    r"Warning: (?:apply_patch was requested|The maximum number of unified exec|Your account was)",
)
_CONTEXT_START = re.compile("|".join(_CONTEXT))


def _unwrap(text: str) -> str:
    if goal := _GOAL.match(text):
        return str(json.loads(goal[1], strict=False))
    if _CONTEXT_START.match(text):  # A file that it quotes may hold an editor's heading.
        return text
    text = _EDITOR_REQUEST.split(text)[-1].strip()
    return "\n\n".join(replies(text)) or text


SUMMARY_PREFACE = re.compile(r"\AAnother language model started.*\n")

MARKUP = Markup(
    wrappers=(*_CONTEXT_TAGS, "in-app-browser-context"),
    unwrap=_unwrap,
    templates=(
        *_CONTEXT,
        r"</?(?:image|audio)[ >]",
        r"Another language model started to solve this problem",
        r"You are performing a CONTEXT CHECKPOINT COMPACTION",
        r"Generate a file named AGENTS\.md that serves as a contributor guide",
        r"Read the approved plan at .*approved-plan\.md and implement it\.$",
        r"Side conversation boundary\.",
    ),
    relays=(r"Message Type: [A-Z_]+\nTask name: ", r"<(?:heartbeat|realtime_delegation)>"),
    handovers=(
        r"<codex_delegation>",
        r"Review the current code changes \(staged, unstaged, and untracked files\)",
        r"Review the code changes (?:against the base branch '|introduced by commit )"
        r"(?s:.*)Provide prioritized, actionable findings\.",
        r"A previous agent produced the plan below",
        r"PLEASE IMPLEMENT THIS PLAN:",
    ),
)


def typed_blocks(message: RolloutPayload) -> list[str]:
    """The text of a user message's blocks, less those that Codex labels as its own."""
    blocks = message.content if isinstance(message.content, list) else [message.content]
    kinds = (message.internal_chat_message_metadata_passthrough or {}).get("content_item_kinds")
    if isinstance(kinds, list) and len(kinds) == len(blocks):
        blocks = [b for b, kind in zip(blocks, kinds, strict=True) if kind in _TYPED_KINDS]
    return [text_of(block) for block in blocks]


def opens_a_turn(blocks: list[str]) -> bool:
    """Whether a rollback counts this message, as it does all but those that only give context."""
    return not all(_CONTEXT_START.match(block.lstrip()) for block in blocks)


def replies(text: str) -> list[str]:
    """The answers in a message that replies to questions which did not hold up the turn."""
    _, opened, rest = text.partition(f"<{_REPLY_TAG}>")
    rows = embedded_json(rest.rpartition(f"</{_REPLY_TAG}>")[0]) if opened else []
    return list(filter(None, map(text_of, fields(rows, "answer"))))


def answers(rows: list[Any]) -> Iterator[Speech]:
    """Answers to the questions tool. The agent wrote an option's label, and the person a note."""
    for row in rows:
        picked, _, note = text_of(row).partition(_NOTE)
        yield Speech("user", note) if note.strip() else Speech("user", picked, scripted=True)


def fields(rows: Any, name: str) -> list[Any]:
    """One field of each object, where there may be one object, a list of them or anything else."""
    rows = rows if isinstance(rows, list) else [rows]
    return [row[name] for row in rows if isinstance(row, dict) and name in row]
