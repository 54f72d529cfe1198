"""Keeps the index in which hooks look lessons up. Only the lessons that changed are filed again."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from hashlib import sha256
from typing import TYPE_CHECKING

from msgspec import Struct, json, msgpack

from ledger.home import Home
from ledger.projectors.engine.lookups import Lookups, LookupTable, TableRows
from ledger.projectors.engine.snapshot import Prepared, versioned
from ledger.projectors.recall import ANCHORS, LESSONS, TERMS, IndexedLesson, error_key, file_key
from ledger.projectors.recall_scores import NO_CONVERSATION, POSTING, TOTALS, WORD, posting
from ledger.projectors.recall_topics import terms
from ledger.projectors.work import FATES
from ledger.schemas.facts import SPEAKER_NAMES, Lesson
from ledger.text.formats import day, quoted, short

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

MAX_TEXT_CHARS = 480
MAX_DROPPED_CHARS = 140
CONTEXT_WORD, REQUEST_WORD = round(0.15 * WORD), round(0.5 * WORD)
"""What a word counts for that is near a lesson, or in the request that it answered."""
VETTED_WORTH = 2.0
"""Of a lesson that a model wrote or a person approved. A mere quote's is at most 1."""
DROPPED_WORTH = 0.6
TAKEN_BACK = "Taken back since"

_VERSION = LookupTable("lesson_version", "(code, facts, fates)")
_FILED = LookupTable("lesson_filed", "(number INTEGER PRIMARY KEY, digest, request)")
_ORIGINALS = LookupTable("lesson_originals", "(number INTEGER PRIMARY KEY, lesson)")
"""Each lesson as it was filed, from which follows all that it added to the other tables."""
_TABLES = (LESSONS, TERMS, ANCHORS, _FILED, _ORIGINALS)
_NO_COUNTS = msgpack.encode({})
_MEDIA = {
    "turn": "said",
    "commit": "wrote in a commit",
    "pull-request": "wrote in a pull request",
    "plan": "wrote in an approved plan",
    "summary": "summed up",
    "memory": "noted",
}
_SERVABLE = """
    SELECT own.id, own.text, own.status, own.repo, own.agent, own.conversation, own.weight,
           own.last_seen AS time, own.lesson, own.origin,
           coalesce(if(heir.status IN ('noted', 'active'), heir.text, NULL), own.lesson.reversal)
               AS last_word,
           if(own.status = 'noted' AND own.lesson.speaker = 'agent', fate, NULL) AS fate
    FROM facts AS own LEFT JOIN facts AS heir ON heir.id = own.superseded_by
    LEFT JOIN dropped_work ON session_id = own.conversation
    WHERE own.lesson IS NOT NULL AND own.repo IS NOT NULL AND own.freshness IS DISTINCT FROM 'stale'
      AND (own.status IN ('noted', 'active')
           OR own.status = 'superseded' AND own.verdict IS NULL AND last_word IS NOT NULL)
"""
_MS = "least(greatest(epoch_ms(time), 0), (1::BIGINT << 42) - 1)"
# In time order, so that of two the higher number is the later word. A new lesson moves none that is
# of another millisecond.
_NUMBERED = f"""
    WITH servable AS (
        SELECT *, {_MS} AS ms FROM ({_SERVABLE})
        WHERE $within::BIGINT[] IS NULL OR list_contains($within, ms)
    )
    SELECT (ms << 20) + row_number() OVER (PARTITION BY ms ORDER BY time, id) AS number,
           (hash(servable) >> 1)::BIGINT AS digest, *
    FROM servable
"""


class ServableLesson(Struct, frozen=True):
    """`last_word` is what replaced one that is superseded. `fate` is that of dropped work."""

    id: str
    text: str
    status: str
    repo: str
    agent: str | None
    conversation: str | None
    weight: float
    time: datetime
    lesson: Lesson
    origin: str = "rule"
    last_word: str | None = None
    fate: str | None = None
    number: int = 0
    digest: int = 0


class _LessonTables(Prepared):
    def update(self, home: Home, reading: "Reading") -> None:
        with suppress(FileNotFoundError):  # The file turns out to be damaged, and is deleted.
            return _update(Lookups.open(home, create=True), reading)
        self.discard(home)
        return _update(Lookups.open(home, create=True), reading)

    def discard(self, home: Home) -> None:
        Lookups.open(home).replace({_VERSION: []})


SNAPSHOT = _LessonTables()


