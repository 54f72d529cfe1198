"""What Copilot CLI writes into user turns and tool results."""

import re

from ledger.sources.speakers import Markup
from ledger.sources.tools import Result, failure_outcome

MARKUP = Markup(
    wrappers=("current_datetime", "reminder", "system_reminder", "system_notification"),
    templates=(r"<skill-context[ >]", r"/[\w:-]+\Z"),
)

_ENDED = (
    r"(?m)\s*^<(?:(?:detached command with )?shellId: (?P<shell>\S+) completed"
    r"|(?:command with id: (?P<id>\S+) )?exited) with exit code (?P<code>-?\d{1,9})>"
)
_GOES_ON = r"(?m)^<command (?:started in [\w ]*background )?with (?:shellId|id): ([^\s>]+)"
_FROM_HOOKS = r'(?:Tool "[^"\n]+" \w+\. )?Additional guidance from postToolUse'
_NOTICE_CHARS = 1000
"""Notes about the sandbox may follow a command's ending."""


def result_of(tool: str, output: str, is_error: bool) -> Result:
    """A command that fails is no error to Copilot: its code follows the output."""
    if "postToolUse" in output:
        output = re.split(_FROM_HOOKS, output, maxsplit=1)[0]
    if is_error:
        return Result(output, failure_outcome(output))
    if tool not in ("bash", "powershell"):
        return Result(output)
    if ending := shell_ending(output):
        return ending[1]
    goes_on = re.compile(_GOES_ON).search(output, len(output) - _NOTICE_CHARS)
    return Result(output, task=goes_on and goes_on[1])


def shell_ending(output: str) -> tuple[str, Result] | None:
    """The shell that an output shows to have ended, and how."""
    match list(re.compile(_ENDED).finditer(output, len(output) - _NOTICE_CHARS)):
        case [*_, ended]:
            code, printed = int(ended["code"]), output[: ended.start()] + output[ended.end() :]
            shell = ended["shell"] or ended["id"] or ""
            return shell, Result(printed, "failed" if code else "ok", code)
    return None
