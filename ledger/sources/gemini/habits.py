"""What Gemini CLI writes into user turns and tool results."""

import re

from ledger.sources.speakers import Markup
from ledger.sources.text import clean, without_spans
from ledger.sources.tools import Result, failure_outcome
from ledger.text.memory_tag import MEMORY_TAG

ATTACHMENTS = "--- Content from referenced files ---"

MARKUP = Markup(
    wrappers=("hook_context", "system_note", "session_context"),
    unwrap=lambda text: text.partition(ATTACHMENTS)[0],
    templates=(
        "You are an AI agent that brings the power of Gemini",  # /init
        r"Use the skill \S+\Z",
        "System: ",
        "Background execution update:",
        "I ran the following shell command:\n",
        r"Here is (?:the|a summary of changes in the) user's editor context",
        r"You have [^.\n]+\. You have one final chance to complete the task",
    ),
)

_SHELL_HEADER = r"(?s)\A(?:Command: .*?\nDirectory: [^\n]*\n)?Output: "
_SHELL_TRAILER = (
    r"(?:\nError: \(none\))?(?:\nExit Code: (?:(?P<code>-?\d{1,9})|\(none\)))?"
    r"(?:\nSignal: (?P<signal>\w+)|\nSignal: .*)?"
    r"(?:\nBackground PIDs: .*)?(?:\nProcess Group PGID: .*)?\Z"
)
_TRAILER_CHARS = 500
_UNTRUSTED = r"(?s)\s*<(untrusted\w*)[^>]*>\s*(.*)</\1>\s*"
_CANCELLED = ("Command was cancelled", "Command was automatically cancelled")
_IN_BACKGROUND = (
    *("Command is running in background", "Command moved to background"),
    "Background shell started",
)


def result_of(tool: str | None, output: str, is_error: bool) -> Result:
    """A command's code follows its output. Gemini calls no code an error, and leaves out a 0."""
    if tool != "run_shell_command" or (is_error and "\nExit Code: " not in output):
        return Result(output, failure_outcome(output) if is_error else "ok")
    if MEMORY_TAG in output or "<hook_context>" in output:  # A hook's note follows the code.
        output = clean(without_spans(output, "hook_context"))
    if "<untrusted" in output and (wrapped := re.fullmatch(_UNTRUSTED, output)):
        output = wrapped[2].rstrip()
    output = output.removesuffix("\n</untrusted_context>")  # A notice of a cut may precede it.
    if output.startswith(_CANCELLED):
        return Result(output, "cancelled")
    if output.startswith(_IN_BACKGROUND):
        return Result(output, "pending")
    trailer = re.compile(_SHELL_TRAILER).search(output, max(0, len(output) - _TRAILER_CHARS))
    assert trailer  # Every part of it is optional.
    code = int(trailer["code"] or 0)
    output = re.sub(_SHELL_HEADER, "", output[: trailer.start()])
    if trailer["signal"] not in (None, "0") or (is_error and not code):
        return Result(output, "failed")
    return Result(output, "failed" if code else "ok", code)
