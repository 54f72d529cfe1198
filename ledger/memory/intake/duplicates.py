"""The one gate for all that is imported or harvested: what is new, changed, or must stay out.

What was erased, or reverted on its own, always stays out. What was rolled back, or reverted with
its whole run, stays out unless a person asks for it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ledger.log.format import Sealed, seal, unseal
from ledger.memory.harvest.rules import RULES_VERSION, sighting_key
from ledger.memory.intake.erased_phrases import erased_phrases, phrases_in
from ledger.memory.intake.revisions import (
    Corrections,
    compare,
    differs,
    replaced_whole,
    retraction,
    revised_head,
)
from ledger.memory.intake.stored import End, StoredConversation, load_stored
from ledger.memory.intake.stored_turns import reread
from ledger.memory.intake.units import Unit, standing
from ledger.projectors.engine.reader import EventRow, Reading
from ledger.schemas.base import Event
from ledger.schemas.conversations import SessionRecorded, TokensUsed, ToolCalled
from ledger.schemas.facts import FactStated, fact_id
from ledger.schemas.history import FINAL_REVISION
from ledger.sources.keys import words_key
from ledger.sources.records import Turn
from ledger.store import Store

_NEVER = 2**63
_HOOK_DELAY = timedelta(minutes=1)
"""A transcript may date a turn this much later than the hook that captured it."""

_RETIRED_FACTS = """
    SELECT unnest(aliases) FROM facts WHERE verdict IN ('rejected', 'deprecated', 'superseded')
