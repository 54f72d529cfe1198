"""Commands that are run one after another, in conversation after conversation."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, groupby

from msgspec import Struct, structs

from ledger.analysis.analyzers.automation import drafts
from ledger.analysis.history.sessions import (
    FILE_CHORES,
    MAX_EVIDENCE,
    Session,
    Tally,
    is_typed,
    step_name,
    work_of,
)
from ledger.analysis.protocol import Finding
from ledger.harvest import tasks
from ledger.harvest.trail import Step
from ledger.schemas.base import Evidence

MIN_CONVERSATIONS = 3
MAX_STEPS = 8
MAX_CALLS_BETWEEN = 3
OWN_SHARE = 0.5
"""A sequence is reported only if this share of its runs is no part of one reported before it."""

_ARGUMENT = ' "${{{}:?}}"'
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|perl|bash|sh|zsh|curl|wget")
Names = tuple[str, ...]


class Run(Struct, frozen=True):
    session: Session
    steps: list[Step]


def _runs(sessions: list[Session]) -> dict[Names, list[Run]]:
    runs: dict[Names, list[Run]] = defaultdict(list)
    for session in sessions:
        for stretch in _stretches(session):
            names = [_name(step) for step in stretch]
            for start in range(len(names)):
                for end in range(start + 2, min(len(names), start + MAX_STEPS) + 1):
                    if names[end - 1] in names[start : end - 1]:
                        break
                    runs[tuple(names[start:end])].append(Run(session, stretch[start:end]))
    return runs


def repeated_sequences(sessions: list[Session]) -> Iterator[Finding]:
    runs = _runs(sessions)
    common = [names for names in runs if _reach(runs[names]) >= MIN_CONVERSATIONS]
    # One script of three steps is worth more than two of two.
    common.sort(key=lambda n: (-_reach(runs[n]) * (_length(n) - 1) ** 2, -len(n), n))
    taken: set[Step] = set()
    covered: set[str] = set()
    for names in common:
        own = [run for run in runs[names] if sum(step in taken for step in run.steps) < 2]
        is_new = len(own) >= OWN_SHARE * len(runs[names]) and not covered.issuperset(names)
        if is_new and _length(names) > 1 and _reach(own) >= MIN_CONVERSATIONS:
            finding = _finding(names, runs[names])
            only_checks = all(tasks.purpose(step.words) for step in runs[names][0].steps)
            if only_checks and _ARGUMENT.format(1) in finding.draft:
                continue  # Picking which tests to run is no routine.
            taken.update(step for run in runs[names] for step in run.steps)
            covered.update(names)
            yield finding


def _reach(runs: list[Run]) -> int:
    return len({run.session.conversation for run in runs})


def _length(names: Names) -> int:
    """Staging is part of committing, and nobody needs a script to make a folder."""
    return sum(name != "git add" and name.partition(" ")[0] not in FILE_CHORES for name in names)


def _stretches(session: Session) -> Iterator[list[Step]]:
    """Commands that worked, with no edit, failure or new prompt between them."""
    stretches: list[list[Step]] = [[]]
    calls = {call.turn.key: call for call in session.trail.calls}
    for turn in session.turns:
        call = calls.get(turn.key)
        if is_typed(turn) or (call and (call.turn.action == "edit" or call.turn.outcome != "ok")):
            stretches.append([])
        elif call and (work := work_of(call)):
            if stretches[-1] and call.index - stretches[-1][-1].call.index > MAX_CALLS_BETWEEN + 1:
                stretches.append([])
            for step in work:
                if _name(step) and step.worked:
                    stretches[-1].append(step)
                else:
                    stretches.append([])
    return ([next(same) for _, same in groupby(steps, _name)] for steps in stretches)


def _name(step: Step) -> str:
    """Empty for a one-off, such as an inline program , that only its arguments define."""
    if not re.fullmatch(r"[\w.+-]+", step.name[0]):
        return ""
    if _INTERPRETERS.fullmatch(step.name[0]):
        script = "".join(step.words[1:2])
        return f"{step.name[0]} {script}" if re.fullmatch(r"[\w./-]+\.\w+", script) else ""
    return step_name(step)


def _finding(names: Names, runs: list[Run]) -> Finding:
    sightings = []
    for run in runs:
        turns = list({step.call.turn.key: step.call.turn for step in run.steps}.values())
        quote = " → ".join(dict.fromkeys(turn.target.partition("\n")[0] for turn in turns))
        sightings.append(run.session.sighting(turns[0], quote, turns))
    tally = Tally(sightings)
    lines, numbers, sources = [], count(1), []
    for uses in zip(*(run.steps for run in runs), strict=True):
        line, source = _draft_line(uses, numbers)
        lines.append(line)
        sources.append(source.call.turn.key)
    finding = tally.finding(
        "repeated-sequence",
        "\n".join(names),
        f"{' → '.join(f'`{name}`' for name in names)} ran in this order {tally.spread}",
        "Make it one script or task, and name that in the agents' instructions.",
        is_waste=False,
    )
    # Erasing a call must reach every text made from it.
    shown = [step.call.turn.key for run in _cited(runs) for step in run.steps]
    refs = {cited.ref for cited in finding.evidence}
    more = (Evidence(key) for key in dict.fromkeys(shown + sources) if key and key not in refs)
    return structs.replace(
        finding,
        evidence=(*finding.evidence, *more),
        score=tally.conversations * (_length(names) - 1),
        draft=drafts.script(lines),
    )


def _cited(runs: list[Run]) -> list[Run]:
    firsts: dict[str, Run] = {}
    for run in runs:
        firsts.setdefault(run.session.conversation, run)
    return list(firsts.values())[:MAX_EVIDENCE]


def _draft_line(uses: Sequence[Step], numbers: Iterator[int]) -> tuple[str, Step]:
    """The command as most runs had it, and the run that it is taken from."""
    folder = Counter(step.folder for step in uses).most_common(1)[0][0]
    words, alike = _usual_words([step for step in uses if step.folder == folder])
    source = alike[0]
    shared = (s for s in source.command.env if all(s in step.command.env for step in alike))
    line = drafts.quoted(list(filter(source.call.trail.portable, shared)), words)
    if sum(len(step.command.words) > len(words) for step in alike) > len(alike) / 2:
        line += _ARGUMENT.format(next(numbers))
    return f"(cd {shlex.quote(f'./{folder}')} && {line})" if folder else line, source


def _usual_words(uses: list[Step]) -> tuple[list[str], list[Step]]:
    """The longest start that most runs share and that holds anywhere, and the runs that have it."""
    words: list[str] = []
    alike = uses
    while True:
        at = len(words)
        votes = Counter(word for step in alike for word in step.command.words[at : at + 1])
        if not votes:
            return words, alike
        [(word, times)] = votes.most_common(1)
        holders = [step for step in alike if step.command.words[at : at + 1] == [word]]
        is_portable = holders[0].call.trail.portable(word) and not re.search(r"[*?]", word)
        is_name = not words or word in holders[0].full_name
        # Where runs differ in their flags, the commonest is a better guess than none.
        is_usual = times > len(uses) / (4 if word.startswith("-") else 2)
        if not is_name and not (is_portable and is_usual):
            name = alike[0].full_name
            return words if set(name) <= set(words) else name, alike
        words, alike = [*words, word], holders
