"""How Claude Code reports the result of a call: at once, in a file of its own, or much later."""

import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Raw

from ledger.sources.decoding import ANYTHING, decode, text_of
from ledger.sources.inputs import Input
from ledger.sources.tools import Result, failure_outcome
from ledger.text.values import nested

MAX_SAVED_BYTES = 16 * 2**20
"""Of an output that was saved to a file, this much is read to choose the excerpt from."""

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,9})\b")
_SAVED = re.compile(
    r"(?:<persisted-output>\n|Error: result \()[^\n]{0,500}[/\\]tool-results[/\\](\w[\w.-]*\w)"
)
_BACKGROUND = re.compile(
    r"Command (?:running in background|was manually backgrounded|was moved|did not complete)"
    r"[^\n]{0,200}?\bID: (\w+)|Async agent launched(?s:.{0,500}?)agentId: (\w+)"
)
_TASK_REPORT = re.compile(r"<task[-_]id>(\w+)</(.*?)(?=</task-notification>|\Z)", re.DOTALL)
_TASK_STATUS = re.compile(r"<status>(completed|failed|killed|stopped)</status>")
_TASK_EXIT_CODE = re.compile(r"<exit_code>(\d{1,9})<|exit code (\d{1,9})\)?</summary>")


def result_of(tool: str, output: str, is_error: bool, denied: bool) -> Result:
    result = Result(output)
    if is_error:
        result.outcome = "declined" if denied else failure_outcome(output)
        if exited := _EXIT_CODE.match(output):
            result.exit_code = int(exited[1])
    elif started := _BACKGROUND.match(output):
        result.task = started[1] or started[2]
    elif tool in ("Bash", "PowerShell"):
        result.exit_code = 0
    return result


def session_file(transcript: Input, relative: str) -> Input | None:
    """A file in the folder that Claude Code keeps beside a session's transcript."""
    folders = [folder.name for folder in transcript.place.parents]
    if "subagents" in folders:
        session = "/".join([".."] * (folders.index("subagents") + 1))
    else:
        session = transcript.place.name.partition(".")[0]
    return transcript.sibling(f"{session}/{relative}")


def saved_output(transcript: Input, preview: str, details: Raw) -> str | None:
    """The output that a preview stands for. It is looked for only in the session's own folder."""
    if saved := _SAVED.match(preview):
        with suppress(OSError):  # What the transcript has must do.
            if file := session_file(transcript, f"tool-results/{saved[1]}"):
                with file.open() as stream:
                    return stream.read(MAX_SAVED_BYTES).decode(errors="replace")
    if preview.startswith("<persisted-output>"):
        return text_of(nested(decode(bytes(details), ANYTHING), "stdout"))
    return None


def ended_tasks(text: str) -> Iterator[tuple[str, Result]]:
    """The background tasks whose end a notification, or an answer to a poll, reports."""
    for task, report in _TASK_REPORT.findall(text):
        head, _, rest = report.partition("<result>")
        head = head.partition("<output>")[0]
        if status := _TASK_STATUS.search(head):
            exited = _TASK_EXIT_CODE.search(head)
            result = Result(rest.rpartition("</result>")[0])
            result.exit_code = int(exited[1] or exited[2]) if exited else None
            if status[1] in ("killed", "stopped"):
                result.outcome = "cancelled"
            elif status[1] == "failed" or result.exit_code:
                result.outcome = "failed"
            yield task, result
