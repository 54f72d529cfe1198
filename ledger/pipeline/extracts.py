"""The layers with no model. Every sentence is quoted from a conversation, or is a count."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, zip_longest
from posixpath import basename

from ledger.pipeline.conversations import StepInput, StepTurn, instant
from ledger.pipeline.groups import branch_words, keywords, own_branch, threads
from ledger.pipeline.jobs import Job, Output
from ledger.pipeline.passages import is_narration, without_listings
from ledger.projectors.paths import from_repo_root, is_in_repo
from ledger.projectors.progress.exchanges import MIN_TOPIC_WORDS as TOPIC_WORDS
from ledger.schemas.pipeline import Tally
from ledger.text.formats import counted, day, first_few, one_line

TITLE_CHARS = 100
REQUEST_CHARS = 260
FOLLOW_UP_CHARS = 130
FOLLOW_UPS = 3
RESULT_CHARS = 400
FEW_THREADS = 6
"""A rollup of no more has room to name several conversations of each."""

CONVERSATIONS_SHOWN = 4
FILES_PER_THREAD = 2
FILES_SHOWN = 5
FILES_KEPT = 50

_TABLE_OR_RULE = re.compile(r"^\s*(\|.*|[-=*_]{3,})\s*$", re.MULTILINE)
_HEADING = re.compile(r"^#+ +(.*?):?\s*$", re.MULTILINE)


def episode(job: Job) -> Output:
    """What was asked, what came of it and which files changed."""
    (conversation,) = job.inputs
    spoken = [turn for turn in conversation.turns if not turn.is_delegated]
    edited = edits(conversation)
    requests = _requests(spoken)
    about = keywords(" ".join([conversation.branch or "", *_names(edited)]))
    telling = sorted(requests, key=lambda turn: -len(keywords(turn.text[:TITLE_CHARS]) & about))
    follow_ups = [turn for turn in telling if turn is not requests[0]][:FOLLOW_UPS]
    quoted = [("Asked", turn, REQUEST_CHARS) for turn in requests[:1]]
    quoted += [("Then", turn, FOLLOW_UP_CHARS) for turn in requests if turn in follow_ups]
    quoted += [("Result", turn, RESULT_CHARS) for turn in _result(spoken)]
    lines = [f"- {label}: {_prose(t.text, conversation, most)}" for label, t, most in quoted]
    if edited:
        lines.append(f"- Edited: {first_few([f'`{path}`' for path in edited], FILES_SHOWN)}")
    title = conversation.title or next((turn.text for _, turn, _ in quoted), "")
    return Output(
        "\n".join(job.fit(lines)),
        _prose(title, conversation, TITLE_CHARS),
        turns_used=[turn.ref for _, turn, _ in quoted] + list(edited.values()),
        files=tuple(map(Tally, edited)),
    )


def rollup(job: Job) -> Output:
    """The group's threads of work, the largest first."""
    titled = threads(one for one in job.inputs if one.title)
    ranked = sorted(titled, key=lambda thread: -sum(one.turn_count for one in thread))
    detail = CONVERSATIONS_SHOWN if len(ranked) <= FEW_THREADS else 1
    head = _overview(job.inputs)
    kept = job.fit([head, _more(len(ranked)), *(_thread(each, detail) for each in ranked)])[2:]
    return Output("\n".join([head, *kept, _more(len(ranked) - len(kept))]).strip(), job.group_key)


def core(job: Job) -> Output:
    """The first entries of every rollup, taken in turn from the latest back."""
    latest = sorted(job.inputs, key=lambda one: (instant(one.ended), one.group_key), reverse=True)
    offers = [
        [(place, line) for line in one.text.splitlines() if line.startswith("- ")]
        for place, one in enumerate(latest)
    ]
    head = _overview(job.inputs)
    sections: dict[int, list[str]] = {}
    free = job.max_tokens - job.tokens(head)
    for place, line in (offer for rank in zip_longest(*offers) for offer in rank if offer):
        one = latest[place]
        heading = f"\n## {one.title or one.group_key} ({_count([one])})"
        added = [line] if place in sections else [heading, line]
        free -= sum(job.tokens(f"\n{text}") for text in added)
        if free < 0:
            break
        sections.setdefault(place, []).extend(added)
    lines = [head, *(line for section in sections.values() for line in section)]
    return Output("\n".join(job.fit(lines)), "Core memory")


