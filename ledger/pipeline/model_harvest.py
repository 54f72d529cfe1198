"""Lessons that a model finds in a conversation, kept only if their evidence is really there."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Annotated, Any

from msgspec import Meta, Struct, defstruct

from ledger.memory.lessons import anchors
from ledger.memory.lessons.remarks import Remark
from ledger.models.citations import keywords
from ledger.pipeline.jobs import DraftFact, Job, Output
from ledger.pipeline.keys import fact_key
from ledger.pipeline.known_lessons import KnownLesson, most_related
from ledger.pipeline.passages import CUT, Passage
from ledger.pipeline.testimony import Testimony
from ledger.projectors.paths import from_repo_root, is_in_repo
from ledger.projectors.recall_topics import error_shape, terms
from ledger.schemas.base import Evidence
from ledger.schemas.facts import LESSON_CATEGORIES, Category, Lesson, LessonKind, Speaker
from ledger.text.formats import day, one_line, short

MIN_QUOTE_CHARS = 12
"""A shorter quote could be found almost anywhere, and so proves nothing."""
ROOMY_REPLY_TOKENS = 4_000
MIN_LESSONS, MAX_LESSONS = 4, 60
LONG_LESSON_TOKENS = 400
MAX_KNOWN = 20
KNOWN_CHARS = 260
COPIED_CHARS = 120
KNOWN_SHARE = 10
"""Known lessons take at most one part in so many of the window."""
MIN_SHARED_TERMS = 3
MIN_SAME_SHARE, MIN_QUOTED_SHARE = 0.6, 0.3
"""How much of a known lesson a new one must cover to replace it, and how much if it quotes it."""

_Line = Annotated[str, Meta(max_length=200)]
_Ids = Annotated[list[Annotated[str, Meta(max_length=16)]], Meta(max_length=8)]


# The evidence comes first, so that the model writes the lesson with it in view.
class ExtractedFact(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """With a `category` and no `kind` it is a plain fact, which waits for review."""

    turn: int
    quote: Annotated[str, Meta(max_length=300)]
    kind: LessonKind | None = None
    text: Annotated[str, Meta(max_length=480)]
    situations: Annotated[list[_Line], Meta(max_length=6)] = []
    anchors: Annotated[list[_Line], Meta(max_length=8)] = []
    corrects: Annotated[list[int], Meta(max_length=8)] = []
    same: _Ids = []
    contradicts: _Ids = []
    category: Category | None = None


def harvest(job: Job) -> Output:
    outputs = [harvest_from(job, Testimony(one)) for one in job.inputs]
    return Output(
        turns_used=[ref for output in outputs for ref in output.turns_used or ()],
        lessons=[lesson for output in outputs for lesson in output.lessons],
        dropped=sum(output.dropped for output in outputs),
    )


def harvest_from(job: Job, testimony: Testimony) -> Output:
    def fact_keys(reply: Any) -> list[str]:
        return [fact_key(job.key, one_line(claim.text)) for claim in reply.lessons]

    room = job.context_tokens // KNOWN_SHARE
    others = [known for known in job.known if known.source not in testimony.turns]
    checked: list[DraftFact | None] = []
    for window in job.windows(testimony.passages, reserve=room):
        related = most_related(others, (passage.text for passage in window), MAX_KNOWN)
        while related and job.tokens(_listed(job, related)) > room:
            related.pop()
        reply = job.ask(
            window,
            _reply(job.reply_tokens),
            fact_keys,
            partial(_faults, window, testimony),
            aside=_listed(job, related),
            aside_refs=[known.statement for known in related],
        ).value
        checked += (_supported(job, claim, window, testimony, related) for claim in reply.lessons)
    lessons = [lesson for lesson in checked if lesson]
    used = [passage.ref for passage in testimony.passages]
    return Output(turns_used=used, lessons=lessons, dropped=len(checked) - len(lessons))


@cache
def _reply(tokens: int) -> Any:
    """A small model may fill any list, so its reply must end before its tokens do."""
    most = MAX_LESSONS if tokens >= ROOMY_REPLY_TOKENS else tokens // LONG_LESSON_TOKENS
    lessons = Annotated[list[ExtractedFact], Meta(max_length=max(most, MIN_LESSONS))]
    return defstruct("ExtractedFacts", [("lessons", lessons)], frozen=True)


def _listed(job: Job, lessons: Sequence[KnownLesson]) -> str:
    lines = (f"{short(k.id)} ({day(k.time)}) {one_line(k.text, KNOWN_CHARS)}" for k in lessons)
    heading = (
        "\n\n## Known lessons\nSome are only excerpts. "
        f"The conversation above is of {day(job.inputs[0].ended)}."
    )
    return "\n".join([heading, *lines]) if lessons else ""


def _faults(window: Sequence[Passage], testimony: Testimony, reply: Any) -> Iterator[str]:
    for number, claim in enumerate(reply.lessons, 1):
        if fault := _fault(claim, window, testimony):
            yield f"Lesson {number} is refused: {fault}."


def _fault(claim: ExtractedFact, window: Sequence[Passage], testimony: Testimony) -> str | None:
    if not one_line(claim.text):
        return "it has no text"
    if not (claim.kind or claim.category):
        return "it has no kind"
    if not 1 <= claim.turn <= len(window):
        return f"there is no passage {claim.turn}"
    if len(one_line(claim.quote)) < MIN_QUOTE_CHARS:
        return f"its quote has fewer than {MIN_QUOTE_CHARS} characters"
    if not _verbatim(claim.quote, window[claim.turn - 1]):
        return f"its quote is not in passage {claim.turn}"
    if claim.kind and window[claim.turn - 1].ref not in testimony.remarks:
        return f"passage {claim.turn} is from outside; quote the user or the agent"
    return None


def _verbatim(quote: str, passage: Passage) -> str | None:
    """The passage's own spelling of the quote, since models tidy markup and punctuation."""
    pattern = r"\W+".join(map(re.escape, re.findall(r"\w+", quote)))
    for part in map(one_line, passage.text.split(CUT.strip())):
        if one_line(quote) in part:
            return one_line(quote)
        if len(pattern) >= MIN_QUOTE_CHARS and (found := re.search(pattern, part, re.IGNORECASE)):
            return found[0]
    return None


