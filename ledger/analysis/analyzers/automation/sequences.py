"""Commands that are run one after another, in conversation after conversation."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, groupby

from msgspec import Struct, structs

from ledger.analysis.analyzers.automation import drafts
from ledger.analysis.history.tallies import MAX_EVIDENCE, Recurrences
from ledger.analysis.protocol import Context, Finding, HistoryRule
from ledger.analysis.session_turns import QUOTE_CHARS, SessionTurns, Sighting, is_typed
from ledger.analysis.shell_commands import FILE_CHORES, step_name
from ledger.memory.harvest import tasks
from ledger.memory.harvest.call_sequence import ShellStep
from ledger.schemas.base import Evidence
from ledger.text.formats import one_line

MIN_CONVERSATIONS = 3
MAX_STEPS = 8
MAX_CALLS_BETWEEN = 3
OWN_SHARE = 0.5
"""A sequence is reported only if this share of its runs is no part of one reported before it."""

_ARGUMENT = ' "${{{}:?}}"'
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|perl|bash|sh|zsh|curl|wget")
Names = tuple[str, ...]


class _Command(Struct, frozen=True, array_like=True, eq=False, gc=False):
    """One use of a command. `call` has its name and the cost of the call that `line` opens.

    `portable` are those of its words and settings that mean the same to anyone.
    """

    call: Sighting
    line: str
    folder: str | None
    env: list[str]
    words: list[str]
    full_name: list[str]
    portable: list[str]
    is_check: bool


_Run = list[_Command]


def _stretches(session: SessionTurns) -> Iterator[_Run]:
    """Commands that worked, with no edit, failure or new prompt between them."""
    stretches: list[list[tuple[str, ShellStep]]] = [[]]
    calls = {call.turn.key: call for call in session.trail.calls}
    for turn in session.turns:
        call = calls.get(turn.key)
        if is_typed(turn) or (call and (call.turn.action == "edit" or call.turn.outcome != "ok")):
            stretches.append([])
        elif call and session.work[call]:
            previous = stretches[-1][-1][1].call if stretches[-1] else call
            if call.index - previous.index > MAX_CALLS_BETWEEN + 1:
                stretches.append([])
            for step in session.work[call]:
                if (name := _name(step)) and step.worked:
                    stretches[-1].append((name, step))
                else:
                    stretches.append([])
    for stretch in filter(None, stretches):
        distinct = [next(same) for _, same in groupby(stretch, lambda named: named[0])]
        if len(distinct) > 1:
            yield [_command(session, name, step) for name, step in distinct]


def _name(step: ShellStep) -> str:
    """Empty for a one-off, such as an inline program, that only its arguments define."""
    if not re.fullmatch(r"[\w.+-]+", step.name[0]):
        return ""
    if _INTERPRETERS.fullmatch(step.name[0]):
        script = "".join(step.words[1:2])
        return f"{step.name[0]} {script}" if re.fullmatch(r"[\w./-]+\.\w+", script) else ""
    return step_name(step)


def _command(session: SessionTurns, name: str, step: ShellStep) -> _Command:
    turn, env, words = step.call.turn, step.command.env, step.command.words
    call = session.sighting(name, turn, "", *session.cost([turn]))
    line = turn.target.partition("\n")[0]
    portable = list(filter(session.trail.portable, env + words))
    is_check = bool(tasks.purpose(step.words))
    return _Command(call, line, step.folder, env, words, step.full_name, portable, is_check)


def _runs(stretches: list[_Run]) -> dict[Names, list[_Run]]:
    runs: dict[Names, list[_Run]] = defaultdict(list)
    for stretch in stretches:
        names = [command.call.subject for command in stretch]
        for start in range(len(names)):
            for end in range(start + 2, min(len(names), start + MAX_STEPS) + 1):
                if names[end - 1] in names[start : end - 1]:
                    break
                runs[tuple(names[start:end])].append(stretch[start:end])
    return runs


def _findings(stretches: list[_Run], _: Context) -> Iterator[Finding]:
    runs = _runs(stretches)
    common = [names for names in runs if _reach(runs[names]) >= MIN_CONVERSATIONS]
    # One script of three steps is worth more than two of two.
    common.sort(key=lambda n: (-_reach(runs[n]) * (_length(n) - 1) ** 2, -len(n), n))
    taken: set[_Command] = set()
    covered: set[str] = set()
    for names in common:
        own = [run for run in runs[names] if sum(step in taken for step in run) < 2]
        is_new = len(own) >= OWN_SHARE * len(runs[names]) and not covered.issuperset(names)
        if is_new and _length(names) > 1 and _reach(own) >= MIN_CONVERSATIONS:
            finding = _finding(names, runs[names])
            only_checks = all(step.is_check for step in runs[names][0])
            if only_checks and _ARGUMENT.format(1) in finding.draft:
                continue  # Picking which tests to run is no routine.
            taken.update(step for run in runs[names] for step in run)
            covered.update(names)
            yield finding


def _reach(runs: list[_Run]) -> int:
    return len({run[0].call.conversation for run in runs})


def _length(names: Names) -> int:
    """Nobody needs a script to commit and push, or to make a folder."""
    return sum(name.partition(" ")[0] not in {"git", "gh", *FILE_CHORES} for name in names)


def _finding(names: Names, runs: list[_Run]) -> Finding:
    tally = Recurrences([_sighting(run) for run in runs])
    lines, numbers, sources = [], count(1), []
    for uses in zip(*runs, strict=True):
        line, source = _draft_line(uses, numbers)
        lines.append(line)
        sources.append(source.call.ref)
    finding = tally.finding(
        "repeated-sequence",
        "\n".join(names),
        f"{' → '.join(f'`{name}`' for name in names)} ran in this order {tally.spread}",
        "Make it one script or task, and name that in the agents' instructions.",
        is_waste=False,
    )
    # Erasing a call must reach every text made from it.
    shown = [step.call.ref for run in _cited(runs) for step in run]
    refs = {cited.ref for cited in finding.evidence}
    more = (Evidence(key) for key in dict.fromkeys(shown + sources) if key not in refs)
    return structs.replace(
        finding,
        evidence=(*finding.evidence, *more),
        score=tally.conversations * (_length(names) - 1),
        draft=drafts.script(lines),
    )


def _sighting(run: _Run) -> Sighting:
    calls = {command.call.ref: command.call for command in run}.values()
    return structs.replace(
        run[0].call,
        quote=one_line(" → ".join(dict.fromkeys(command.line for command in run)), QUOTE_CHARS),
        seconds=sum(call.seconds for call in calls),
        tokens=sum(call.tokens for call in calls),
    )


def _cited(runs: list[_Run]) -> list[_Run]:
    firsts: dict[str, _Run] = {}
    for run in runs:
        firsts.setdefault(run[0].call.conversation, run)
    return list(firsts.values())[:MAX_EVIDENCE]


def _draft_line(uses: Sequence[_Command], numbers: Iterator[int]) -> tuple[str, _Command]:
    """The command as most runs had it, and the run that it is taken from."""
    folder = Counter(step.folder for step in uses).most_common(1)[0][0]
    words, alike = _usual_words([step for step in uses if step.folder == folder])
    source = alike[0]
    shared = (s for s in source.env if all(s in step.env for step in alike))
    line = drafts.quoted([s for s in shared if s in source.portable], words)
    if sum(len(step.words) > len(words) for step in alike) > len(alike) / 2:
        line += _ARGUMENT.format(next(numbers))
    return f"(cd {shlex.quote(f'./{folder}')} && {line})" if folder else line, source


def _usual_words(uses: list[_Command]) -> tuple[list[str], list[_Command]]:
    """The longest start that most runs share and that holds anywhere, and the runs that have it."""
    words: list[str] = []
    alike = uses
    while True:
        at = len(words)
        votes = Counter(word for step in alike for word in step.words[at : at + 1])
        if not votes:
            return words, alike
        [(word, times)] = votes.most_common(1)
        holders = [step for step in alike if step.words[at : at + 1] == [word]]
        is_portable = word in holders[0].portable and not re.search(r"[*?]", word)
        is_name = not words or word in holders[0].full_name
        # Where runs differ in their flags, the commonest is a better guess than none.
        is_usual = times > len(uses) / (4 if word.startswith("-") else 2)
        if not is_name and not (is_portable and is_usual):
            name = alike[0].full_name
            return words if set(name) <= set(words) else name, alike
        words, alike = [*words, word], holders


REPEATED_SEQUENCES = HistoryRule(_Run, _stretches, _findings)
