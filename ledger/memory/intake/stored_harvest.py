"""Harvest from stored turns, for conversations that grew, that hooks saw or older rules read."""

from collections.abc import Collection
from itertools import islice

from msgspec.structs import replace

from ledger.memory.harvest.rules import RULES_FINGERPRINT, RULES_VERSION
from ledger.memory.intake.duplicates import DuplicateFilter
from ledger.memory.intake.reports import IngestReport
from ledger.memory.intake.stored import StoredConversation, load_stored
from ledger.memory.intake.units import seal_valid
from ledger.memory.lessons.sightings import learn
from ledger.projectors.briefing import repo_names
from ledger.projectors.engine.cache import Cache
from ledger.schemas.base import Frontier
from ledger.schemas.conversations import MessageRecorded
from ledger.schemas.facts import FactStated
from ledger.sources.records import Conversation, Turn
from ledger.sources.repos.names import Names
from ledger.store import Run, Store

SESSIONS_AT_ONCE = 40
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


def last_harvested(store: Store) -> Frontier:
    """How far today's rules have been through the log here. Empty just after an upgrade."""
    return _marks(store).get(_MARK, Frontier) or {}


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
        uncorrected = reading.column(_UNDONE_CORRECTIONS) if by_person else []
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
    while batch := list(islice(waiting, SESSIONS_AT_ONCE)):
        with dedup.store.read() as reading:
            conversations = [
                stored
                for stored in load_stored(reading, batch).values()
                if max(stored.versions.values()) <= RULES_VERSION
            ]
            names = repo_names(reading)
        corrections = dedup.sift_stored_turns(conversations) if rereads else []
        sifted = dedup.sift_sightings([(each, _sightings(each, names)) for each in conversations])
        corrections += sifted.corrections
        run.append_sealed([*sifted.new, *corrections])
        report.count_sifted(sifted.new, corrections)


def _sightings(stored: StoredConversation, names: Names) -> list[FactStated]:
    """As they would read back from the log, so that they can be compared with those in it."""
    turns = [_with_hooks_mark(stored, turn) for turn in stored.turns]
    events, _ = seal_valid(learn(Conversation(stored.head, turns), names), [])
    return [event for event in events if isinstance(event, FactStated)]


def _with_hooks_mark(stored: StoredConversation, turn: Turn) -> Turn:
    """Hermes and pi keep no sign of a one-shot run. Only a hook saw who sent the prompt."""
    match stored.head.source, stored.captured.get(turn.key):
        case ("hermes", MessageRecorded(scripted=True) as seen) | ("pi", MessageRecorded() as seen):
            return replace(turn, scripted=seen.scripted)
    return turn