"""


class FilterResult(Struct):
    """`corrections` replace or retract stored events. `held_back`: a person would have got more.

    A conversation that was erased or reverted `is_barred`, however it grows. One that is
    `in_place` was stored before, under the same repo and folders. Unless it `has_head_as_read`, its
    title or folder may be what someone erased.
    """

    new: list[Sealed] = []
    corrections: list[Sealed] = []
    held_back: bool = False
    is_barred: bool = False
    in_place: bool = False
    has_head_as_read: bool = False


class _Undone(Struct):
    key: str
    revision: int
    recorded: datetime
    cited: str | None


class _Stretch(Struct):
    session: str
    first_line: int
    next_line: int | None
    is_erased: bool
    recorded: datetime

    def holds(self, turn: Turn) -> bool:
        if turn.line is None or turn.line < self.first_line:
            return False
        if self.next_line is not None:
            return turn.line < self.next_line
        return turn.time is not None and turn.time <= self.recorded


class DuplicateFilter:
    """It asks the views which keys are used, unless it has seen every event of the ledger pass.

    It `restores` what was undone only for a person. `to_harvest` gathers the conversations whose
    sightings must come from their stored turns, since the input alone does not show those.
    """

    def __init__(
        self, store: Store, *, restores: bool, names_repo: bool = False, dry_run: bool = False
    ) -> None:
        self.store = store
        self.restores = restores
        self.names_repo = names_repo
        self.dry_run = dry_run
        self.knows_every_key = not store.home.exists()
        self.used_keys: dict[str, int] = {}
        self.to_harvest: set[str] = set()
        self._has_removals = True
        self._standings: dict[str, int] = {}
        self._undone: dict[str, _Undone] = {}
        self._undone_words: dict[str, datetime] = {}
        self._stretches: dict[str, list[_Stretch]] | None = None
        self._erased_stretches: dict[str, list[_Stretch]] = {}

    def sift(self, units: list[Unit], *, only_known: bool = False) -> list[FilterResult]:
        stored: dict[str, StoredConversation] = {}
        if units and not self.knows_every_key:
            cited = (key for unit in units for keys in unit.cited.values() for key in keys)
            with self.store.read() as reading:
                self._look_up(reading, [*(key for unit in units for key in unit.keys), *cited])
                known = [u for u in units if u.session and u.keys[0] in self.used_keys]
                stored = _load_for(reading, known)
                self._look_up_removals(reading, [unit.session for unit in units if unit.session])
        return [
            self._sift(unit, stored.get(unit.session or ""))
            if unit.session in stored or not only_known
            else FilterResult()
            for unit in units
        ]

    def sift_stored_turns(self, conversations: Iterable[StoredConversation]) -> list[Sealed]:
        """Correct, also in `conversations`, the turns that today's readers would not give so."""
        corrected: list[Event] = []
        retractions: list[Event] = []
        for stored in conversations:
            turns = []
            for old in stored.turns:
                is_older = stored.versions[old.key] < RULES_VERSION
                new = reread(old, stored.head.source) if is_older and old.key else old
                if new:
                    turns.append(new)
                    corrected += [new] * (new != old)
                copy = stored.captured.get(old.key)
                is_reworded = getattr(new, "text", None) != getattr(old, "text", None)
                gone = [None if new else old, copy if is_reworded else None]
                retractions += (retraction(old.session, turn) for turn in gone if turn)
            stored.turns = turns
        if corrected or retractions:
            with self.store.read() as reading:
                self._look_up(reading, [event.key or "" for event in corrected + retractions])
        wanted = (event for event in corrected if not self._stays_out(event.key or ""))
        return [*map(self._outranking, wanted), *self._admitted(retractions)]

    def sift_sightings(
        self, harvests: Sequence[tuple[StoredConversation, list[FactStated]]]
    ) -> FilterResult:
        """Make the sightings of stored conversations agree with a new harvest of each."""
        sifted = FilterResult()
        retractions: list[Event] = []
        news: list[tuple[FactStated, dict[str, str], list[Sealed]]] = []
        for stored, sightings in harvests:
            counting, yielded = _counting(stored), {sighting.key for sighting in sightings}
            gone = (old for old in counting.values() if old.key not in yielded)
            retractions += (retraction(stored.head.session, old) for old in gone)
            for sighting in sightings:
                if not (old := counting.get(sighting.key)):
                    news.append((sighting, _in_former_repos(stored, sighting), sifted.new))
                elif differs(old, sighting):
                    news.append((sighting, {}, sifted.corrections))
        keys = [key for sighting, former, _ in news for key in (sighting.key or "", *former)]
        if not (keys or retractions):
            return sifted
        with self.store.read() as reading:
            self._look_up(reading, keys + [event.key or "" for event in retractions])
            has_moved = any(former for _, former, _ in news)
            retired = set(reading.column(_RETIRED_FACTS) if has_moved else ())
        for sighting, former, batch in news:
            was_removed = any(map(self._stays_out, former)) or retired & {*former.values()}
            if not was_removed and self._admits_sighting(sighting):
                batch.append(self._outranking(sighting))
        sifted.corrections += self._admitted(retractions)
        return sifted

    def withdrawn(self, keys: list[str]) -> set[str]:
        """Those that were erased, or reverted on their own."""
        if keys and self._has_removals and not self.knows_every_key:
            with self.store.read() as reading:
                self._look_up(reading, keys)
        return {key for key in keys if self.used_keys.get(key) == _NEVER}

    def forget(self) -> None:
        """Once what was let through is in the log, the views can remember it instead."""
        self.used_keys, self._undone = {}, {}
        self.knows_every_key = False

    def _look_up(self, reading: Reading, wanted: list[str]) -> None:
        for key, revision, withdrawn in reading.execute("FROM used_keys($wanted)", wanted=wanted):
            self.used_keys[key] = _NEVER if withdrawn else max(revision, self.used_keys.get(key, 0))
        if not self.restores:
            query = "FROM undone_keys WHERE key IN (SELECT unnest($wanted))"
            self._undone |= {row.key: row for row in reading.fetch(_Undone, query, wanted=wanted)}

    def _look_up_removals(self, reading: Reading, sessions: list[str]) -> None:
        """What was removed under a key that the input does not give it."""
        tables = ("history.events_switched", "history.events_erased")
        self._has_removals = any(map(reading.has_any, tables))
        if not self._has_removals:
            return
        if self._stretches is None:
            self._stretches = defaultdict(list)
            for stretch in reading.fetch(
                _Stretch,
                "FROM removed_stretches($version) WHERE is_final OR NOT $restores",
                version=RULES_VERSION,
                restores=self.restores,
            ):
                self._stretches[stretch.session].append(stretch)
                if stretch.is_erased:
                    self._erased_stretches.setdefault(stretch.session, []).append(stretch)
        if not self.restores:
            for entry in reading.entries(
                EventRow,
                """FROM known_events SEMI JOIN undone_keys USING (key)
                   WHERE key ^@ 'hook:' AND session IN (SELECT unnest($sessions::VARCHAR[]))
                   ORDER BY clock""",
                sessions=sessions,
            ):
                if isinstance(entry.event, Turn):
                    self._undone_words[words_key(entry.event)] = entry.recorded

    def _sift(self, unit: Unit, stored: StoredConversation | None) -> FilterResult:
        if not unit.keys or self._is_barred(unit, 0):
            return FilterResult(is_barred=True)
        if unit.session:
            known = standing(stored.head) if stored else 0
            if unit.standing < max(known, self._standings.get(unit.session, 0)):
                return FilterResult()
            self._standings[unit.session] = unit.standing
        undone = self._undone and not self._undone.keys().isdisjoint(unit.keys)
        if unit.session and (unit.keys[0] in self.used_keys or undone or self._undone_words):
            return self._sift_again(unit, stored)
        if undone:
            return FilterResult(held_back=True)
        if unit.session and not unit.is_harvested:
            self.to_harvest.add(unit.session)
        sifted = FilterResult()
        for position, (key, revision) in enumerate(zip(unit.keys, unit.revisions, strict=True)):
            if self.used_keys.get(key, -1) >= revision:
                continue
            if position in unit.cited and self._is_barred(unit, position):
                self.used_keys[key] = _NEVER
            else:
                self.used_keys[key] = revision
                sifted.new.append(unit.sealed[position])
        return sifted

    def _is_barred(self, unit: Unit, position: int) -> bool:
        keys = (unit.keys[position], *unit.cited.get(position, ()))
        return any(self.used_keys.get(key) == _NEVER for key in keys)

    def _sift_again(self, unit: Unit, stored: StoredConversation | None) -> FilterResult:
        """A conversation of which the ledger holds, or once held, some part."""
        head, *rest = map(unseal, unit.sealed)
        assert isinstance(head, SessionRecorded) and unit.input
        if stored and self._erased_stretches:
            rest = self._cut_as_before(stored, rest)
        read = [event for event in rest if not isinstance(event, FactStated)]
        allowed = [
            event
            for position, event in enumerate(rest, 1)
            if not isinstance(event, FactStated) and not self._is_barred(unit, position)
        ]
        admitted = [event for event in allowed if not self._was_removed(event)]
        sifted = FilterResult(held_back=not self.restores and len(admitted) < len(allowed))
        has_grown = any(isinstance(e, Turn) and e.key not in self.used_keys for e in admitted)
        changes = Corrections()
        if stored:
            head = revised_head(stored, head, is_named=self.names_repo)
            changes = compare(stored, read, unit.input, has_grown=has_grown)
            if unit.standing > standing(stored.head):
                head = replace(head, revision=max(head.revision, stored.head.revision + 1))
                changes = replaced_whole(stored, read)
            sifted.in_place = _place(head) == _place(stored.head)
            sifted.has_head_as_read = stored.head.revision < FINAL_REVISION
        if has_grown or (stored and head.key not in self._undone):
            admitted.insert(0, head)
        elif not stored and head.key not in self.used_keys:
            return sifted
        for event in admitted:
            if event.key in changes.corrected and event.key in self.used_keys:
                is_news = event.revision > self.used_keys[event.key] and self._is_current(
                    stored, event
                )
                (sifted.new if is_news else sifted.corrections).append(self._outranking(event))
            else:
                sifted.new += self._admitted([event], despite_undone=True)
        sifted.corrections += map(self._outranking, changes.rewound)
        retractions = [retraction(head.session, event) for event in changes.dropped]
        if retractions:
            with self.store.read() as reading:
                self._look_up(reading, [event.key or "" for event in retractions])
            sifted.corrections += self._admitted(retractions)
        if self.dry_run:  # Nothing will be stored to harvest from.
            sifted.new += self._admitted(event for event in rest if isinstance(event, FactStated))
        self.to_harvest.add(head.session)
        return sifted

    def _cut_as_before(self, stored: StoredConversation, read: list[Event]) -> list[Event]:
        """What an older reader cut from a call may hold the very words that were erased."""
        older = {
            turn.key: turn
            for turn in stored.turns
            if isinstance(turn, ToolCalled) and 0 < stored.versions[turn.key] < RULES_VERSION
        }

        def cut(new: Event) -> Event:
            old = older.get(new.key)
            if not (isinstance(new, ToolCalled) and old and old.revision and differs(old, new)):
                return new
            if new.session in self._erased_stretches or self._erased_phrases & phrases_in(new):
                return replace(new, input=old.input, output=new.output and old.output)
            return new

        return [*map(cut, read)]

    @cached_property
    def _erased_phrases(self) -> set[str]:
        def was_erased(turn: Turn) -> bool:
            return any(each.holds(turn) for each in self._erased_stretches.get(turn.session, ()))

        with self.store.read() as reading:
            return erased_phrases(reading, self._erased_stretches, was_erased)

    def _stays_out(self, key: str) -> bool:
        return key in self._undone or self.used_keys.get(key) == _NEVER

    def _is_current(self, stored: StoredConversation | None, event: Event) -> bool:
        """Whether a hook or today's reader gave the account that this one outranks."""
        return not stored or stored.versions.get(event.key) in (0, RULES_VERSION)

    def _was_removed(self, event: Event) -> bool:
        if undone := self._undone.get(event.key or ""):
            # A running total goes on with its conversation.
            return not (isinstance(event, TokensUsed) and event.revision > undone.revision)
        if event.key in self.used_keys or not isinstance(event, Turn):
            return False
        captured = self._undone_words.get(words_key(event)) if self._undone_words else None
        if captured and (event.time is None or event.time <= captured + _HOOK_DELAY):
            return True
        stretches = (self._stretches or {}).get(event.session, ())
        return any(stretch.holds(event) for stretch in stretches)

    def _admits_sighting(self, sighting: FactStated) -> bool:
        """One that was undone can be learned again only from a turn that came later."""
        if self.used_keys.get(sighting.key or "") == _NEVER:
            return False
        undone = self._undone.get(sighting.key or "")
        return not undone or (
            sighting.time is not None
            and sighting.time > undone.recorded
            and sighting.evidence[0].ref != undone.cited
        )

    def _admitted(self, events: Iterable[Event], *, despite_undone: bool = False) -> list[Sealed]:
        new = []
        for event in events:
            key = event.key or ""
            is_held = key in self._undone and not despite_undone
            if self.used_keys.get(key, -1) < event.revision and not is_held:
                self.used_keys[key] = event.revision
                new.append(event)
        return seal(new)[1] if new else []

    def _outranking(self, event: Event) -> Sealed:
        key = event.key or ""
        self.used_keys[key] = max(event.revision, self.used_keys.get(key, -1) + 1)
        return seal([replace(event, revision=self.used_keys[key])])[1][0]