def _update(lookups: Lookups, reading: "Reading") -> None:
    code, facts = versioned(""), reading.facts_version
    is_traced = reading.has_any("history.work_traced")
    fates = str(
        reading.column("SELECT sum(hash(work)) FROM dropped_work AS work") if is_traced else ""
    )
    held = lookups.rows("SELECT facts, fates FROM lesson_version WHERE code = ?", code)
    if held == [(facts, fates)]:
        return
    times = None
    if not held:
        lookups.replace(dict.fromkeys(_TABLES, ()))
    elif held[0][1] == fates:
        times = reading.lessons_touched_since(held[0][0])
    if times is None:
        _update_within(lookups, reading, None)
    elif times:
        query = f"SELECT {_MS} FROM unnest($times) AS touched (time)"
        _update_within(lookups, reading, reading.column(query, times=times))
    lookups.replace({_VERSION: [(code, facts, fates)]})


def _update_within(lookups: Lookups, reading: "Reading", within: list[int] | None) -> None:
    """File the lessons of these milliseconds again, or of all, if they have changed."""
    query = """SELECT number, digest FROM lesson_filed
               WHERE ?1 = 'null' OR number >> 20 IN (SELECT value FROM json_each(?1))"""
    filed = dict(lookups.rows(query, json.encode(within).decode(), is_optional=False))
    has_facts = reading.has_any("history.fact_stated")
    query = f"SELECT number, digest FROM ({_NUMBERED})"
    digests = dict(reading.execute(query, within=within) if has_facts else ())
    gone = [number for number, digest in filed.items() if digests.get(number) != digest]
    new = [number for number, digest in digests.items() if filed.get(number) != digest]
    query = f"FROM ({_NUMBERED}) WHERE number IN (SELECT unnest($new))"
    if gone or new:
        added = reading.fetch(ServableLesson, query, new=new, within=within) if new else []
        _refile(lookups, gone, added)


def build(lessons: Collection[ServableLesson]) -> Lookups:
    """An index in memory."""
    lookups = Lookups().replace(dict.fromkeys(_TABLES, ()))
    _refile(lookups, [], lessons)
    return lookups


def _refile(lookups: Lookups, numbers: list[int], added: Collection[ServableLesson]) -> None:
    """Take out the lessons with these numbers, and put in those `added`."""
    rows = partial(lookups.rows, is_optional=False)
    listed, among = json.encode(numbers).decode(), "IN (SELECT value FROM json_each(?))"
    originals = rows(f"SELECT lesson FROM lesson_originals WHERE number {among}", listed)
    gone = [msgpack.decode(lesson, type=ServableLesson) for (lesson,) in originals]
    others = rows(f"SELECT DISTINCT request FROM lesson_filed WHERE number NOT {among}", listed)
    changes: dict[str, dict[str, _Change]] = defaultdict(lambda: defaultdict(_Change))
    for sign, lessons in ((-1, gone), (1, added)):
        _count(changes, sign, lessons, {request for (request,) in others})
    changed = []
    for repo, by_term in changes.items():
        query = f"SELECT * FROM lesson_terms WHERE repo = ? AND term {among}"
        held = {term: row for _, term, *row in rows(query, repo, json.encode([*by_term]).decode())}
        changed += [(repo, term, *it.made_to(*held.get(term, ()))) for term, it in by_term.items()]
    tables: TableRows = {
        TERMS: changed,
        LESSONS: [(each.number, json.encode(_indexed(each))) for each in added],
        ANCHORS: [row for each in added for row in _anchors(each)],
        _FILED: [(each.number, each.digest, _request(each)) for each in added],
        _ORIGINALS: [(each.number, msgpack.encode(each)) for each in added],
    }
    with lookups.transaction():
        for table in (LESSONS, _FILED, _ORIGINALS):
            rows(f"DELETE FROM {table.name} WHERE number {among}", listed)
        for row in (row for each in gone for row in _anchors(each)):
            rows("DELETE FROM lesson_anchors WHERE (repo, anchor, number) = (?, ?, ?)", *row)
        for table, new in tables.items():
            lookups.put(table, new)
        for repo, term, *_ in (row for row in changed if row[4] == _NO_COUNTS and not row[2]):
            rows("DELETE FROM lesson_terms WHERE repo = ? AND term = ?", repo, term)


