"""Calls that a program rejected for how they were written, and the calls that worked instead."""

import re
from collections.abc import Iterator

from ledger.codebase.programs import GIT_CLIENTS, RUNS_OWN_CODE, base, flag_name, outline
from ledger.memory.harvest import tasks
from ledger.memory.harvest.call_sequence import ObservedCall, RuleMatch, ShellStep, culprit
from ledger.schemas.facts import Cue

MAX_OUTLINE_WORDS = 8
"""In a longer command, a reader cannot see which argument was at fault."""

_QUOTE = r"""[\s:'"`\u2018\u2019]"""
_BAD_FLAG = (
    r"(?:(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|unsupported|bad|no such|found)"
    r" (?:shorthand |command.line )?(?:option|flag|argument|switch|predicate|primary)s?"
    rf"|flag provided but not defined|unknown switch\.\s+switch)"
    rf"{_QUOTE}+(?:-- {_QUOTE}?)?(-{{0,2}}[A-Za-z][\w-]{{0,40}})"
    r'|(?:the "|: |^)(--?[a-z][\w-]{0,40})'
    r'(?:" option does not exist| ?: unknown (?:primary|option))'
)
_BAD_SUBCOMMAND = (
    r"(?:(?:unknown|unrecogni[sz]ed|no such|invalid) (?:sub)?(?:command|choice|lifecycle phase)"
    r"|missing script|script not found|no rule to make target|no task(?: named)?"
    r"|does not contain recipe|know how to build task|task not found|not a valid command)"
    rf"{_QUOTE}+([a-z][\w:-]{{0,40}})"
    rf"|{_QUOTE}([a-z][\w:-]{{0,40}})['\"`] "
    r"(?:is not (?:a \w+ command|defined)|not found|does not exist|could not be found"
    r"|is ambiguous)"
)
_BAD_ARGUMENTS = {
    "got too many arguments": r"accepts (?:at most )?\d arg|too many arg|unexpected (?:extra )?arg"
    r"|extra operand|only one \w+ can be",
    "lacked an argument": r"requires (?:at least|exactly) \d arg|arguments are required"
    r"|required arguments were not|missing (?:required )?(?:argument|operand)",
    "had its arguments in the wrong order": r"must come before|must precede|bad flag .* used after",
}
_SCRIPT = r"(?:\./)?(?:[\w-]+/){0,2}[\w-]{1,30}\.(?:py|sh|rb|pl|php|exs|ps1)"


def find(call: ObservedCall) -> Iterator[RuleMatch]:
    for rule in (
        _unknown_flag,
        _unknown_field,
        _unknown_subcommand,
        _wrong_arguments,
        _no_route,
    ):
        if finding := rule(call):
            yield finding
            return


def _is_stable(step: ShellStep) -> bool:
    """Whether the program is a tool that the project uses, not the one that it is building."""
    program = step.words[0]
    if re.fullmatch(_SCRIPT, program):
        edits = (call.turn for call in step.call.nearby() if call.turn.action == "edit")
        return step.folder is not None and not any(base(program) in edit.target for edit in edits)
    if step.name[:2] in RUNS_OWN_CODE or not re.fullmatch(r"[\w+-]{1,30}", base(program)):
        return False
    installed = "/" not in program or "bin/" in program or base(program) in ("gradlew", "mvnw")
    return installed and not program.startswith("/tmp/")


def _cue(step: ShellStep, *words: str) -> tuple[Cue, ...]:
    called = step.full_name if step.call.trail.portable(" ".join(step.full_name)) else step.name
    return (Cue("command", (*called, *words)),)


def _as_called(step: ShellStep, name: str) -> str:
    """A name such as `rails test`, with the folder that the project keeps the program in."""
    folder = step.words[0].removesuffix(step.name[0])
    return folder + name if step.call.trail.portable(folder) else name


def _flags(step: ShellStep) -> list[str]:
    return [flag_name(word) for word in step.words if re.match(r"--?[A-Za-z][\w-]*(=|$)", word)]


