"""The entry point: a conversation's lessons, as sightings of facts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ledger.memory.harvest.rules import harvest, instructive_parts, sighting_key
from ledger.memory.lessons import anchors
from ledger.memory.lessons.candidates import LessonCandidate, candidates
from ledger.memory.lessons.passages import MAX_QUOTE_CHARS
from ledger.memory.lessons.provenance import EarlierAdvice, OutsideText
from ledger.memory.lessons.remarks import is_attended, remarks
from ledger.memory.lessons.reversals import Reversal, reversals
from ledger.projectors.paths import from_repo_root
from ledger.schemas.base import Evidence
from ledger.schemas.conversations import MessageRecorded, SessionRecorded
from ledger.schemas.facts import LESSON_CATEGORIES, FactStated, Lesson
from ledger.sources.records import Conversation, Turn
from ledger.sources.repos.names import Names
from ledger.text.formats import one_line

RULE = "lesson"
MAX_SITUATION_CHARS = 300


class Drawn(NamedTuple):
    """There is no `lesson` if what took it back may have been planted."""

    turn: Turn
    subject: str
    is_reversed: bool
    lesson: FactStated | None


def learn(conversation: Conversation, names: Names | None = None) -> list[FactStated]:
    """What the rules harvest from a conversation, and then its lessons."""
    facts = harvest(conversation, names)
    found = (each for part in instructive_parts(conversation, names) for each in lessons(part))
    return [*facts, *unless_stated(found, statements_in(facts))]


def statements_in(facts: Iterable[FactStated]) -> dict[str, str]:
    """By its sighting's key, the words of each rule that the person typed."""
    said = (fact for fact in facts if fact.subject.startswith("said:"))
    return {fact.key or "": one_line(fact.evidence[0].quote) for fact in said}


def unless_stated(found: Iterable[FactStated], stated: dict[str, str]) -> Iterable[FactStated]:
    """A rule that the person typed is a fact already, and must not outlive it as a lesson."""
    kept = (each for each in found if not any(words in each.text for words in stated.values()))
    return {lesson.key: lesson for lesson in kept}.values()


def lessons(conversation: Conversation) -> Iterator[FactStated]:
    """A run that no person attended has none."""
    if is_attended(conversation):
        yield from (each.lesson for each in drawn(conversation) if each.lesson)


def drawn(
    conversation: Conversation,
    request: MessageRecorded | None = None,
    advice: EarlierAdvice | None = None,
) -> Iterator[Drawn]:
    """`request` and `advice` come from earlier turns. A chat outside any repo teaches nothing."""
    if not conversation.session.repo:
        return
    said = [remark for remark in remarks(conversation, request) if remark.turn.key]
    outside = OutsideText(conversation.turns, advice)
    found = list(candidates(said, outside))
    if conversation.session.contributed:
        found = [each for each in found if _is_no_order(each, outside)]
    taken_back = reversals(said, found)
    contexts: dict[int, list[str]] = {}
    for candidate in found:
        if (remark := id(candidate.remark)) not in contexts:
            contexts[remark] = anchors.context(candidate.remark)
        reversal = taken_back.get(candidate.subject)
        is_planted = reversal and outside.may_have_planted(
            reversal.words, by_agent=True, said_in=reversal.remark.turn
        )
        lesson = _sighting(conversation.session, candidate, contexts[remark], reversal)
        turn, subject = candidate.remark.turn, candidate.subject
        yield Drawn(turn, subject, bool(reversal), None if is_planted else lesson)


def _is_no_order(candidate: LessonCandidate, outside: OutsideText) -> bool:
    """Whoever can push may have written a contributor's words, so they are judged as an agent's."""
    text = candidate.passage.text
    return candidate.kind != "preference" and not outside.may_have_planted(text, by_agent=True)


def _sighting(
    session: SessionRecorded,
    candidate: LessonCandidate,
    context: list[str],
    reversal: Reversal | None,
) -> FactStated:
    remark, text = candidate.remark, candidate.passage.text
    request = remark.request.text if remark.request else ""
    errors = anchors.errors(text, remark.failure.output if remark.failure else request)
    cited = [(remark.turn, candidate.passage.quote)]
    if remark.request:
        cited.append((remark.request, request[:MAX_QUOTE_CHARS]))
    if errors and remark.failure:
        cited.append((remark.failure, ""))
    if reversal:
        cited.append((reversal.remark.turn, reversal.words[:MAX_QUOTE_CHARS]))
    situation = one_line(from_repo_root(request, session.root or session.cwd), MAX_SITUATION_CHARS)
    lowered = text.lower()
    lesson = Lesson(
        candidate.kind,
        "contributor" if session.contributed else remark.speaker,
        remark.medium,
        files=anchors.files(text, remark),
        symbols=anchors.symbols(text),
        errors=errors,
        situations=(situation,) if situation else (),
        context=" ".join(word for word in context if word not in lowered),
        reversal=one_line(reversal.words) if reversal else None,
        successor=reversal.successor.subject if reversal and reversal.successor else None,
    )
    return FactStated(
        key=sighting_key(session.session, session.repo, None, candidate.subject),
        revision=int(bool(reversal)),
        time=remark.turn.time or session.time,
        subject=candidate.subject,
        text=text,
        category=LESSON_CATEGORIES[candidate.kind],
        origin="rule",
        by=RULE,
        repo=session.repo,
        session=session.session,
        evidence=tuple(Evidence(turn.key, quote) for turn, quote in cited if turn.key),
        weight=candidate.worth,
        lesson=lesson,
    )
