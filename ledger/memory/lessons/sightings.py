"""The entry point: a conversation's lessons, as sightings of facts."""

from collections.abc import Iterator

from ledger.memory.harvest.rules import harvest, instructive_parts, sighting_key
from ledger.memory.lessons import anchors
from ledger.memory.lessons.candidates import LessonCandidate, candidates
from ledger.memory.lessons.passages import MAX_QUOTE_CHARS
from ledger.memory.lessons.provenance import OutsideText
from ledger.memory.lessons.remarks import is_attended, remarks
from ledger.memory.lessons.reversals import Reversal, reversals
from ledger.projectors.paths import from_repo_root
from ledger.schemas.base import Evidence
from ledger.schemas.conversations import SessionRecorded
from ledger.schemas.facts import LESSON_CATEGORIES, FactStated, Lesson
from ledger.sources.records import Conversation
from ledger.sources.repos.names import Names
from ledger.text.formats import one_line

RULE = "lesson"
MAX_SITUATION_CHARS = 300


def learn(conversation: Conversation, names: Names | None = None) -> list[FactStated]:
    """What the rules harvest from a conversation, and then its lessons."""
    facts = harvest(conversation, names)
    # A rule that the person typed is a fact already, and must not outlive that fact as a lesson.
    stated = [fact.evidence[0].quote for fact in facts if fact.subject.startswith("said:")]
    found = {
        lesson.key: lesson
        for part in instructive_parts(conversation, names)
        for lesson in lessons(part)
        if not any(one_line(quote) in lesson.text for quote in stated)
    }
    return [*facts, *found.values()]


def lessons(conversation: Conversation) -> Iterator[FactStated]:
    """A chat outside any repo has none, nor has a run that no person attended."""
    if not (conversation.session.repo and is_attended(conversation)):
        return
    said = [remark for remark in remarks(conversation) if remark.turn.key]
    outside = OutsideText(conversation.turns)
    found = list(candidates(said, outside))
    if conversation.session.contributed:
        found = [each for each in found if _is_no_order(each, outside)]
    taken_back = reversals(said, found)
    contexts: dict[int, list[str]] = {}
    for candidate in found:
        if (remark := id(candidate.remark)) not in contexts:
            contexts[remark] = anchors.context(candidate.remark)
        reversal = taken_back.get(candidate.subject)
        if not (reversal and outside.may_have_planted(reversal.words, by_agent=True)):
            yield _sighting(conversation.session, candidate, contexts[remark], reversal)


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
