"""The request that led to a change and the reason given for it, out of all that was said.

The words nearest to an edit are mostly "yes, go on" and "Now let me edit the file". So a request
must name a subject, and a reason must explain something and be tied to the change.
"""

import re
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from ledger.projectors.edits.index import Said
from ledger.projectors.recall_topics import symbols_in, terms
from ledger.schemas.conversations import PLAN_HANDOVER
from ledger.text.english import EVERYDAY_STEMS, stem
from ledger.text.formats import one_line
from ledger.text.markdown import plan_title, replace_code_blocks

MAX_REQUEST_CHARS = 400
MAX_REASON_CHARS = 360
MAX_READ_CHARS = 6_000
MIN_SUBJECT_TERMS = 2
MIN_ANSWER_WORDS = 12
"""A shorter answer to a host's dialog picks an option, and asks for nothing."""
MIN_REASON_WORDS = 7
MIN_SCORE = 3.0
MAX_EXPLANATIONS = 40
"""Only this many before a change are weighed, so that a long session costs no more per edit."""

PROMPTS = ("user", "delegator", "contributor")
_PROCEDURE = """
    yeah yep yup yea nope lgtm alright great cool nice perfect fine awesome thank sound seem agree
    ahead continue proceed resume retry carry apply approve option approach suggestion recommend
    push pull merge rebase draft open stuff bit rest remaining definitely actually maybe lets hmm
    hmmm going finish step plan task
"""
_NO_SUBJECT = EVERYDAY_STEMS | frozenset(map(stem, _PROCEDURE.split()))
_EXPLAINS = re.compile(
    r"\b(?:because|since (?!then|\d)|so that|otherwise|due to|in order to|instead of|rather than"
    r"|to (?:avoid|prevent|ensure|keep|preserve|allow|make sure|match|support)"
    r"|root cause|the reason"
    r"|(?:problem|issue|bug|cause|catch|fix)(?: here)?(?: is| was|:)|that way|this way|no longer"
    r"|(?:which|this|that) (?:means|causes|caused|breaks|ensures|prevents|avoids|lets|allows|keeps)"
    r"|causing|would (?:fail|break|be|cause|\w+ (?:a|an|the))|(?:must|can't|cannot|doesn't) \w+"
    r"|so (?:it|we|they|the|a|an|users?|you|there|`?\w+`? (?:can|is|are|does|do|won)\w*)\b)"
)
_ANNOUNCES = re.compile(
    r"\W*(?:(?:now|first|next|then|so|ok|okay|good|great|but|and|also|wait|actually)\W+)*"
    r"(?:let me|let's|i'll|i will|i(?: also)? need to|i should"
    r"|want me|would you|shall i|should i)\b",
    re.IGNORECASE,
)
_LOOKS = re.compile(
    r"(?:let me|let's|i'll|need to)(?: \w+)? (?:check|look|read|see|verify|run|find|search|try"
    r"|investigate|understand|examine|explore|debug|re-read|confirm|commit|push)\b|\?\W*$"
)
_CONTRASTS = r"instead of|rather than|no longer"
_NARRATES = r"\b(?:let me|i'll|i've|i(?: also)? need to|on line \d)"
_STATES_PURPOSE = re.compile(r"(?i)#+ *(?:context|problem|why|motivation|background|root cause)")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\d\.) +(?=[^a-z])")
_MARKUP = re.compile(r"^\W*?(?:[-*+•]|\d+[.)]) +|\*\*")


class Turn(Struct, frozen=True):
    """A message, whose `kind` is its role, or a call, whose `kind` is its action."""

    conversation: str
    session: str
    event: str
    ref: str
    kind: str
    text: str
    tool: str
    input: str
    output: str
    outcome: str
    time: float
    ended: float


class _Explanation:
    """A sentence that gives a reason. `place` counts the agent's messages up to it."""

    def __init__(self, said: Said, place: int, is_purpose: bool) -> None:
        self.said, self.place, self.is_purpose = said, place, is_purpose

    @cached_property
    def in_hindsight(self) -> "_Explanation":
        """As it counts for the changes before it."""
        return _Explanation(self.said, sys.maxsize, False)

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self.said.text)) - _NO_SUBJECT

    @cached_property
    def is_lasting(self) -> bool:
        """It says why, and is no account of the next step or of what replaced what."""
        text = self.said.text.lower()
        is_why = self.is_purpose or _EXPLAINS.search(re.sub(_CONTRASTS, "", text))
        return bool(is_why) and not re.search(_NARRATES, text)

    @cached_property
    def symbols(self) -> set[str]:
        return {*symbols_in(self.said.text), *re.findall(r"`(\w{4,})(?:\(\))?`", self.said.text)}


