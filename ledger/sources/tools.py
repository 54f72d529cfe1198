"""Tool calls in one vocabulary, whichever agent made them."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec
from msgspec import Struct

from ledger.log.redaction import Screen, redact
from ledger.log.secrets.rules import Rule
from ledger.schemas.conversations import Action, Outcome, ToolCalled
from ledger.sources.decoding import embedded_json
from ledger.sources.own_output import asks_ledger
from ledger.sources.text import clean, excerpt, start_of

# At six bytes a character at worst, these three together stay under the limit on an event's size.
MAX_TARGET_CHARS = 8000
MAX_OUTPUT_CHARS = 64_000
MAX_INPUT_BYTES = 600_000
MAX_ROUTINE_CHARS = 300
"""For the output of reads, edits and searches that went well: the checkout has it."""
ASKING_TOOL = re.compile(r"(?i)(?:ask_?user(?:_?question)?|question|clarify|request_user_input)")
"""Each host's tool for putting a question to the person."""

_TOOLS: dict[Action, str] = {
    "run": "bash powershell shell shell_command local_shell exec_command container.exec terminal"
    " run_shell_command run_terminal_cmd run_terminal_command_v2 run_commands execute_command"
    " run_in_terminal",
    "read": "read notebookread read_file read_many_files view_image view read_files"
    " read_file_v2 readfile",
    "edit": "edit multiedit write notebookedit apply_patch patch write_file replace edit_file"
    " search_replace strreplace delete delete_file create notebook_edit editor write_to_file"
    " replace_in_file apply_diff insert_content search_and_replace edit_file_v2 applypatch"
    " create_file replace_string_in_file multi_replace_string_in_file insert_edit_into_file"
    " edit_notebook_file",
    "search": "grep glob ls search_files search_file_content grep_search grep_files file_search"
    " glob_file_search codebase_search semanticsearch list_dir list_directory find rg list"
    " search_codebase list_files list_dir_v2 ripgrep_raw_search semantic_search tree",
    "fetch": "webfetch websearch web_fetch web_search web_extract google_web_search"
    " browser_navigate browser web web.run fetch_web_content fetch_webpage",
    "delegate": "task agent spawn_agent delegate_task invoke_agent delegate_to_agent new_task"
    " task_v2 runsubagent",
}
_ACTIONS = {tool: action for action, tools in _TOOLS.items() for tool in tools.split()}
_PATHS = (
    *("file_path", "path", "notebook_path", "absolute_path", "target_file", "paths", "filePath"),
    *("absolutePath", "targetFile", "relativeWorkspacePath"),
)
_TARGETS: dict[Action, tuple[str, ...]] = {
    "run": ("command", "cmd"),
    "read": (*_PATHS, "include"),
    "edit": _PATHS,
    "search": ("pattern", "query", "regex", "glob_pattern", "dir_path", "path"),
    "fetch": ("url", "urls", "query", "prompt"),
    "delegate": ("description", "goal", "message", "prompt"),
    "other": (),
}
_OTHERS_WITH_COMMANDS = ("monitor", "slashcommand", "skill", "skill_manage", "run_slash_command")
# Compiled on first use, since most hooks need none of them.
_PATCHED_FILE = r"(?m)^\*\*\* (?:Add|Update|Delete) File: *(.+)"

_DECLINED = (
    r"(?s)(?:<tool_use_error>|Error: )?(?:"
    r"The user doesn't want to|User (?:rejected|denied)"
    r"|Permission (?:to|for) .* (?:was|been) denied"
    r"|Claude requested permissions|This (?:\w+ )?command (?:requires approval|contains multiple)"
    r"|(?:Hook )?PreToolUse:|Blocked:|BLOCKED|Command denied|Tool execution denied"
    r"|The user (?:rejected|dismissed|has specified a rule)|Tool execution was blocked"
    r"|\[Operation Cancelled\] Reason: User (?:denied|did not allow)|Qwen Code requires permission"
    r"|[\w ]{0,30}(?:rejected by (?:the )?user|rejected: )|.{0,80}Rejected\()"
)
_CANCELLED = (
    r"\[Request interrupted|Sibling tool call errored|Cancelled: parallel|Command was aborted"
    r"|aborted by user|^aborted$|Interrupted by user|\[Command interrupted"
    r"|\[Tool execution (?:cancelled|skipped)|^\[Operation Cancelled\]"
    r"|^(?:Tool execution|Operation) aborted|(?:^|\n)Command aborted$"
)
_NOTICE_CHARS = 200
_SECRETS = Screen()
_MILLISECOND = timedelta(milliseconds=1)


class Call(Struct, gc=False):
    """A call as its host recorded it. `arguments` is an object, JSON text or plain text.

    A tool that `is_added` comes from an MCP server or a plugin, and not from the host.
    """

    key: str
    tool: str
    arguments: Any
    time: datetime | None = None
    cwd: str | None = None
    line: int | None = None
    source_id: str | None = None
    is_added: bool = False


class Result(Struct, gc=False):
    """`task` is the host's id for work that goes on in the background.

    `saved` is the output in full, where the host kept it aside and `output` is only a notice.
    """

    output: str
    outcome: Outcome = "ok"
    exit_code: int | None = None
    time: datetime | None = None
    duration_ms: int | None = None
    task: str | None = None
    saved: str | None = None


_PENDING = Result("", "pending")


