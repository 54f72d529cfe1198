"""The structured summary. Lines compete for room in order of need, and are shown by section."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from ledger.agents.compaction.entries import ArchiveEntry, Counter, clipped, telling_lines
from ledger.sources.text import clean

GOAL = "Goal"
INSTRUCTIONS = "The user's instructions"
PROGRESS = "Progress"
DECISIONS = "Decisions"
CHANGED = "Files changed"
READ = "Files read"
MENTIONED = "Other files seen"
WORKED = "Commands that worked"
FAILED = "Commands that did not"
ERRORS = "Open errors"
NEXT = "Next step"
_SECTIONS = (
    *(GOAL, INSTRUCTIONS, PROGRESS, DECISIONS, CHANGED, READ, MENTIONED),
    *(WORKED, FAILED, ERRORS, NEXT),
)

WORDS_SHARE = 0.6
"""Long messages of the user's, mostly pasted, are cut once all take more of the room than this."""
MIN_WORDS_CHARS = 500
SHORT_COMMAND_CHARS = 200
MAX_COMMAND_CHARS = 600
MAX_NEXT_CHARS = 600
MAX_SENTENCE_CHARS = 300
MAX_ERRORS = 3
MAX_OPEN_TASKS = 8
FIRST_DECISIONS = 4
MAX_DECISIONS = 20

_DECIDING = (
    *("decided", "decision", "chose", "instead of", "rather than", "root cause", "going with"),
    *("the fix is", "the issue is", "the problem is", "i'll use", "we'll use", "because"),
)


class SummaryLine(Struct, frozen=True, gc=False):
    """`place` orders the lines of a section."""

    section: str
    place: int
    text: str


class ModelNotes(Struct, frozen=True):
    """What a model wrote of the conversation, oldest first."""

    progress: Sequence[str] = ()
    decisions: Sequence[str] = ()
    next_step: str = ""


def summarise(
    entries: Sequence[ArchiveEntry],
    room: int,
    count: Counter,
    mentions: Sequence[str] = (),
    notes: ModelNotes | None = None,
) -> str:
    """Markdown that takes at most `room`. `mentions` are paths, the likeliest to matter first."""
    notes = notes or ModelNotes()
    said = _said(entries)
    decisions = _latest_first(DECISIONS, notes.decisions) or list(
        islice(_decisions(entries), MAX_DECISIONS)
    )
    progress = _latest_first(PROGRESS, notes.progress)
    used = list(_used(entries))
    urgent = [
        *_next_step(entries, notes),
        *islice(_open_errors(entries), MAX_ERRORS),
        *(line for line in used if line.section == CHANGED),
        *progress[:1],
        *(line for line in used if len(line.text) <= SHORT_COMMAND_CHARS),
        *decisions[:FIRST_DECISIONS],
    ]
    named = "\n".join(line.text for line in urgent)
    unnamed = (path for path in mentions if path not in named)
    others = (SummaryLine(MENTIONED, place, f"- {path}") for place, path in enumerate(unnamed))
    rest = [*urgent, *others, *progress, *decisions, *used]
    spare = _Page(room, count).fill(rest).room
    words = _words(said, max(spare, int(room * WORDS_SHARE)), count)
    return _Page(room, count).fill(words).fill(rest).markdown()


class _Page:
    def __init__(self, room: int, count: Counter) -> None:
        self.room = room
        self.count = count
        self.lines: dict[SummaryLine, None] = {}
        self.sections: set[str] = set()

    def fill(self, lines: Iterable[SummaryLine]) -> "_Page":
        for line in lines:
            if line in self.lines:
                continue
            size = self.count(f"{line.text}\n")
            if line.section not in self.sections:
                size += self.count(f"\n## {line.section}\n")
            if size <= self.room:
                self.room -= size
                self.lines[line] = None
                self.sections.add(line.section)
        return self

    def markdown(self) -> str:
        lines = sorted(self.lines, key=lambda line: line.place)
        return "".join(
            f"\n## {section}\n" + "".join(f"{x.text}\n" for x in lines if x.section == section)
            for section in _SECTIONS
            if section in self.sections
        )


def _said(entries: Sequence[ArchiveEntry]) -> list[tuple[SummaryLine, str]]:
    """The user's messages with their ids, each once: the first, then the latest first."""
    said = [(p, e.id, clean(e.text)) for p, e in enumerate(entries) if e.role == "user"]
    said = [each for each in said if each[2]]
    found: dict[str, tuple[SummaryLine, str]] = {}
    for place, id, text in said[:1] + said[:0:-1]:
        found.setdefault(text, (SummaryLine(INSTRUCTIONS if found else GOAL, place, text), id))
    return list(found.values())