def _blamed_flag(call: ObservedCall) -> tuple[ShellStep, str, re.Match[str]] | None:
    gates = ("option", "flag", "argument", "switch", "predicate", "primary")
    if found := call.complaint(_BAD_FLAG, *gates):
        named = culprit(found)
        holders = [
            (step, flag, found)
            for step in call.steps
            for flag in _flags(step)
            if flag.lstrip("-") == named.lstrip("-")
        ]
        # A wrapper or a hook may stand between the agent and the program that complains.
        holders = [held for held in holders if _speaks_for(held[0])]
        if len(holders) > 1:
            holders = [held for held in holders if held[0].name[0] in call.edges]
        if len(holders) == 1:
            return holders[0]
    # Some programs answer with their usage alone. The retry then shows which flag it was.
    elif found := call.complaint(r"\A(?:exit code \d+\s+)?usage: (\w+)", "usage: "):
        for step in call.steps:
            flags = _flags(step)
            if step.name[0] == found[1] and len(flags) == 1 and flags[0] not in call.turn.output:
                return (step, flags[0], found) if _works_without(step, flags[0]) else None
    return None


def _works_without(step: ShellStep, flag: str) -> bool:
    bare = [word for word in step.words if flag_name(word) != flag]
    return flag not in ("-h", "--help") and bool(step.call.fix(lambda later: later.words == bare))


def _retry(step: ShellStep) -> ShellStep | None:
    return step.call.fix(lambda later: _is_alike(step, later) and "--help" not in later.words)


def _subcommand(step: ShellStep) -> list[str]:
    """For a program that no table knows: its next word, if the usage that it printed has it too."""
    called = " ".join([step.name[0], *step.words[1:2]])
    shown = re.fullmatch(r"\S+ [a-z][a-z-]{1,20}", called) and f" {called} " in step.call.edges
    return step.words[1:2] if shown and len(step.name) == 1 else []


def _is_alike(step: ShellStep, later: ShellStep) -> bool:
    return later.name == step.name and set(_subcommand(step)) <= set(later.words[1:2])


def _unknown_flag(call: ObservedCall) -> RuleMatch | None:
    blamed = _blamed_flag(call)
    if not blamed or not _is_stable(blamed[0]):
        return None
    step, flag, found = blamed
    name = " ".join(step.name + _subcommand(step))
    again = call.ever_works(lambda later: _is_alike(step, later) and flag in _flags(later), flag)
    if again and ("--" in step.words or "--" not in again.words):
        return None
    fix = again or _retry(step)
    subject = f"flag:{name}:{flag}"
    name = _as_called(step, name)
    text = f"`{name}` has no `{flag}` flag"
    if again:
        text += f"; pass it after `--`, as in `{name} -- {flag}`"
    elif fix:
        added = [word for word in _flags(fix) if word not in _flags(step)]
        # Several new flags mean that the agent moved on to something else.
        same_aim = len(added) == 1 and len(fix.words) <= len(step.words) + 1
        text += f"; `{name} {added[0]}` worked instead" if same_aim else "; leave it out"
    return RuleMatch(
        rule="unknown-flag",
        subject=subject,
        text=text + ".",
        category="tool-quirk",
        in_repo=step.name[0] not in GIT_CLIENTS,
        weight=0.75,
        quotes=[call.quote(found), *([fix.quote] if fix else [])],
        cues=_cue(step, *_subcommand(step), flag, *(["!--"] if again else [])),
    )


def _unknown_field(call: ObservedCall) -> RuleMatch | None:
    found = call.complaint(r'^unknown json field: "(\w{1,40})"', "unknown json field")
    if not found:
        return None
    field = found[1]
    steps = [step for step in call.steps if any(field in word.split(",") for word in step.words)]
    if len(steps) != 1 or not _is_stable(steps[0]):
        return None
    name = " ".join(steps[0].name)
    return RuleMatch(
        rule="unknown-field",
        subject=f"field:{name}:{field}",
        text=f"`{name}` has no JSON field `{field}` here.",
        category="tool-quirk",
        weight=0.55,
        quotes=[call.quote(found)],
        cues=_cue(steps[0], f"*{field}*"),
    )