def _load_for(reading: Reading, units: list[Unit]) -> dict[str, StoredConversation]:
    """What these are compared with. Two accounts of one session need all of it."""
    accounts = Counter(unit.session or "" for unit in units)
    ends = {
        unit.session: End(unit.keys, line=unit.first_line)
        for unit in units
        if unit.session and unit.first_line and accounts[unit.session] == 1
    }
    stored = load_stored(reading, accounts.keys() - ends.keys())
    for session, end in ends.items():
        stored |= load_stored(reading, [session], end)
    return stored


def _place(head: SessionRecorded) -> tuple[str | None, ...]:
    return head.repo, head.cwd, head.root, head.remote, head.parent


def _in_former_repos(stored: StoredConversation, sighting: FactStated) -> dict[str, str]:
    """The keys and fact ids under which a person may have removed it, before it changed repo."""
    session, agent, subject = stored.head.session, sighting.agent, sighting.subject
    return {
        sighting_key(session, repo, agent, subject): fact_id(repo, agent, subject)
        for repo in stored.repos
        if sighting.repo and repo != sighting.repo
    }


def _counting(stored: StoredConversation) -> dict[str | None, FactStated]:
    return {
        sighting.key: sighting
        for sighting in stored.sightings
        if sighting.revision > stored.retracted.get(sighting.key or "", -1)
    }
