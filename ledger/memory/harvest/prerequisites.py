"""Commands that were right, but needed something around them: a folder, a variable, a service."""

import re
from collections.abc import Iterator
from functools import partial

from ledger.codebase.programs import GIT_CLIENTS, RUNS_OWN_CODE, flag_name
from ledger.memory.harvest import tasks
from ledger.memory.harvest.call_sequence import ObservedCall, RuleMatch, ShellStep
from ledger.memory.harvest.cues import NO_CD
from ledger.schemas.facts import Cue

_WRONG_FOLDER = (
    r"(?:could not (?:find|locate|read)|couldn't find|cannot find|can't find|no such file"
    r"|\bno)\b.{0,80}(?:package\.json|cargo\.toml|pyproject\.toml|go\.mod|gemfile|makefile|justfile"
    r"|mix\.exs|composer\.json|package\.swift|cmakelists|main module|\bpom\b|configuration file)"
    r"|missing script|no rule to make target|MSB1003|MSB1011|could not load cache"
    r"|does not contain a gradle build|NO_IMPORTER_MANIFEST"
    r"|NO_PKG_MANIFEST|\./\w+: no such file|no such file or directory: \./\w+$"
)
_WRONG_ENVIRONMENT = (
    r"no module named|cannot find (?:module|package)|cannot load such file|already activated"
)
_NO_SERVICE = (
    r"connection refused|ECONNREFUSED|could(?: not|n't) connect|cannot connect to|can't reach"
)
# A complaint, a command that removes its cause, and how to say so.
_PREREQUISITES = {
    "service": (_NO_SERVICE, r"[ :-](?:up|start)\b", "needs a running service: start it with"),
    "environment": (_WRONG_ENVIRONMENT, r"^(?:source|\.) \S+/activate$", "needs this first:"),
    "version": (
        r"engine .{0,12}incompatible|unsupported engine|requires node|your ruby version is",
        r"^(?:nvm|fnm|rvm) use\b",
        "needs another runtime version: first run",
    ),
    "database": (
        r"migrations are pending|pending ?migration|(?:relation|database) \S+ does not exist",
        r"\b(?:migrate|db:prepare|db:test:prepare|ecto\.(?:create|setup))\b",
        "needs an up-to-date database: first run",
    ),
    "tools": (r"dotnet-\w+ does not exist|tool restore", r" tool restore$", "needs this first:"),
}
# Complaints that ask for a variable without naming it, by how its name ends.
_HINTS = {
    "PATH": _WRONG_ENVIRONMENT,
    "JAVA_HOME": r"unsupported class file|release version \d+ not|invalid (?:source|target) release"
    r"|requires (?:java|jvm)|unable to locate a java",
    "EDITOR": r"problem with the editor|terminal is dumb",
    "_OPTIONS": r"heap out of memory",
    "_OPTS": r"OutOfMemoryError",
    "_OFFLINE": r"\bonline\b",
}
_LEFT_OUT = (
    r"build constraints exclude|requires the features?|no tests to run|feature.{0,20}enabled"
    r"|could not resolve dependencies for project"
)
_TIMED_OUT = r"^(?:.{0,20}\b)?command timed out"
# A way around a safeguard is nothing to hand on to the next agent.
_OVERRIDES = r"force|no-verify|skip|ignore|insecure|unsafe|break-system|allow|disable|exclude|pass"

Lesson = tuple[str, str, re.Match[str], tuple[str, ...]]
"""A kind, what the command needs, the complaint, and the cue's further words."""


def find(call: ObservedCall) -> Iterator[RuleMatch]:
    """Compares a failed command with its retry. Any edit between them may be the real fix."""
    for step in call.steps:
        if step.folder is None or not (tasks.job(step) or _is_project_work(step)):
            continue
        fix = call.fix(partial(_is_retry, step), holding=step.name[0])
        if not fix and tasks.job(step) and call.complaint(_WRONG_FOLDER):
            fix = call.fix(partial(_does_the_same_job, step))
        if not fix or any(between.turn.action == "edit" for between in call.until(fix)):
            continue
        for rule in _RULES if _is_retry(step, fix) else (_pointer,):
            lesson = rule(step, fix)
            name = " ".join(step.full_name)
            if lesson and call.trail.portable(name):
                kind, need, found, cue = lesson
                yield RuleMatch(
                    rule=f"needs-{kind.partition(':')[0]}",
                    subject=f"needs:{name}:{kind}",
                    text=f"`{name}` {need}.",
                    weight=0.8,
                    quotes=[call.quote(found), fix.quote],
                    cues=(Cue("command", (*step.full_name, *cue)),),
                )
                return


def _is_project_work(step: ShellStep) -> bool:
    has_task = len(step.name) > 1 and step.name[0] not in GIT_CLIENTS
    has_task = has_task or "--continue" in step.words
    return has_task or step.start > 0 or step.words[0].startswith(("./", "python"))


def _is_retry(step: ShellStep, later: ShellStep) -> bool:
    kept = {word for word in step.words[1:] if flag_name(word) not in tasks.COSMETIC_FLAGS}
    return later.name == step.name and later.folder is not None and kept.issubset(later.words)


def _does_the_same_job(step: ShellStep, later: ShellStep) -> bool:
    return tasks.job(later) == tasks.job(step) and later.name != step.name


