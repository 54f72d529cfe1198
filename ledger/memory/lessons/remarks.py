"""The texts of a conversation that may hold lessons, each with the work that surrounded it."""

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from ledger.projectors.paths import from_repo_root, is_in_repo
from ledger.schemas.conversations import PEOPLE, PLAN_HANDOVER, SUMMARY, MessageRecorded, ToolCalled
from ledger.schemas.facts import Medium, Speaker
from ledger.sources.records import Conversation, Turn
from ledger.sources.repos.places import exchanges

MAX_TYPED_CHARS = 1500
"""A longer prompt is most likely a log, a review or a page that was pasted in."""
MIN_REQUEST_WORDS = 8
"""A shorter prompt, such as "yes, do that", goes on with the request before it."""

_PUBLISHES: dict[Medium, str] = {"commit": r"\bgit\b.* commit\b", "pull-request": r"\bgh pr create"}
_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?[^\n]*\n(.*?)\n\s*\1\b", re.DOTALL)
_MESSAGE_OPTION = re.compile(
    r"""\s(?:-a?m|--message|--body)[ =](?:"((?:[^"\\]|\\.)*)"|'([^']*)')"""
)
_MEMORY_FILE = re.compile(r"\.(?:claude|codex|gemini)/(?:.*/)?memor(?:y|ies)/[^/]+\.md$")
_HANDOVER_LINE = f"{PLAN_HANDOVER}\n"


class Remark(Struct, kw_only=True):
    """`exchange` numbers the prompt that it follows, and `request` is the last that said much.

    `files` were edited since that prompt, and `failure` is the last call that failed since then.
    One that is `in_passing` was said between two calls.
    """

    turn: Turn
    text: str
    speaker: Speaker = "agent"
    medium: Medium = "turn"
    exchange: int = 0
    request: MessageRecorded | None = None
    files: tuple[str, ...] = ()
    failure: ToolCalled | None = None
    in_passing: bool = False


def is_typed(turn: MessageRecorded) -> bool:
    return turn.role in PEOPLE and not turn.scripted and len(turn.text) <= MAX_TYPED_CHARS


def is_own(turn: MessageRecorded) -> bool:
    """Whether the person or the agent of this conversation wrote it."""
    return _of_message(turn) is not None


def is_attended(conversation: Conversation) -> bool:
    """Whether a person took part, as none does in a subagent's or a script's conversation."""
    return any(
        (turn.role in PEOPLE and not turn.scripted) or turn.text.startswith(_HANDOVER_LINE)
        for turn in conversation.turns
        if isinstance(turn, MessageRecorded)
    )


def request_after(request: MessageRecorded | None, said: MessageRecorded) -> MessageRecorded | None:
    is_new = is_typed(said) and (not request or len(said.text.split()) >= MIN_REQUEST_WORDS)
    return said if is_new else request


def remarks(conversation: Conversation, request: MessageRecorded | None = None) -> Iterator[Remark]:
    """`request` is one that came before these turns."""
    root = conversation.session.root or conversation.session.cwd
    for number, turns in enumerate(exchanges(conversation.turns)):
        files: dict[str, None] = {}
        failure = None
        for turn, following in zip(turns, [*turns[1:], None], strict=False):
            if remark := _of_call(turn) if isinstance(turn, ToolCalled) else _of_message(turn):
                remark.text = from_repo_root(remark.text, root)
                remark.exchange, remark.request = number, request
                remark.files, remark.failure = tuple(filter(is_in_repo, files)), failure
                is_reply = (remark.speaker, remark.medium) == ("agent", "turn")
                remark.in_passing = is_reply and isinstance(following, ToolCalled)
                yield remark
            if isinstance(turn, MessageRecorded):
                request = request_after(request, turn)
            elif turn.outcome == "failed":
                failure = turn
            elif (turn.action, turn.outcome) == ("edit", "ok"):
                files[from_repo_root(turn.target, root)] = None


def _of_message(turn: MessageRecorded) -> Remark | None:
    if is_typed(turn):
        return Remark(turn=turn, text=turn.text, speaker="person")
    if turn.role == "assistant":
        return Remark(turn=turn, text=turn.text)
    if turn.role == "delegator" and turn.text.startswith(_HANDOVER_LINE):
        return Remark(turn=turn, text=turn.text.removeprefix(_HANDOVER_LINE), medium="plan")
    if (turn.role, turn.name) == ("other", SUMMARY):
        # The host has the agent go through the conversation once before it sums up.
        return Remark(turn=turn, text=turn.text.rpartition("\nSummary:\n")[2], medium="summary")
    return None


def _of_call(call: ToolCalled) -> Remark | None:
    if call.outcome != "ok":
        return None
    if call.tool == "ExitPlanMode":
        return Remark(turn=call, text=_argument(call, "plan"), medium="plan")
    if call.action == "edit" and _MEMORY_FILE.search(call.target):
        before = _argument(call, "old_string").splitlines()
        after = (_argument(call, "content") or _argument(call, "new_string")).splitlines()
        added = "\n".join(line for line in after if line not in before)
        return Remark(turn=call, text=added, medium="memory")
    for medium, command in _PUBLISHES.items() if call.action == "run" else ():
        if found := re.search(command, call.target):
            return Remark(turn=call, text=_message_in(call.target[found.end() :]), medium=medium)
    return None


def _message_in(arguments: str) -> str:
    if heredoc := _HEREDOC.search(arguments):
        return heredoc[2]
    return "\n\n".join(double or single for double, single in _MESSAGE_OPTION.findall(arguments))


def _argument(call: ToolCalled, name: str) -> str:
    with suppress(msgspec.DecodeError):
        value = msgspec.json.decode(call.input, type=dict[str, object]).get(name)
        return value if isinstance(value, str) else ""
    return ""
