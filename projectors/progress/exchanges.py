"""A conversation as exchanges: what was asked, the calls that followed, and the reply."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from ledger.projectors.progress import prose, signs
from ledger.schemas.conversations import PLAN_HANDOVER, SUMMARY, MessageRecorded, ToolCalled
from ledger.sources.decoding import embedded_object
from ledger.sources.records import Turn

ACCOUNT_SHARE = 0.4
MAX_QUESTION_CHARS = 400
MAX_CHORE_WORDS = 15
MIN_TOPIC_WORDS = 5
OPENING_CHARS = 300


class Exchange:
    """It lasts until the agent has replied. Words typed meanwhile, such as a correction or the
    answer to a short question, are further `requests` of the same exchange."""

    def __init__(self, previous: "Exchange | None") -> None:
        self.previous = previous
        self.turns: list[Turn] = []
        self.requests: list[MessageRecorded] = []

    @property
    def session(self) -> str:
        return self.turns[0].session

    @cached_property
    def calls(self) -> list[ToolCalled]:
        return [turn for turn in self.turns if isinstance(turn, ToolCalled)]

    @cached_property
    def edits(self) -> list[ToolCalled]:
        return [call for call in self.calls if (call.action, call.outcome) == ("edit", "ok")]

    @cached_property
    def replies(self) -> list[MessageRecorded]:
        """The fullest account since its last edit, and the last word if that is another.

        A background task that ends late draws a remark after the real report. But an account
        gives way to a later one that is not much shorter, as a review does to its second round.
        """
        said: list[MessageRecorded] = []
        for turn in self.turns:
            if turn in self.requests[-1:] or (
                isinstance(turn, ToolCalled) and turn.action == "edit"
            ):
                said.clear()
            elif message := _as_said(turn):
                said.append(message)
        if not self.is_finished or not said:
            return []
        most = max(len(message.text) for message in said)
        fullest = next(each for each in reversed(said) if len(each.text) >= ACCOUNT_SHARE * most)
        if fullest is said[-1]:
            return [fullest]
        following = (b for a, b in pairwise(self.turns) if a is fullest)
        was_closing = isinstance(next(following, None), MessageRecorded)
        is_report = was_closing or len(fullest.text) > 2 * len(said[-1].text) + 200
        return [fullest, said[-1]] if is_report else said[-1:]

    @cached_property
    def said(self) -> list[prose.Block]:
        return [block for reply in self.replies for block in prose.statements(reply.text)]

    @property
    def is_finished(self) -> bool:
        """Whether it ends in a reply, and not in a call or the announcement of one."""
        last = _as_said(self.turns[-1])
        ending = prose.sentences(last.text[-OPENING_CHARS:].strip())[-1] if last else ""
        is_short = last is not None and len(last.text) <= MAX_QUESTION_CHARS
        goes_on = ending.endswith(":") or (
            signs.announces(ending) and "let me know" not in ending.lower()
        )
        return last is not None and not (is_short and goes_on)

    @property
    def opening(self) -> str:
        return self.requests[0].text[:OPENING_CHARS] if self.requests else ""

    @property
    def is_chore(self) -> bool:
        """Whether it only had finished work committed, pushed or checked."""
        is_brief = len(self.opening.split()) <= MAX_CHORE_WORDS
        is_routine = signs.asks_chore(self.opening) or signs.reports_merge(self.opening)
        return is_brief and not self.edits and is_routine

    @property
    def is_aside(self) -> bool:
        """Whether it only answered a question in mid-conversation."""
        return self.previous is not None and "?" in self.opening and not self.edits

    def takes_up(self, earlier: "Exchange") -> bool:
        """Whether it carried out all that the exchange before had proposed."""
        is_done = bool(self.edits and self.replies)
        return is_done and self.previous is earlier and signs.agrees(self.opening)

    def add(self, turn: Turn) -> None:
        if _is_request(turn):
            assert isinstance(turn, MessageRecorded)
            # A prompt that was interrupted is often sent again, or with more at its end.
            if self.requests and turn.text.startswith(self.requests[-1].text):
                self.turns.remove(self.requests.pop())
            self.requests.append(turn)
        self.turns.append(turn)

    def is_over(self) -> bool:
        last = _as_said(self.turns[-1])
        text = last.text.strip() if last else ""
        is_dialog = text.endswith("?") and len(text) <= MAX_QUESTION_CHARS and "\n" not in text
        return self.is_finished and not (is_dialog and len(prose.sentences(text)) == 1)

    def before(self, request: MessageRecorded) -> MessageRecorded | None:
        """What the agent had just said when this was typed."""
        earlier = self.turns[: self.turns.index(request)] or (self.previous or self).turns
        return _as_said(earlier[-1]) if earlier[-1] is not request else None


def exchanges(turns: Iterable[Turn]) -> list[Exchange]:
    """`turns` may span sessions, one after another. A host's own summaries are passed over.

    So is what others send to a session that someone leads: a teammate's report asks for nothing.
    """
    found: list[Exchange] = []
    led: set[str] = set()
    for turn in turns:
        if isinstance(turn, MessageRecorded):
            is_aside = turn.role == "other" and turn.session in led
            if is_aside or turn.name == SUMMARY or not turn.text.strip():
                continue
            if turn.role not in ("assistant", "other"):
                led.add(turn.session)
        last = found[-1] if found and found[-1].session == turn.session else None
        if last is None or (_is_request(turn) and last.is_over()):
            found.append(Exchange(last))
        found[-1].add(turn)
    return found


def plan_in(turn: Turn) -> str:
    """The plan that a turn proposes or hands over, if any."""
    if isinstance(turn, ToolCalled):
        plan = embedded_object(turn.input).get("plan") if turn.tool == "ExitPlanMode" else ""
        return plan if isinstance(plan, str) else ""
    return turn.text.removeprefix(PLAN_HANDOVER) if turn.text.startswith(PLAN_HANDOVER) else ""


def is_telling(request: str) -> bool:
    """Whether it opens with a few words of prose that need nothing said before them."""
    opening = request[: OPENING_CHARS // 2].split()
    words = [word for word in opening if word.strip(".,:;?!'\"").replace("'", "").isalpha()]
    is_prose = len(opening) >= MIN_TOPIC_WORDS and len(words) * 2 >= len(opening)
    return is_prose and not signs.depends_on_context(request) and not signs.asks_chore(request)


def _is_request(turn: Turn) -> bool:
    return isinstance(turn, MessageRecorded) and turn.role != "assistant"


def _as_said(turn: Turn) -> MessageRecorded | None:
    """The agent's words. A plan that it puts to the user is a reply too."""
    if isinstance(turn, MessageRecorded):
        return turn if turn.role == "assistant" else None
    if turn.outcome != "ok" and (plan := plan_in(turn)):
        text = f"Proposed this plan.\n\n{plan}"
        return MessageRecorded(turn.session, "assistant", text, key=turn.key, time=turn.time)
    return None
