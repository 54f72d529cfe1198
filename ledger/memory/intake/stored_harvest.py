"""Harvest from stored turns, for conversations that grew, that hooks saw or older rules read."""

from collections.abc import Collection
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ledger.memory.harvest.rules import RULES_FINGERPRINT, RULES_VERSION
from ledger.memory.intake.duplicates import DuplicateFilter
from ledger.memory.intake.marks import Marks
from ledger.memory.intake.reports import IngestReport
from ledger.memory.intake.stored import End, StoredConversation, load_sightings, load_stored
from ledger.memory.intake.stored_turns import reread
from ledger.memory.intake.units import seal_valid
from ledger.memory.lessons.resumption import Learning, Settled, UnsettledError
from ledger.memory.lessons.sightings import RULE as LESSON_RULE
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.cache import Cache
from ledger.projectors.engine.materialized import FOR_DECISIONS
from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Frontier
from ledger.schemas.conversations import MessageRecorded
from ledger.schemas.facts import FactStated
from ledger.sources.keys import digest
from ledger.sources.records import Conversation, Turn
from ledger.sources.repos.names import Names
from ledger.store import Run, Store

SESSIONS_AT_ONCE = 40
LOOSE_TURNS = 50
"""The last turns of a conversation may yet be finished, replaced or taken back."""
_MARK = "harvested"

# One that a single import of today's wrote whole has its sightings from that import. One that a
# newer release has touched is left to that release.
_DUE = """
    SELECT session
    FROM history.outlines LEFT JOIN rule_versions USING (run)
    WHERE session IS NOT NULL AND (
        type IN ('session.recorded', 'message.recorded', 'tool.called') OR version IS NOT NULL
    )
    GROUP BY session
    HAVING bool_or(
               is_past(writer, seq, $writers, $seqs)
               AND NOT (type IN ('fact.stated', 'event.retracted') AND version = $version)
           )
       AND bool_or(version IS NOT NULL OR key ^@ 'hook:' OR type = 'tool.called' AND key NOTNULL)
       AND coalesce(max(version), 0) <= $version
       AND NOT (min(run) = max(run) AND bool_and(version IS NOT DISTINCT FROM $version))
"""
_UNDONE_CORRECTIONS = """
    SELECT DISTINCT session FROM undone_keys
    WHERE key ^@ 'retraction:' OR key IN (SELECT key FROM live.fact_stated)
"""
# A turn with no time or key would put all turns in another order, so it counts as an early one.
_TURN_DIGESTS = """
    WITH turns AS (
        SELECT writer, seq, key, time FROM live.message_recorded WHERE session = $session
        UNION ALL SELECT writer, seq, key, time FROM live.tool_called WHERE session = $session
    )
    SELECT sum(hash(writer, seq)) FILTER (time IS NULL OR key IS NULL OR time < $until),
           sum(hash(writer, seq)) FILTER (time IS NULL OR key IS NULL OR time < $later)
    FROM turns ANTI JOIN captured_twins USING (writer, seq)
"""
_LESSON_WITH_WORDS = f"""
    SELECT 1 FROM live.fact_stated, (SELECT unnest($stated) AS words)
    WHERE session = $session AND "by" = '{LESSON_RULE}' AND contains(text, words) LIMIT 1
"""


class _Fixed(Struct, frozen=True):
    """The turns before `until` are as they were for as long as `digest` is."""

    until: datetime
    digest: str


class _HarvestMark(Struct, frozen=True):
    fixed: _Fixed
    settled: Settled


class _Harvest(NamedTuple):
    stored: StoredConversation
    learning: Learning
    fixed: _Fixed | None


def last_harvested(store: Store) -> Frontier:
    """How far today's rules have been through the log here. Empty just after an upgrade."""
    return _marks(store).get(_MARK, Frontier) or {}


def is_harvested(store: Store) -> bool:
    """Whether today's rules have been through the whole log."""
    return last_harvested(store) == store.log.frontier()


def _marks(store: Store) -> Cache:
    return Cache(store.home, store.home.state, version=RULES_FINGERPRINT)


def harvest_due(store: Store, report: IngestReport, done: Collection[str], by_person: bool) -> Run:
    """Harvest all that has changed since this was last done here, but for the sessions `done`."""
    harvested = last_harvested(store)
    with store.read() as reading:
        head = reading.head
        due = reading.column(
            _DUE, writers=list(harvested), seqs=list(harvested.values()), version=RULES_VERSION
        )
        has_undone = reading.has_any("history.events_switched")
        uncorrected = reading.column(_UNDONE_CORRECTIONS) if by_person and has_undone else []
    run = store.run("harvest", fingerprint=RULES_FINGERPRINT)
    for restores, sessions in ((True, {*uncorrected}), (False, {*due} - {*uncorrected})):
        dedup = DuplicateFilter(store, restores=restores)
        harvest_stored(dedup, run, sessions - {*done, None}, report, rereads=True)
    if head != harvested:
        _marks(store).put(_MARK, head)
    return run