def _supported(
    job: Job,
    claim: ExtractedFact,
    window: Sequence[Passage],
    testimony: Testimony,
    related: Sequence[KnownLesson],
) -> DraftFact | None:
    if _fault(claim, window, testimony) or _is_copied(claim, window[claim.turn - 1], related):
        return None
    cited, text = window[claim.turn - 1], one_line(claim.text)
    evidence = Evidence(cited.ref, _verbatim(claim.quote, cited) or "")
    category = LESSON_CATEGORIES[claim.kind] if claim.kind else claim.category or "fact"
    lenders = list(_lenders(claim, window, related))
    # Lessons are served by repo, so what is learned outside any must wait for review.
    if not (claim.kind and job.repo):
        return DraftFact(text, category, evidence, lenders)
    if not (speaker := testimony.speaker(cited.ref, evidence.quote, text)):
        return None
    remark = testimony.remarks[cited.ref]
    files, symbols, errors = _anchors(claim, remark, testimony)
    situations = tuple(dict.fromkeys(filter(None, map(one_line, claim.situations))))
    lesson = Lesson(claim.kind, speaker, remark.medium, files, symbols, tuple(errors), situations)
    own = [known for known in job.known if known.source in testimony.turns]
    same = [known for known in own if _makes_the_point(known, evidence, text)]
    quoted = [known for known in own if known.origin == "rule"]
    earlier = {window[turn - 1].ref for turn in claim.corrects if 1 <= turn < claim.turn}
    reversed_ = [k for k in quoted if k.source in earlier and _shared(k, text) >= MIN_SHARED_TERMS]
    reversed_ += _named(claim.contradicts, job.known, text)
    same += _named(claim.same, job.known, text)
    return DraftFact(
        text,
        category,
        evidence,
        [*lenders, *errors.values()],
        lesson,
        remark.turn.time,
        [known for known in same if _may_replace(speaker, known)],
        [known for known in reversed_ if _may_replace(speaker, known)],
    )


