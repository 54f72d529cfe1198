"""Lessons from commit messages and memory files, which no conversation surrounds."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ledger.memory.harvest.rules import sighting_key
from ledger.memory.lessons import anchors
from ledger.memory.lessons.candidates import candidates
from ledger.memory.lessons.passages import MAX_QUOTE_CHARS
from ledger.memory.lessons.provenance import OutsideText
from ledger.memory.lessons.remarks import Remark
from ledger.schemas.base import Evidence
from ledger.schemas.conversations import MessageRecorded
from ledger.schemas.explanations import ExplanationRecorded
from ledger.schemas.facts import LESSON_CATEGORIES, FactStated, Lesson
from ledger.text.formats import one_line

RULE = "explanation"
MAX_LESSONS_PER_COMMIT = 3
COMMIT_DIGITS = 8
RUN_WORDS = 8
MAX_REVERSAL_CHARS = 300

_TRAILER = re.compile(
    r"^(?:[A-Z]\w*(?:-\w+)+: .*|(?:Fixes|Closes|Resolves|Refs?):? \S*[#/]\S+|Reverts \S+#\d+"
    r"|This reverts commit .*(?:\nchanges made to .*)?|\(cherry picked from .*"
    r"|Merge (?:pull request|branch) .*)$",
    re.MULTILINE,
)
_PULL_REQUEST = re.compile(r" \(#\d+\)$", re.MULTILINE)
_SQUASHED_SUBJECT = re.compile(r"(?<=\n\n)\* (?=[^\n]+(?:\n\n|\Z))")


class SeenText:
    """Knows a sentence again however it was wrapped, quoted or escaped."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._runs = {run for text in texts for run in _runs(text)}

    def has(self, passage: str) -> bool:
        """Whether most of it was seen."""
        runs = _runs(passage)
        return 2 * len(self._runs.intersection(runs)) > len(runs)


def lessons(explanation: ExplanationRecorded) -> list[FactStated]:
    """Whoever wrote it, it is judged as an agent's words are, so no order is learned from it."""
    is_commit = explanation.medium == "commit"
    messages = _messages(explanation.text) if is_commit else [explanation.text]
    found = [lesson for text in messages for lesson in _lessons(explanation, text)]
    found.sort(key=lambda lesson: -lesson.weight)
    return found[:MAX_LESSONS_PER_COMMIT] if is_commit else found


def taken_back(lesson: FactStated, revert: ExplanationRecorded) -> FactStated:
    """Another sighting of the lesson, which says that its commit was reverted."""
    assert lesson.lesson and revert.key
    words = one_line(_TRAILER.sub("", revert.text), MAX_REVERSAL_CHARS)
    if OutsideText([]).may_have_planted(words, by_agent=True):
        words = ""
    reversal = f"Reverted in {revert.name[:COMMIT_DIGITS]}: {words}".removesuffix(": ")
    return replace(
        lesson,
        key=sighting_key(revert.name, revert.repo, None, lesson.subject),
        session=None,
        evidence=(*lesson.evidence[:1], Evidence(revert.key, revert.text[:MAX_QUOTE_CHARS])),
        lesson=replace(lesson.lesson, reversal=reversal),
    )


def _messages(text: str) -> Iterator[str]:
    """A squashed commit lists those that it was made of. A subject alone explains nothing."""
    for message in _SQUASHED_SUBJECT.split(_PULL_REQUEST.sub("", _TRAILER.sub("", text))):
        if "\n" in message.strip():
            yield re.sub(r"\n{3,}", "\n\n", message.strip())


def _lessons(explanation: ExplanationRecorded, text: str) -> Iterator[FactStated]:
    assert explanation.key
    is_commit = explanation.medium == "commit"
    turn = MessageRecorded(session=explanation.key, role="assistant", text=text)
    remark = Remark(turn=turn, text=text, medium=explanation.medium, files=explanation.files)
    for found in candidates([remark], OutsideText([])):
        quoted = found.passage.text
        yield FactStated(
            key=sighting_key(explanation.medium, explanation.repo, None, found.subject),
            revision=explanation.revision,
            time=explanation.time,
            subject=found.subject,
            text=quoted,
            category=LESSON_CATEGORIES[found.kind],
            origin="rule",
            by=RULE,
            repo=explanation.repo,
            evidence=(Evidence(explanation.key, found.passage.quote),),
            weight=found.worth,
            lesson=Lesson(
                found.kind,
                "author" if is_commit else "agent",
                explanation.medium,
                files=anchors.files(quoted, remark),
                symbols=anchors.symbols(quoted),
                context=" ".join(w for w in anchors.context(remark) if w not in quoted.lower()),
                commit=explanation.name[:COMMIT_DIGITS] if is_commit else None,
            ),
        )


def _runs(text: str) -> list[int]:
    words = re.findall(r"[^\W_]+", text.replace("\\n", " ").lower())
    return list(map(hash, zip(*(words[start:] for start in range(RUN_WORDS)), strict=False)))
