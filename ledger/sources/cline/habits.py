"""What Cline writes into user turns, and how it reports on a call. Its hooks share this."""

import re
import shlex
from typing import Any

from msgspec.structs import replace

from ledger.sources.decoding import embedded_json, embedded_object, text_of
from ledger.sources.speakers import Markup
from ledger.sources.tools import Call, Result, failure_outcome

_TYPED = r"(?s)<(user_input|task|user_message|feedback|answer)(?: [^<>\n]*)?>(.*)</\1>"
_COMMAND = r'(?s)<user_command slash="[^"]*">.*</user_command>'
_BEFORE_WORDS = (
    r"<(?:user_input|task|user_message|feedback|answer)[ >]|\[TASK RESUMPTION\]"
    r"|New (?:instructions|message)|You seem to be having trouble"
    r"|(?:The user|User) (?:denied|approved|provided|has provided|has switched)"
)
_DENIED = r'(?:The user|User) denied|Tool "[^"]+" was (?:denied|not approved)|Access to .* blocked'
_SKIPPED = (
    r"Skipping tool |Tool \[.* was not executed|Tool (?:was interrupted|execution was cancelled)"
    r"|Task was interrupted before|Command was cancelled"
)
_FAILED = r"The tool execution failed|Error (?:executing|reading|\w+ing file)|Unable to apply"
_FAILED_FILE = r"(?:<files?>\s*)*(?:<path>.*</path>\s*)?<error(?:_details)?>|File: .*\nError: "
_EXIT_CODE = r"(?i)\[?Command [^\n]*?(?:\n?Exit code:?|exited with code) (-?\d{1,9})\b"
_APPROVAL = r'\A\{"status":"approved".*\s*'
_NOTICE_CHARS = 1000

_BATCHES = {
    "run_commands": ("command", "commands"),
    "read_files": ("path", "files", "paths", "file_paths"),
    "search_codebase": ("query", "queries"),
    "fetch_web_content": ("url", "requests"),
}
"""Tools that do several things at once: the name of one thing, and those of the list."""


def typed_words(text: str) -> str:
    """The person's part of a text that starts with their words, or with a notice about them."""
    typed = re.match(_BEFORE_WORDS, text) and re.search(_TYPED, text)
    return re.sub(_COMMAND, "", typed[2]) if typed else ""


MARKUP = Markup(
    wrappers=(
        *("environment_details", "mode_notice", "hook_context", "explicit_instructions"),
        *("file_content", "folder_content", "url_content", "user_command"),
    ),
    unwrap=lambda text: typed_words(text) if re.match(_BEFORE_WORDS, text) else text,
    templates=(r"\[(?:SYSTEM|ERROR|NOTE)\] ",),
)


def calls_of(call: Call, output: Any, is_error: bool = False) -> list[tuple[Call, Result]]:
    """A call with its result, or one of each for every command or file of a batch."""
    calls, reports = unbatched(call), embedded_json(output)
    if not (isinstance(reports, list) and all(map(_is_report, reports)) and reports):
        return [(each, result_of(output, is_error)) for each in calls]
    if len(reports) != len(calls):  # Cline joins the lines of a here-document that came apart.
        calls = unbatched(replace(call, arguments=[report["query"] for report in reports]))
    return list(zip(calls, map(result_of, reports), strict=False))


def unbatched(call: Call) -> list[Call]:
    """The first keeps the call's id. Each of the others has its place added, and no key."""
    if call.tool not in _BATCHES:
        return [call]
    name, *lists = _BATCHES[call.tool]
    items = embedded_json(call.arguments)
    if isinstance(items, dict):
        items = embedded_json(next((items[each] for each in lists if each in items), items))
    first, *others = [
        _arguments(name, item) for item in (items if items and isinstance(items, list) else [items])
    ]
    return [replace(call, arguments=first)] + [
        replace(call, key="", arguments=each, source_id=call.source_id and f"{call.source_id}+{n}")
        for n, each in enumerate(others, 1)
    ]


def result_of(output: Any, is_error: bool = False) -> Result:
    """Newer releases report in JSON. Older ones, and the forks, word a notice."""
    report = embedded_object(output)
    if _is_report(report):
        is_error = not report["success"]
        text = text_of(report.get("result")) or text_of(report.get("error"))
    elif is_error and "error" in report:
        text = text_of(report["error"])
    else:
        text = text_of(output)
    notice = re.sub(_APPROVAL, "", text, count=1)[:_NOTICE_CHARS]
    exited = re.match(_EXIT_CODE, notice)
    result = Result(text, exit_code=int(exited[1]) if exited else None)
    if re.match(_DENIED, notice) or report.get("status") == "denied":
        result.outcome = "declined"
    elif re.match(_SKIPPED, notice):
        result.outcome = "cancelled"
    elif is_error or result.exit_code or re.match(f"{_FAILED}|{_FAILED_FILE}", notice):
        result.outcome = failure_outcome(text)
    elif report.get("status") == "error":
        result.outcome = "failed"
    return result


def _is_report(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() >= {"query", "success"}


def _arguments(name: str, item: Any) -> dict[str, Any]:
    if not isinstance(item, dict):
        return {name: item}
    if isinstance(item.get("args"), list):
        return {name: f"{item.get(name)} {shlex.join(map(str, item['args']))}".strip()}
    return item