class _Change(Struct):
    """What is added to a term's row, and which postings are `gone` from it."""

    holders: int = 0
    askers: int = 0
    conversations: dict[int, int] = {}
    gone: list[bytes] = []
    added: list[bytes] = []

    def made_to(
        self, holders: int = 0, askers: int = 0, counts: bytes = _NO_COUNTS, postings: bytes = b""
    ) -> tuple[int, int, bytes, bytes]:
        conversations = msgpack.decode(counts)
        for source, count in self.conversations.items():
            if total := conversations.pop(source, 0) + count:
                conversations[source] = total
        return (
            holders + self.holders,
            askers + self.askers,
            msgpack.encode(conversations),
            self._merged(bytearray(postings)) if postings else b"".join(sorted(self.added)),
        )

    def _merged(self, postings: bytearray) -> bytes:
        def start_of(one: bytes) -> int:
            starts = range(0, len(postings), size)
            return size * bisect_left(starts, one, key=lambda at: bytes(postings[at : at + size]))

        size = POSTING.size
        for start in map(start_of, self.gone):
            del postings[start : start + size]
        for one in self.added:
            start = start_of(one)
            postings[start:start] = one
        return bytes(postings)


def _count(
    changes: dict[str, dict[str, _Change]],
    sign: int,
    lessons: Iterable[ServableLesson],
    requests: set[int],
) -> None:
    """A request counts once, however many lessons answered it. `requests` have been counted."""
    for each in lessons:
        by_term, own, source = changes[each.repo], _terms(each), _source(each)
        asked = set(terms(" ".join(each.lesson.situations)))
        counts = Counter(dict.fromkeys(terms(each.lesson.context), CONTEXT_WORD))
        for words, worth in ((asked, REQUEST_WORD), (own, WORD)):
            for term in words:
                counts[term] += worth
        length = counts.total()
        posting_of = cache(partial(posting, each.number, length=length))
        for term, count in (*counts.items(), (TOTALS, length)):
            change = by_term[term]
            change.conversations[source] = change.conversations.get(source, 0) + sign * count
            if term != TOTALS:
                (change.added if sign > 0 else change.gone).append(posting_of(count))
        for term in {TOTALS, *own}:
            by_term[term].holders += sign
        if (request := _request(each)) not in requests:
            requests.add(request)
            for term in (TOTALS, *asked):
                by_term[term].askers += sign


def _indexed(each: ServableLesson) -> IndexedLesson:
    return IndexedLesson(
        each.id,
        _note(each),
        _terms(each),
        _worth(each),
        _source(each),
        each.conversation,
        each.agent,
        each.lesson.files,
        each.lesson.symbols,
    )


def _anchors(each: ServableLesson) -> Iterator[tuple[str, str, int]]:
    for key in {*map(file_key, each.lesson.files), *map(error_key, each.lesson.errors)}:
        yield each.repo, key, each.number


def _source(each: ServableLesson) -> int:
    return _number_of(each.conversation) if each.conversation else NO_CONVERSATION


def _request(each: ServableLesson) -> int:
    return _number_of((each.repo, each.lesson.situations))


def _number_of(value: object) -> int:
    return int.from_bytes(sha256(msgpack.encode(value)).digest()[:7])


def _worth(each: ServableLesson) -> float:
    is_vetted = each.origin != "rule" or each.status == "active"
    worth = VETTED_WORTH if is_vetted else each.weight
    return worth * DROPPED_WORTH if each.status == "superseded" or each.fate else worth


def _terms(each: ServableLesson) -> tuple[str, ...]:
    """A model writes situations to be matched. A rule has only the request of the time."""
    situations = () if each.origin == "rule" else each.lesson.situations
    return tuple(terms(" ".join((each.text, *situations))))


def _note(each: ServableLesson) -> str:
    said = f"{SPEAKER_NAMES[each.lesson.speaker]} {_MEDIA[each.lesson.medium]}"
    text = quoted(each.text, MAX_TEXT_CHARS)
    if each.status == "superseded":
        record = (
            f"{TAKEN_BACK}: on {day(each.time)} {said} {quoted(each.text, MAX_DROPPED_CHARS)}"
            f" The later word: {quoted(each.last_word or '', MAX_TEXT_CHARS - MAX_DROPPED_CHARS)}"
        )
    elif each.status == "active":
        record = f"Approved, from {day(each.time)}: {text}"
    elif each.origin == "rule":
        record = f"On {day(each.time)} {said}: {text}"
    else:
        record = f"On {day(each.time)} {said}, in a model's words: {text}"
    if each.fate:
        record += f" (That session: {FATES[each.fate]}.)"
    return f"{record} [{short(each.id)}]"
