"""Who spoke in a prompt that Gemini CLI reports to a hook.

The hook gets the prompt as the model will, with commands expanded and files attached, and no word
of where it came from. But whatever is typed in Gemini's terminal is first added to an input history
beside the transcripts. So a prompt is a person's only if it is found there.
"""

import re

from ledger.agents.hosts.gemini_files import custom_commands, recent_inputs
from ledger.sources.speakers import Markup, Speech, who_spoke

_STEERING = r"(?s)User steering update:\n<user_input>\n(.*)\n</user_input>\nInternal instruction:"
_ATTACHMENTS = "--- Content from referenced files ---"
_REWRITTEN = r"\\?@(?:\\.|\S)*|\s"
"""Gemini resolves each `@path` in a prompt, and changes the space around it."""
_PLACEHOLDER = r"\{\{args\}\}|[!@]\{(?:[^{}]|\{+[^{}]*\}+)*\}"

_MARKUP = Markup(
    wrappers=("hook_context", "system_note", "session_context"),
    unwrap=lambda text: text.partition(_ATTACHMENTS)[0],
    templates=(
        "You are an AI agent that brings the power of Gemini",  # /init
        r"Use the skill \S+\Z",
        "System: ",
        "Background execution update:",
    ),
)


def read_prompt(prompt: str, transcript: str | None, cwd: str | None) -> Speech:
    if steering := re.match(_STEERING, prompt):
        return who_spoke(_MARKUP, steering[1])
    if (inputs := recent_inputs(transcript)) is None:
        return who_spoke(_MARKUP, prompt)
    arguments = [found[1] for line in inputs if (found := re.match(r"(?s)/\S+\s+(.+)", line))]
    words = re.sub(_REWRITTEN, "", who_spoke(_MARKUP, prompt).text)
    # A skill and `/plan` send their arguments as the prompt.
    for typed in (*inputs, *arguments):
        if re.sub(_REWRITTEN, "", who_spoke(_MARKUP, typed).text) == words:
            return who_spoke(_MARKUP, typed if words else prompt)
    for name, template in custom_commands(transcript, cwd):
        if _expands_to(template, prompt):
            call = re.compile(rf"(?s)/(?:\S+[.:])?{re.escape(name)}(?!\S)(.*)")
            typed = next((found[1].strip() for found in map(call.match, inputs) if found), "")
            return who_spoke(_MARKUP, typed if typed in prompt else "")
    return who_spoke(_MARKUP, prompt, scripted=True)


def _expands_to(template: str, prompt: str) -> bool:
    first, *rest = pieces = [piece.strip() for piece in re.split(_PLACEHOLDER, template)]
    return any(pieces) and prompt.lstrip().startswith(first) and all(p in prompt for p in rest)
