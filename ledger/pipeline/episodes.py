"""An episode with no model: what was asked, what was learned, and how it ended."""

from collections import Counter
from collections.abc import Iterator

from ledger.memory.lessons.sightings import lessons
from ledger.pipeline.conversations import StepInput
from ledger.pipeline.jobs import Job, Output
from ledger.pipeline.results import quotable, result
from ledger.pipeline.self_reports import self_reports
from ledger.projectors.lesson_excerpts import excerpt
from ledger.projectors.paths import from_repo_root, is_in_repo
from ledger.projectors.progress import prose, signs
from ledger.projectors.progress.exchanges import Exchange, plan_in
from ledger.projectors.progress.state import Progress
from ledger.projectors.progress.wording import request_text
from ledger.schemas.conversations import SessionRecorded
from ledger.schemas.pipeline import Tally
from ledger.sources.records import Conversation, Turn
from ledger.text.formats import first_few, one_line

LEARNED = "Learned"
WANTED = "The user wanted"
ABOUT_USER = "The user said"
RESULT = "Result"

TITLE_CHARS = 100
REQUEST_CHARS = 260
FOLLOW_UP_CHARS = 130
LINE_CHARS = 220
RESULT_SHARE = 0.65
"""Of the episode's tokens. In some scripts each character is one."""
MAX_LESSONS = 2
MIN_LESSON_VALUE = 1.75
MAX_OPEN_ENDS = 2
FILES_SHOWN = 5
FILES_KEPT = 50

_ORDER = ("Asked", ABOUT_USER, WANTED, LEARNED, "Undone", "Edited", "Left open", RESULT)

_Entry = tuple[str, str, list[str | None]]
"""A line's label and text, and the refs of the turns that it quotes."""


def episode(job: Job) -> Output:
    """Every sentence is quoted. Lines get room in order of need, and the result comes last."""
    (conversation,) = job.inputs
    turns = [turn.as_event() for turn in conversation.turns if not turn.is_delegated]
    progress = Progress(turns)
    edited = edits(conversation)
    files = first_few([f"`{path}`" for path in edited], FILES_SHOWN)
    goal = progress.goal
    entries: list[_Entry] = (
        [("Asked", one_line(goal.text, REQUEST_CHARS), [goal.ref])] if goal else []
    )
    entries += _result(progress, job)
    if conversation.repo is None:
        entries += [(ABOUT_USER, text, [ref]) for text, ref in self_reports(turns)]
    entries += [("Edited", files, [])] * bool(edited)
    entries += [*_undone(progress), *_lessons(conversation, turns)]
    entries += _open_ends(progress, " ".join(text for _, text, _ in entries))
    lines = job.fit(
        [f"- {label}: {from_repo_root(text, conversation.cwd)}" for label, text, _ in entries]
    )
    kept = sorted(zip(entries, lines, strict=False), key=lambda pair: _ORDER.index(pair[0][0]))
    return Output(
        "\n".join(line for _, line in kept),
        one_line(
            from_repo_root(conversation.title or _title(progress), conversation.cwd), TITLE_CHARS
        ),
        turns_used=[ref for (*_, refs), _ in kept for ref in refs if ref] + list(edited.values()),
        files=tuple(map(Tally, edited)),
    )


def edits(conversation: StepInput) -> dict[str, str]:
    """The repo's files that it changed, the most often first, each with the ref of one edit."""
    done = [turn for turn in conversation.turns if turn.action == "edit" and turn.outcome == "ok"]
    paths = {text: from_repo_root(text, conversation.cwd) for text in {turn.text for turn in done}}
    refs = {paths[turn.text]: turn.ref for turn in done}
    ranked = Counter(paths[turn.text] for turn in done).most_common()
    kept = [path for path, _ in ranked if path and is_in_repo(path)][:FILES_KEPT]
    return {path: refs[path] for path in kept}


def _title(progress: Progress) -> str:
    """The heading of the plan that it was given, or else its goal."""
    if not (goal := progress.goal):
        return ""
    plans = (prose.blocks(plan_in(each)) for each in progress.requests if each.key == goal.ref)
    return next((plan[0].headings[0] for plan in plans if plan and plan[0].headings), goal.text)


def _result(progress: Progress, job: Job) -> Iterator[_Entry]:
    text, turns = result(progress)
    if text and (share := RESULT_SHARE * job.max_tokens / job.tokens(text)) < 1:
        room = int(len(text) * share)
        text, turns = result(progress, room)
        text = prose.shortened(text, room)
    if text:
        yield RESULT, text, [turn.key for turn in turns]


def _undone(progress: Progress) -> Iterator[_Entry]:
    for exchange, words in progress.turned_down.items():
        if exchange.edits and exchange.said and signs.asks_to_undo(words.text):
            tried = prose.gist(exchange.said, FOLLOW_UP_CHARS)
            text = f"{tried} The user then said: {request_text(words, FOLLOW_UP_CHARS)}"
            yield "Undone", text, [*_refs(exchange), words.key]


def _lessons(conversation: StepInput, turns: list[Turn]) -> Iterator[_Entry]:
    """The best of those that stand alone, and that it did not take back."""
    session = SessionRecorded("-", "pipeline", cwd=conversation.cwd, repo=conversation.repo)
    found = [
        (part, fact.lesson.speaker, fact.evidence[0].ref)
        for fact in lessons(Conversation(session, turns))
        if fact.lesson and not fact.lesson.reversal and fact.lesson.medium != "summary"
        if (part := excerpt(fact.text, fact.lesson)) and part.value >= MIN_LESSON_VALUE
    ]
    said: list[set[str]] = []
    for part, speaker, ref in sorted(found, key=lambda each: -each[0].value):
        if len(said) < MAX_LESSONS and not prose.repeats(part.text, said):
            said.append(prose.terms(part.text))
            yield WANTED if speaker == "person" else LEARNED, part.text, [ref]


def _open_ends(progress: Progress, shown: str) -> Iterator[_Entry]:
    final = _refs(*progress.outcome)
    ends = [
        each
        for each in progress.open_ends
        if each.ref in final and each.text[-40:].rstrip("…") not in shown
    ]
    for each in ends[:MAX_OPEN_ENDS]:
        yield "Left open", prose.shortened(each.text, LINE_CHARS), [each.ref]


def _refs(*exchanges: Exchange) -> list[str | None]:
    return [turn.key for turn in quotable(*exchanges)]