def harvest_stored(
    dedup: DuplicateFilter,
    run: Run,
    sessions: Collection[str],
    report: IngestReport,
    *,
    rereads: bool = False,
) -> None:
    """`rereads` first corrects the turns, for want of a transcript to do it from."""
    waiting = iter(sorted(sessions))
    are_live = len(sessions) < SESSIONS_AT_ONCE  # More are an upgrade's, and will not grow.
    while batch := list(islice(waiting, SESSIONS_AT_ONCE)):
        with dedup.store.read(materialize=FOR_DECISIONS if are_live else ()) as reading:
            marks = Marks(dedup.store, reading, restores=dedup.restores)
            names = repo_names(reading)
            resumed = {s: found for s in batch if (found := _resume(reading, marks, s, names))}
            conversations = [
                stored
                for stored in load_stored(reading, {*batch} - resumed.keys()).values()
                if max(stored.versions.values()) <= RULES_VERSION
            ]
            # Only the turns that the views hold can be vouched for: none that are corrected below.
            fixed = {each.head.session: _fix(reading, each) for each in conversations if are_live}
        corrections = dedup.sift_stored_turns(conversations) if rereads else []
        harvests = [*resumed.values()] + [
            _Harvest(
                each, _learning(each, names), None if corrections else fixed.get(each.head.session)
            )
            for each in conversations
        ]
        sifted = dedup.sift_sightings([(it.stored, _as_stored(it.learning)) for it in harvests])
        corrections += sifted.corrections
        run.append_sealed([*sifted.new, *corrections])
        report.count_sifted(sifted.new, corrections)
        for stored, learning, fixed_turns in harvests:
            settled = learning.settle(fixed_turns.until) if fixed_turns else None
            mark = _HarvestMark(fixed_turns, settled) if fixed_turns and settled else None
            marks.put(stored.head.session, _HarvestMark, mark)


def _resume(reading: Reading, marks: Marks, session: str, names: Names) -> _Harvest | None:
    """The harvest of a conversation's end, if that is all that can have changed."""
    if not (mark := marks.get(session, _HarvestMark)):
        return None
    until = mark.fixed.until
    stored = load_stored(reading, [session], End(mark.settled.kept, time=until)).get(session)
    if not stored or max(stored.versions.values()) > RULES_VERSION:
        return None
    captured = (turn for turn in stored.turns if stored.versions[turn.key] < RULES_VERSION)
    if any(reread(turn, stored.head.source) != turn for turn in captured):
        return None
    later = max(until, _fixed_until(stored) or until)
    before, now = _digests(reading, stored, until, later)
    if before != mark.fixed.digest:
        return None
    try:
        learning = _learning(stored, names, mark.settled)
    except UnsettledError:
        return None
    stated = [*learning.stated.values()]
    if stated and reading.execute(_LESSON_WITH_WORDS, session=session, stated=stated):
        return None
    stored.sightings = load_sightings(reading, session, [each.key for each in learning.sightings])
    return _Harvest(stored, learning, _Fixed(later, now))


def _fix(reading: Reading, stored: StoredConversation) -> _Fixed | None:
    until = _fixed_until(stored) if all(turn.key and turn.time for turn in stored.turns) else None
    return _Fixed(until, _digests(reading, stored, until, until)[0]) if until else None


def _fixed_until(stored: StoredConversation) -> datetime | None:
    return stored.turns[-LOOSE_TURNS].time if len(stored.turns) > LOOSE_TURNS else None


def _digests(
    reading: Reading, stored: StoredConversation, until: datetime, later: datetime
) -> list[str]:
    """For both times, of the turns before it and of all that the rules read in the head."""
    head = replace(stored.head, revision=0, title=None, model=None, unreadable_calls=0)
    [row] = reading.execute(_TURN_DIGESTS, session=head.session, until=until, later=later)
    return [digest(head, turns) for turns in row]


def _learning(stored: StoredConversation, names: Names, settled: Settled | None = None) -> Learning:
    turns = [_with_hooks_mark(stored, turn) for turn in stored.turns]
    return Learning(Conversation(stored.head, turns), names, settled or Settled())


def _as_stored(learning: Learning) -> list[FactStated]:
    """As they would read back from the log, so that they can be compared with those in it."""
    events, _ = seal_valid(learning.sightings, [])
    return [event for event in events if isinstance(event, FactStated)]


def _with_hooks_mark(stored: StoredConversation, turn: Turn) -> Turn:
    """Hermes and pi keep no sign of a one-shot run. Only a hook saw who sent the prompt."""
    match stored.head.source, stored.captured.get(turn.key):
        case ("hermes", MessageRecorded(scripted=True) as seen) | ("pi", MessageRecorded() as seen):
            return replace(turn, scripted=seen.scripted)
    return turn