def _is_copied(claim: ExtractedFact, cited: Passage, related: Sequence[KnownLesson]) -> bool:
    """Whether it is a known lesson under a quote on another matter, as a small model may give."""
    opening, own = one_line(claim.text)[:COPIED_CHARS], set(terms(claim.text))
    is_elsewhere = len(own & set(terms(cited.text))) < MIN_QUOTED_SHARE * len(own)
    return is_elsewhere and any(
        opening in one_line(known.text) and short(known.id) not in claim.same for known in related
    )


def _named(ids: Sequence[str], known: Sequence[KnownLesson], text: str) -> list[KnownLesson]:
    """One that has no word in common with the lesson was named by mistake."""
    return [each for each in known if short(each.id) in ids and _shared(each, text)]


def _shared(known: KnownLesson, text: str) -> int:
    return len(set(terms(known.text)) & set(terms(text)))


def _makes_the_point(known: KnownLesson, evidence: Evidence, text: str) -> bool:
    """Whether what the rules or an earlier reading took from this conversation is only this."""
    share = _shared(known, f"{evidence.quote} {text}") / max(1, len(set(terms(known.text))))
    is_quoted = known.source == evidence.ref and not set(terms(evidence.quote)) - set(
        terms(known.text)
    )
    return share >= (MIN_QUOTED_SHARE if is_quoted else MIN_SAME_SHARE)


def _may_replace(speaker: Speaker, known: KnownLesson) -> bool:
    """Only the user can restate or take back what they want."""
    return speaker == "person" or (known.speaker, known.kind) != ("person", "preference")


def _anchors(
    claim: ExtractedFact, remark: Remark, testimony: Testimony
) -> tuple[tuple[str, ...], tuple[str, ...], dict[str, str]]:
    """The files, symbols and errors that the conversation has, each error with its call's ref."""
    turns = testimony.turns.values()
    names = [name for name in (one_line(name).strip("`") for name in claim.anchors) if name]
    used = [from_repo_root(t.text, testimony.root) for t in turns if t.action in ("read", "edit")]
    named = " ".join([claim.text, *(f"`{name}`" for name in names)])
    said = "\n".join(f"{turn.text} {turn.input}" for turn in turns)
    files = [path for name in names for path in used if f"/{path}".endswith(f"/{name}")]
    whole = " ".join(files)
    files += (path for path in anchors.files(named, remark) if path in said and path not in whole)
    errors = {
        shape: turn.ref
        for name in names
        if " " in name
        for turn in turns
        if turn.outcome == "failed" or turn.role == "user"
        for line in (turn.output or turn.text).splitlines()
        if name in line and len((shape := error_shape(line)).split()) >= anchors.MIN_ERROR_WORDS
    }
    return (
        tuple(dict.fromkeys(filter(is_in_repo, files)))[: anchors.MAX_ANCHORS],
        tuple(symbol for symbol in anchors.symbols(named) if symbol in said),
        dict(list(errors.items())[: anchors.MAX_ANCHORS]),
    )


def _lenders(
    claim: ExtractedFact, window: Sequence[Passage], related: Sequence[KnownLesson]
) -> Iterator[str]:
    """The nearest turn that holds each word which the fact has and its evidence lacks."""
    cited = window[claim.turn - 1]
    borrowed = keywords(" ".join([claim.text, *claim.situations, *claim.anchors]))
    borrowed -= keywords(cited.text)
    for _, passage in sorted(enumerate(window, 1), key=lambda pair: abs(pair[0] - claim.turn)):
        if lent := borrowed and borrowed & keywords(passage.text):
            borrowed -= lent
            if passage.ref != cited.ref:
                yield passage.ref
    # One word in common with a known lesson is chance.
    borrowed &= keywords(claim.text)
    yield from (known.statement for known in related if len(borrowed & keywords(known.text)) > 1)
