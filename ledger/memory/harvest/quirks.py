"""Surprises in the shell and in a host's own tools."""

import re
from collections.abc import Iterator
from typing import Any

from ledger.memory.harvest.call_sequence import ObservedCall, RuleMatch
from ledger.memory.harvest.cues import GLOB
from ledger.schemas.facts import Cue
from ledger.sources.decoding import embedded_json

# A subject, text that the output must hold, the complaint, the lesson, and its cue.
_SHELL_QUIRKS = (
    (
        "unmatched-glob",
        "no matches found",
        r"^(?:zsh|\(eval\)):(?:\d+:)? no matches found: ",
        "The shell is zsh, where a glob that matches nothing aborts the command: quote arguments "
        "that hold `*`, `?` or `[`, and look for files with `find`.",
        Cue("command", ("*", GLOB)),
    ),
    (
        "status-variable",
        "read-only variable",
        r"^(?:zsh|\(eval\)):(?:\d+:)? read-only variable: status",
        "The shell is zsh, where `status` is read-only: give the variable another name.",
        Cue("error", ("read-only variable: status",)),
    ),
    (
        "leading-equals",
        "= not found",
        r"^(?:zsh|\(eval\)):(?:\d+:)? =+ not found",
        "The shell is zsh, which expands a word that starts with `=`: quote it, as in "
        "`echo '==='`.",
        Cue("error", ("= not found",)),
    ),
    (
        "bsd-sed",
        "sed: 1:",
        r"^sed: 1: .*(?:invalid command code|undefined label|extra characters at|expects \\)",
        "`sed` is the BSD one here: edit in place with `sed -i ''`.",
        Cue("command", ("sed", "-i", "!")),
    ),
    (
        "plain-sh",
        "source: not found",
        r"sh: \d+: source: not found",
        "The shell is plain `sh`, which has no `source`: use `.` instead.",
        Cue("command", ("source",)),
    ),
)
_PLUGGED_IN = r"^mcp[_:.]|__|\w[.:/]\w"
_IDENTIFIER = r"[\w:.-]{1,80}"


def in_shell(call: ObservedCall) -> Iterator[RuleMatch]:
    for subject, gate, pattern, text, cue in _SHELL_QUIRKS:
        found = call.complaint(pattern, gate)
        if found and (subject != "bsd-sed" or re.search(r"sed -i (?!''|\"\")", call.turn.target)):
            yield RuleMatch(
                rule="shell-quirk",
                subject=f"shell:{subject}",
                text=text,
                category="tool-quirk",
                weight=0.5,
                quotes=[call.quote(found)],
                cues=(cue,),
            )
    line = call.turn.target
    if "!=" in line and "\\!" not in line and (found := call.complaint(r"\\!=", "\\!=")):
        text = (
            "The shell tool can turn `!` into `\\!` even inside quotes, which breaks `!=` in jq "
            "and inline scripts: write `== ... | not`, or put the script in a file."
        )
        yield _of_host("escaped-bang", text, call, found, Cue("command", ("*", "* != *")))
    found = call.complaint(r"\bcd:.*no such file or directory", "cd:")
    if found and _lost_its_place(call):
        text = (
            "The shell stays in the folder of the last `cd`, so a relative `cd` fails the second "
            "time: use absolute paths."
        )
        cue = Cue("command", ("cd", "!/*", "!~*", "!$*"))
        yield _of_host("folder-persists", text, call, found, cue)


def _of_host(
    subject: str, text: str, call: ObservedCall, found: re.Match[str], cue: Cue
) -> RuleMatch:
    return RuleMatch(
        rule="tool-quirk",
        subject=f"tool:{subject}",
        text=text,
        category="tool-quirk",
        # Which tools a project has plugged in is that project's business.
        in_repo=bool(re.search(_PLUGGED_IN, call.turn.tool)),
        for_agent=True,
        weight=0.55,
        quotes=[call.quote(found)],
        cues=(cue,),
    )


def _lost_its_place(call: ObservedCall) -> bool:
    """Whether a `cd` failed for a folder that an earlier call had already entered."""
    targets = [step.words[-1] for step in call.steps if step.words[0] == "cd"]
    if not targets or targets[0][:1] in "/~$":
        return False
    return f"/{targets[0].strip('/')}/" in f"/{call.trail.relative(call.turn.cwd or '')}/"


def in_tool(call: ObservedCall) -> Iterator[RuleMatch]:
    """A tool rejected an argument, and took the call once that argument was put right."""
    tool = call.turn.tool
    retries = [
        later
        for later in call.following()
        if later.turn.tool == tool and later.turn.outcome == "ok"
    ]
    if not re.fullmatch(_IDENTIFIER, tool):
        return
    found = call.complaint(r"unexpected parameter `(\w{1,40})`", "unexpected parameter")
    if found and (found[1] in _arguments(call) or call.turn.target):
        text = f"The `{tool}` tool has no `{found[1]}` parameter."
        yield _of_host(f"{tool}:{found[1]}", text, call, found, Cue("error", (found[0],)))
    elif retries and any(word in call.lowered for word in ("expect", "invalid", "uuid", "must be")):
        yield from _wrong_kind(call, retries[0])
    elif call.turn.action in ("delegate", "other"):
        yield from _wrong_name(call, retries)


def _arguments(call: ObservedCall) -> dict[str, Any]:
    arguments = embedded_json(call.turn.input)
    return arguments if isinstance(arguments, dict) else {}


def _kind(value: object) -> str:
    if isinstance(value, str):
        is_uuid = re.fullmatch(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", value)
        return "a UUID" if is_uuid else "a string"
    kinds = {bool: "a boolean", list: "an array", dict: "an object", type(None): "null"}
    return kinds.get(type(value), "a number")


def _wrong_kind(call: ObservedCall, retry: ObservedCall) -> Iterator[RuleMatch]:
    tool, right = call.turn.tool, _arguments(retry)
    for name, value in _arguments(call).items():
        changed = name.isidentifier() and name in right and _kind(right[name]) != _kind(value)
        if changed and (found := call.complaint(rf"\b{name}\b", name.lower())):
            text = f"The `{tool}` tool needs `{name}` as {_kind(right[name])}."
            yield _of_host(f"{tool}:{name}", text, call, found, Cue("error", (tool, name)))


def _wrong_name(call: ObservedCall, retries: list[ObservedCall]) -> Iterator[RuleMatch]:
    """A subagent or skill was asked for that does not exist, or answers only to its full name."""
    pattern = rf"(agent type) '({_IDENTIFIER})' not found|unknown (skill|agent): ({_IDENTIFIER})"
    found = call.complaint(pattern, "not found", "unknown ")
    if not found or (wrong := found[2] or found[4]) not in _arguments(call).values():
        return
    rights = [
        value
        for retry in retries
        for value in _arguments(retry).values()
        if isinstance(value, str)
        and re.fullmatch(_IDENTIFIER, value)
        and value.rpartition(":")[2] == wrong.rpartition(":")[2]
    ]
    if wrong in rights:
        return
    text = f"There is no {(found[1] or found[3]).lower()} `{wrong}`"
    yield RuleMatch(
        rule="tool-quirk",
        subject=f"tool:{call.turn.tool}:{wrong}",
        text=f"{text}; ask for `{rights[0]}`." if rights else f"{text} here.",
        category="tool-quirk",
        for_agent=True,
        weight=0.5 if rights else 0.4,
        quotes=[call.quote(found)],
        cues=(Cue("error", (found[0],)),),
    )
