"""What a conversation's calls say of its state: what still fails, and what is still to do."""

import re
from collections.abc import Sequence

from msgspec import Struct

from ledger.codebase import shell
from ledger.schemas.conversations import ToolCalled
from ledger.sources.decoding import embedded_object
from ledger.sources.text import ERROR_WORDS
from ledger.text.formats import one_line

TASK_LIST_TOOLS = ("TodoWrite", "todowrite", "todo_write", "write_todos", "todo", "update_plan")
TASK_TOOLS = ("TaskCreate", "TaskUpdate")
TOOLS_WITH_STATE = (*TASK_LIST_TOOLS, *TASK_TOOLS, "ExitPlanMode")
"""Their arguments are read, and no other tool's."""
ERROR_LINES = 3
LINE_CHARS = 200

_LOOKS = """
    [ [[ awk cat cd column command cut date diff du echo export false fd file find grep head jq kill
    less ls lsof nl pgrep pkill printf ps pwd rg sed set sleep sort source stat tail tee test tr
    tree true type uniq wc which xargs
"""
_GIT_LOOKS = (
    "blame branch cat-file config diff grep log ls-files ls-tree remote rev-parse show status"
)
_CHECKS = {
    "test": r"(?:py)?tests?|nextest|r?spec|jest|vitest|phpunit|unittest|tox|e2e",
    "lint": r"\w*lint|ruff|clippy|vet|biome|rubocop",
    "types": r"tsc|mypy|pyright|typecheck",
    "build": r"build|compile",
    "check": r"check|verify|validate",
}
_PRINTED_FAILURE = re.compile(
    r"(?m)^\W{0,8}(?:FAIL(?:ED)?\b|panic: |Traceback \(most|error(?:\[\w+\])?: |npm (?:ERR!|error))"
    r"|(?<![\w.])[1-9]\d* (?:failed|failing)\b|\berror TS\d+"
    r"|\bFound [1-9]\d* errors?\b(?! \(\d+ fixed, 0)"
)
_COMMITTED = re.compile(r"(?m)^\[(\S+)(?: \(root-commit\))? ([0-9a-f]{7,40})\] (.+)")
_COMMITTING = re.compile(r"""git commit\b.*? -a?m ["'](?:\$\(cat <<\S+\s+)?(.+?)(?:"|'?$)""", re.M)


class Attempt(Struct, frozen=True):
    """What a call tried, so that a retry in other words is known as one.

    `paths` are what a check was limited to.
    """

    job: str
    is_check: bool = False
    paths: frozenset[str] = frozenset()

    def settles(self, earlier: "Attempt") -> bool:
        is_elsewhere = (
            self.paths
            and earlier.paths
            and not any(
                one.startswith(other) or other.startswith(one)
                for one in self.paths
                for other in earlier.paths
            )
        )
        return self.job == earlier.job and not is_elsewhere


def attempts(call: ToolCalled) -> list[Attempt]:
    """None for a call that only looks around: finding nothing is no failure of the work."""
    if call.action == "edit":
        return [Attempt(f"edit {call.target}")]
    if call.action != "run":
        return [] if call.action in ("read", "search", "fetch") else [Attempt(call.tool)]
    return [found for command in shell.split(call.target) if (found := _attempt(command))]


def has_failed(call: ToolCalled) -> bool:
    """A pipe hides a check's exit code, so what it printed counts too."""
    if call.outcome != "ok" or call.action != "run":
        return call.outcome == "failed"
    is_hidden = "|" in call.target or ";" in call.target or call.exit_code is None
    printed = is_hidden and _PRINTED_FAILURE.search(call.output)
    return bool(printed) and any(attempt.is_check for attempt in attempts(call))


def open_failures(calls: Sequence[ToolCalled]) -> list[ToolCalled]:
    """The failed calls that nothing later has tried again, the latest first."""
    found, later = [], set[Attempt]()
    for call in reversed(calls):
        if call.outcome not in ("ok", "failed"):
            continue
        tried = attempts(call)
        checks = [attempt for attempt in tried if attempt.is_check]
        is_retried = any(new.settles(old) for old in checks or tried for new in later)
        if tried and not is_retried and has_failed(call):
            found.append(call)
        later.update(tried)
    return found


