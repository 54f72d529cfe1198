"""Rollups and the core with no model: what was learned, and then what was done.

They only choose among the lines of the layer below, which they find by label and heading.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from ledger.pipeline import self_reports
from ledger.pipeline.conversations import StepInput, instant
from ledger.pipeline.episodes import (
    ABOUT_USER,
    FILES_KEPT,
    FILES_SHOWN,
    LEARNED,
    RESULT,
    WANTED,
)
from ledger.pipeline.groups import branch_words, keywords, own_branch, threads
from ledger.pipeline.jobs import Job, Output
from ledger.pipeline.results import headline
from ledger.projectors.lesson_excerpts import excerpt
from ledger.projectors.progress import prose
from ledger.projectors.progress.page import Line, Page
from ledger.schemas.facts import Lesson
from ledger.schemas.pipeline import Tally
from ledger.text.formats import counted, day

NOTES_SHARE = 0.65
"""Of the room, for what was learned. It also gets what the list of work leaves."""
OUTCOME_CHARS = 160
MAX_NOTES_READ = 2_000

WORK = "Conversations"
_NOTES = {
    ABOUT_USER: "What the user said of themselves",
    WANTED: "What the user wanted",
    LEARNED: "What was learned",
}
_SECTIONS = (*_NOTES.values(), WORK)
_DATE = re.compile(r"^- (?:\d{4}-\d\d-\d\d: )?")


def rollup(job: Job) -> Output:
    """The best notes of its episodes, and its threads of work, the largest first."""
    notes = [
        (section, f"- {day(one.ended)}: {text}" if one.ended else f"- {text}")
        for one in job.inputs
        for label, section in _NOTES.items()
        for text in _labelled(one, label)
    ]
    titled = threads(one for one in job.inputs if one.title)
    ranked = sorted(titled, key=lambda thread: -sum(one.turn_count for one in thread))
    work = (Line(WORK, place, _thread(each)) for place, each in enumerate(ranked))
    return Output(_page(job, notes, work), job.group_key)


def core(job: Job) -> Output:
    """The best notes of all rollups, and the main threads of each, from the latest back."""
    oldest_first = sorted(job.inputs, key=lambda one: (instant(one.ended), one.group_key))
    notes = [(s, line) for one in oldest_first for s in _NOTES.values() for line in _under(one, s)]
    ranks = zip_longest(*(_under(one, WORK) for one in reversed(oldest_first)))
    texts = [text for rank in ranks for text in rank if text]
    by_date = {text: place for place, text in enumerate(sorted(texts))}
    work = (Line(WORK, -by_date[text], text) for text in texts)
    return Output(_page(job, notes, work), "Core memory")


def most_edited(inputs: Iterable[StepInput]) -> tuple[Tally, ...]:
    counts: Counter[str] = Counter()
    for one in inputs:
        counts.update({tally.path: tally.conversations for tally in one.files})
    return tuple(Tally(*pair) for pair in counts.most_common(FILES_KEPT))


def _page(job: Job, notes: list[tuple[str, str]], work: Iterable[Line]) -> str:
    """`notes` are lines with their sections, oldest first."""
    head = "".join(f"{line}\n" for line in job.fit([_overview(job.inputs)]))
    page = Page(_SECTIONS, job.max_tokens - job.tokens(head), job.tokens)
    best = list(_best(notes))
    page.fill(best, int(page.room * NOTES_SHARE))
    page.fill(work)
    return (head + page.fill(best).markdown()).strip()


def _best(notes: list[tuple[str, str]]) -> Iterator[Line]:
    """Of two that say the same, the better or else the later."""
    said: list[set[str]] = []
    ranked = sorted(notes, key=lambda note: _value(*note))[::-1][:MAX_NOTES_READ]
    for place, (section, line) in enumerate(ranked):
        text = _DATE.sub("", line)
        if not prose.repeats(text, said):
            said.append(prose.terms(text))
            yield Line(section, place, line)


def _value(section: str, line: str) -> float:
    text = _DATE.sub("", line)
    if section == _NOTES[ABOUT_USER]:
        return self_reports.weight(text)
    found = excerpt(text, Lesson("decision", "person" if section == _NOTES[WANTED] else "agent"))
    return found.value + found.is_general if found else 0


def _thread(episodes: list[StepInput]) -> str:
    """The title that says most of the branch's name, and what came of that conversation."""
    branch, about = own_branch(episodes[0]), branch_words(episodes[0])

    def aptness(one: StepInput) -> tuple[bool, int, bool, int]:
        is_whole = not one.title.endswith(("…", "?"))
        return is_whole, len(keywords(one.title) & about), bool(one.files), one.turn_count

    lead = max(episodes, key=aptness)
    where = f" on `{branch}`" if branch else ""
    count = f" ({_count(episodes)})" * (len(episodes) > 1)
    results = [headline(text) for text in _labelled(lead, RESULT) if lead.repo]
    outcome = "".join(f" → {prose.shortened(text, OUTCOME_CHARS)}" for text in results[-1:])
    return f"- {day(episodes[0].started)}{where}{count}: {lead.title}{outcome}"


def _labelled(episode: StepInput, label: str) -> list[str]:
    return re.findall(rf"(?m)^- {label}: (.+)", episode.text)


def _under(rollup: StepInput, heading: str) -> list[str]:
    """What a model wrote has no headings, and counts as work."""
    text = rollup.text if "\n## " in f"\n{rollup.text}" else f"## {WORK}\n{rollup.text}"
    section = text.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [line for line in section.splitlines() if line.startswith("- ")]


def _overview(inputs: Sequence[StepInput]) -> str:
    often = [f"`{t.path}` ({t.conversations})" for t in most_edited(inputs) if t.conversations > 1]
    files = f" Most often edited: {', '.join(often[:FILES_SHOWN])}." if often else ""
    return f"{_count(inputs)}.{files}"


def _count(inputs: Sequence[StepInput]) -> str:
    return counted(sum(one.conversations for one in inputs), "conversation")
