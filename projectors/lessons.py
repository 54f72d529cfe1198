"""A repo's lessons for reading: each said once, in words that stand alone, the best first."""

from binascii import crc32
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct

from ledger.projectors.engine.cache import Cache
from ledger.projectors.lesson_excerpts import LessonExcerpt, excerpt
from ledger.projectors.recall_topics import distinctive, terms
from ledger.schemas.facts import SPEAKER_NAMES, Lesson, LessonKind

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

MAX_READ = 5_000
"""Of each repo, the latest. It bounds the work of every refresh."""
MIN_VALUE = 1.4
APPROVED_VALUE = 10.0
COPY_SHARE = 0.6
SHARED_TOPIC = 3
REPEAT_BONUS = 0.5
HALF_LIFE_DAYS = {"open": 14}
USUAL_HALF_LIFE_DAYS = 120

_LESSONS = """
    SELECT id, text, status, repo, agent, origin, verdict, weight, lesson, conversation,
           conversations, last_seen AS time, heir,
           hash(text, status, origin, weight, lesson) AS digest
    FROM facts_until($until)
    WHERE lesson IS NOT NULL AND repo = coalesce($repo, repo)
      AND lesson.speaker = coalesce($speaker, lesson.speaker)
      AND freshness IS DISTINCT FROM 'stale' AND last_seen >= coalesce($since, last_seen)
    QUALIFY $most >= row_number()
        OVER (PARTITION BY repo ORDER BY verdict IS NULL, last_seen DESC, id)
"""
_MEDIA = {
    "commit": " in a commit",
    "pull-request": " in a pull request",
    "plan": " in a plan",
    "summary": " in a summary",
    "memory": " in its notes",
}


class LessonRow(Struct, frozen=True):
    """`heir` is the id of what replaced it. `digest` covers all that its excerpt depends on."""

    id: str
    text: str
    status: str
    repo: str
    agent: str | None
    origin: str
    verdict: str | None
    weight: float
    lesson: Lesson
    conversation: str | None
    conversations: int
    time: datetime
    heir: str | None
    digest: int


class RankedLesson(Struct):
    """`copies` say nearly the same. `later_word` is what took back one that is superseded."""

    row: LessonRow
    text: str
    kind: LessonKind
    value: float
    is_general: bool
    later_word: str | None = None
    copies: list[LessonRow] = []

    @property
    def conversations(self) -> int:
        """In how many it was said, in these words or nearly."""
        rows = (self.row, *self.copies)
        return max(len({row.conversation for row in rows}), *(row.conversations for row in rows))

    @property
    def speaker(self) -> str:
        """Who said it and where, such as "the agent in a commit"."""
        lesson = self.row.lesson
        who = f"commit {lesson.commit}" if lesson.commit else SPEAKER_NAMES[lesson.speaker]
        if self.row.status == "active":
            return f"{who}, approved"
        if lesson.commit:
            return who
        retold = "" if self.row.origin == "rule" else ", in a model's words"
        return who + _MEDIA.get(lesson.medium, "") + retold


def ranked_lessons(
    reading: "Reading",
    repo: str | None = None,
    *,
    speaker: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    saved: Cache | None = None,
) -> dict[str, list[RankedLesson]]:
    """Return each repo's noted, approved and superseded lessons that are worth reading.

    `saved` keeps the excerpts, which are most of the work, for the next time.
    """
    asked = {"repo": repo, "speaker": speaker, "since": since, "until": until}
    by_repo = defaultdict(list)
    for row in reading.fetch(LessonRow, _LESSONS, most=MAX_READ, **asked):
        by_repo[row.repo].append(row)
    return {repo: _ranked(rows, _excerpts(rows, saved)) for repo, rows in by_repo.items()}


def _excerpts(rows: list[LessonRow], saved: Cache | None) -> dict[str, LessonExcerpt]:
    name = f"excerpts-{crc32(rows[0].repo.encode())}"
    former = (saved and saved.get(name, dict[int, LessonExcerpt | None])) or {}
    made = {
        row.digest: former[row.digest] if row.digest in former else _excerpt(row) for row in rows
    }
    if saved and made.keys() != former.keys():
        saved.put(name, made)
    return {row.id: found for row in rows if (found := made[row.digest])}


