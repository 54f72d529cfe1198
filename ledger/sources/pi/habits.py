"""What pi writes into user turns and tool results."""

import re

from ledger.sources.speakers import Markup
from ledger.sources.text import clean
from ledger.sources.tools import Result, failure_outcome

# These tags are common words, so only pi's own attributes and place mark them.
_ATTACHED = r'(?s)\A(?:<(file|skill) name="[^"\n]*"(?: location="[^"\n]*")?>.*?</\1>(?:\n+|\Z))+'
_EXITED = r"\s*Command exited with code (-?\d{1,9})\Z"
_NOTICE_CHARS = 50

MARKUP = Markup(unwrap=lambda text: re.sub(_ATTACHED, "", text))


def result_of(tool: str, output: str, is_error: bool) -> Result:
    is_shell = tool in ("bash", "powershell")
    if not is_error:
        return Result(output, exit_code=0 if is_shell else None)
    output = clean(output)  # A hook's note follows the code.
    if is_shell and (exited := re.compile(_EXITED).search(output, len(output) - _NOTICE_CHARS)):
        return Result(output[: exited.start()], "failed", int(exited[1]))
    return Result(output, failure_outcome(output))
