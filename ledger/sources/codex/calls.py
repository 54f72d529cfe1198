"""Puts each of a Codex thread's tool calls on record once.

A call can be in a rollout three ways: as the model's request and its output, as a line of a script
that the `exec` tool ran, and as Codex's own report. A report is believed over the others.
"""

import posixpath
import re
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ledger.schemas.conversations import Outcome
from ledger.sources import keys
from ledger.sources.codex.lines import RolloutPayload
from ledger.sources.codex.results import CallReport, parse_result
from ledger.sources.codex.scripts import ScriptCall, script_calls
from ledger.sources.decoding import embedded_json, text_of
from ledger.sources.tools import Call, Result, describe, failure_outcome
from ledger.sources.transcript import Transcript
from ledger.text.values import nested

REQUESTS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
HOSTED_REQUESTS = ("web_search_call", "image_generation_call")

_SCRIPT_HEADER = re.compile(
    r"Script (?P<state>\w+)(?: with cell ID (?P<cell>\S+))?.*\n(?:Wall time.*\n)?Output:\n?"
)
_SCRIPT_ERROR = "Script error:\n"
_JAVASCRIPT_ERROR = re.compile(r"\w*Error: ")
_SHELL_TOOLS = ("exec_command", "shell_command", "shell")
_REPORTED_TOOLS = (*_SHELL_TOOLS, "apply_patch", "view_image", "web.run", "mcp__")


class _Script(Struct):
    """`printed` has a block for each value that it printed."""

    call: Call
    steps: list[ScriptCall]
    reports: list[CallReport] = []
    printed: list[str] = []


