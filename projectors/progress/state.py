"""The state of a piece of work. The last word wins: what a later turn settled or undid is gone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from ledger.projectors.progress import calls, prose, signs
from ledger.projectors.progress.exchanges import Exchange, exchanges, is_telling, plan_in
from ledger.projectors.progress.verdicts import verdict
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.sources.records import Turn
from ledger.text.formats import one_line

GOAL_CHARS = 600
GOAL_REQUESTS = 20
STATEMENT_CHARS = 280
QUESTION_CHARS = 200
MAX_ANSWER_CHARS = 300
MAX_TYPED_CHARS = 1_500
"""A longer prompt is most likely a log, a review or a page that was pasted in."""
MAX_TASKS = 8
MIN_STATEMENT_WORDS = 4
MIN_CONCLUSION_TERMS = 3
SETTLED_SHARE = 0.5
"""A loose end is settled by later work whose request and report have this much of its words."""
NO_FINAL_REPLY = "Stopped before a final reply."
PASSING_EXCHANGES = 3
"""For so many exchanges, a remark such as "not pushed yet" is taken to hold."""
REVIEW_CHANGES = 5
LASTING_CHANGES = 12
"""After more exchanges that edited, a review's findings, or anything, may well be out of date."""
REPORT_CHARS = 5_000
MAX_LABEL_WORDS = 6


class Quote(Struct, frozen=True):
    """Words from the turn `ref`, which may be shortened."""

    text: str
    ref: str
    session: str
    time: datetime | None = None


