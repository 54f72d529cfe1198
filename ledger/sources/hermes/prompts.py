"""What Hermes writes into user turns, and where else it puts a person's words."""

import re

from ledger.schemas.conversations import Role
from ledger.sources.decoding import embedded_object, text_of
from ledger.sources.speakers import Markup, Speech, who_spoke

SUMMARY_STARTS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
THINKING_TAGS = ("think", "REASONING_SCRATCHPAD")
_PROGRAMS = ("cron", "batch", "tool", "curator", "api_server", "kanban", "homeassistant")
_AT_THE_MACHINE = ("cli", "tui", "acp", "desktop", "local", "subagent")
_SKILL_REQUEST = re.compile(
    r"The user has provided the following instruction alongside the skill invocation: (.*)"
    r"|\nUser instruction: (.*?)(?:\n\n\[Loaded as part of the |\Z)",
    re.DOTALL,
)
_NOTE = re.compile(
    r'(?s:\[Replying to[^:\n]*: ".*?"\]\n)'
    r"|(?s:\[The user (?:sent|attached) .*?\](?=\n|\Z))"
    r"|\[(?:System note:|Runtime note:|Note: model was just|User (?:sent|attached) |Image attached"
    r"|If you need a closer look|Triggering message id:|Voice (?:input|channel now))[^\]]*\]"
)
_END_OF_CONTEXT = re.compile(r"^\[(?:New message|Current addressed message[^\]]*)\]$", re.MULTILINE)
_ATTACHED = re.compile(r"\n\n--- (?:Attached Context|Context Warnings) ---\n")
_STEERING = re.compile(
    r"\n\n\[OUT-OF-BAND USER MESSAGE[^\n]*\n(.*)\n\[/OUT-OF-BAND USER MESSAGE\]\Z", re.DOTALL
)
_REFUSAL = re.compile(r' Reason given by the user: "(.*)"\.', re.DOTALL)


def _typed_part(text: str) -> str:
    text = _NOTE.sub("", _ATTACHED.split(_END_OF_CONTEXT.split(text)[-1])[0]).strip()
    request = text.startswith("[IMPORTANT: ") and _SKILL_REQUEST.search(text)
    return (request[1] or request[2] or "") if request else text


MARKUP = Markup(
    wrappers=("memory-context",),
    unwrap=_typed_part,
    templates=(
        r"\[(?:IMPORTANT|SYSTEM|System): |\[Your active task list was|\[/learn\] ",
        r"\[Continuing toward |\[Session was just handed off|\[Background process ",
        r"You just executed tool calls but returned|You've reached the maximum number of tool",
        r"Continue from the compressed conversation|Review the conversation above and ",
        # These take the place of a person's answer.
        r"The user did not provide a response|\[user did not respond|\[oneshot mode:",
    ),
    relays=(r"\[ASYNC DELEGATION |\[Cron delivery: |\[Delivered from |\[Observed ",),
)


def is_scripted(platform: str | None) -> bool:
    """Whether a program sends the prompts of sessions on this platform."""
    return platform in _PROGRAMS or "webhook" in (platform or "")


def is_messenger(platform: str | None) -> bool:
    """Whether this is a chat through a messenger, which has nothing to do with Hermes's folder."""
    return bool(platform) and platform not in (*_AT_THE_MACHINE, *_PROGRAMS)


def speech_of(text: str, platform: str | None, role: Role = "user") -> Speech:
    """Hermes opens its notes with a bracket, as it does the names of a group's other members."""
    speech = who_spoke(MARKUP, text, role=role, scripted=role == "user" and is_scripted(platform))
    unknown_note = speech.role == "user" and re.match(r"\[[^\]\n]+\](?!\()", speech.text)
    return Speech("user", speech.text, True) if unknown_note else speech


def without_steering(content: str) -> tuple[str, str]:
    """A tool's result, and the words that a person sent while it ran, which Hermes appends."""
    steering = _STEERING.search(content)
    return (content[: steering.start()], steering[1]) if steering else (content, "")


def words_in_result(tool: str, content: str, declined: bool, platform: str | None) -> list[Speech]:
    """The reason given for a refusal, or a question and its answer."""
    if not (declined or tool == "clarify"):
        return []
    fields = embedded_object(content)
    if reason := _REFUSAL.search(text_of(fields.get("error"))):
        return [speech_of(reason[1], platform)]
    answer = speech_of(text_of(fields.get("user_response")), platform)
    choices = fields.get("choices_offered")
    if isinstance(choices, list) and answer.text in choices:  # The agent worded it.
        answer = Speech(answer.role, answer.text, True)
    return [Speech("assistant", text_of(fields.get("question"))), answer] if answer.text else []