class Calls:
    """`reporting`: this thread's commands are reported, so a script need not be trusted."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.reporting = False
        self.cwd: str | None = None
        self._requests: dict[str | None, Call] = {}
        self._reported: set[str] = set()
        self._scripts: dict[str | None, _Script] = {}
        self._cells: dict[str, _Script] = {}
        self._running: dict[str, tuple[Call, list[str]]] = {}
        self._unreported: list[Call] = []

    def request(self, item: RolloutPayload, time: datetime | None, line: int) -> Call:
        transcript, call_id = self.transcript, item.call_id or item.id
        arguments = item.arguments or item.input or item.action
        tool = item.name or item.type.removesuffix("_call")
        if (item.namespace or "").startswith("mcp__"):
            tool = f"{(item.namespace or '').rstrip('_')}__{tool.lstrip('_')}"
        if tool == "exec" and isinstance(arguments, str):
            # An id that recurs is told apart by its line.
            key = transcript.call_key(call_id) or self._key(f"{call_id}:{line}")
            call = Call(key, tool, arguments, time, self.cwd, line, call_id)
            steps = [replace(s, tool=_tool_name(s.tool)) for s in script_calls(arguments)]
            self._scripts[call_id] = _Script(call, steps)
            return call
        arguments = embedded_json(arguments)
        key, cwd = transcript.call_key(call_id), self._folder(arguments)
        call = self._requests[call_id] = Call(key, tool, arguments, time, cwd, line, call_id)
        transcript.call(call)
        if item.type in HOSTED_REQUESTS and transcript.waiting(call_id):
            transcript.finish(call, Result("", "failed" if item.status == "failed" else "ok"))
        return call

    def output(self, item: RolloutPayload, time: datetime | None) -> Call | None:
        """Returns the request that it answers, unless that is a script."""
        if script := self._scripts.pop(item.call_id, None):
            self._continue(script, item.output, time)
            return None
        # Codex hands the model a goal or a notification as the output of no call, or a second one.
        if item.name and item.call_id not in self._requests:
            return None
        call = self.transcript.waiting(item.call_id)
        if call is None or call.key in self._reported:
            return call
        cell = str(describe(call.tool, call.arguments)[2].get("cell_id"))
        if call.tool == "wait" and cell in self._cells:
            self.transcript.finish(call, Result("", time=time))
            self._continue(self._cells.pop(cell), item.output, time)
        else:
            self._finish(call, *parse_result(item.output), time)
        return call

    def report(self, report: CallReport, time: datetime | None, line: int) -> None:
        call = self._requests.get(report.id)
        if call is None and report.tool == "exec_command":
            # A command that outlived its script keeps the key that it was first stored under.
            call = next((c for c in self._unreported if _is_report_of(report, c)), None)
            self._unreported = [other for other in self._unreported if other is not call]
        if call is None:
            scripts = [*self._scripts.values(), *self._cells.values()]
            if not scripts and (report.tool == "web.run" or not self.reporting):
                return  # The request follows, or is a reviewer's and in its own rollout.
            for script in scripts:
                script.reports.append(report)
            key, cwd = self._key(report.id or f":{line}"), report.cwd or self.cwd
            call = Call(key, report.tool, report.arguments, time, cwd, line, report.id)
        elif report.tool.startswith("mcp__"):
            call.tool = report.tool
        elif report.tool != "exec_command":
            return  # Its output says as much.
        self._reported.add(call.key)
        self.transcript.finish(call, report.result)

    def end_turn(self) -> None:
        """A script with no output by now will get none."""
        for script in self._scripts.values():
            self._settle(script, "cancelled", "", None)
        self._scripts.clear()

    def close(self) -> None:
        for script in (*self._scripts.values(), *self._cells.values()):
            self._settle(script, "pending", "", None)
        for process in list(self._running):
            self._leave_running(process)

    def _continue(self, script: _Script, output: Any, time: datetime | None) -> None:
        first, *blocks = map(text_of, output if isinstance(output, list) and output else [output])
        header = _SCRIPT_HEADER.match(first)
        rest = first[header.end() :] if header else first
        blocks = [rest, *blocks] if rest else blocks
        state = header["state"] if header else ""
        if header and header["cell"]:
            script.printed += blocks
            self._cells[header["cell"]] = script
        elif state == "completed" or (not header and parse_result(first)[0].outcome == "ok"):
            script.printed += blocks
            self._settle(script, "ok", "", time)
        else:
            before, _, error = (blocks.pop() if blocks else "").rpartition(_SCRIPT_ERROR)
            script.printed += [*blocks, before] if before else blocks
            outcome: Outcome = "cancelled" if state == "terminated" else failure_outcome(error)
            self._settle(script, outcome, error, time)

    def _settle(self, script: _Script, outcome: Outcome, error: str, time: datetime | None) -> None:
        """Adds the calls of an ended script that were not reported."""
        calls = [self._step_call(script, index) for index in range(len(script.steps))]
        left = _unreported(calls, script.reports)
        if outcome != "ok":
            culprit = _culprit(calls, left, error)
            left = [index for index in left if culprit is not None and index < culprit]
            if culprit is not None or not script.reports:
                stopped = script.call if culprit is None else calls[culprit]
                self.transcript.finish(stopped, Result(error, outcome, time=time))
        elif not (calls or script.reports):
            self.transcript.finish(script.call, Result("\n".join(script.printed), time=time))
        printed = _shares(script.printed, len(calls))
        for index in left:
            call, step = calls[index], script.steps[index]
            if self.reporting and _would_be_reported(step, call):
                continue
            if call.tool == "exec":
                self.transcript.unreadable("a script that computes its calls", call.line)
            self._finish_step(call, printed[index], "\n".join(script.printed) * (index == left[0]))

    def _step_call(self, script: _Script, index: int) -> Call:
        """It stands as the script itself if what it acts on is computed."""
        step, call = script.steps[index], script.call
        call = replace(call, key=f"{call.key}#{index}") if index else call
        action, target, _ = describe(step.tool, step.arguments)
        if action in ("run", "edit", "read") and not target:
            return call
        cwd = self._folder(step.arguments)
        return replace(call, tool=step.tool, arguments=step.arguments, cwd=cwd)

    def _finish_step(self, call: Call, printed: str | None, unshared: str) -> None:
        """A script often prints a command's output and not its exit code."""
        result, process = parse_result(unshared if printed is None else printed, printed=True)
        if call.tool in (*_SHELL_TOOLS, "exec"):
            if self.reporting and result.exit_code is None:
                self._unreported.append(call)
                result.outcome, process = "pending", None
            elif printed is None:
                result, process = Result(unshared, "pending"), None
            elif process:
                self._unreported.append(call)
        self._finish(call, result, process, None)

    def _finish(
        self, call: Call, result: Result, process: str | None, time: datetime | None
    ) -> None:
        """A slow command answers in pieces, through later polls. It gets them all, and the exit."""
        result.time = time
        pieces = [result.output]
        if call.tool == "write_stdin":
            polled = str(describe(call.tool, call.arguments)[2].get("session_id"))
            if polled in self._running and (process or result.exit_code is not None):
                self.transcript.finish(call, Result(result.output, time=time))
                call, pieces = self._running.pop(polled)
                pieces.append(result.output)
                result.duration_ms = None
            elif self.reporting:  # How the command ended is in its own report.
                result, process = Result(result.output, time=time), None
        if call.key in self._reported:
            return
        if not process:
            result.output = "".join(pieces)
            self.transcript.finish(call, result)
            return
        if process in self._running:  # Its id has been given to another.
            self._leave_running(process)
        self._running[process] = call, pieces

    def _leave_running(self, process: str) -> None:
        call, pieces = self._running.pop(process)
        if call.key not in self._reported:
            self.transcript.finish(call, Result("".join(pieces), "pending"))

    def _folder(self, arguments: Any) -> str | None:
        workdir = nested(arguments, "workdir")
        return posixpath.join(self.cwd or "", workdir) if isinstance(workdir, str) else self.cwd

    def _key(self, source_id: str) -> str:
        return keys.call_key(self.transcript.source, self.transcript.session, source_id)


