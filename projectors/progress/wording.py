"""A request, a call or an exchange in one line."""

from collections.abc import Sequence

from ledger.projectors.progress import calls, prose, signs
from ledger.projectors.progress.exchanges import Exchange, is_telling, plan_in
from ledger.projectors.progress.verdicts import verdict
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.text.formats import one_line

QUESTION_CHARS = 200
MAX_ANSWER_CHARS = 300
NO_FINAL_REPLY = "Stopped before a final reply."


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
    question = (
        closing_question(said) if not (is_telling(words) and request is exchange.turns[0]) else ""
    )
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
        return "" if exchange.is_finished else cut_off(exchange, max_chars)
    done = _last_commit(exchange, max_chars // 2)
    text = verdict(exchange.said, max_chars - len("".join(done)), done)
    return " ".join([*done, text]).strip() or prose.gist(exchange.said, max_chars)


def _last_commit(exchange: Exchange, max_chars: int) -> list[str]:
    subjects = [subject for call in exchange.calls for *_, subject in calls.commits_made(call)]
    return [f"Committed “{one_line(subject, max_chars)}”." for subject in subjects[-1:]]


def cut_off(exchange: Exchange, max_chars: int) -> str:
    """The record may end just after a commit, which then says best what was done."""
    if exchange.turns == exchange.requests:
        return f"No reply to “{one_line(exchange.requests[-1].text, max_chars // 2)}”."
    done = _last_commit(exchange, max_chars // 2)
    begun = filter(None, map(calls.commit_begun, exchange.calls[-1:]))
    done += [f"Was committing “{one_line(subject, max_chars // 2)}”." for subject in begun]
    remarks = (prose.blocks(each.text) for each in last_remarks(exchange, 1))
    said = [f"Last said: {prose.gist(blocks, max_chars // 2)}" for blocks in remarks if blocks]
    return " ".join([*done, NO_FINAL_REPLY, *said])


def closing_question(said: Sequence[prose.Block]) -> str:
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
