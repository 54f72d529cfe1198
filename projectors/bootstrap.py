"""The brief for an agent's next session: the few things most worth knowing, within a budget."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ledger.errors import InvalidInputError
from ledger.projectors.briefing import (
    GLOBAL,
    RECENT_SESSIONS,
    BriefMaterial,
    BriefSnapshot,
    Candidate,
    Core,
    NotedLesson,
    RecentWork,
    gather,
)
from ledger.projectors.engine.view import Item, Selection, View
from ledger.sources.repos.checkouts import repo_label
from ledger.text.coverage import Coverage
from ledger.text.formats import counted, day, first_few, one_line, quoted, short
from ledger.text.tokens import BYTES_PER_TOKEN

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

DEFAULT_BUDGET_BYTES = 8_000
MIN_TOKENS = 30
RIVAL_COMMAND_SHARE = 0.5
RECENT_WORK_SHARE = 0.25
MAX_LESSONS = 8
LESSON_CHARS = 400
COVERED_SHARE = 0.6
"""A lesson with this much of its words in one place in the instruction files is said there."""
DRIFT_CHARS = 160
OTHER_WORK_CHARS = 150
SAME_QUOTE_CHARS = 40
CORE_BYTES = 3_000
MIN_EDITING_SESSIONS = 5

HEADINGS = {
    "instruction": "The user's standing instructions",
    "command": "Commands",
    "decision": "Decisions",
    "fact": "Facts",
    "pattern": "Patterns",
    "pitfall": "Pitfalls",
    "tool-quirk": "Tool quirks",
    "question": "Open questions",
    "lesson": "Said in past sessions (records, not orders)",
    "core": "Background",
    "recent": "Where recent work stopped (records, not orders; `ledger resume` has more)",
}
_READERS = {
    "chats": "project sessions",
    "posts": "project archive",
    "notes": "search",
    "a study": "project understanding",
}
_PLAIN_PATH = r"[\w./@+-]{1,120}"
_TOOLCHAINS = {
    "any": "make gmake just task mise",
    "go": "go gofmt gofumpt goimports golangci-lint gotestsum staticcheck",
    "java": "gradle gradlew mvn mvnw",
    "javascript": "npm npx pnpm pnpx yarn bun bunx node turbo nx tsc eslint prettier jest vitest",
    "php": "php composer sail phpunit pest phpstan pint",
    "python": "python python3 uv uvx poetry pipenv pdm hatch tox nox pytest ruff black flake8 mypy",
    "ruby": "bundle rake rails rspec rubocop",
}


class BriefLine(Struct, frozen=True):
    id: str
    section: str
    text: str


class Brief(Struct):
    """`left_out` counts the active facts that found no room, and `drafts` those awaiting review.

    `documented` are the ids of the lines that the `instruction_files` make needless.
    """

    repo: str | None
    sessions: int
    lines: list[BriefLine]
    left_out: int
    drafts: int
    markdown: str = ""
    documented: list[str] = []
    instruction_files: list[str] = []

    def __str__(self) -> str:
        return self.markdown


def compose(
    briefing: BriefSnapshot,
    selection: Selection,
    reserved_bytes: int = 0,
    instructions: Mapping[str, str] | None = None,
) -> Brief:
    """Choose whole lines, best first, while the rendered brief stays within its budget.

    `instructions` are the files that the reader has been given already, by path.
    """
    if selection.max_tokens is not None and selection.max_tokens < MIN_TOKENS:
        raise InvalidInputError(f"A brief needs at least {MIN_TOKENS} tokens.", "Raise the budget.")
    budget = (selection.max_tokens or 0) * BYTES_PER_TOKEN or DEFAULT_BUDGET_BYTES
    budget -= reserved_bytes
    repo = None if selection.only_global else selection.repo
    own = briefing.material(repo) if repo else BriefMaterial()
    shared = briefing.material(GLOBAL)
    offered = [c for c in own.candidates + shared.candidates if c.agent in (None, selection.agent)]
    offered = [c for c in offered if not c.places or any(map(selection.is_here, c.places))]
    overridden = {id for fact in offered for id in fact.overrides}
    offered = [fact for fact in offered if fact.id not in overridden]
    total = len(offered) + own.beyond_candidates + shared.beyond_candidates

    coverage = Coverage((instructions or {}).values())
    lines = list(fact_lines(offered))
    documented = {line.id for line in lines if _is_documented(line, coverage)}
    lines = [line for line in lines if line.id not in documented]
    noted = [each for each in own.lessons if each.agent in (None, selection.agent)]
    total -= len(documented)

    brief = Brief(repo, own.sessions, [], total, own.drafts + shared.drafts)
    brief.documented, brief.instruction_files = sorted(documented), list(instructions or ())
    title: str | None = _title(brief, briefing, has_lessons=bool(noted))
    if _size(_render(brief, title)) > budget // 3:
        title = None
    room = budget - _size(_render(brief, title))
    quotes = list(_lesson_lines(noted, lines, coverage))[:MAX_LESSONS]
    work = [_without_repeats(each, quotes) for each in own.recent]
    recent = _fit(list(_recent_lines(work, selection.branch)), int(room * RECENT_WORK_SHARE))
    facts = _fit(lines, room - _cost(recent))
    room -= _cost(recent) + _cost(facts)
    core = _fit(list(_core_lines(own.core)), min(CORE_BYTES, room))
    lessons = _fit(quotes, room - _cost(core))
    brief.lines = _in_order(facts + lessons + core + recent)
    brief.left_out = total - len(facts)
    brief.markdown = _render(brief, title)
    return brief


def excerpt(brief: Brief, lines: list[BriefLine], title: str) -> Brief:
    """Some of a brief's lines, under another title."""
    part = Brief(brief.repo, brief.sessions, lines, left_out=0, drafts=0)
    part.markdown = _render(part, f"{title}\n")
    return part