def edits(conversation: StepInput) -> dict[str, str]:
    """The repo's files that it changed, the most often first, each with the ref of one edit."""
    done = [turn for turn in conversation.turns if turn.action == "edit" and turn.outcome == "ok"]
    paths = {text: from_repo_root(text, conversation.cwd) for text in {turn.text for turn in done}}
    refs = {paths[turn.text]: turn.ref for turn in done}
    ranked = Counter(paths[turn.text] for turn in done).most_common()
    kept = [path for path, _ in ranked if path and is_in_repo(path)][:FILES_KEPT]
    return {path: refs[path] for path in kept}


def most_edited(inputs: Iterable[StepInput]) -> tuple[Tally, ...]:
    counts: Counter[str] = Counter()
    for one in inputs:
        counts.update({tally.path: tally.conversations for tally in one.files})
    return tuple(Tally(*pair) for pair in counts.most_common(FILES_KEPT))


def _requests(turns: Sequence[StepTurn]) -> list[StepTurn]:
    """Those that say something, each once: "go on" tells a reader nothing."""
    asked = [turn for turn in turns if turn.role in ("user", "delegator")]
    asked = asked or [turn for turn in turns if turn.role == "other"]
    telling: dict[str, StepTurn] = {}
    for turn in asked:
        if len(turn.text.split(maxsplit=TOPIC_WORDS)) >= TOPIC_WORDS:
            telling.setdefault(turn.text, turn)
    return list(telling.values()) or asked[:1]


def _result(turns: Sequence[StepTurn]) -> list[StepTurn]:
    """The reply that closed the exchange with the most edits, else the fullest such reply."""
    closing = []
    for _, exchange in groupby(turns, lambda turn: turn.role in ("assistant", "tool")):
        done = list(exchange)
        replies = (t for t in reversed(done) if t.role == "assistant" and not is_narration(t.text))
        if last := next(replies, None):
            is_finished = done[-1] is last and not last.text.endswith(":")
            edit_count = sum(turn.action == "edit" for turn in done)
            closing.append(((is_finished, edit_count, len(last.text)), last))
    return [max(closing, key=lambda pair: pair[0])[1]] if closing else []


def _thread(episodes: list[StepInput], most: int) -> str:
    """The title that is nearest to the branch's name, and beneath it the next, `most` in all."""
    branch, about = own_branch(episodes[0]), branch_words(episodes[0])
    lead, *rest = sorted(episodes, key=lambda e: (-len(keywords(e.title) & about), not e.files))
    files = _names(tally.path for tally in most_edited(episodes))[:FILES_PER_THREAD]
    notes = [_count(episodes)] * bool(rest) + files
    where = f" on `{branch}`" if branch else ""
    line = f"- {day(episodes[0].started)}{where}: {lead.title}"
    others = dict.fromkeys(one.title for one in rest if one.title != lead.title)
    beneath = [f"  - {title}" for title in list(others)[: most - 1]]
    return "\n".join([f"{line} ({', '.join(notes)})" if notes else line, *beneath])


def _names(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(basename, paths)))


def _prose(text: str, conversation: StepInput, max_chars: int) -> str:
    plain = _TABLE_OR_RULE.sub("", without_listings(text[: max_chars * 20]))
    plain = _HEADING.sub(r"\1:", plain).replace("**", "").strip()
    return one_line(from_repo_root(plain or text, conversation.cwd), max_chars)


def _overview(inputs: Sequence[StepInput]) -> str:
    often = [f"`{t.path}` ({t.conversations})" for t in most_edited(inputs) if t.conversations > 1]
    files = f" Most often edited: {', '.join(often[:FILES_SHOWN])}." if often else ""
    return f"{_count(inputs)}.{files}"


def _count(inputs: Sequence[StepInput]) -> str:
    return counted(sum(one.conversations for one in inputs), "conversation")


def _more(count: int) -> str:
    return f"And {count:,} shorter (`ledger project episodes`)." if count else ""
