"""The structured summary: what it takes to finish the task, and then a few files and commands."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from ledger.agents.compaction.entries import ArchiveEntry, Counter
from ledger.agents.compaction.turns import encoded
from ledger.projectors.progress import calls, prose
from ledger.projectors.progress.exchanges import plan_in
from ledger.projectors.progress.page import Line, Page
from ledger.projectors.progress.quotes import Quote
from ledger.projectors.progress.state import Progress
from ledger.projectors.progress.wording import answered, call_text, last_remarks
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.sources.records import Turn
from ledger.sources.text import clean
from ledger.sources.tools import ASKING_TOOL
from ledger.text.formats import one_line

GOAL = "Goal"
INSTRUCTIONS = "The user's instructions"
PLAN = "The plan"
PROGRESS = "Progress"
CONCLUSIONS = "Conclusions"
ERRORS = "Open errors"
REMAINS = "What remains"
CHANGED = "Files changed"
COMMANDS = "Commands, as last run"
SEEN = "Files read or seen"
_SECTIONS = (
    *(GOAL, INSTRUCTIONS, PLAN, PROGRESS, CONCLUSIONS, ERRORS, REMAINS),
    *(CHANGED, COMMANDS, SEEN),
)

WORDS_SHARE = 0.6
"""The user's words get this much of the room before anything else, and then what is left."""
LISTS_SHARE = 0.25
"""Of the summary, for commands and for files that were not changed."""
MIN_LISTS_WORDS = 100
MIN_WORDS_CHARS = 500
PLAN_CHARS = 2_500
REPLY_CHARS = 1_500
OUTCOME_CHARS = 300
MIN_REMARK_CHARS = 150
MAX_REMARKS = 100
MAX_ERRORS = 3
MAX_LINES = 15
FIRST_LINES = 3


class ModelNotes(Struct, frozen=True):
    """What a model wrote of the conversation, oldest first."""

    progress: Sequence[str] = ()
    decisions: Sequence[str] = ()
    next_step: str = ""