def _tool_name(name: str) -> str:
    """A script's name for a tool has its namespace in front. Hooks are told it without."""
    if name.startswith("mcp__"):
        return name
    return "web.run" if name == "web__run" else name.rpartition("__")[2]


def _is_report_of(report: CallReport, call: Call) -> bool:
    target = describe(call.tool, call.arguments)[1]
    if report.tool == "exec_command":
        return call.tool in _SHELL_TOOLS and target == describe(report.tool, report.arguments)[1]
    if report.tool == "apply_patch":
        return call.tool == report.tool and f"{posixpath.basename(target)}\n" in report.arguments
    # A server's name is spelt differently in scripts.
    return call.tool == report.tool or (call.tool[:5] == report.tool[:5] == "mcp__")


def _unreported(calls: list[Call], reports: list[CallReport]) -> list[int]:
    """The indexes of the calls that no report accounts for."""
    left, unclaimed = list(range(len(calls))), False
    for report in reports:
        index = next((index for index in left if _is_report_of(report, calls[index])), None)
        if index is None:
            unclaimed = True
        else:
            left.remove(index)
    return [index for index in left if not (unclaimed and calls[index].tool == "exec")]


def _culprit(calls: list[Call], left: list[int], error: str) -> int | None:
    """The call at which a script stopped, where the error shows that."""
    if _JAVASCRIPT_ERROR.match(error):
        return None
    named = next((index for index in left if calls[index].tool in error), None)
    return left[0] if named is None and len(calls) == len(left) == 1 else named


def _would_be_reported(step: ScriptCall, call: Call) -> bool:
    """Whether the want of a report means that the call was not made, or is still to be reported."""
    if step.tool in _SHELL_TOOLS:
        return step.conditional or call.tool == "exec"
    return step.conditional and step.tool.startswith(_REPORTED_TOOLS)


def _shares(printed: list[str], count: int) -> list[str | None]:
    """What a script printed for each of its calls, where that can be told."""
    if count == 1:
        return ["\n".join(printed)]
    return [*printed] if len(printed) == count else [None] * count
