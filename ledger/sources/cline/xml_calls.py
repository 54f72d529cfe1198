"""Calls that a model wrote as tags in its reply, as the extensions long had it do."""

import re
from typing import Any

_TOOLS = (
    "execute_command|read_file|write_to_file|replace_in_file|apply_diff|apply_patch|edit_file"
    "|insert_content|search_and_replace|delete_file|search_files|list_files|codebase_search"
    "|list_code_definition_names|browser_action|web_fetch|web_search|use_mcp_tool|use_skill"
    "|access_mcp_resource|load_mcp_documentation|fetch_instructions|ask_followup_question"
    "|attempt_completion|plan_mode_respond|plan_mode_response|act_mode_respond|new_task|new_rule"
    "|switch_mode|update_todo_list|run_slash_command|condense|summarize_task|report_bug"
)
_CALL = re.compile(rf"<({_TOOLS})>(.*?)</\1>", re.DOTALL)
# A file's content may hold any tag, its own closing one too.
_ARGUMENT = re.compile(r"<(content|diff)>(.*)</\1>|<(\w+)>(.*?)</\3>", re.DOTALL)
_PATH = re.compile(r"<path>(.*?)</path>")

RESULT_HEADING = re.compile(r"\[(\w+)(?:\]| (?:for|to|in)\b.*?\]) Result:\s*", re.DOTALL)


def split_calls(reply: str) -> tuple[str, list[tuple[str, dict[str, Any]]]]:
    """What a reply says, and the tool and arguments of each call in it."""
    pieces = _CALL.split(reply)
    calls = zip(pieces[1::3], map(_arguments, pieces[2::3]), strict=True)
    return "".join(pieces[::3]), list(calls)


def _arguments(body: str) -> dict[str, Any]:
    arguments = {
        found[1] or found[3]: (found[2] or found[4] or "").removeprefix("\n")
        for found in _ARGUMENT.finditer(body)
    }
    if path := _PATH.search(arguments.get("args", "")):
        arguments["path"] = path[1]
    return arguments
