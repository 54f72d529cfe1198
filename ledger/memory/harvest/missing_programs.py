"""Programs that are not installed or not the project's own, and those that ran instead."""

import re

from ledger.codebase.programs import base, vocabulary
from ledger.memory.harvest.call_sequence import ObservedCall, RuleMatch, ShellStep, culprit
from ledger.schemas.facts import Cue

# When one of these is not found, the command itself has spoilt the PATH.
_ALWAYS_INSTALLED = vocabulary("cat cut find grep head ls mkdir rm sed sort tail tr wc")

_NO_PROGRAM = (
    r"command not found: ([\w.+-]{1,30})\s*$|(?:^|: )([\w.+-]{1,30}): (?:command )?not found\s*$"
    r"|'([\w.+-]{1,30})' is not recognized as|failed to spawn: `([\w.+-]{1,30})`"
    r"|: No module named ([\w.]{1,30})\s*$"
)
_WRONG_PROGRAM = (
    r'unsupported url type "(?:workspace|catalog):|is configured to use \w+|use "\w+ install" for'
    r"|externally-managed-environment|\./\w+: permission denied|permission denied: \./\w+$"
)


def find(call: ObservedCall) -> list[RuleMatch]:
    finding = _missing_program(call) or _wrong_program(call)
    return [finding] if finding else []


def _missing_program(call: ObservedCall) -> RuleMatch | None:
    found = call.complaint(_NO_PROGRAM, "not found", "not recognized", "spawn", "no module")
    if not found:
        return None
    program = culprit(found)
    step = next((s for s in call.steps if program in s.command.words[: s.start + 1]), None)
    if not step or program in _ALWAYS_INSTALLED:
        return _missing_wrapper(call, found)
    at = step.command.words.index(program)
    head, rest = step.command.words[: at + 1], step.command.words[at + 1 :]
    if call.ever_works(lambda later: later.command.words[: at + 1] == head, program):
        return None
    fix = call.fix(lambda later: bool(_replacement(later, program, rest)))
    wrong, right = " ".join(head), _replacement(fix, program, rest) if fix else ""
    if not call.trail.portable(wrong):
        return None
    if not call.trail.portable(right):
        fix = None
    fault = "does not run here" if at else "is not on the PATH here"
    return RuleMatch(
        rule="missing-program",
        subject=f"program:{wrong}",
        text=f"`{wrong}` {fault}" + (f"; use `{right}`." if fix else "."),
        weight=0.8 if fix else 0.45,
        quotes=[call.quote(found), *([fix.quote] if fix else [])],
        cues=(Cue("command", tuple(head)),),
    )


def _missing_wrapper(call: ObservedCall, found: re.Match[str]) -> RuleMatch | None:
    program = culprit(found)
    if not any(program in step.command.wrappers for step in call.steps):
        return None
    return RuleMatch(
        rule="missing-program",
        subject=f"program:{program}",
        text=f"`{program}` is not on the PATH here; run the command without it.",
        weight=0.7,
        quotes=[call.quote(found)],
        cues=(Cue("command", (program,)),),
    )


def _wrong_program(call: ObservedCall) -> RuleMatch | None:
    """The program is there, but the project is set up for another, or for another way to run it."""
    gates = ("unsupported url", "configured to", ' install" for', "externally-", "denied")
    found = call.complaint(_WRONG_PROGRAM, *gates)
    steps = [step for step in call.steps if len(step.name) > 1] if found else []
    if not found or len(steps) != 1:
        return None
    words = steps[0].command.words

    def replaces(later: ShellStep) -> bool:
        is_other = later.command.words[0] != words[0]
        return is_other and bool(_replacement(later, base(words[0]), words[1:]))

    fix = call.fix(replaces)
    right = _replacement(fix, base(words[0]), words[1:]) if fix else ""
    if not fix or not call.trail.portable(f"{words[0]} {right}"):
        return None
    return RuleMatch(
        rule="wrong-program",
        subject=f"program:{words[0]}",
        text=f"`{' '.join(steps[0].full_name)}` does not work here; use `{right}`.",
        weight=0.8,
        quotes=[call.quote(found), fix.quote],
        cues=(Cue("command", tuple(steps[0].full_name)),),
    )


def _replacement(step: ShellStep, program: str, arguments: list[str]) -> str:
    """The words that stand where `program` stood, if this is the same job done another way."""
    words = step.command.words
    for at, word in enumerate(words[: step.start + 1]):
        if base(word).rstrip("0123456789.") in (program.rstrip("0123456789."), program + "w"):
            return " ".join(words[: at + 1])
    if "-" in program and words[:2] == program.split("-"):
        return " ".join(words[:2])
    head = words[: -len(arguments)] if arguments else []
    if 0 < len(head) <= 2 and words[len(head) :] == arguments and arguments[0][:2] != "--":
        return "" if head[0] in ("ls", "cat", "echo", "which", "cd") else " ".join(head)
    return ""