def describe(tool: str, arguments: Any) -> tuple[Action, str, dict[str, Any]]:
    """What a call does, what it does it to, and its other arguments."""
    action = _ACTIONS.get(tool.strip().lower(), "other")
    arguments = _as_object(action, arguments)
    for name in _TARGETS[action]:
        if target := arguments.get(name):
            rest = arguments.copy()
            del rest[name]
            return action, target if isinstance(target, str) else _joined(action, target), rest
    if action == "edit":
        patches = (value for value in arguments.values() if isinstance(value, str))
        if patched := re.search(_PATCHED_FILE, "\n".join(patches)):
            return action, patched[1].strip(), arguments
    return action, "", arguments


def is_understood(call: Call) -> bool:
    """False for a known tool with no target, and for an unknown one that seems to run or edit."""
    action, target, rest = describe(call.tool, call.arguments)
    if action != "other":
        return bool(target) or action not in ("run", "read", "edit")
    name = call.tool.lower()
    if call.is_added or name.startswith("mcp") or "__" in name or name in _OTHERS_WITH_COMMANDS:
        return True
    return name != "unknown" and rest.keys().isdisjoint((*_TARGETS["run"], "old_string"))


def exit_code_of(value: Any) -> int | None:
    """An exit code out of a tool's JSON, where anything may stand."""
    return value if type(value) is int and abs(value) < 2**32 else None


def failure_outcome(output: str) -> Outcome:
    """Tells a call that was refused or stopped from one that failed, by its host's notice."""
    if re.match(_DECLINED, output[:MAX_TARGET_CHARS]):
        return "declined"
    stopped = re.search(_CANCELLED, output[:_NOTICE_CHARS]) or re.search(
        _CANCELLED, output[-_NOTICE_CHARS:]
    )
    return "cancelled" if stopped else "failed"


def tool_called(
    session: str, call: Call, result: Result | None = None, *, whole: bool = False
) -> ToolCalled:
    """The event for a call, with its output cut. If `whole`, `input` has the target too."""
    result = result or _PENDING
    action, target, rest = describe(call.tool, call.arguments)
    printed = result.saved or result.output
    script = rest.get("code") if action == "other" else None
    own_output = not whole and asks_ledger(call.tool, action, target, script)
    if whole:
        input = msgspec.json.encode(_as_object(action, call.arguments)).decode()
        output = result.output
    else:
        if len(target) > MAX_TARGET_CHARS:  # A command that long writes a file, or is a script.
            rest = _as_object(action, call.arguments)
        input = _stored_json(rest) if rest else ""
        if own_output:
            output = ""
        elif result.outcome == "ok" and action in ("read", "edit", "search"):
            output = start_of(clean(printed), MAX_ROUTINE_CHARS)
        else:
            output = excerpt(clean(printed), MAX_OUTPUT_CHARS)
    duration_ms = result.duration_ms
    if duration_ms is None and call.time and result.time and result.time > call.time:
        duration_ms = (result.time - call.time) // _MILLISECOND
    return ToolCalled(
        key=call.key,
        revision=0 if result.outcome == "pending" else 1,
        time=call.time,
        session=session,
        tool=call.tool,
        action=action,
        outcome=result.outcome,
        target=excerpt(clean(target), MAX_TARGET_CHARS),
        input=input,
        output=output,
        output_chars=len(printed),
        exit_code=result.exit_code,
        duration_ms=duration_ms,
        cwd=call.cwd,
        line=call.line,
        source_id=call.source_id,
        own_output=own_output,
    )


def _as_object(action: Action, arguments: Any) -> dict[str, Any]:
    arguments = embedded_json(arguments)
    if isinstance(arguments, dict):
        return arguments
    return {"command" if action == "run" else "input": arguments} if arguments else {}


def _joined(action: Action, target: Any) -> str:
    words = [str(word) for word in target] if isinstance(target, list) else [str(target)]
    if action != "run":
        return " ".join(words)
    if len(words) == 3 and words[1] in ("-c", "-lc") and words[0].endswith("sh"):
        return words[2]
    import shlex

    return shlex.join(words)


def _stored_json(arguments: dict[str, Any]) -> str:
    """Whole if an event can hold it. Secrets go first: the rules know text, and not its escapes."""
    encoded = msgspec.json.encode(arguments)
    for _, rules in _SECRETS.suspects([encoded]):
        arguments = _redacted(arguments, rules)
        encoded = msgspec.json.encode(arguments)
    text = encoded.decode()
    limit_chars = MAX_INPUT_BYTES
    while len(msgspec.json.encode(text)) > MAX_INPUT_BYTES:
        limit_chars //= 2
        text = _bounded_json(arguments, limit_chars)
    return text


def _redacted(value: Any, rules: Sequence[Rule]) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(each, rules) for name, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each, rules) for each in value]
    return redact(value, rules) if isinstance(value, str) else value


def _bounded_json(arguments: dict[str, Any], limit_chars: int) -> str:
    """Stays valid JSON: long values share what room the short ones leave."""
    kept: dict[str, Any] = {}
    long: dict[str, str] = {}
    for name, value in arguments.items():
        limit_chars -= len(name) + len('"":"",')
        if limit_chars < 0:
            break
        kept[name] = value
        if isinstance(value, str):
            long[name] = value
        elif isinstance(value, list | dict):
            long[name] = msgspec.json.encode(value).decode()
    for index, name in enumerate(sorted(long, key=lambda name: len(long[name]))):
        text = start_of(clean(long[name]), max(1, limit_chars // (len(long) - index)))
        limit_chars -= len(text)
        if text != long[name]:
            kept[name] = text
    return msgspec.json.encode(kept).decode()
