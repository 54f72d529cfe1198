"""The faults that a conversation named, and that it neither mended nor explained away."""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from ledger.analysis.session_turns import SessionTurns, Sighting
from ledger.projectors.progress import prose, signs
from ledger.projectors.progress.exchanges import exchanges
from ledger.schemas.conversations import MessageRecorded
from ledger.sources.records import Turn

MIN_WORDS = 8
TEXT_CHARS = 300
SAME_SHARE = 0.6
MAX_LABEL_WORDS = 5

_is_harmful = signs.Sign(
    r"\b(?:silent(?:ly)?|swallow\w*|data loss|los[et]s?|corrupt\w*|crash\w*|panic\w*|deadlock\w*"
    r"|hangs?|race|leak\w*|bypass\w*|inject\w+|vulnerab\w+|security|unauthenticated|overflow\w*"
    r"|incorrect\w*|wrong|broken|breaks|bug|flaky|regression|fails|throws|unbounded|ignores|drops"
    r"|never (?:called|runs?|set|checked|closed|sends?)|critical|blocker|p[01]|no-op"
    r"|(?:not|\w+n't) (?:wired|enforc|validat|handl|check|clean|escap|sanitiz)\w*)\b"
)
_is_let_be = signs.Sign(
    r"\b(?:nit(?:pick)?s?|optional|minor|negligible|harmless|acceptable|intentional\w*|by design"
    r"|won't fix|false positives?|not an? (?:\w+ )?(?:issue|bug|problem)|no (?:\w+ )?(?:issues?"
    r"|bugs?|regressions?|blockers?)|not real|low|p3|is (?:fine|safe|correct)|already \w+ed"
    r"|likely|probably|might|maybe)\b"
)
_is_past = signs.Sign(
    r"\b(?:(?<!not )(?<!not yet )(?:fixed|resolved|addressed)|had|was|were|now|previously)\b|✅"
)
_is_left = signs.Sign(
    r"\b(?:(?:separate|pre-?existing|latent|known|unrelated) (?:bug|issue|flak\w+|problem|race)"
    r"|(?:did not|didn't|haven't|have not) (?:fix|address|touch|change)\w*|not (?:yet )?(?:fixed"
    r"|addressed)|left (?:\w+ )?(?:as[ -]is|alone|unfixed)|out of scope"
    r"|(?:as|in|for) (?:a )?(?:follow-?up|separate pr)|still broken)\b"
)
_is_graded = signs.Sign(
    r"^\W*(?:\d+\W+)?(?:p[012]|critical|high|major|important|medium)(?:[]:)]| [-—])"
)
_CODE = re.compile(r"`[^`]*`")
_NUMBER = re.compile(r"^[^\w`\[]*(?:(?:[Ii]ssue |[Bb]ug )?#?\d+(?:[.):]| —) )?")


class Point(Struct, frozen=True):
    """The subject of `sighting` states a fault. The session went on to edit the `edited` files."""

    sighting: Sighting
    edited: list[str]


def points(session: SessionTurns) -> Iterator[Point]:
    """A subagent reports to its parent, which may well act on that."""
    if session.id != session.conversation:
        return
    said = _replies(session.turns)
    for message, is_review in _last_words(session):
        faults = list(_faults(message.text, is_review=is_review))
        edited = session.edited_after(message) if faults else []
        if len(faults) == 1 and edited:  # A diagnosis, whose fix may lie in any file.
            faults = list(_faults(message.text, is_review=False))
        for text in faults:
            if not _is_settled(text, said[said.index(message) + 1 :]):
                yield Point(session.sighting(text, message, ""), edited)


def is_same(one: set[str], other: set[str]) -> bool:
    """Whether two texts, given as their terms, speak of one thing."""
    return len(one & other) >= max(3, SAME_SHARE * min(len(one), len(other)))


def _replies(turns: list[Turn]) -> list[MessageRecorded]:
    return [t for t in turns if isinstance(t, MessageRecorded) and t.role == "assistant"]


def _last_words(session: SessionTurns) -> Iterator[tuple[MessageRecorded, bool]]:
    """What was said after each request's last edit, and whether it is the reply of a review.

    What is said before an edit is most likely what the edit mends, in whichever file.
    """
    for exchange, following in pairwise([*exchanges(session.turns), None]):
        if exchange:
            is_taken_up = following and following.takes_up(exchange)
            start = exchange.turns.index(exchange.edits[-1]) if exchange.edits else 0
            for message in _replies(exchange.turns[start:]):
                is_review = not (exchange.edits or is_taken_up) and message in exchange.replies
                if not (is_taken_up and signs.offers(message.text)):
                    yield message, is_review


def _faults(message: str, *, is_review: bool) -> Iterator[str]:
    """A review leaves all that it finds. Any other message leaves only what it says it does."""
    for headings, text in _items(message) if _is_harmful(message) else ():
        words = _CODE.sub("code", text)
        above = " ".join(headings[-2:])
        is_open = _is_left(f"{above} {words}") or any(map(signs.names_open_work, headings))
        is_found = is_review and (_is_graded(text) or any(map(_heads_findings, headings)))
        if (
            (is_open or is_found)
            and len(words.split()) >= MIN_WORDS
            and _is_harmful(words[:TEXT_CHARS])
            and not (_is_let_be(f"{above} {words}") or _is_past(words[:TEXT_CHARS]))
            and not any(map(signs.names_finished_work, headings))
            and not (signs.gives_order(text) or text.startswith("{"))
        ):
            yield prose.shortened(text, TEXT_CHARS)


def _heads_findings(heading: str) -> bool:
    return len(heading.split()) <= MAX_LABEL_WORDS and signs.names_findings(heading)


def _items(message: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each with the headings above it. All that stands under a numbered title is one item."""
    items: dict[object, tuple[tuple[str, ...], str]] = {}
    for place, block in enumerate(prose.statements(message, in_passing=True)):
        numbered = (at for at, h in enumerate(block.headings) if re.search(r"\d", _number(h)))
        if (at := next(numbered, None)) is None:
            items[place] = block.headings, block.text
        else:
            key = block.headings[: at + 1]
            headings, text = items.get(key, (key[:-1], ""))
            labels = [f"{h}:" for h in block.headings[at:] if f"{h}:" not in text]
            items[key] = headings, " ".join([text, *labels, block.text]).lstrip()
    return ((headings, text.removeprefix(_number(text))) for headings, text in items.values())


def _number(text: str) -> str:
    return found[0] if (found := _NUMBER.match(text)) else ""


def _is_settled(fault: str, later: list[MessageRecorded]) -> bool:
    """Whether the agent came back to it, to report a fix or to say that it does no harm."""
    terms = prose.terms(fault)
    return any(
        is_same(terms, prose.terms(text))
        for message in later
        for headings, text in _items(message.text)
        if signs.reports_fix(about := f"{message.text[:80]} {' '.join(headings)} {text}")
        or _is_let_be(about)
    )