def _pointer(step: ShellStep, fix: ShellStep) -> Lesson | None:
    """The project's file is elsewhere, and the command that worked says where."""
    added = [word for word in fix.words[1:] if word not in step.words + list(tasks.COSMETIC_FLAGS)]
    right = " ".join(fix.command.typed)
    if step.folder or fix.folder or not 0 < len(added) <= 3 or not step.call.trail.portable(right):
        return None
    found = step.call.complaint(_WRONG_FOLDER)
    need = f"fails at the top of the repo; `{right}` worked"
    return found and ("folder", need, found, (f"!{added[-1]}", NO_CD))


def _folder(step: ShellStep, fix: ShellStep) -> Lesson | None:
    # Failing in a subfolder and working at the top says only that the agent lost its place.
    if step.folder or not fix.folder or not step.call.trail.portable(fix.folder):
        return None
    found = step.call.complaint(_WRONG_FOLDER)
    need = f"fails at the top of the repo; run it in `{fix.folder}/`"
    return found and ("folder", need, found, (NO_CD,))


def _variable(step: ShellStep, fix: ShellStep) -> Lesson | None:
    exported = [
        word
        for call in (*step.call.until(fix), fix.call)
        for earlier in call.steps
        if earlier.words[0] == "export"
        for word in earlier.words[1:]
    ]
    had = {flag_name(setting) for setting in step.command.env}
    for setting in fix.command.env + exported:
        name, _, value = setting.partition("=")
        if name in had or not name.isidentifier() or re.search(_OVERRIDES, name.lower()):
            continue
        hints = [hint for ending, hint in _HINTS.items() if name.endswith(ending)]
        pattern = hints[0] if name.endswith("PATH") else "|".join([_asking_for(name), *hints])
        if found := step.call.complaint(pattern):
            is_secret = re.search("KEY|TOKEN|SEC", name)
            plain = re.fullmatch(r"[a-z.]{1,12}|\d|-[\w=-]{1,30}", value) and not is_secret
            need = f"needs `{setting}`" if plain else f"needs `{name}` to be set"
            return f"variable:{name}", need, found, (f"!{name}",)
    return None


def _asking_for(variable: str) -> str:
    """A line that names the variable, as it is spelt, and says that it is wanted."""
    wanted = r"\b(?:set|unset|missing|required?|must|undefined|unbound|keyerror|not|empty)\b"
    return rf"(?-i:\b{variable}\b).{{0,80}}{wanted}|{wanted}.{{0,80}}(?-i:\b{variable}\b)"


def _launcher(step: ShellStep, fix: ShellStep) -> Lesson | None:
    right = " ".join(fix.full_name)
    if fix.full_name == step.full_name or not step.call.trail.portable(right):
        return None
    found = step.call.complaint(_WRONG_ENVIRONMENT)
    return found and ("launcher", f"misses the project's dependencies; use `{right}`", found, ())


def _flag(step: ShellStep, fix: ShellStep) -> Lesson | None:
    added = [
        word
        for word in fix.words[1:]
        if word not in step.words and word != "--" and flag_name(word) not in tasks.COSMETIC_FLAGS
    ]
    extra = " ".join(added)
    if not re.fullmatch(r"--?[A-Za-z][\w-]*(?:[= ][\w.,][\w.,-]{0,30})?", extra):
        return None
    flag = flag_name(added[0])
    if len(flag) < 3 or step.name in RUNS_OWN_CODE or re.search(_OVERRIDES, flag.lower()):
        return None
    if found := step.call.complaint(_TIMED_OUT, "timed out"):
        return f"flag:{flag}", f"hangs without `{extra}`", found, (f"!{flag}",)
    named = flag if flag.startswith("--") or len(flag) < 6 else flag.lstrip("-")
    advised = rf"\b(?:use|pass|run|try|add|requires?|specify)\b.{{0,60}}{named}\b"
    found = step.call.complaint(f"{_LEFT_OUT}|{advised}")
    own = [word for word in step.words[len(step.name) :] if word not in tasks.COSMETIC_FLAGS]
    targets = [word for word in own if "/" in word or word == "-pl"][:1]
    if not found or not step.call.trail.portable(" ".join([extra, *targets])):
        return None
    need = f"needs `{extra}`" + "".join(f" for `{target}`" for target in targets)
    return f"flag:{flag}", need, found, (*targets, f"!{flag}")


def _prerequisite(step: ShellStep, fix: ShellStep) -> Lesson | None:
    steps = [other for call in step.call.until(fix) for other in call.steps]
    steps += fix.call.steps[: fix.call.steps.index(fix)]
    for other in steps:
        line = " ".join(other.command.typed)
        if other.words[0] == "echo" or not other.worked or not step.call.trail.portable(line):
            continue
        for kind, (complaint, remedy, need) in _PREREQUISITES.items():
            if re.search(remedy, line) and (found := step.call.complaint(complaint)):
                return kind, f"{need} `{line}`", found, ()
    return None


def _time(step: ShellStep, fix: ShellStep) -> Lesson | None:
    found = step.call.complaint(_TIMED_OUT, "timed out")
    patient = "timeout" in fix.call.turn.input or "background" in fix.call.turn.input
    if not found or not patient or fix.words != step.words:
        return None
    need = "can outlast the shell tool's time limit; give it a longer timeout"
    return "time", need, found, tuple(step.words[len(step.name) :][:2])


_RULES = (_folder, _variable, _launcher, _flag, _pointer, _prerequisite, _time)
