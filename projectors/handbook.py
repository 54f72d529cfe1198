"""What a new teammate should know of a repo: how to work in it, then each area's lessons."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from msgspec import Struct

from ledger.projectors.bootstrap import fact_lines
from ledger.projectors.briefing import Candidate, repo_names
from ledger.projectors.code_areas import WHOLE_REPO, Folders, area_name, areas
from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.projectors.lessons import RankedLesson, ranked_lessons
from ledger.sources.repos.checkouts import repo_label
from ledger.text.formats import counted, day, one_line, short
from ledger.text.markdown import with_code

DEFAULT_LESSONS = 50
MAX_OPENING_FACTS = 20
MAX_PREFERENCES = 8
LATER_WORD_CHARS = 200
CROWDING = 0.95
"""Each lesson that an area has makes its next one worth this much less."""
REVERSED_SHARE = 0.7

OPENING = "How to work here"
HEADINGS = {
    "instruction": "Standing instructions",
    "preference": "Preferences",
    "command": "Commands",
    "fact": "Good to know",
    "decision": "Decisions",
    "turned-down": "Tried and dropped",
    "cause": "Causes and limits",
    "open": "Left open",
}

_FACTS = """
    SELECT id, text, category, subject, agent, conversations, last_seen AS time,
           if(verdict = 'approved' AND origin <> 'instruction', 'person', origin) AS origin,
           weight * confidence + (origin <> 'rule')::INT AS score
    FROM facts_until($until)
    WHERE repo = $repo AND lesson IS NULL AND status = 'active'
      AND freshness IS DISTINCT FROM 'stale'
      AND (origin <> 'rule' OR verdict = 'approved' OR subject ^@ 'command:' OR subject ^@ 'said:')
    ORDER BY score DESC, last_seen DESC, id
