"""An episode's result: each of the conversation's main pieces of work, and how it ended."""

import re
from itertools import groupby
from math import sqrt
from posixpath import basename

from msgspec import Struct

from ledger.pipeline.deliveries import SAID_MERGED, Delivery, account, deliveries
from ledger.projectors.progress import prose, signs
from ledger.projectors.progress.calls import commits_made, files_removed
from ledger.projectors.progress.exchanges import Exchange, plan_in
from ledger.projectors.progress.state import Progress
from ledger.projectors.progress.verdicts import verdict
from ledger.projectors.progress.wording import last_remarks, report, request_text
from ledger.schemas.conversations import MessageRecorded
from ledger.sources.records import Turn
from ledger.text.formats import counted, first_few, one_line

RESULT_CHARS = 1_500
ONLY_TASK_CHARS = 520
MAIN_TASK_CHARS = 360
LAST_TASK_CHARS = 260
TASK_CHARS = 200
ENDING_CHARS = 480
REQUEST_CHARS = 80
SUBJECT_CHARS = 100
MAX_SUBJECTS = 4
MAX_FILES = 3
MIN_WEIGHT_SHARE = 0.25
"""Of the main task's weight. Talk with less is a detail."""
MAX_TALKS = 3
MIN_REQUEST_WORDS = 4
COMMITTED = "Committed"

_ONLY_COMMITS = re.compile(rf"{COMMITTED}(?:,? “[^”]*”)+\.")
_CODE = re.compile(r"`([^`]+)`")


class _Task(Struct, eq=False):
    exchanges: list[Exchange]
    delivered: list[Delivery] = []

    @property
    def told_by(self) -> Exchange:
        """The exchange whose reply says best what was done."""
        return max(self.exchanges, key=lambda each: (bool(each.said), len(each.edits)))

    @property
    def files(self) -> set[str]:
        return {edit.target for each in self.exchanges for edit in each.edits}

    @property
    def commits(self) -> list[str]:
        calls = (call for each in self.exchanges for call in each.calls)
        return list(dict.fromkeys(made[2] for call in calls for made in commits_made(call)))

    @property
    def is_change(self) -> bool:
        return bool(self.files or self.commits or self.delivered)

    def holds(self, earlier: "_Task") -> bool:
        """Whether its commits seem to be of the earlier task's edits."""
        if earlier.commits or earlier.delivered or not self.commits:
            return False
        reported = prose.terms(" ".join(block.text for block in earlier.told_by.said))
        is_described = any(prose.repeats(subject, [reported]) for subject in self.commits)
        return is_described or not self.files or bool(self.files & earlier.files)

    def replaces(self, earlier: "_Task") -> bool:
        """Whether it carried out the earlier task's plan, or took out what that had put in."""
        new, old = self.told_by, earlier.told_by
        if earlier.commits or earlier.delivered or not self.files:
            return False
        if plan_in(old.turns[-1]):
            return new.previous is old
        removals = (block.text for block in new.said if signs.reports_removal(block.text))
        removed = {name for text in removals for name in _CODE.findall(text)[:1]}
        is_rework = earlier.files and earlier.files <= self.files
        named = {name for block in old.said for name in _CODE.findall(block.text)}
        return bool(is_rework and removed & named) and 2 * len(new.edits) >= len(old.edits)


def result(progress: Progress, room: int = RESULT_CHARS) -> tuple[str, list[Turn]]:
    """One line, in the order in which things happened, and the turns that it draws on.

    The main task and the ending are told whatever the `room`, which is in characters.
    """
    if not (tasks := _tasks(progress)):
        return "", []
    weights = _weights(tasks, progress)
    main, *others = sorted(tasks, key=lambda task: -weights[task])
    told = {main: _told(main, progress, MAIN_TASK_CHARS if others else ONLY_TASK_CHARS)}
    told.setdefault(tasks[-1], _told(tasks[-1], progress, LAST_TASK_CHARS))
    ending = _ending(tasks[-1], progress)
    for task in sorted(others, key=lambda task: not (task.delivered or task.commits)):
        has_weight = weights[task] >= MIN_WEIGHT_SHARE * weights[main]
        talks = sum(not each.is_change for each in told)
        if task not in told and (task.is_change or (has_weight and talks < MAX_TALKS)):
            text = _told(task, progress, 0 if task.commits else TASK_CHARS)
            is_new = not prose.repeats(text, map(prose.terms, told.values()))
            if is_new and sum(map(len, (*told.values(), text, ending))) <= room:
                told[task] = text
    line = _numbered([told[task] for task in tasks if told.get(task)]) + ending
    if untold := sum(task.is_change for task in tasks if task not in told):
        line += f" (Not shown: {counted(untold, 'smaller change')}.)"
    drawn_on = [turn for task in told for turn in _sources(task, progress)]
    drawn_on += [turn for task in told for each in task.delivered for turn in each.turns]
    return line, drawn_on + quotable(*_after(tasks[-1], progress))