def _ranked(rows: list[LessonRow], excerpts: dict[str, LessonExcerpt]) -> list[RankedLesson]:
    latest = max(row.time for row in rows)
    current = {row.id for row in rows if row.status in ("noted", "active")}
    lessons = []
    for row in rows:
        if (found := excerpts.get(row.id)) and found.value >= MIN_VALUE:
            lesson = RankedLesson(row, found.text, found.kind, found.value, found.is_general)
            if row.status == "superseded":
                heir = excerpts.get(row.heir) if row.heir in current else None
                lesson.later_word = _later_word(row, found.text, heir.text if heir else None)
            lessons.append(lesson)
    kept = [lesson for lesson in map(_last_word, _near_copies(lessons)) if lesson]
    for lesson in kept:
        half_life = HALF_LIFE_DAYS.get(lesson.kind, USUAL_HALF_LIFE_DAYS)
        lesson.value += REPEAT_BONUS * min(lesson.conversations - 1, 3)
        lesson.value *= 0.5 + 0.5 * 0.5 ** ((latest - lesson.row.time).days / half_life)
    return sorted(kept, key=_best_first)


def _excerpt(row: LessonRow) -> LessonExcerpt | None:
    """What a model wrote or a person approved stands alone as it is."""
    kind = row.lesson.kind
    if row.status == "active":
        return LessonExcerpt(row.text, kind, APPROVED_VALUE, is_general=True)
    if row.origin != "rule":
        return LessonExcerpt(row.text, kind, 2 + 3 * row.weight, is_general=kind != "cause")
    return excerpt(row.text, row.lesson)


def _later_word(row: LessonRow, text: str, heir: str | None) -> str | None:
    """A rule takes whatever follows a complaint, which may be about something else."""
    said = filter(None, (heir, row.lesson.reversal))
    if row.origin != "rule":
        return next(said, None)
    topic = set(distinctive(text))
    return next((s for s in said if len(topic.intersection(distinctive(s))) >= SHARED_TOPIC), None)


def _best_first(lesson: RankedLesson) -> tuple[float, float, str]:
    return -lesson.value, -lesson.row.weight, lesson.row.id


def _near_copies(lessons: Iterable[RankedLesson]) -> Iterator[list[RankedLesson]]:
    """Groups in which each shares most of its words with the first, which is the best."""
    groups: list[tuple[int, list[RankedLesson]]] = []
    holders: dict[str, list[int]] = defaultdict(list)
    for lesson in sorted(lessons, key=_best_first):
        words = set(terms(lesson.text))
        shared: dict[int, int] = defaultdict(int)
        for word in words:
            for number in holders[word]:
                shared[number] += 1
        alike = (n for n, count in shared.items() if _is_copy(count, len(words), groups[n][0]))
        if (first := min(alike, default=None)) is not None:
            groups[first][1].append(lesson)
            continue
        for word in words:
            holders[word].append(len(groups))
        groups.append((len(words), [lesson]))
    return (group for _, group in groups)


def _is_copy(shared: int, one: int, other: int) -> bool:
    return shared >= max(3, COPY_SHARE * min(one, other))


def _last_word(group: list[RankedLesson]) -> RankedLesson | None:
    """The copy that speaks for all. Words that only look alike may differ, so it is the latest.

    A person's decision on one holds for the others, and so does a reversal that none outlived.
    """
    decided = [each for each in group if each.row.verdict]
    if decided:
        chosen = decided[0]
    else:
        last = max(group, key=lambda each: (each.row.time, each.row.status == "noted"))
        peers = [each for each in group if each.row.conversation == last.row.conversation]
        taken_back = (e for e in peers if e.row.status != "noted" and e.row.heir != last.row.id)
        chosen = next(taken_back, None) or next(e for e in peers if e.row.status == "noted")
    chosen.copies = [each.row for each in group if each is not chosen]
    return chosen if chosen.row.status in ("noted", "active") or chosen.later_word else None
