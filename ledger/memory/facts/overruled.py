"""Lessons that a later conversation overruled, by saying that what they rest on is gone.

Each lesson is filed under the names that it mentions, so the work grows with their number and not
with its square. Names are judged apart, so a few new lessons need only those that share a name.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from hashlib import sha256

from msgspec import Struct

from ledger.memory.facts.comparable import FEW_FACTS
from ledger.projectors.engine.reader import Parameters, Reading
from ledger.schemas.base import Evidence
from ledger.schemas.facts import ConflictFound

_NAME = r"(?:the |all |any )?(?:\w+ )?`([^`\n]{5,80}?)(?:\(\))?`"
_GONE = re.compile(
    rf"(?:\b(?:[Rr]emoved|[Dd]eleted|[Dd]ropped|[Rr]everted|no longer uses?) {_NAME}"
    r"(?! (?:from|in|call))"
    rf"|\b(?:[Rr]eplaced|[Rr]enamed) {_NAME}(?: \w+)? (?:with|by|to|→)"
    rf"|{_NAME}(?: \w+)? (?:(?:was|has been|is now) (?:removed|deleted|reverted|replaced)"
    r"|no longer exists|is no longer (?:used|needed)|is not supported))"
)
_LESSONS = """
    SELECT id, text, repo, coalesce(conversation, lesson.commit) AS conversation, statement, status
    FROM facts
    WHERE lesson IS NOT NULL AND status IN ('noted', 'active') AND contains(text, '`') AND ({which})
    ORDER BY last_seen, id
"""


class _Lesson(Struct, frozen=True):
    id: str
    text: str
    repo: str | None
    conversation: str | None
    statement: str
    status: str


def overruled(reading: Reading, new: Collection[str]) -> Iterator[ConflictFound]:
    """At least the conflicts that the lessons with the `new` ids take part in."""
    if len(new) > FEW_FACTS:
        yield from _overruled(reading.fetch(_Lesson, _LESSONS.format(which="true")), None)
    elif new:
        which = "list_has_any(aliases, $new)"
        own = reading.fetch(_Lesson, _LESSONS.format(which=which), new=list(new))
        if names := {name for each in own for name in _gone(each.text) | _named(each.text)}:
            given = Parameters()
            which = " OR ".join(f"contains(text, {given.add(f'`{name}')})" for name in names)
            sharing = reading.fetch(_Lesson, _LESSONS.format(which=which), **given)
            yield from _overruled(sharing, names)


def _overruled(lessons: list[_Lesson], only: set[str] | None) -> Iterator[ConflictFound]:
    resting: dict[tuple[str | None, str], list[_Lesson]] = defaultdict(list)
    for later in lessons:
        gone = _gone(later.text)
        for name in sorted(gone if only is None else gone & only):
            for earlier in resting.pop((later.repo, name), ()):
                if earlier.conversation != later.conversation:
                    yield _conflict(earlier, later, name)
        if later.status == "noted":
            for name in _named(later.text) - gone:
                resting[later.repo, name].append(later)


def _gone(text: str) -> set[str]:
    return {name for names in _GONE.findall(text) for name in names if name}


def _named(text: str) -> set[str]:
    return set(re.findall(r"`([^`\n]+?)(?:\(\))?`", text))


def _conflict(earlier: _Lesson, later: _Lesson, name: str) -> ConflictFound:
    return ConflictFound(
        earlier.id,
        later.id,
        (later.id,),
        f"`{name}` was given up later",
        (Evidence(earlier.statement, earlier.text), Evidence(later.statement, later.text)),
        key=sha256(f"overruled {earlier.id} {later.id}".encode()).hexdigest()[:32],
    )