def quotable(*exchanges: Exchange) -> list[Turn]:
    """The turns whose words may stand in an account of these exchanges."""
    found: list[Turn] = []
    for each in exchanges:
        found += [*each.requests[:1], *(each.replies or last_remarks(each, 1))]
        found += [call for call in each.calls if commits_made(call)]
        found += [] if each.is_finished else each.turns[-1:]
    return found


def headline(result: str) -> str:
    """The first of a result's tasks that made a commit, or else its first."""
    tasks = re.split(r"(?:^| )\(\d+\) ", result)[1:] if result.startswith("(1) ") else [result]
    return next((task for task in tasks if task.startswith(COMMITTED)), tasks[0])


def _numbered(texts: list[str]) -> str:
    """Tasks in a row that are told by their commits alone share a number."""
    parts: list[str] = []
    for are_bare, run in groupby(texts, lambda text: bool(_ONLY_COMMITS.fullmatch(text))):
        if are_bare:
            subjects = (text.removeprefix(COMMITTED).removesuffix(".") for text in run)
            parts.append(f"{COMMITTED}{','.join(subjects)}.")
        else:
            parts += run
    if len(parts) == 1:
        return parts[0]
    return " ".join(f"({number}) {text}" for number, text in enumerate(parts, 1))


def _ending(last: _Task, progress: Progress) -> str:
    """What was said of the last task since its last step, and what was then cut off."""
    text = ""
    for exchange in reversed(_after(last, progress)):
        said = exchange.said
        if is_proven := any(each.exchange is exchange for each in last.delivered):
            said = [block for block in said if signs.admits_failure(block.text)]
        text = verdict(said, ENDING_CHARS // 3, last.commits)
        if text or is_proven or exchange is last.exchanges[-1]:
            break
    is_untold = progress.exchanges[-1] not in last.exchanges
    return f" Then: {_ended(text)}" * bool(text) + progress.interruption(ENDING_CHARS) * is_untold


def _after(task: _Task, progress: Progress) -> list[Exchange]:
    return progress.exchanges[progress.exchanges.index(task.told_by) + 1 :]


def _sources(task: _Task, progress: Progress) -> list[Turn]:
    if task.commits:
        return quotable(*task.exchanges)
    words = _request(task, progress), progress.turned_down.get(task.told_by)
    edits = {edit.target: edit for edit in task.told_by.edits}
    return [*quotable(task.told_by), *filter(None, words), *edits.values()]


def _tasks(progress: Progress) -> list[_Task]:
    """An exchange each, but a commit is one task with the work that it holds."""
    tasks: list[_Task] = []
    delivered = deliveries(progress.exchanges)
    for exchange in progress.exchanges:
        steps = [each for each in delivered if each.exchange is exchange]
        if tasks:  # What the user merged is the work before, whatever they ask for next.
            tasks[-1].delivered += [each for each in steps if each.verb == SAID_MERGED]
            steps = [each for each in steps if each.verb != SAID_MERGED]
        words = progress.turned_down.get(exchange)
        if words and signs.asks_to_undo(words.text):
            continue
        task = _Task([exchange])
        if tasks and task.replaces(tasks[-1]):
            tasks.pop()
        if task.is_change:  # An answer that the user turned down is not what came of it.
            tasks = [t for t in tasks if t.is_change or t.told_by not in progress.turned_down]
        for earlier in [each for each in reversed(tasks) if each.is_change]:
            if not task.holds(earlier) or earlier.told_by in progress.turned_down:
                break
            tasks.remove(earlier)
            task.exchanges[:0] = earlier.exchanges
        is_talk = exchange.said and not exchange.is_chore
        if task.is_change or is_talk or exchange is progress.outcome[0]:
            tasks.append(task)
        if steps:
            tasks = tasks or [task]
            tasks[-1].delivered += steps
    return tasks


def _weights(tasks: list[_Task], progress: Progress) -> dict[_Task, float]:
    """By the work that went into each. What the conversation was opened for counts double."""
    first_change = next((task for task in tasks if task.is_change), None)
    weights = {}
    for place, task in enumerate(tasks):
        calls = sum(len(each.calls) for each in task.exchanges)
        edits = sum(len(each.edits) for each in task.exchanges)
        weight = 1 + sqrt(calls) + sqrt(edits) + 2 * sqrt(len(task.files))
        weight += sqrt(sum(len(block.text) for block in task.told_by.said) / TASK_CHARS)
        if task is first_change or task is tasks[0]:
            weight *= 2
        elif all(map(signs.names_upkeep, task.commits or [task.told_by.opening])):
            weight /= 2
        leads_to_change = any(each.is_change for each in tasks[place + 1 : place + 3])
        if not task.is_change and leads_to_change:  # The change says what came of it.
            weight /= 3 if task is tasks[0] and not tasks[1].told_by.takes_up(task.told_by) else 8
        weights[task] = weight / (2 if task.told_by in progress.turned_down else 1)
    return weights


def _told(task: _Task, progress: Progress, max_chars: int) -> str:
    work = _work(task, progress, max_chars)
    subjects = _Task(progress.exchanges).commits if task.delivered else []
    return (work + account(task.delivered, " ".join([work, *subjects]))).strip()


def _work(task: _Task, progress: Progress, max_chars: int) -> str:
    """By its commits or else its request, and by so much of the reply."""
    exchange = task.told_by
    if task.commits:
        subjects = [f"“{one_line(subject, SUBJECT_CHARS)}”" for subject in task.commits]
        said = verdict(_standing(task, progress), max_chars, task.commits) if max_chars else ""
        # After a commit, a reply may have moved on to other things.
        is_apt = signs.reports_change(said) or prose.terms(said) & prose.terms(" ".join(subjects))
        if not is_apt or exchange in progress.turned_down:
            said = ""
        return f"{COMMITTED} {first_few(subjects, MAX_SUBJECTS)}. {_ended(said)}".strip()
    last = (prose.without_rules(reply.text) for reply in exchange.replies[-1:])
    bare = one_line("".join(last), max_chars)
    text = _ended(report(exchange, max_chars) or bare)
    if signs.asks_to_undo(exchange.opening):  # The episode has a line for what was undone.
        return text
    if task.files and not any(map(_is_report, exchange.said)):
        names = [f"`{name}`" for name in sorted({*map(basename, task.files)})]
        text = f"Edited {first_few(names, MAX_FILES)}. {text}"
    if request := _request(task, progress):
        asked = one_line(request_text(request, 3 * REQUEST_CHARS), REQUEST_CHARS)
        text = f"Asked “{asked}”: {text}"
    if words := progress.turned_down.get(exchange):
        text += f" The user objected: “{one_line(words.text, REQUEST_CHARS)}”"
    return text


def _standing(task: _Task, progress: Progress) -> list[prose.Block]:
    """Its reply, less what names a file that was deleted before the commit."""
    later = (each for each in _after(task, progress) if each in task.exchanges)
    paths = {path for each in later for call in each.calls for path in files_removed(call)}
    gone = {"/".join(f.split("/")[-2:]) for f in task.files if any(map(f.endswith, paths))}
    return [block for block in task.told_by.said if not any(name in block.text for name in gone)]


def _is_report(block: prose.Block) -> bool:
    return any(
        signs.reports_change(text) or signs.names_finished_work(text)
        for text in (block.text, *block.headings)
    )


def _ended(text: str) -> str:
    return f"{text}." if text and text[-1] not in ".!?…" else text


def _request(task: _Task, progress: Progress) -> MessageRecorded | None:
    """What was asked, unless that was the goal. A "yes" stands for the request before it."""
    exchange = task.told_by
    if len(exchange.opening.split()) < MIN_REQUEST_WORDS and exchange.previous:
        exchange = exchange if exchange.previous.edits else exchange.previous
    if not exchange.previous or len(exchange.opening.split()) < MIN_REQUEST_WORDS:
        return None
    request = exchange.requests[0]
    return None if progress.goal and progress.goal.ref == request.key else request