class Motives:
    """Those of one session. Each turn is named by its index in `turns`."""

    def __init__(self, turns: list[Turn]) -> None:
        self._turns = turns
        self._explained: dict[int, list[_Explanation]] = {}
        self._requests: list[Said | None] = []
        self._places: list[int] = []
        self._prompts: list[int] = []
        self._asked: list[int] = []
        request, is_weak, place = None, True, 0
        for index, turn in enumerate(turns):
            if turn.kind in PROMPTS:
                self._prompts.append(index)
                is_strong = names_a_subject(turn)
                if is_strong or (is_weak and _asks(turn, request)):
                    request, is_weak = Said(_request_in(turn.text), turn.event), not is_strong
                    self._asked.append(index)
            place += turn.kind == "assistant"
            self._requests.append(request)
            self._places.append(place)

    def request(self, index: int) -> Said | None:
        return self._requests[index]

    def reason(self, index: int, name: str, code: str) -> tuple[Said | None, bool]:
        """Why `code` went into the file of that name, and whether that is worth telling later."""
        if not (explanations := self._around(index)):
            return None, False
        words = set(re.findall(r"\w{4,}", code[:MAX_READ_CHARS]))
        own_terms = set(terms(" ".join([name, *words])))
        best = MIN_SCORE
        chosen: tuple[Said | None, bool] = (None, False)
        for each in explanations:
            if not (shared := len(each.terms & own_terms)):
                continue
            distance = self._places[index] - each.place
            named = len(each.symbols & words) + (name in each.said.text)
            share = shared / (len(each.terms) + 2)
            nearness = 2.5 / (1 + distance) if distance >= 0 else 0.3
            score = min(named, 2) + 4 * share + nearness + 1.5 * each.is_purpose
            if score > best:
                best, chosen = score, (each.said, each.is_lasting and (named > 0 or share >= 0.4))
        return chosen

    def _around(self, index: int) -> list[_Explanation]:
        """Since the exchange before the request, and up to the report that ends this one."""
        earlier, asked = bisect_left(self._prompts, index), bisect_left(self._asked, index)
        start = min(self._asked[asked - 1], self._prompts[max(0, earlier - 2)]) if asked else 0
        later = bisect_right(self._prompts, index)
        end = self._prompts[later] if later < len(self._prompts) else len(self._turns)
        before = [each for at in range(start, index + 1) for each in self._explanations(at)]
        after = [each for at in range(index + 1, end) for each in self._explanations(at)]
        purposes = [each for each in before[:-MAX_EXPLANATIONS] if each.is_purpose]
        return purposes + before[-MAX_EXPLANATIONS:] + [each.in_hindsight for each in after[-10:]]

    def _explanations(self, index: int) -> list[_Explanation]:
        if index not in self._explained:
            turn, request = self._turns[index], self._requests[index]
            is_plan = turn.kind == "plan" or turn.text.startswith(PLAN_HANDOVER)
            is_said = turn.kind in ("assistant", "plan") or is_plan
            is_asked = turn.kind == "user" and not (request and request.event == turn.event)
            self._explained[index] = [
                _Explanation(Said(text, turn.event), self._places[index], is_purpose and is_plan)
                for text, is_purpose in (_reasons_in(turn.text) if is_said or is_asked else ())
            ]
        return self._explained[index]


def names_a_subject(prompt: Turn) -> bool:
    is_answer = re.search(r"\+\d\d$", prompt.ref)
    if is_answer and len(prompt.text.split()) < MIN_ANSWER_WORDS:
        return False
    return len(set(terms(prompt.text[:MAX_REQUEST_CHARS])) - _NO_SUBJECT) >= MIN_SUBJECT_TERMS


def _asks(turn: Turn, earlier: Said | None) -> bool:
    """For want of better, "fix the tests" or a slash command is the request, and "yes" is not."""
    asked = set(terms(turn.text[:MAX_REQUEST_CHARS])) - set(map(stem, _PROCEDURE.split()))
    return not earlier and (len(asked) >= MIN_SUBJECT_TERMS or turn.text.startswith("/"))


def _request_in(prompt: str) -> str:
    if prompt.startswith(PLAN_HANDOVER) and (title := plan_title(prompt)):
        return f"{PLAN_HANDOVER} {title}"
    return one_line(
        replace_code_blocks(prompt[:MAX_READ_CHARS], " … ").strip(" …\n") or prompt,
        MAX_REQUEST_CHARS,
    )


def _reasons_in(markdown: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it opens a section such as "Context", which says what all is for."""
    is_purpose = False
    for line in replace_code_blocks(markdown[: 3 * MAX_READ_CHARS]).splitlines():
        line = line.strip().replace("\u2019", "'")
        if line.startswith("#"):
            is_purpose = bool(_STATES_PURPOSE.match(line))
        elif is_purpose and len(line.split()) >= MIN_REASON_WORDS:
            yield one_line(_MARKUP.sub("", line), MAX_REASON_CHARS), True
            is_purpose = False
        elif not line.startswith("|") and _EXPLAINS.search(line.lower()):
            reason = _explanation_in(_SENTENCE_END.split(_MARKUP.sub("", line)))
            yield from [(reason, False)] if reason else []


def _explanation_in(sentences: list[str]) -> str:
    """A paragraph without its pleasantries, and without what only announces the next step."""
    kept = [
        sentence
        for sentence in sentences
        if len(sentence.split()) > 4
        and not _LOOKS.search(sentence.lower())
        and (_EXPLAINS.search(sentence.lower()) or not _ANNOUNCES.match(sentence))
    ]
    first = next((at for at, it in enumerate(kept) if _EXPLAINS.search(it.lower())), None)
    if first is None:
        return ""
    while first and len(" ".join(kept[: first + 1])) > MAX_REASON_CHARS:
        kept, first = kept[1:], first - 1
    while len(kept) > first + 1 and len(" ".join(kept)) > MAX_REASON_CHARS:
        kept.pop()
    text = " ".join(kept).removesuffix(":")
    return one_line(text, MAX_REASON_CHARS) if len(text.split()) >= MIN_REASON_WORDS else ""