class Progress:
    """Of one conversation or several in turn. Each list has the latest first."""

    def __init__(self, turns: Iterable[Turn]) -> None:
        self.exchanges = exchanges(turns)

    @cached_property
    def calls(self) -> list[ToolCalled]:
        return [call for exchange in self.exchanges for call in exchange.calls]

    @cached_property
    def requests(self) -> list[MessageRecorded]:
        return [
            request for exchange in reversed(self.exchanges) for request in exchange.requests[::-1]
        ]

    @cached_property
    def goal(self) -> Quote | None:
        """The first request that says something: "go on" tells a newcomer nothing."""
        asked = [exchange.requests[0] for exchange in self.exchanges if exchange.requests]
        telling = (each for each in asked[:3] if plan_in(each) or is_telling(each.text))
        first = next(telling, asked[0] if asked else None)
        return quote(first, request_text(first, GOAL_CHARS)) if first else None

    def request_about(self, subject: str) -> Quote | None:
        """The first request for work that has the most of the words of `subject`, if any has."""
        wanted = prose.terms(subject)
        asked = [each.requests[0] for each in self.exchanges if each.requests and not each.is_aside]
        goals = [request for request in asked if plan_in(request) or is_telling(request.text)]
        texts = [(request, request_text(request, GOAL_CHARS)) for request in goals[:GOAL_REQUESTS]]
        shared = [len(prose.terms(text.replace(subject, "")) & wanted) for _, text in texts]
        return quote(*texts[shared.index(max(shared))]) if any(shared) else None

    @cached_property
    def answers(self) -> list[Quote]:
        """What the user chose, after the question and with the option that it names."""
        return [
            quote(request, text)
            for exchange in reversed(self.exchanges)
            for request in reversed(exchange.requests)
            if not _only_agrees(request.text) and (text := answered(exchange, request))
        ]

    @cached_property
    def constraints(self) -> list[Quote]:
        """The user's sentences that say how the work should be done, or not."""
        typed = (r for r in self.requests if r.role == "user" and len(r.text) <= MAX_TYPED_CHARS)
        return _distinct(
            quote(request, prose.shortened(" ".join(wishes), STATEMENT_CHARS))
            for request in typed
            if not request.scripted and (wishes := _wishes(request.text))
        )

    @cached_property
    def conclusions(self) -> list[Quote]:
        """Causes and choices that the agent stated, and that the user did not then turn down."""
        return _distinct(
            found
            for exchange in reversed(self.exchanges)
            if exchange not in self.turned_down
            for found in _conclusions(exchange)
        )

    @cached_property
    def turned_down(self) -> dict[Exchange, MessageRecorded]:
        """The exchanges whose result the user objected to or had undone, with those words."""
        found = {}
        for exchange in self.exchanges:
            earlier, words = exchange.previous, exchange.opening
            undoes = signs.asks_to_undo(words)
            if not (undoes or signs.objects(words)):
                continue
            # "No" to an offer is an answer. An undoing passes over the talk since the change.
            if earlier and not undoes and _question(earlier.said) and re.match(r"(?i)\W*no", words):
                continue
            back = [earlier, earlier and earlier.previous]
            changed = next((each for each in back if each and each.edits), None) if undoes else None
            if target := changed or earlier:
                found[target] = exchange.requests[0]
        return found

    @cached_property
    def outcome(self) -> list[Exchange]:
        """The last exchange of substance, and then any that only committed or checked it."""
        last = len(self.exchanges) - 1
        while last > 0 and (self.exchanges[last].is_chore or not self.exchanges[last].said):
            if self.exchanges[last].edits:
                break
            last -= 1
        return self.exchanges[max(last, 0) :]

    @cached_property
    def main_work(self) -> Exchange | None:
        """Of the exchanges that stood, the one with the most edits, else the fullest reply."""
        stood = [each for each in self.exchanges if each.said and each not in self.turned_down]
        return max(
            stood, key=lambda each: (len(each.edits), len(each.replies[0].text)), default=None
        )

    @cached_property
    def question(self) -> Quote | None:
        """What the agent asked or offered last, if nobody has answered."""
        last = self.exchanges[-1] if self.exchanges else None
        asked = _question(last.said) if last else ""
        return quote(last.replies[-1], asked) if last and asked else None

    @cached_property
    def recent(self) -> list[Exchange]:
        """The last few exchanges of the last session."""
        last = self.exchanges[-PASSING_EXCHANGES:]
        return [each for each in last if each.session == last[-1].session]

    @property
    def _ending(self) -> list[Exchange]:
        """Work that was cut off may have been planned in the exchange before."""
        return self.recent[-2:] if self.is_cut_off else self.outcome

    @cached_property
    def tasks(self) -> list[Quote]:
        """In their own order, from the agent's task list, unless it has stopped keeping that."""
        lately = (call for exchange in self._ending for call in exchange.calls)
        if not any(call.tool in calls.TASK_LIST_TOOLS + calls.TASK_TOOLS for call in lately):
            return []
        listed = calls.open_tasks([c for c in self.calls if c.session == self.recent[0].session])
        return [quote(call, one_line(text, STATEMENT_CHARS)) for call, text in listed]

    @cached_property
    def open_ends(self) -> list[Quote]:
        """What replies left for later or found wrong, and no later work seems to have settled."""
        found: list[Quote] = []
        later_work: list[set[str]] = []
        following = None
        changes = 0
        for age, exchange in enumerate(reversed(self.exchanges)):
            is_taken_up = following and following.takes_up(exchange)
            is_fresh = age < PASSING_EXCHANGES
            for text in () if is_taken_up else _loose_ends(exchange, is_fresh, changes):
                own = prose.terms(text.rpartition("\n")[2])
                needed = max(2, len(own) * SETTLED_SHARE)
                if not any(len(own & done) >= needed for done in later_work):
                    found.append(quote(exchange.replies[0], one_line(text)))
            report = exchange.replies[0].text[:REPORT_CHARS] if exchange.replies else ""
            if report and (exchange.edits or exchange.is_chore or signs.reports_fix(report)):
                later_work.append(prose.terms(f"{exchange.opening} {report}"))
            changes += bool(exchange.edits)
            following = exchange
        return _distinct(found)

    @cached_property
    def failed_calls(self) -> list[ToolCalled]:
        """Checks that failed when last run, and the calls that failed just before a cut."""
        unanswered = self.exchanges[-1].calls[-3:] if self.is_cut_off else []
        return [
            call
            for call in calls.open_failures([c for each in self.recent for c in each.calls])
            if call in unanswered or any(attempt.is_check for attempt in calls.attempts(call))
        ]

    @cached_property
    def failures(self) -> list[Quote]:
        """Each of the `failed_calls` with what it printed."""
        found = []
        for call in self.failed_calls:
            later = self.calls[self.calls.index(call) + 1 :]
            is_edited = call.action == "run" and any(each.action == "edit" for each in later)
            since = " (edited since, and not run again)" * is_edited
            printed = " | ".join(calls.telling_lines(call.output, failed=True))
            found.append(quote(call, f"{call_text(call)}{since}: {printed}"))
        return found

    @cached_property
    def unfinished(self) -> Quote | None:
        """The request that the agent was still working on."""
        if not (self.is_cut_off and (last := self.exchanges[-1]).requests):
            return None
        request = last.requests[-1] if is_telling(last.requests[-1].text) else last.requests[0]
        return quote(request, answered(last, request) or request_text(request, STATEMENT_CHARS))

    @cached_property
    def next_steps(self) -> list[Quote]:
        """What the agent's last words point to, the surest first."""
        steps = []
        for turn in self.exchanges[-1].turns[-1:] if self.exchanges else ():
            if isinstance(turn, ToolCalled) and (plan := prose.blocks(plan_in(turn))):
                opening = prose.gist(plan, STATEMENT_CHARS)
                steps.append(quote(turn, f"Settle its plan, and carry that out: {opening}"))
        if self.question:
            steps.append(replace(self.question, text=f"Answer the agent: {self.question.text}"))
        tasks = self.tasks[:MAX_TASKS]
        steps += [replace(task, text=f"On its task list: {task.text}") for task in tasks]
        final = {reply.key for exchange in self.outcome for reply in exchange.replies}
        named = [end for end in self.open_ends if end.ref in final and signs.names_next(end.text)]
        asked = self.question.text if self.question else ""
        return steps + [end for end in named if end.text not in asked][:MAX_TASKS]

    @property
    def is_cut_off(self) -> bool:
        return bool(self.exchanges) and not self.exchanges[-1].is_finished

    def by_session(self) -> dict[str, "Progress"]:
        found = {}
        for session, own in groupby(self.exchanges, lambda exchange: exchange.session):
            found[session] = Progress(())
            found[session].exchanges = list(own)
        return found

    def result(self, max_chars: int) -> str:
        """How it ended, on one line."""
        if not self.outcome:
            return ""
        first, *rest = self.outcome
        ending = ""
        if rest and rest[-1].said:
            ending = f" Then: {prose.gist(rest[-1].said, max_chars // 3)}"
        elif rest:
            ending = self.interruption(max_chars)
        return report(first, max(max_chars - len(ending), max_chars // 2)) + ending

    def interruption(self, max_chars: int) -> str:
        """What the agent was cut off in, if anything, as the end of a line of `max_chars`."""
        last = self.exchanges[-1]
        if not self.is_cut_off or (last.is_chore and not last.calls):
            return ""
        asked = last.opening if last.calls and is_telling(last.opening) else ""
        then = f"Then, asked “{one_line(asked, max_chars // 4)}”" if asked else "Then"
        return f" {then}: {_cut_off(last, max_chars // 3)}"


def quote(turn: Turn, text: str) -> Quote:
    return Quote(text, turn.key or "", turn.session, turn.time)


def request_text(request: MessageRecorded, max_chars: int) -> str:
    """A plan by its opening. Other long text by both ends: the request may follow a log."""
    if plan := plan_in(request):
        return f"Implement this: {prose.gist(prose.blocks(plan), max_chars)}"
    line = one_line(request.text)
    if len(line) <= max_chars:
        return line
    return f"{one_line(line, max_chars * 2 // 3)} {line[-max_chars // 3 :].partition(' ')[2]}"


def call_text(call: ToolCalled) -> str:
    what = one_line(call.target, calls.LINE_CHARS).replace("`", "'")
    return f"`{what}`" if call.action == "run" else f"{call.tool} {what}".strip()


def answered(exchange: Exchange, request: MessageRecorded) -> str:
    """A short reply with the question before it, or nothing if it answers none."""
    before = exchange.before(request)
    words = one_line(request.text)
    if not before or len(words) > MAX_ANSWER_CHARS or words.endswith("?"):
        return ""
    said = prose.statements(before.text)
    option = prose.option_named(words, said)
    question = _question(said) if not (is_telling(words) and request is exchange.turns[0]) else ""
    if not (question or option):
        return ""
    meaning = f" (that is: {prose.shortened(option, QUESTION_CHARS)})" if option else ""
    return f"Asked “{question}”, the user said: {words}{meaning}" if question else words + meaning


def last_remarks(exchange: Exchange, most: int) -> list[MessageRecorded]:
    """What the agent said last while it worked."""
    said = (turn for turn in exchange.turns if isinstance(turn, MessageRecorded))
    return [turn for turn in said if turn.role == "assistant"][-most:]


def report(exchange: Exchange, max_chars: int) -> str:
    """What came of it, on one line."""
    if not exchange.said:
        return "" if exchange.is_finished else _cut_off(exchange, max_chars)
    done = _last_commit(exchange, max_chars // 2)
    text = verdict(exchange.said, max_chars - len("".join(done)), done)
    return " ".join([*done, text]).strip() or prose.gist(exchange.said, max_chars)


def _last_commit(exchange: Exchange, max_chars: int) -> list[str]:
    subjects = [subject for call in exchange.calls for *_, subject in calls.commits_made(call)]
    return [f"Committed “{one_line(subject, max_chars)}”." for subject in subjects[-1:]]


def _cut_off(exchange: Exchange, max_chars: int) -> str:
    """The record may end just after a commit, which then says best what was done."""
    if exchange.turns == exchange.requests:
        return f"No reply to “{one_line(exchange.requests[-1].text, max_chars // 2)}”."
    done = _last_commit(exchange, max_chars // 2)
    begun = filter(None, map(calls.commit_begun, exchange.calls[-1:]))
    done += [f"Was committing “{one_line(subject, max_chars // 2)}”." for subject in begun]
    remarks = (prose.blocks(each.text) for each in last_remarks(exchange, 1))
    said = [f"Last said: {prose.gist(blocks, max_chars // 2)}" for blocks in remarks if blocks]
    return " ".join([*done, NO_FINAL_REPLY, *said])


def _question(said: Sequence[prose.Block]) -> str:
    """The question or offer that a reply ends on. A list of choices may follow it."""
    ending = [block for block in said[-6:] if not block.is_item][-1:]
    choices = said[-1:] if said and said[-1].is_item else []
    texts = [*(block.text for block in ending if block is said[-1] or block.text.endswith("?"))]
    texts += [block.headings[-1] for block in choices if block.headings]
    for text in texts:
        parts = prose.sentences(text)
        if choices and text in choices[0].headings and signs.offers(text):
            listed = (each.text for each in said if each.is_item and text in each.headings)
            return one_line(f"{text}: {'; '.join(listed)}", QUESTION_CHARS * 2)
        if asked := [place for place, part in enumerate(parts) if signs.offers(part)]:
            # "Want me to do that?" needs the sentence before it.
            first = asked[0] - (asked[0] > 0 and len(parts[asked[0]]) < QUESTION_CHARS // 3)
            return one_line(" ".join(parts[first:]), QUESTION_CHARS * 2)
    return ""


def _only_agrees(typed: str) -> bool:
    return len(typed.split()) <= MAX_LABEL_WORDS and (
        signs.agrees(typed) or signs.asks_chore(typed)
    )


def _wishes(typed: str) -> list[str]:
    parts = (part for block in prose.blocks(typed) for part in prose.sentences(block.text))
    stated = (part for part in parts if "?" not in part and not re.match(r"\d+[.)] ", part))
    return [part for part in stated if signs.constrains(part) and _is_whole(part)]


def _conclusions(exchange: Exchange) -> Iterator[Quote]:
    """While the agent is still at work, its remarks in passing are all that there is."""
    remarks = exchange.replies[:1] if exchange.is_finished else last_remarks(exchange, 20)[::-1]
    for remark in remarks:
        said = prose.statements(remark.text, in_passing=not exchange.is_finished)
        for block in said:
            label = block.headings[-1] if block.headings else ""
            is_labelled = signs.concludes(label) and not block.is_item
            parts = prose.sentences(block.text)
            first = (
                0
                if is_labelled
                else next((n for n, p in enumerate(parts) if signs.concludes(p)), None)
            )
            if first is None or signs.offers(parts[first]) or not _is_whole(parts[first]):
                continue
            first -= first > 0 and bool(re.match(r"(?:This|That|It|These|They|So)\b", parts[first]))
            kept = (part for part in parts[first : first + 2] if not part.endswith(":"))
            text = prose.shortened(" ".join(kept), STATEMENT_CHARS)
            if len(prose.terms(text)) < MIN_CONCLUSION_TERMS:  # "The fix is complete."
                continue
            option = prose.option_named(text, said) if "option" in text.lower() else ""
            meaning = (
                f" ({prose.shortened(option, QUESTION_CHARS)})" if option not in block.text else ""
            )
            yield quote(remark, f"{label}: " * is_labelled + text + meaning)
            break


def _loose_ends(exchange: Exchange, is_fresh: bool, changes_since: int) -> Iterator[str]:
    """Each after its heading and a line break, if it has one.

    What was put off on purpose lasts longest. A review's findings fade as the code moves on.
    """
    if changes_since > LASTING_CHANGES:
        return
    is_review = not exchange.edits and changes_since <= REVIEW_CHANGES
    above = None
    for block in exchange.said:
        heading = _open_heading(block, is_review)
        if heading and (is_fresh or not signs.names_next(heading) or not changes_since):
            title = block.headings[-1]
            is_titled = heading != title and len(title.split()) > 2
            is_first = block.headings != above or (block.is_item and not is_titled)
            if is_first and not signs.denies_open(block.text[:60]) and "?" not in block.text[-2:]:
                text = f"{title}: {block.text}" if is_titled else block.text
                yield f"{heading}:\n{prose.shortened(text, STATEMENT_CHARS)}"
            above = block.headings
        elif is_fresh:
            parts = prose.sentences(block.text)
            for place, part in enumerate(parts):
                if len(part) > prose.MAX_LABEL_CHARS and not signs.dangles(part):
                    part = parts[place] = re.sub(r":$", ".", part)  # It stands without its list.
                if signs.leaves_open(part) and not (signs.denies_open(part) or part[-1:] in "?:"):
                    yield prose.shortened(" ".join(parts[place : place + 2]), STATEMENT_CHARS)
                    break


def _open_heading(block: prose.Block, is_review: bool) -> str:
    for heading in reversed(block.headings):
        if signs.names_open_work(heading):
            return heading
        if signs.names_finished_work(heading) or signs.names_option(heading):
            return ""
    labels = (each for each in reversed(block.headings) if len(each.split()) <= MAX_LABEL_WORDS)
    return next(filter(signs.names_findings, labels), "") if is_review else ""


def _is_whole(sentence: str) -> bool:
    return len(sentence.split()) >= MIN_STATEMENT_WORDS and not sentence.endswith(":")


def _distinct(quotes: Iterable[Quote]) -> list[Quote]:
    """Without those that say again what one before them says."""
    found: dict[str, Quote] = {}
    said: list[set[str]] = []
    for each in quotes:
        if not prose.repeats(each.text, said[-50:]):
            found.setdefault(each.text, each)
            said.append(prose.terms(each.text))
    return list(found.values())
