"""Lessons that a later conversation overruled, by saying that what they rest on is gone.

Each lesson is filed under the names that it mentions, so the work grows with their number and not
with its square.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256

from msgspec import Struct

from ledger.projectors.engine.reader import Reading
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
    WHERE lesson IS NOT NULL AND status IN ('noted', 'active') AND contains(text, '`')
    ORDER BY last_seen, id
"""


class _Lesson(Struct, frozen=True):
    id: str
    text: str
    repo: str | None
    conversation: str | None
    statement: str
    status: str


def overruled(reading: Reading) -> Iterator[ConflictFound]:
    resting: dict[tuple[str | None, str], list[_Lesson]] = defaultdict(list)
    for later in reading.fetch(_Lesson, _LESSONS):
        gone = {name for names in _GONE.findall(later.text) for name in names if name}
        for name in sorted(gone):
            for earlier in resting.pop((later.repo, name), ()):
                if earlier.conversation != later.conversation:
                    yield _conflict(earlier, later, name)
        if later.status == "noted":
            for name in set(re.findall(r"`([^`\n]+?)(?:\(\))?`", later.text)) - gone:
                resting[later.repo, name].append(later)


def _conflict(earlier: _Lesson, later: _Lesson, name: str) -> ConflictFound:
    return ConflictFound(
        earlier.id,
        later.id,
        (later.id,),
        f"`{name}` was given up later",
        (Evidence(earlier.statement, earlier.text), Evidence(later.statement, later.text)),
        key=sha256(f"overruled {earlier.id} {later.id}".encode()).hexdigest()[:32],
    )
