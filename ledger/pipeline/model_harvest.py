"""Lessons that a model finds in a conversation, kept only if their evidence is really there."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from ledger.models.citations import keywords
from ledger.pipeline import passages
from ledger.pipeline.jobs import DraftFact, Job, Output
from ledger.pipeline.keys import fact_key
from ledger.pipeline.passages import Passage
from ledger.schemas.base import Evidence
from ledger.schemas.facts import Category
from ledger.text.formats import one_line

LESSONS_PER_WINDOW = 4
MIN_QUOTE_CHARS = 12
"""A shorter quote could be found almost anywhere, and so proves nothing."""


class ExtractedFact(Struct, frozen=True):
    """The evidence comes first, so that the model writes the lesson with it in view."""

    turn: int
    quote: Annotated[str, Meta(max_length=120)]
    category: Category
    text: Annotated[str, Meta(max_length=240)]


class ExtractedFacts(Struct, frozen=True):
    lessons: Annotated[list[ExtractedFact], Meta(max_length=LESSONS_PER_WINDOW)]


def harvest(job: Job) -> Output:
    return harvest_from(job, [p for one in job.inputs for p in passages.choose(one.turns)])


def harvest_from(job: Job, shown: Sequence[Passage]) -> Output:
    def fact_keys(claims: ExtractedFacts) -> list[str]:
        return [fact_key(job.key, one_line(claim.text)) for claim in claims.lessons]

    checked = [
        _supported(claim, window)
        for window in job.windows(shown)
        for claim in job.ask(
            window, ExtractedFacts, fact_keys, partial(_faults, window)
        ).value.lessons
    ]
    return Output(
        turns_used=[passage.ref for passage in shown],
        lessons=[lesson for lesson in checked if lesson],
        dropped=checked.count(None),
    )


def _supported(claim: ExtractedFact, window: Sequence[Passage]) -> DraftFact | None:
    if _fault(claim, window):
        return None
    evidence = Evidence(window[claim.turn - 1].ref, one_line(claim.quote))
    return DraftFact(one_line(claim.text), claim.category, evidence, list(_lenders(claim, window)))


def _faults(window: Sequence[Passage], claims: ExtractedFacts) -> Iterator[str]:
    for number, claim in enumerate(claims.lessons, 1):
        if fault := _fault(claim, window):
            yield f"Lesson {number} is refused: {fault}."


def _fault(claim: ExtractedFact, window: Sequence[Passage]) -> str | None:
    quote = one_line(claim.quote)
    if not one_line(claim.text):
        return "it has no text"
    if not 1 <= claim.turn <= len(window):
        return f"there is no passage {claim.turn}"
    if len(quote) < MIN_QUOTE_CHARS:
        return f"its quote has fewer than {MIN_QUOTE_CHARS} characters"
    parts = window[claim.turn - 1].text.split(passages.CUT.strip())
    if not any(quote in one_line(part) for part in parts):
        return f"its quote is not in passage {claim.turn}"
    return None


def _lenders(claim: ExtractedFact, window: Sequence[Passage]) -> Iterator[str]:
    """The nearest turn that holds each word which the fact has and its evidence lacks."""
    cited = window[claim.turn - 1]
    borrowed = keywords(claim.text) - keywords(cited.text)
    for _, passage in sorted(enumerate(window, 1), key=lambda pair: abs(pair[0] - claim.turn)):
        if lent := borrowed and borrowed & keywords(passage.text):
            borrowed -= lent
            if passage.ref != cited.ref:
                yield passage.ref