def last_checks(calls: Sequence[ToolCalled]) -> list[ToolCalled]:
    """The latest run of each kind of check, such as tests or a linter, the latest first."""
    found, seen = [], set[str]()
    for call in reversed(calls):
        tried = attempts(call) if call.outcome in ("ok", "failed") else []
        if jobs := {attempt.job for attempt in tried if attempt.is_check} - seen:
            found.append(call)
            seen |= jobs
    return found


def open_tasks(calls: Sequence[ToolCalled]) -> list[tuple[ToolCalled, str]]:
    """What the agent's own task list has not ticked off, each with the call that listed it."""
    tasks: dict[str, tuple[ToolCalled, str]] = {}
    for call in calls:
        if call.tool not in (*TASK_LIST_TOOLS, *TASK_TOOLS) or call.outcome == "failed":
            continue
        arguments = embedded_object(call.input)
        if isinstance(listed := arguments.get("todos", arguments.get("plan")), list):
            names = filter(None, map(_open_task, listed))
            tasks = {name: (call, name) for name in names}
        elif call.tool == "TaskCreate" and (number := re.search(r"#(\w+)", call.output)):
            tasks[number[1]] = call, str(arguments.get("subject") or "")
        elif arguments.get("status") in ("completed", "deleted"):
            tasks.pop(str(arguments.get("taskId")), None)
    return list(tasks.values())


def commits_made(call: ToolCalled) -> list[tuple[str, str, str]]:
    """The branch, id and subject of each commit that git reported to it."""
    return _COMMITTED.findall(call.output) if "commit" in call.target else []


def files_removed(call: ToolCalled) -> list[str]:
    """The paths that it gave to `rm` or `git rm`, as they were typed."""
    is_removal = (call.action, call.outcome) == ("run", "ok") and "rm " in call.target
    commands = shell.split(call.target) if is_removal else []
    removals = (
        each.words for each in commands if "rm" in each.words[: 1 + (each.program == "git")]
    )
    given = (words[words.index("rm") + 1 :] for words in removals if "--cached" not in words)
    return [word for words in given for word in words if not word.startswith("-")]


def commit_begun(call: ToolCalled) -> str:
    """The subject of a commit whose result the record does not hold, if it is one."""
    begun = _COMMITTING.search(call.target) if call.outcome == "pending" else None
    return begun[1] if begun else ""


def telling_lines(output: str, failed: bool) -> list[str]:
    """What a call's output comes to: its first errors, and how it ended."""
    lines = [line.strip() for line in output.splitlines() if line and not line.isspace()]
    errors: dict[str, None] = {}
    lowered = output.lower()
    # A pipe hides the exit code, so a command that succeeded may report errors too.
    if words := [word for word in ERROR_WORDS if word in lowered]:
        marked = filter(_PRINTED_FAILURE.search, lines) if failed else ()
        worded = (line for line in lines if any(map(line.lower().__contains__, words)))
        for line in (line for found in (marked, worded) for line in found):
            errors[line] = None
            if len(errors) == ERROR_LINES:
                break
    opening = lines[:2] if failed and not errors else []
    return [one_line(line, LINE_CHARS) for line in dict.fromkeys([*opening, *errors, *lines[-1:]])]


def _attempt(command: shell.Command) -> Attempt | None:
    operands = [word for word in command.words[1:] if not word.startswith("-")]
    first = operands[0] if operands else ""
    if command.program in _LOOKS.split() or (
        command.program == "git" and first in _GIT_LOOKS.split()
    ):
        return None
    names = [command.program, *(word for word in operands[:4] if re.fullmatch(r"[\w:-]+", word))]
    for job, pattern in _CHECKS.items() if command.program not in ("git", "gh") else ():
        if re.search(rf"\b(?:{pattern})\b", " ".join(names)):
            paths = {
                w.removeprefix("./").rstrip("./").partition("::")[0] for w in operands if "/" in w
            }
            return Attempt(job, True, frozenset(paths))
    return Attempt(" ".join(names[:2]))


def _open_task(task: object) -> str:
    if not isinstance(task, dict) or task.get("status") not in ("pending", "in_progress"):
        return ""
    return str(task.get("content") or task.get("step") or task.get("description") or "")
