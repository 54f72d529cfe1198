"""What Claude Code writes into user turns, and where else it puts a person's words."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from ledger.schemas.conversations import PLAN_HANDOVER, Role
from ledger.sources.decoding import text_of
from ledger.sources.speakers import Markup, Speech, who_spoke
from ledger.text.values import nested

_COMMAND_PART = re.compile(r"<command-(name|args)>(.*?)(?:</command-\1>|\Z)", re.DOTALL)
_PROGRAM_ENTRYPOINTS = ("sdk-", "mcp", "claude-code-github-action")
_REFUSAL = re.compile(
    r"(?:Error: )?(?:The user doesn't want to|Permission for this tool use was denied)"
    r"[^\n]*?[Tt]he user said:\s"
)
_AFTER_REFUSAL = "\n\nNote: The user's next message"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "
_ANSWER_END = (
    r'"(?=, "|\. (?:You can now|Read the answers)| selected preview:| (?:user )?notes:|\Z)'
)


def _command_with_words(text: str) -> str:
    """A slash command is the person's only as far as they typed words after it."""
    if not text.startswith(("<command-name>", "<command-message>")):
        return text
    parts = dict(_COMMAND_PART.findall(text))
    words = parts.get("args", "").strip()
    return f"{parts.get('name', '')} {words}" if words else ""


MARKUP = Markup(
    wrappers=(
        *("system-reminder", "system-note", "local-command-caveat", "new-diagnostics"),
        *("ide_opened_file", "ide_selection", "ide_diagnostics", "mcp-resource"),
        *("launch-selected-element", "mobile-simulator-selected-element"),
        *("system_instruction", "system-instruction"),  # From programs that drive Claude Code.
    ),
    unwrap=_command_with_words,
    templates=(
        r"<(?:local-command-\w+|bash-[\w-]+|[\w-]+-notification|[\w-]+-hook|tick)[ >]",
        r"\[Request interrupted by user|\[SYSTEM NOTIFICATION|\[SCHEDULED TASK",
        r"\[Image(?:: | source: )[^\n]*\]\Z",
        r"\w+ hook feedback:|Operation stopped by hook:|Goal check-in:",
        r"Caveat: The messages below|This session is being continued from",
        r"Base directory for this skill:|Unknown (?:skill|slash command): \S+\Z",
        r"This is a copy of the stored prompt",
        r"(?:Tool loaded|Continue from where you left off)\.\Z",
        r"Continue with the task described in the conversation above\.\Z",
        # These take the place of a person's answer.
        r"The user (?:wants to clarify these|did not answer the|has indicated they have)",
        r"(?:\[No preference\]|\(no option selected\)|\(notes only\)|\(See attached image\))\Z",
    ),
    relays=(
        r"<(?:teammate-message|channel|webhook-payload|coordinator-task)[ >]",
        r"<(?:agent|cross-session|non-user)-message[ >]",
        r"(?:Another Claude session|A peer session|The coordinator) sent a message",
        r"Activity was observed in the bound conversation|Your background observer \(",
        r"\[[A-Z -]+ - NOT USER INPUT\]",
    ),
    handovers=(rf"{PLAN_HANDOVER}\n",),
)


def is_scripted(entrypoint: str | None) -> bool:
    """Whether a program runs this Claude Code, by its `CLAUDE_CODE_ENTRYPOINT`."""
    return (entrypoint or "").startswith(_PROGRAM_ENTRYPOINTS)


class Sender(Struct, frozen=True):
    """What a record's own fields say of who sent its text."""

    role: Role = "user"
    scripted: bool = False

    def speech(self, *blocks: str) -> Speech:
        pasted = any("<pasted_content" in block for block in blocks)
        return who_spoke(MARKUP, *blocks, role=self.role, scripted=self.scripted or pasted)


def sender_of(entrypoint: str | None, prompt_source: str | None, origin: Any) -> Sender:
    """Any origin but a person is someone else, so that a new kind of sender is not trusted."""
    kind = origin.get("kind") if isinstance(origin, dict) else origin
    if kind not in (None, "human", "unclassified") or prompt_source == "system":
        return Sender("other")
    if kind != "human" and isinstance(origin, dict) and "from" in origin:
        return Sender("other")
    # An editor sends prompts through the SDK, and may vouch for them. A model words a suggestion.
    typed = prompt_source in (None, "typed", "queued") or (prompt_source, kind) == ("sdk", "human")
    return Sender("user", is_scripted(entrypoint) or not typed or kind == "unclassified")


def refusal_words(output: str) -> str:
    """What was typed on refusing a call."""
    refusal = _REFUSAL.match(output)
    return output[refusal.end() :].partition(_AFTER_REFUSAL)[0] if refusal else ""


def plan_feedback(handover: str) -> str:
    """What was typed on approving a plan, which Claude Code appends to that plan."""
    _, found, words = handover.rpartition(_PLAN_FEEDBACK)
    return words if found else ""


def answers(arguments: Any, output: str, details: Any, sender: Sender) -> Iterator[Speech]:
    """Each question of an `AskUserQuestion` call that was answered, and then its answer.

    The agent wrote the question and its options, so a chosen option is not trusted as typed.
    """
    if nested(details, "afkTimeoutMs"):
        return
    questions = nested(arguments, "questions")
    for asked in questions if isinstance(questions, list) else ():
        question, options = text_of(nested(asked, "question")), nested(asked, "options")
        annotation = nested(details, "annotations", question)
        answer = text_of(nested(details, "answers", question))
        if not nested(details, "answers"):
            quoted = re.search(rf'(?s)"{re.escape(question)}"="(.*?){_ANSWER_END}', output)
            answer = quoted[1] if quoted else ""
        if nested(annotation, "unanswered"):
            continue
        labels = [nested(each, "label") for each in options] if isinstance(options, list) else []
        chosen = any(f", {label}, " in f", {answer}, " for label in labels)
        said = [
            Sender(sender.role, sender.scripted or chosen).speech(answer),
            sender.speech(text_of(nested(annotation, "notes"))),
        ]
        if any(speech.text for speech in said):
            yield from (Speech("assistant", question), *said)
    yield sender.speech(text_of(nested(details, "response")))
