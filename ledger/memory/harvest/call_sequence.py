"""A conversation's tool calls as the rules see them, and what a rule reports."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeGuard

from msgspec import Struct

from ledger.codebase import programs
from ledger.codebase.shell import Command, split
from ledger.schemas.base import Evidence
from ledger.schemas.conversations import ToolCalled
from ledger.schemas.facts import Category, Cue, Origin
from ledger.sources.records import Conversation, Turn
from ledger.sources.repos.checkouts import slashed, windows_folder
from ledger.sources.repos.places import absolute

FIX_WINDOW_CALLS = 8
"""A later success counts as the fix of a failure only within this many calls."""

DOUBT_WINDOW_CALLS = 400
"""A lesson is dropped if a call this near shows it to be untrue."""

REACH_CALLS = DOUBT_WINDOW_CALLS + 2 * FIX_WINDOW_CALLS
"""No rule looks further than this from the call that it judges. Resuming a harvest relies on it."""

ERROR_EDGE_CHARS = 1200
"""Programs complain of how they were called at the start or the end of their output."""

MAX_QUOTE_CHARS = 240
MAX_FRAGMENT_CHARS = 120

_COMPLAINTS = (
    "not found", "unknown ", "unrecognized ", "no such ", "invalid ", "illegal ", "usage:",
    "missing ", "error", "no rule ", "no matches ", "no module ", "not a git ", "could not ",
    "does not ", "accepts ", "bad ", "not defined", "no task ", "refused", "not set",
)  # fmt: skip
_FAILURE_SIGNS = (
    "error:", "error ", "err!", "err_", "fatal:", "not found", "usage:", "no such ", "unknown ",
    "unrecognized ", "invalid option", "illegal option", "no module ", "make: ***", "build fail",
    "traceback ", "could not ", "missing script",
)  # fmt: skip
_PARTICULAR = (
    r"""(?:^|[\s='":])(?:/(?!/)|~|\.\./|[A-Za-z]:[\\/])|[$`\n\\]|REDACTED|worktrees/"""
    r"|\b(?=[a-f]*\d)[0-9a-f]{7,}\b"
)


class RuleMatch(Struct, kw_only=True):
    """What a rule saw. It holds in the repo, for the agent, for both, or anywhere.

    What `is_general` holds anywhere if it was said outside any repo.
    """

    rule: str
    subject: str
    text: str
    quotes: list[tuple[Turn, str]]
    weight: float
    category: Category = "pitfall"
    origin: Origin = "rule"
    in_repo: bool = True
    for_agent: bool = False
    is_general: bool = False
    cues: tuple[Cue, ...] = ()

    def evidence(self) -> tuple[Evidence, ...]:
        return tuple(
            Evidence(turn.key, quote[:MAX_QUOTE_CHARS]) for turn, quote in self.quotes if turn.key
        )


def culprit(complaint: re.Match[str]) -> str:
    """The word that a complaint names: its last group that matched."""
    return complaint[complaint.lastindex or 0].rstrip(":")


class ShellStep:
    """One command of a shell call. `folder` is within the repo, or None if it ran elsewhere.

    `words` are the real program and its arguments, from `start` on: past a launcher such as `npx`.
    """

    def __init__(self, call: "ObservedCall", command: Command, folder: str | None) -> None:
        self.call = call
        self.command = command
        self.folder = folder
        self.status_hidden = False
        self.start = programs.launched(command.words)
        self.words = command.words[self.start :]

    @cached_property
    def name(self) -> list[str]:
        return programs.name(self.words)

    @property
    def full_name(self) -> list[str]:
        """The name as it was called, launcher included."""
        return self.command.words[: self.start + 1] + self.name[1:]

    @property
    def worked(self) -> bool:
        """The call succeeded, and if a pipe or `;` hid this command's status, nothing complains."""
        turn = self.call.turn
        return turn.outcome == "ok" and not (self.status_hidden and self.call.looks_failed)

    @property
    def quote(self) -> tuple[Turn, str]:
        turn, typed = self.call.turn, str(self.command)
        return turn, typed if typed in turn.target else turn.target


class ObservedCall:
    """One tool call. What is costly to work out is worked out when a rule asks for it."""

    def __init__(self, trail: "CallSequence", index: int, turn: ToolCalled) -> None:
        self.trail = trail
        self.index = index
        self.turn = turn

    @cached_property
    def steps(self) -> list[ShellStep]:
        steps: list[ShellStep] = []
        folder = self.turn.cwd or self.trail.start
        for command in split(self.turn.target) if self.turn.action == "run" else ():
            steps.append(ShellStep(self, command, self.trail.folder(folder)))
            if command.program in ("cd", "pushd"):
                target = command.words[-1] if len(command.words) > 1 else "~"
                lost = target[:1] in "~$-" and not target.startswith("~/")
                folder = "/" if lost else absolute(target.replace("\\", "/"), slashed(folder))
        # One of Codex's scripts may print a command's output without its exit code.
        hidden = self.turn.tool == "exec_command" and self.turn.exit_code is None
        for step in reversed(steps):
            hidden = hidden or (step is not steps[-1] and step.command.then != "&&")
            step.status_hidden = hidden
        return steps

    @cached_property
    def edges(self) -> str:
        """The start and the end of the output."""
        output = self.turn.output
        if len(output) <= 2 * ERROR_EDGE_CHARS:
            return output
        return f"{output[:ERROR_EDGE_CHARS]}\n{output[-ERROR_EDGE_CHARS:]}"

    @cached_property
    def lowered(self) -> str:
        return self.edges.lower()

    @cached_property
    def looks_failed(self) -> bool:
        """Whether the output reads as a failure, whatever the exit status was."""
        return (
            any(sign in self.lowered for sign in _FAILURE_SIGNS)
            or "FAIL" in self.edges
            or (" failed" in self.lowered and " 0 failed" not in self.lowered)
        )

    def complaint(self, pattern: str, *gates: str) -> re.Match[str] | None:
        """The first match in the output. `gates` save compiling: it must hold one of them."""
        if not gates or any(gate in self.lowered for gate in gates):
            return re.search(pattern, self.edges, re.MULTILINE | re.IGNORECASE)
        return None

    def quote(self, found: re.Match[str]) -> tuple[Turn, str]:
        """The line of output that a complaint starts in."""
        start = max(self.edges.rfind("\n", 0, found.start()) + 1, found.start() - 80)
        return self.turn, self.edges[start:].partition("\n")[0].strip()

    def following(self, limit: int = FIX_WINDOW_CALLS) -> list["ObservedCall"]:
        start = self.index + 1
        return self.trail.calls[start : start + limit]

    def fix(
        self, fits: Callable[[ShellStep], bool], limit: int = FIX_WINDOW_CALLS, holding: str = ""
    ) -> ShellStep | None:
        """The first later command that `fits` and worked. `holding` is text that it must have."""
        for call in self.following(limit):
            if call.turn.outcome == "ok" and holding in call.turn.target:
                for step in call.steps:
                    if fits(step) and step.worked:
                        return step
        return None

    def nearby(self) -> list["ObservedCall"]:
        start = max(0, self.index - DOUBT_WINDOW_CALLS)
        return self.trail.calls[start : self.index] + self.following(DOUBT_WINDOW_CALLS)

    def ever_works(self, fits: Callable[[ShellStep], bool], holding: str) -> ShellStep | None:
        """A much later success, which shows that a failure was of the moment."""
        return self.fix(fits, DOUBT_WINDOW_CALLS, holding)

    def until(self, step: ShellStep) -> list["ObservedCall"]:
        """The calls after this one and before the one that ran `step`."""
        return self.trail.calls[self.index + 1 : step.call.index]


def has_run(turn: Turn) -> TypeGuard[ToolCalled]:
    return isinstance(turn, ToolCalled) and turn.outcome in ("ok", "failed")


class CallSequence:
    """The calls that ran, in order. `root` is the repo's top, and `start` where the shell began."""

    def __init__(self, conversation: Conversation) -> None:
        self.branch = conversation.session.branch
        ran = filter(has_run, conversation.turns)
        self.calls = [ObservedCall(self, index, turn) for index, turn in enumerate(ran)]
        self.start = slashed(conversation.session.cwd or self._usual_folder()).rstrip("/")
        self.root = slashed(conversation.session.root or self.start).rstrip("/")

    def _usual_folder(self) -> str:
        """Where most commands ran, for a source that does not say where the session began."""
        folders: Counter[str] = Counter()
        for call in self.calls:
            moved = re.match(r"cd (/[\w./-]+)", call.turn.target)
            folder = moved[1] if moved else call.turn.cwd or ""
            if folder.startswith("/") and not folder.startswith("/tmp/"):
                folders[folder] += 1
        return max(folders, key=folders.__getitem__, default="/(unknown)")

    def relative(self, path: str) -> str | None:
        """A path as seen from the repo's top, which is ``. None if it lies outside."""
        path = absolute(slashed(path).replace("\\", "/"), self.start)
        root = posixpath.normpath(self.root)
        if path[1:2] == ":" or root[1:2] == ":":  # One folder there has many spellings.
            whole, top = windows_folder(path) or path, windows_folder(root) or root
        else:
            whole, top = path, root
        if not f"{whole}/".startswith(f"{top.rstrip('/')}/"):
            return None
        depth = whole.count("/") - top.rstrip("/").count("/")
        return "/".join(path.rstrip("/").split("/")[-depth:]) if whole != top else ""

    def folder(self, path: str) -> str | None:
        """Like `relative`, but a worktree kept inside the repo is the repo over again."""
        found = "" if path == self.root else self.relative(path)
        return "" if found and "worktrees/" in found else found

    def portable(self, fragment: str) -> bool:
        """Whether a command or path means the same to anyone, in any checkout, on any day."""
        branch = self.branch or ""
        return not (
            len(fragment) > MAX_FRAGMENT_CHARS
            or not fragment.isprintable()
            or re.search(_PARTICULAR, fragment)
            or (not branch.isalpha() and len(branch) > 5 and branch in fragment)
        )

    def shell_failures(self) -> Iterator[ObservedCall]:
        """Shell calls that failed, or that complain behind a pipe which hid their status."""
        for call in self.calls:
            turn = call.turn
            if turn.action != "run":
                continue
            if turn.outcome == "failed":
                yield call
            elif "|" in turn.target or ";" in turn.target or "\n" in turn.target:
                opening = turn.output[:MAX_QUOTE_CHARS].lower()
                if any(word in opening for word in _COMPLAINTS):
                    yield call