class Summary:
    """Of a conversation's `entries`, which include those that stay in the window: an error or a
    task that they settle is no longer open."""

    def __init__(self, entries: Sequence[ArchiveEntry]) -> None:
        self.progress = Progress(_turns(entries))
        self.places = {entry.id: place for place, entry in enumerate(entries)}

    def markdown(
        self,
        folded: Sequence[ArchiveEntry],
        room: int,
        count: Counter,
        mentions: Sequence[str] = (),
        notes: ModelNotes | None = None,
    ) -> str:
        """It takes at most `room`. `mentions` are paths, the likeliest to matter first."""
        notes = notes or ModelNotes()
        gone = {entry.id for entry in folded}
        used = [call for call in reversed(self.progress.calls) if call.key in gone]
        edited = (call for call in used if (call.action, call.outcome) == ("edit", "ok"))
        changed = _listed(CHANGED, dict.fromkeys(call.target for call in edited), step=-1)
        done = _listed(PROGRESS, notes.progress[::-1], -1) or [*self._outcomes(gone)]
        concluded = _listed(CONCLUSIONS, notes.decisions[::-1], -1) or [
            *self._lines(CONCLUSIONS, self.progress.conclusions, gone)
        ]
        state = [
            *self._remains(gone, notes),
            *islice(self._lines(ERRORS, self.progress.failures, gone, with_id=True), MAX_ERRORS),
            *done[:FIRST_LINES],
            *concluded[:FIRST_LINES],
            *self._plan(gone),
            *changed[:MAX_LINES],
            *done[:MAX_LINES],
            *concluded[:MAX_LINES],
            *changed,
        ]
        spare = Page(_SECTIONS, room, count).fill(state).room
        share = max(spare, int(room * WORDS_SHARE))
        words = _words(self._said(gone), share, count)
        page = Page(_SECTIONS, room, count).fill(words, share).fill(state).fill(words)
        lists = int((room - page.room) * LISTS_SHARE / (1 - LISTS_SHARE))
        lists = max(lists, count("word " * MIN_LISTS_WORDS))
        return page.fill(_lists(used, mentions), lists).markdown()

    def _said(self, gone: set[str]) -> list[tuple[Line, str]]:
        """The user's messages with their ids: the goal, those that choose or constrain, the rest.

        An answer that stays in the window is given too if its question does not.
        """
        progress = self.progress
        goal = progress.goal.ref if progress.goal else None
        binding = {each.ref for each in (*progress.constraints, *progress.answers)}
        found: dict[str, tuple[Line, str]] = {}
        for exchange in reversed(progress.exchanges):
            for request in reversed(exchange.requests):
                id, asked = request.key or "", exchange.before(request)
                if id in gone or (asked and asked.key in gone):
                    answer = answered(exchange, request)
                    if text := answer or (request.text if id in gone else ""):
                        line = Line(GOAL if id == goal else INSTRUCTIONS, self.places[id], text)
                        found.setdefault(text, (line, id))
        last = next(iter(found.values()), (None, None))[1]
        return sorted(found.values(), key=lambda x: (x[1] not in (goal, last), x[1] not in binding))

    def _remains(self, gone: set[str], notes: ModelNotes) -> Iterator[Line]:
        progress = self.progress
        if notes.next_step:
            yield Line(REMAINS, -1, f"- {notes.next_step}")
        if progress.unfinished and progress.unfinished.ref in gone:
            yield Line(REMAINS, -1, f"- The request in hand: {progress.unfinished.text}")
        tasks = (f"To do: {task.text}" for task in progress.tasks[:MAX_LINES])
        yield from (Line(REMAINS, len(self.places), f"- {text}") for text in tasks)
        for last in progress.exchanges[-1:]:
            remarks = last.replies or last_remarks(last, FIRST_LINES)
            for remark in (each for each in reversed(remarks) if each.key in gone):
                said = prose.digest(prose.blocks(remark.text), REPLY_CHARS // len(remarks))
                text = "\n  ".join(said)
                yield Line(REMAINS, self.places[remark.key or ""], f"- The agent had said: {text}")
        yield from islice(self._lines(REMAINS, progress.open_ends, gone), MAX_LINES)

    def _plan(self, gone: set[str]) -> Iterator[Line]:
        """The last that was approved. One that was handed over is among the user's words."""
        approved = (call for call in reversed(self.progress.calls) if call.outcome == "ok")
        for call in islice(filter(plan_in, approved), 1):
            if call.key in gone:
                text = "\n  ".join(prose.digest(prose.blocks(plan_in(call)), PLAN_CHARS))
                yield Line(PLAN, 0, f"- {text} [ledger show {call.key}]")

    def _outcomes(self, gone: set[str]) -> Iterator[Line]:
        """What the work in hand has found so far, and how each earlier exchange ended.

        The one before the last is given at length if it only talked: the last builds on it.
        """
        for last in self.progress.exchanges[-1:]:
            remarks = [] if last.replies else last_remarks(last, MAX_REMARKS)[:-FIRST_LINES]
            found = [
                each for each in remarks if each.key in gone and len(each.text) > MIN_REMARK_CHARS
            ]
            for remark in sorted(found, key=lambda each: -len(each.text))[:FIRST_LINES]:
                if said := prose.digest(
                    prose.statements(remark.text, in_passing=True), REPLY_CHARS
                ):
                    text = "\n  ".join(said)
                    yield Line(PROGRESS, self.places[remark.key or ""], f"- {text}")
        for age, exchange in enumerate(reversed(self.progress.exchanges[:-1])):
            if exchange.said and (id := exchange.replies[0].key or "") in gone:
                if age == 0 and not exchange.edits:
                    text = "\n  ".join(prose.digest(exchange.said, REPLY_CHARS))
                else:
                    text = prose.gist(exchange.said, OUTCOME_CHARS)
                note = " (The user objected to this.)" * (exchange in self.progress.turned_down)
                yield Line(PROGRESS, self.places[id], f"- {text}{note}")

    def _lines(
        self, section: str, quotes: Iterable[Quote], gone: set[str], with_id: bool = False
    ) -> Iterator[Line]:
        for each in quotes:
            if each.ref in gone:
                text = f"- {each.text}" + f" [ledger show {each.ref}]" * with_id
                yield Line(section, self.places[each.ref], text)


def _turns(entries: Sequence[ArchiveEntry]) -> Iterator[Turn]:
    """What others sent stands for the request only where the user has made none."""
    has_user = any(entry.role == "user" for entry in entries)
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        if entry.role == "tool":
            has_state = entry.tool in calls.TOOLS_WITH_STATE
            arguments = encoded(entry.arguments) if has_state else ""
            details = (entry.action, entry.outcome, entry.target, arguments, entry.text)
            yield ToolCalled("-", entry.tool, *details, key=entry.id)
            # A transcript's reader has already put the question and its answer after the call.
            is_retold = following and following.text.endswith("?") and following.text in entry.text
            if entry.outcome == "ok" and ASKING_TOOL.fullmatch(entry.tool) and not is_retold:
                asked = entry.arguments.get("question")
                text = f"Asked “{asked}”, the user said: {entry.text}" if asked else entry.text
                yield MessageRecorded("-", "user", text, key=entry.id)
        elif entry.role == "assistant":
            yield MessageRecorded("-", "assistant", clean(entry.text), key=entry.id)
        elif entry.role == "user" or not has_user:
            yield MessageRecorded("-", "user", clean(entry.text), key=entry.id)


def _words(said: list[tuple[Line, str]], room: int, count: Counter) -> list[Line]:
    """Whole if they fit; else the longest lose their middles, and keep their ids."""
    room -= count(f"\n## {GOAL}\n") + count(f"\n## {INSTRUCTIONS}\n")
    limit = max((len(line.text) for line, _ in said), default=0)
    while True:
        lines = [Line(x.section, x.place, f"- {_ends(x.text, limit, id)}") for x, id in said]
        size = sum(count(f"{line.text}\n") for line in lines)
        if size <= room or limit <= MIN_WORDS_CHARS:
            return lines
        limit = max(MIN_WORDS_CHARS, int(limit * min(0.85, max(room, 0) / size)))


def _ends(text: str, max_chars: int, id: str) -> str:
    if len(text) > max_chars:
        text = f"{text[: max_chars * 2 // 3]} [… ledger show {id}] {text[-(max_chars // 3) :]}"
    return text.replace("\n", "\n  ")  # Its headings are not ours.


def _listed(section: str, texts: Iterable[str], step: int = 1) -> list[Line]:
    return [Line(section, place * step, f"- {text}") for place, text in enumerate(texts)]


def _lists(used: list[ToolCalled], mentions: Sequence[str]) -> Iterator[Line]:
    """The checks first. Commands that only looked around are of no further use."""
    checks = calls.last_checks(used[::-1])
    latest: dict[tuple[calls.Attempt, ...], ToolCalled] = {}
    for call in (call for call in used if call.action == "run" and call.outcome == "ok"):
        tried = tuple(calls.attempts(call)) if len(call.target) <= calls.LINE_CHARS else ()
        if tried and not any(attempt.is_check for attempt in tried):
            latest.setdefault(tried, call)
    commands = [
        Line(COMMANDS, place, f"- {call_text(call)}" + " (failed)" * calls.has_failed(call))
        for place, call in enumerate(dict.fromkeys([*checks, *latest.values()]))
    ]
    changed = {call.target for call in used if call.action == "edit"}
    read = (call.target for call in used if (call.action, call.outcome) == ("read", "ok"))
    paths = dict.fromkeys([*(path for path in read if path not in changed), *mentions])
    files = _listed(SEEN, map(one_line, paths))
    yield from (*commands[: len(checks)], *files[:MAX_LINES], *commands[:MAX_LINES])
    yield from files[: MAX_LINES * 3]