"""


class _DatedFact(Candidate, frozen=True, kw_only=True):
    time: datetime


class HandbookEntry(Struct, frozen=True):
    """`kind` is a key of `HEADINGS`. One with a `later_word` was taken back, in those words.

    `copies` are the ids of lessons that say nearly the same.
    """

    id: str
    kind: str
    text: str
    time: datetime
    speaker: str
    status: str
    later_word: str | None = None
    copies: list[str] = []


class HandbookArea(Struct, frozen=True):
    name: str
    folder: str
    entries: list[HandbookEntry]


class Handbook(Struct, frozen=True):
    """`left_out` counts the lessons that a higher limit would add."""

    repo: str | None
    name: str
    until: datetime | None
    opening: list[HandbookEntry]
    areas: list[HandbookArea]
    left_out: int


def load(reading: Reading, selection: Selection) -> Handbook:
    """Return the handbook of the selected repo, with at most `limit` lessons in its areas."""
    if not (repo := selection.repo):
        return Handbook(None, "", selection.until, [], [], 0)
    lessons = ranked_lessons(reading, repo, until=selection.until).get(repo, [])
    preferences = [each for each in lessons if each.kind == "preference" and not each.later_word]
    others = [each for each in lessons if each.kind != "preference" or each.later_word]
    limit = selection.limit or DEFAULT_LESSONS
    preferred = preferences[: max(MAX_PREFERENCES, limit * MAX_PREFERENCES // DEFAULT_LESSONS)]
    chosen = _choose(others, Folders(reading, repo, selection.until), limit)
    return Handbook(
        repo,
        repo_label(repo, repo_names(reading)),
        selection.until,
        _in_order([*_facts(reading, selection), *map(_entry, preferred)]),
        _by_area(chosen),
        len(lessons) - len(preferred) - len(chosen),
    )


def _facts(reading: Reading, selection: Selection) -> Iterator[HandbookEntry]:
    found = reading.fetch(_DatedFact, _FACTS, repo=selection.repo, until=selection.until)
    by_id = {fact.id: fact for fact in found}
    for line in list(fact_lines(found))[:MAX_OPENING_FACTS]:
        fact = by_id[line.id]
        kind = line.section if line.section in ("instruction", "command") else "fact"
        is_observed = kind == "command" and fact.origin == "rule"
        speaker = "run by the agent" if is_observed else "the user"
        yield HandbookEntry(fact.id, kind, line.text, fact.time, speaker, "active")


def _choose(
    lessons: list[RankedLesson], folders: Folders, limit: int
) -> list[tuple[str, RankedLesson]]:
    """The best, each with its folder, and spread so that one busy folder does not take all."""
    seen: Counter[str] = Counter()
    scored = []
    for lesson in lessons:
        folder = folders.of(lesson.row)
        value = lesson.value * (REVERSED_SHARE if lesson.later_word else 1)
        scored.append((value * CROWDING ** seen[folder], folder, lesson))
        seen[folder] += 1
    scored.sort(key=lambda each: -each[0])
    return [(folder, lesson) for _, folder, lesson in scored[:limit]]


def _by_area(chosen: list[tuple[str, RankedLesson]]) -> list[HandbookArea]:
    area_of = areas(folder for folder, _ in chosen)
    grouped = defaultdict(list)
    for folder, lesson in chosen:
        grouped[area_of[folder]].append(lesson)
    order = sorted(grouped, key=lambda area: -sum(lesson.value for lesson in grouped[area]))
    return [
        HandbookArea(area_name(area), area, _in_order(list(map(_entry, grouped[area]))))
        for area in order
    ]


def _entry(lesson: RankedLesson) -> HandbookEntry:
    row = lesson.row
    kind = "turned-down" if lesson.later_word else lesson.kind.replace("limit", "cause")
    copies = [copy.id for copy in lesson.copies]
    return HandbookEntry(
        row.id, kind, lesson.text, row.time, lesson.speaker, row.status, lesson.later_word, copies
    )


def _in_order(entries: list[HandbookEntry]) -> list[HandbookEntry]:
    return sorted(entries, key=lambda entry: list(HEADINGS).index(entry.kind))


def render(handbook: Handbook) -> str:
    """Format a handbook as Markdown."""
    if not handbook.repo:
        return "A handbook is of one repo. Run this in its checkout, or give --repo."
    as_of = f", as of {day(handbook.until)}" if handbook.until else ""
    parts = [f"# Handbook of {with_code(handbook.name)}{as_of}"]
    if not (handbook.opening or handbook.areas):
        return f"{parts[0]}\n\nNothing has been learned here. `ledger init` imports past sessions."
    parts.append(
        "What was said in past sessions, by whom and when. The code may have moved on since.\n"
        "`ledger why ID` shows a line's source, and `ledger reject ID` takes it out."
    )
    if handbook.opening:
        parts += [f"## {OPENING}", *_lists(handbook.opening)]
    for area in handbook.areas:
        place = "" if area.folder == WHOLE_REPO else f" (`{area.folder}/`)"
        parts += [f"## {with_code(area.name + place)}", *_lists(area.entries)]
    if handbook.left_out:
        parts.append(
            f"Left out: {counted(handbook.left_out, 'lesser lesson')}. "
            "`--limit N` shows more, and `ledger search WORDS` finds any."
        )
    return "\n\n".join(parts)


def _lists(entries: list[HandbookEntry]) -> Iterator[str]:
    for kind, group in groupby(entries, lambda entry: entry.kind):
        yield f"### {HEADINGS[kind]}"
        yield "\n".join(map(_bullet, group))


def _bullet(entry: HandbookEntry) -> str:
    text = with_code(entry.text)
    if entry.later_word:
        later = with_code(one_line(entry.later_word, LATER_WORD_CHARS))
        text = f"No longer held: “{text}” The later word: “{later}”"
    return f"- {text} ({day(entry.time)}, {entry.speaker}) [{short(entry.id)}]"


def placed_entries(handbook: Handbook) -> Iterator[tuple[str, HandbookEntry]]:
    """Each entry, after the name of the part that it is in."""
    yield from ((OPENING, entry) for entry in handbook.opening)
    yield from ((area.name, entry) for area in handbook.areas for entry in area.entries)


def items(handbook: Handbook) -> Iterator[Item]:
    """The entries, as `diff` compares them."""
    return (Item(e.id, e.text, e.status, e.kind) for _, e in placed_entries(handbook))


VIEW = View(
    "What a new teammate should know of a repo, by area of the code",
    load,
    render,
    items,
    takes=("until", "limit"),
)