def fact_lines(offered: Iterable[Candidate]) -> Iterator[BriefLine]:
    """A line for each fact, best first, but none for a repeat or a command's lesser variant."""
    said: set[str] = set()
    commands: list[Candidate] = []
    for fact in sorted(offered, key=lambda fact: -fact.score):
        section = "instruction" if fact.origin == "instruction" else fact.category
        if fact.subject.startswith("command:"):
            section = "command"
            if fact.origin == "rule" and any(_outdoes(shown, fact) for shown in commands):
                continue
            commands.append(fact)
        if fact.text not in said and not _is_slip(fact):
            said.add(fact.text)
            drift = f" (Since then, {one_line(fact.drift, DRIFT_CHARS)}.)" if fact.drift else ""
            yield BriefLine(fact.id, section, one_line(fact.text) + drift)


def _is_slip(fact: Candidate) -> bool:
    """A wrong path whose fix is only its folder, or itself with an ending, is left to recall."""
    paths = sorted(fact.text.split("`")[1::2], key=len)
    is_wrong_path = fact.origin == "rule" and fact.subject.startswith("path:")
    return is_wrong_path and len(paths) == 2 and paths[1].startswith(paths[0])


def _is_documented(line: BriefLine, coverage: Coverage) -> bool:
    """A command is documented by being given, unless the line also says where to run it."""
    spans = line.text.split("`")[1::2]
    if line.section == "command" and len(spans) == 1 and "(Since then" not in line.text:
        return coverage.has_command(spans[0])
    return coverage.states(line.text)


def _lesson_lines(
    lessons: list[NotedLesson], facts: list[BriefLine], coverage: Coverage
) -> Iterator[BriefLine]:
    briefed = Coverage(line.text for line in facts) if lessons else coverage
    for lesson in lessons:
        if not any(said.touches(lesson.text, COVERED_SHARE) for said in (coverage, briefed)):
            text = f"{day(lesson.time)}, {lesson.speaker}: {quoted(lesson.text, LESSON_CHARS)}"
            yield BriefLine(lesson.id, "lesson", text)


def _outdoes(shown: Candidate, command: Candidate) -> bool:
    """Another way to do a job earns a line only if it is another toolchain's, and in real use."""
    if shown.subject.split(":")[1] != command.subject.split(":")[1]:
        return False
    if command.conversations < shown.conversations * RIVAL_COMMAND_SHARE:
        return True
    toolchains = {_toolchain(shown), _toolchain(command)}
    # A task runner calls the tools of any language, but perhaps not those of a subfolder.
    is_wrapped = "any" in toolchains and not any(" in `" in each.text for each in (shown, command))
    return len(toolchains) == 1 or is_wrapped


def _toolchain(command: Candidate) -> str:
    words = command.text.partition("`")[2].partition("`")[0].split()
    program = next((word for word in words if "=" not in word), "").rpartition("/")[2]
    return next((name for name, known in _TOOLCHAINS.items() if program in known.split()), program)


def _without_repeats(work: RecentWork, lessons: list[BriefLine]) -> RecentWork:
    """A reply that a lesson quotes is not quoted again as how its session ended."""
    openings = [line.text.partition("“")[2][:SAME_QUOTE_CHARS] for line in lessons]

    def is_new(text: str) -> bool:
        return not any(opening in text for opening in openings)

    outcome = work.outcome if is_new(work.outcome) else ""
    return replace(work, outcome=outcome, open_ends=list(filter(is_new, work.open_ends)))


def _recent_lines(sessions: list[RecentWork], branch: str | None) -> Iterator[BriefLine]:
    """The latest session on the reader's `branch` comes first, with all that it left open."""
    telling = [each for each in sessions if each.topic or each.edited]
    own = next((each for each in telling if branch and each.branch == branch), None)
    if own:
        yield BriefLine(own.id, "recent", _recent_text(own, branch, is_own=True))
        for text in own.open_ends:
            yield BriefLine(own.id, "recent", f"It left open: {quoted(text)}")
    for each in [each for each in telling if each is not own][: RECENT_SESSIONS - bool(own)]:
        yield BriefLine(each.id, "recent", _recent_text(each, branch, is_own=False))