def _unknown_subcommand(call: ObservedCall) -> RuleMatch | None:
    gates = ("command", "choice", "phase", "script", "no rule", "task", "recipe")
    found = call.complaint(_BAD_SUBCOMMAND, *gates)
    if not found:
        return None
    word = culprit(found)
    step = next((step for step in call.steps if word in step.words[1:4]), None)
    if not step or not _is_stable(step) or step.folder is None:
        return None
    wrong = [step.name[0], *step.words[1 : step.words.index(word, 1) + 1]]
    name = " ".join(wrong)
    if call.ever_works(lambda later: later.words[1 : len(wrong)] == wrong[1:], name):
        return None

    def replaces(later: ShellStep) -> bool:
        if wanted := tasks.job(step):
            return tasks.job(later) == wanted
        if later.words == step.words[1:]:
            return True
        rest = step.words[len(wrong) :]
        same_group = len(later.name) > 1 and later.name[:-1] == wrong[:-1]
        return same_group and (later.name[-1][:3] == word[:3] or later.words[-len(rest) :] == rest)

    fix = call.fix(replaces)
    right = " ".join(fix.full_name) if fix else ""
    shown = _as_called(step, name)
    where = f" in `{step.folder}/`" if step.folder else " here"
    if fix and fix.words == step.words[1:]:
        right = fix.words[0]
    if not call.trail.portable(f"{name} {right} {step.folder}"):
        return None
    return RuleMatch(
        rule="unknown-subcommand",
        subject=f"subcommand:{name}@{step.folder}",
        text=f"There is no `{shown}`{where}" + (f"; `{right}` worked instead." if fix else "."),
        weight=0.75 if fix else 0.5,
        quotes=[call.quote(found), *([fix.quote] if fix else [])],
        cues=(Cue("command", (*step.command.words[: step.start + 1], *wrong[1:])),),
    )


def _speaks_for(step: ShellStep) -> bool:
    """Whether the usage that was printed, if any, is this program's and not a wrapper's."""
    speaker = re.search(r"^usage:\s+(\S+)", step.call.lowered, re.MULTILINE)
    return not speaker or step.name[0].lower() in speaker[1]


def _wrong_arguments(call: ObservedCall) -> RuleMatch | None:
    for fault, pattern in _BAD_ARGUMENTS.items():
        found = call.complaint(pattern, " arg", "operand", " must ", "only one", "bad flag")
        if not found:
            continue
        steps = [step for step in call.steps if len(step.name) > 1]
        steps = steps or [step for step in call.steps if step.name[0] in call.edges]
        if len(steps) != 1 or not _is_stable(step := steps[0]) or not _speaks_for(step):
            return None
        fix = _retry(step)
        if not fix or outline(fix.words) == outline(step.words):
            return None
        if max(len(step.words), len(fix.words)) > MAX_OUTLINE_WORDS:
            return None
        name = " ".join(step.name)
        dropped = [word for word in ("--", *_flags(step)) if word in step.words]
        dropped = [word for word in dropped if word not in fix.words]
        return RuleMatch(
            rule="wrong-arguments",
            subject=f"arguments:{name}:{fault}",
            text=f"`{outline(step.words)}` {fault}; `{outline(fix.words)}` worked.",
            category="tool-quirk",
            in_repo=step.name[0] not in GIT_CLIENTS,
            weight=0.6,
            quotes=[call.quote(found), fix.quote],
            cues=_cue(step, dropped[0])
            if dropped
            else (Cue("error", (call.quote(found)[1][:80],)),),
        )
    return None


def _route(step: ShellStep) -> str:
    """The API path that a forge's client was asked for, with its numbers left open."""
    if step.name[0] not in GIT_CLIENTS or step.name[1:] != ["api"]:
        return ""
    path = next((word for word in step.words[2:] if "/" in word), "").partition("?")[0].strip("/")
    path = re.sub(r"^repos/[^/]+/[^/]+", "repos/<owner>/<repo>", path)
    return re.sub(r"/\d+\b", "/<n>", path)


def _no_route(call: ObservedCall) -> RuleMatch | None:
    found = call.complaint(r"^\w+: Not Found \(HTTP 404\)", "http 404")
    steps = [step for step in call.steps if _route(step)] if found else []
    if not found or len(routes := {_route(step) for step in steps}) != 1:
        return None
    (wrong,) = routes
    if "<n>" not in wrong or call.ever_works(lambda later: _route(later) == wrong, " api "):
        return None
    # Only the same words in another arrangement can be the same request, put right.
    nouns = set(wrong.split("/"))
    fix = call.fix(lambda later: set(_route(later).split("/")) == nouns)
    if not fix or not re.fullmatch(r"[a-z_<>/-]{1,80}", wrong):
        return None
    name = " ".join(steps[0].name)
    return RuleMatch(
        rule="unknown-route",
        subject=f"route:{name}:{wrong}",
        text=f"`{name} {wrong}` answers 404; `{name} {_route(fix)}` worked.",
        category="tool-quirk",
        weight=0.6,
        quotes=[call.quote(found), fix.quote],
        cues=_cue(steps[0], "*" + re.sub(r"<\w+>", "*", wrong)),
    )
