"""The state of a piece of work. The last word wins: what a later turn settled or undid is gone."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby

from msgspec.structs import replace

from ledger.projectors.progress import calls, prose, signs
from ledger.projectors.progress.exchanges import Exchange, exchanges, is_telling, plan_in
from ledger.projectors.progress.quotes import (
    STATEMENT_CHARS,
    Quote,
    conclusions_in,
    distinct,
    loose_ends,
    only_agrees,
    quote,
    wishes_in,
)
from ledger.projectors.progress.wording import (
    answered,
    call_text,
    closing_question,
    cut_off,
    report,
    request_text,
)
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.sources.records import Turn
from ledger.text.formats import one_line

GOAL_CHARS = 600
GOAL_REQUESTS = 20
MAX_TYPED_CHARS = 1_500
"""A longer prompt is most likely a log, a review or a page that was pasted in."""
MAX_TASKS = 8
SETTLED_SHARE = 0.5
"""A loose end is settled by later work whose request and report have this much of its words."""
PASSING_EXCHANGES = 3
"""For so many exchanges, a remark such as "not pushed yet" is taken to hold."""
REPORT_CHARS = 5_000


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
            if not only_agrees(request.text) and (text := answered(exchange, request))
        ]

    @cached_property
    def constraints(self) -> list[Quote]:
        """The user's sentences that say how the work should be done, or not."""
        typed = (r for r in self.requests if r.role == "user" and len(r.text) <= MAX_TYPED_CHARS)
        return distinct(
            quote(request, prose.shortened(" ".join(wishes), STATEMENT_CHARS))
            for request in typed
            if not request.scripted and (wishes := wishes_in(request.text))
        )

    @cached_property
    def conclusions(self) -> list[Quote]:
        """Causes and choices that the agent stated, and that the user did not then turn down."""
        return distinct(
            found
            for exchange in reversed(self.exchanges)
            if exchange not in self.turned_down
            for found in conclusions_in(exchange)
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
            if (
                earlier
                and not undoes
                and closing_question(earlier.said)
                and re.match(r"(?i)\W*no", words)
            ):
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
        asked = closing_question(last.said) if last else ""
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
            for text in () if is_taken_up else loose_ends(exchange, is_fresh, changes):
                own = prose.terms(text.rpartition("\n")[2])
                needed = max(2, len(own) * SETTLED_SHARE)
                if not any(len(own & done) >= needed for done in later_work):
                    found.append(quote(exchange.replies[0], one_line(text)))
            report = exchange.replies[0].text[:REPORT_CHARS] if exchange.replies else ""
            if report and (exchange.edits or exchange.is_chore or signs.reports_fix(report)):
                later_work.append(prose.terms(f"{exchange.opening} {report}"))
            changes += bool(exchange.edits)
            following = exchange
        return distinct(found)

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
        return f" {then}: {cut_off(last, max_chars // 3)}"
