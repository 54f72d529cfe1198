"""Examples from conversations: replies that went well, and replies that were put right."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, pairwise

from msgspec import Struct

from ledger.projectors.engine.reader import Reading
from ledger.sharing.training import reactions
from ledger.sharing.training.examples import Example, Message, message
from ledger.text.formats import one_line

CONTEXT_EXCHANGES = 2
MAX_CONTEXT_CHARS = 12_000
MAX_CALLS_LISTED = 30
CALL_CHARS = 120
MAX_CORRECTED_SHARE = 1 / 3

# Such a reply reports on the correction, and is no answer to the first request.
_REFERS_BACK = re.compile(
    r"\b(?:revert\w*|undone|removed|restored|rolled back|i was wrong"
    r"|misunderst\w+|my (?:earlier|previous))\b",
    re.IGNORECASE,
)
_HOST_NOTICE = re.compile(
    r"API Error|No response requested|Prompt is too long|.{0,40}limit reached"
)
_TURNS = """
    SELECT turn.*, session_id AS session, source, repo
    FROM (
        SELECT session_id, id, role, text, time, '' AS tool, '' AS outcome, line, ref FROM messages
        WHERE role IN ('user', 'assistant')
        UNION ALL
        SELECT session_id, id, 'tool', target[:1000], time, tool, outcome, line, ref FROM tool_calls
    ) AS turn
    JOIN (
        SELECT id AS session_id, min(source) AS source, min(repo) AS repo FROM session_heads
        WHERE ($repo IS NULL OR repo = $repo) AND NOT contributed
        GROUP BY id
    ) USING (session_id)
    ORDER BY session_id, line, time, role = 'tool', ref
"""


class TurnRow(Struct, frozen=True, gc=False):
    session: str
    id: str
    role: str
    text: str
    time: datetime | None
    tool: str
    outcome: str
    line: int | None
    ref: str
    source: str
    repo: str | None


class PromptWithReply(Struct):
    """What a person typed, and all that the agent did before they typed again."""

    asked: list[TurnRow]
    turns: list[TurnRow] = []
    reaction: reactions.Reaction | None = None

    @property
    def prompt(self) -> str:
        return "\n\n".join(turn.text for turn in self.asked)

    @property
    def reply(self) -> str:
        """The agent's closing words. Empty if it was stopped before it had any."""
        last = self.turns[-1] if self.turns else None
        if not last or last.role != "assistant" or _HOST_NOTICE.match(last.text):
            return ""
        return "" if last.text.endswith(":") else last.text

    @property
    def calls(self) -> list[TurnRow]:
        return [turn for turn in self.turns if turn.role == "tool"]

    @property
    def concedes(self) -> bool:
        return any(t.role == "assistant" and reactions.concedes(t.text) for t in self.turns[:1])

    @property
    def went_well(self) -> bool:
        outcomes = [call.outcome for call in self.calls]
        ran_clean = outcomes[-1:] in ([], ["ok"]) and set(outcomes) <= {"ok", "failed"}
        return bool(self.reply) and ran_clean and self.reaction not in ("corrected", "doubted")


def read_turns(reading: Reading, repo: str | None) -> list[TurnRow]:
    return reading.fetch(TurnRow, _TURNS, repo=repo)


def examples(turns: list[TurnRow]) -> Iterator[Example]:
    for _, session in groupby(turns, key=lambda turn: turn.session):
        exchanges = _exchanges(list(session))
        corrected = sum(exchange.reaction == "corrected" for exchange in exchanges)
        for index, exchange in enumerate(exchanges):
            earlier = exchanges[max(0, index - CONTEXT_EXCHANGES) : index]
            if exchange.went_well and corrected <= MAX_CORRECTED_SHARE * len(exchanges):
                yield _example(earlier, exchange, exchange, exchange.reaction or "last reply")
            elif exchange.reaction == "corrected" and _mends(exchange, exchanges[index + 1]):
                yield _example(earlier, exchange, exchanges[index + 1], "correction")


def _exchanges(turns: list[TurnRow]) -> list[PromptWithReply]:
    exchanges: list[PromptWithReply] = []
    for turn in turns:
        if turn.role == "user" and (not exchanges or exchanges[-1].turns):
            exchanges.append(PromptWithReply([turn]))
        elif exchanges:
            (exchanges[-1].asked if turn.role == "user" else exchanges[-1].turns).append(turn)
    for exchange, following in pairwise(exchanges):
        exchange.reaction = reactions.reaction_to(following.prompt, following.concedes)
    return exchanges


def _mends(first: PromptWithReply, second: PromptWithReply) -> bool:
    answers_a_question = first.reply.rstrip("*_ ").endswith("?") and not second.concedes
    is_plain_no = answers_a_question and re.match(r"(?i)no(?:pe)?\b", second.prompt)
    still_concedes = reactions.concedes(reactions.without_concession(second.reply))
    return bool(first.reply) and second.went_well and not (is_plain_no or still_concedes)


def _request(asked: PromptWithReply, answered: PromptWithReply) -> str:
    """A second answer stands in for the first. A report on further work does so only once the
    correction is part of the request."""
    is_flat_no = reactions.reaction_to(answered.prompt, conceded=False) == "corrected"
    is_report = asked.calls or answered.calls or _REFERS_BACK.search(answered.reply)
    if asked is answered or (is_flat_no and not is_report):
        return asked.prompt
    return f"{asked.prompt}\n\n{answered.prompt}"


def _example(
    earlier: list[PromptWithReply], asked: PromptWithReply, answered: PromptWithReply, signal: str
) -> Example:
    is_pair = asked is not answered
    while earlier and (
        not all(exchange.reply for exchange in earlier)
        or sum(len(e.prompt) + len(e.reply) for e in earlier) > MAX_CONTEXT_CHARS
    ):
        earlier = earlier[1:]
    calls = asked.calls + (answered.calls if is_pair else [])
    prompt = _work_done(calls)
    for exchange in earlier:
        prompt += [message("user", exchange.prompt), message("assistant", exchange.reply)]
    used = [*earlier, asked, *([answered] if is_pair else [])]
    turns = [turn for exchange in used for turn in (*exchange.asked, exchange.turns[-1])]
    first = asked.asked[0]
    return Example(
        prompt=[*prompt, message("user", _request(asked, answered))],
        chosen=reactions.without_concession(answered.reply) if is_pair else answered.reply,
        rejected=asked.reply if is_pair else "",
        signal=signal,
        events=[turn.id for turn in turns + calls[-MAX_CALLS_LISTED:]],
        source=first.source,
        repo=first.repo,
        session=first.session,
        time=first.time,
    )


def _work_done(calls: list[TurnRow]) -> list[Message]:
    """Without this, a reply such as "the tests pass" would teach a model to make things up."""
    lines = [
        f"- {call.tool} {one_line(call.text, CALL_CHARS)}".rstrip() + f" ({call.outcome})"
        for call in calls[-MAX_CALLS_LISTED:]
    ]
    lead = "For the last request, the assistant has made these tool calls:"
    return [message("system", "\n".join([lead, *lines]))] if lines else []