def _words(said: list[tuple[SummaryLine, str]], room: int, count: Counter) -> list[SummaryLine]:
    """Whole if they fit; else the longest lose their middles, and keep their ids."""
    room -= count(f"\n## {GOAL}\n") + count(f"\n## {INSTRUCTIONS}\n")
    limit = max((len(line.text) for line, _ in said), default=0)
    while True:
        lines = [SummaryLine(x.section, x.place, f"- {_ends(x.text, limit, id)}") for x, id in said]
        size = sum(count(f"{line.text}\n") for line in lines)
        if size <= room or limit <= MIN_WORDS_CHARS:
            return lines
        limit = max(MIN_WORDS_CHARS, int(limit * min(0.85, max(room, 0) / size)))


def _ends(text: str, max_chars: int, id: str) -> str:
    if len(text) <= max_chars:
        return text
    return f"{text[: max_chars * 2 // 3]} [… ledger show {id}] {text[-(max_chars // 3) :]}"


def _latest_first(section: str, texts: Sequence[str]) -> list[SummaryLine]:
    return [SummaryLine(section, place, f"- {text}") for place, text in enumerate(texts)][::-1]


def _backwards(entries: Sequence[ArchiveEntry], role: str) -> Iterator[tuple[int, ArchiveEntry]]:
    return ((p, entries[p]) for p in reversed(range(len(entries))) if entries[p].role == role)


def _used(entries: Sequence[ArchiveEntry]) -> Iterator[SummaryLine]:
    """Each file and command once, as it was typed, the latest first."""
    changed = {e.target for e in entries if e.action == "edit" and e.outcome == "ok"}
    seen = {""}
    for place, entry in _backwards(entries, "tool"):
        text = entry.target
        if entry.action == "run":
            section = WORKED if entry.outcome == "ok" else FAILED
        elif entry.action in ("read", "edit") and entry.outcome == "ok":
            section = CHANGED if text in changed else READ
        else:
            continue
        if text not in seen:
            seen.add(text)
            if len(text) > MAX_COMMAND_CHARS:
                text = _ends(text, SHORT_COMMAND_CHARS, entry.id)
            yield SummaryLine(section, place, f"- {text}")


def _open_errors(entries: Sequence[ArchiveEntry]) -> Iterator[SummaryLine]:
    """Failures that the same call has not got past since."""
    settled = set()
    for place, entry in _backwards(entries, "tool"):
        call = (entry.action, entry.target or entry.tool)
        if entry.outcome == "failed" and call not in settled:
            what = clipped(" ".join(entry.target.split()), SHORT_COMMAND_CHARS)
            lines = "".join(f"\n  > {line}" for line in telling_lines(entry))
            yield SummaryLine(
                ERRORS, place, f"- {entry.tool}: {what} [ledger show {entry.id}]{lines}"
            )
        if entry.outcome in ("ok", "failed"):
            settled.add(call)


def _decisions(entries: Sequence[ArchiveEntry]) -> Iterator[SummaryLine]:
    for place, entry in _backwards(entries, "assistant"):
        lowered = entry.text.lower()
        if cues := [cue for cue in _DECIDING if cue in lowered]:
            for sentence in re.split(r"\n|(?<=[.!?]) (?=[A-Z])", entry.text):
                is_cued = any(map(sentence.lower().__contains__, cues))
                if is_cued and len(sentence) <= MAX_SENTENCE_CHARS and sentence.endswith("."):
                    yield SummaryLine(DECISIONS, place, f"- {sentence.lstrip('-* ')}")
                    break


def _next_step(entries: Sequence[ArchiveEntry], notes: ModelNotes) -> Iterator[SummaryLine]:
    if notes.next_step:
        yield SummaryLine(NEXT, 0, f"- {notes.next_step}")
    for _, entry in islice(_backwards(entries, "assistant"), 1):
        if text := clean(entry.text).replace("\n", "\n  "):  # Its headings are not ours.
            yield SummaryLine(
                NEXT, 0, f"- The assistant had said: {_ends(text, MAX_NEXT_CHARS, entry.id)}"
            )
    for _, entry in _backwards(entries, "tool"):
        if isinstance(tasks := entry.arguments.get("todos") or entry.arguments.get("plan"), list):
            for task in islice(filter(_is_open, tasks), MAX_OPEN_TASKS):
                text = str(task.get("content") or task.get("step") or "")
                yield SummaryLine(NEXT, 1, f"- To do: {clipped(text, MAX_SENTENCE_CHARS)}")
            return


def _is_open(task: object) -> bool:
    return isinstance(task, dict) and task.get("status") in ("pending", "in_progress")