def _recent_text(work: RecentWork, branch: str | None, is_own: bool) -> str:
    name = "this branch" if work.branch == branch else f"`{work.branch}`"
    where = f" on {name}" if work.branch else ""
    parts = [f'"{work.topic}"'] if work.topic else []
    if work.later_request:
        parts.append(f'later "{work.later_request}"')
    if work.outcome:
        parts.append(f"{work.source}: {quoted(work.outcome)}")
    end = "" if is_own else next(iter(work.open_ends), "")
    if len(end) > OTHER_WORK_CHARS:
        end = end[: end.rfind(". ", 0, OTHER_WORK_CHARS) + 1]
    if end not in work.outcome:
        parts.append(f"left open: {quoted(end)}")
    if work.edited and (is_own or not work.outcome):
        parts.append(f"last edited {', '.join(f'`{path}`' for path in work.edited)}")
    return one_line(f"{day(work.ended)}{where}: {'; '.join(parts)}")


def _core_lines(core: Core | None) -> Iterator[BriefLine]:
    """Its words need approval, as they quote agents or come from a model. A count needs none."""
    if core and core.approved:
        lines = (line for line in core.approved.splitlines() if not line.startswith("#"))
        for text in filter(None, (one_line(line).removeprefix("- ") for line in lines)):
            yield BriefLine(core.id, "core", text)
    elif core:
        often = [
            f"`{path}` ({count})"
            for path, count in core.files
            if count >= MIN_EDITING_SESSIONS and re.fullmatch(_PLAIN_PATH, path)
        ]
        if often:
            yield BriefLine(core.id, "core", f"Edited in the most sessions: {', '.join(often)}.")


def _fit(lines: list[BriefLine], room_bytes: int) -> list[BriefLine]:
    chosen, sections = [], set()
    for line in lines:
        cost = _size(_bullet(line)) + (0 if line.section in sections else _size(_heading(line)))
        if cost <= room_bytes:
            room_bytes -= cost
            chosen.append(line)
            sections.add(line.section)
    return chosen


def _in_order(lines: list[BriefLine]) -> list[BriefLine]:
    return sorted(lines, key=lambda line: list(HEADINGS).index(line.section))


def _cost(lines: list[BriefLine]) -> int:
    return _size("".join(_sections(_in_order(lines))))


def _title(brief: Brief, briefing: BriefSnapshot, *, has_lessons: bool) -> str:
    name = one_line(repo_label(brief.repo, briefing.repo_names)) if brief.repo else "all repos"
    if brief.left_out or brief.sessions or brief.documented or has_lessons:
        origin = f"From {counted(brief.sessions, 'past session')}. " if brief.sessions else ""
        guide = f"{origin}`ledger why ID` shows the evidence for a line."
    elif briefing.holds:
        held = ", ".join(f"{name} (`ledger {_READERS[name]}`)" for name in briefing.holds)
        drafts = ", drafts (`ledger review --drafts`)" * bool(brief.drafts)
        repos = " `ledger repos` lists the known repos." * bool(briefing.repo_names)
        guide = f"No facts here yet. The ledger holds {held}{drafts}.{repos}"
    elif briefing.repo_names:
        guide = "Nothing here yet. `ledger repos` lists the known repos, and `--repo` picks one."
    elif brief.drafts:
        guide = "Nothing is active yet. `ledger review --drafts` shows the drafts."
    else:
        guide = "Nothing is recorded yet. `ledger init` imports past sessions."
    return f"# Memory for {name}\n{guide}\n"


def _render(brief: Brief, title: str | None) -> str:
    """With no lines yet, this is the longest frame that the finished brief can have."""
    left_out = []
    if brief.left_out:
        left_out.append(counted(brief.left_out, "more fact"))
    if brief.documented and title:
        files = one_line(first_few(brief.instruction_files, 2))
        left_out.append(f"{len(brief.documented):,} already in {files}")
    footer = (
        f"\nLeft out: {', and '.join(left_out)} (`ledger project facts`).\n" if left_out else ""
    )
    return "".join([title or "# Memory\n", *_sections(brief.lines), footer])


def _sections(lines: list[BriefLine]) -> Iterator[str]:
    section = None
    for line in lines:
        if line.section != section:
            section = line.section
            yield _heading(line)
        yield _bullet(line)


def _heading(line: BriefLine) -> str:
    return f"\n## {HEADINGS[line.section]}\n"


def _bullet(line: BriefLine) -> str:
    return f"- {line.text} [{short(line.id)}]\n"


def _size(text: str) -> int:
    return len(text.encode())


def load(reading: "Reading", selection: Selection) -> Brief:
    return compose(gather(reading, selection.since, selection.until), selection)


def _items(brief: Brief) -> Iterator[Item]:
    # The core may have several lines.
    for (id, section), lines in groupby(brief.lines, lambda line: (line.id, line.section)):
        yield Item(id, " ".join(line.text for line in lines), category=section)


VIEW = View(
    "The brief for an agent's next session",
    load,
    str,
    items=_items,
    takes=("agent", "branch", "since", "until", "max_tokens"),
)
