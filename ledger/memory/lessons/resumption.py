"""Learning from the end of a long conversation what `learn` would find there in all of it.

A turn is *fixed* once the caller promises that it stays as it is, and *settled* once all the turns
that can change what it teaches are fixed. Settled turns are not read again. What they mean for
later ones is kept in a `Settled`, and if a later turn does reach back, all is read once more.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, reduce

from msgspec import Struct

from ledger.memory.harvest.call_sequence import REACH_CALLS, has_run
from ledger.memory.harvest.rules import Rank, best_matches, instructive_parts, matches
from ledger.memory.lessons.provenance import EarlierAdvice, OutsideText
from ledger.memory.lessons.remarks import is_attended, request_after
from ledger.memory.lessons.reversals import REACH_EXCHANGES
from ledger.memory.lessons.sightings import drawn, statements_in, unless_stated
from ledger.schemas.conversations import MessageRecorded
from ledger.schemas.facts import FactStated
from ledger.sources.records import Conversation, Turn
from ledger.sources.repos.names import Names
from ledger.sources.repos.places import exchanges

Keys = set[str | None]


class UnsettledError(Exception):
    """The new turns bear on settled ones, so the whole conversation must be read."""


class _Part(Struct, frozen=True):
    """A conversation's part in one checkout. The rules have yet to settle its `open` turns."""

    repo: str | None
    root: str | None
    open: Keys = set()


class Settled(Struct, frozen=True):
    """What the turns before `until` leave. Of them, only those that are `kept` are read again.

    The lessons of the `recent` ones may still change. `ranks` are those of the rules' settled
    sightings, and `provisional` names the sightings that are not settled.
    """

    until: datetime | None = None
    kept: Keys = set()
    parts: list[_Part] = []
    ranks: dict[str, Rank] = {}
    stated: dict[str, str] = {}
    recent: Keys = set()
    request: str | None = None
    is_attended: bool = False
    reversed: set[str] = set()
    advice: EarlierAdvice = EarlierAdvice()
    provisional: set[str] = set()


class Learning:
    """`conversation` has the turns that `settled` keeps, and all from its `until` on.

    `sightings` are those of the turns that are not settled. All others stand as they were.
    """

    def __init__(self, conversation: Conversation, names: Names, settled: Settled) -> None:
        self._settled = settled
        own, *others = instructive_parts(conversation, names)
        places = [(part.repo, part.root) for part in settled.parts]
        places += (place for part in (own, *others) if (place := _place(part)) not in places)
        self._parts = [own, *sorted(others, key=lambda part: places.index(_place(part)))]
        self._open = [part.open for part in settled.parts] + [set() for _ in self._parts]
        self._recent = [turn for turn in own.turns if self._is_open(turn, settled.recent)]
        self._request = next(
            (m for m in _messages(own.turns) if m.key and m.key == settled.request), None
        )
        self._matches = [
            match
            for match in matches(self._parts)
            if self._is_open(match.turn, self._open[match.rank.part])
        ]
        self._best = [
            match
            for match in best_matches(self._matches)
            if not (rank := settled.ranks.get(match.fact.key or "")) or match.rank < rank
        ]
        self._is_attended = settled.is_attended or is_attended(own)
        recent = Conversation(own.session, self._recent)
        self._drawn = [
            *(drawn(recent, self._request, settled.advice) if self._is_attended else ()),
            *(each for part in others if is_attended(part) for each in drawn(part)),
        ]
        facts = [match.fact for match in self._best]
        self.stated = statements_in(facts)
        found = (each.lesson for each in self._drawn if each.lesson)
        self.sightings = [*facts, *unless_stated(found, settled.stated | self.stated)]
        if settled.until and (places != [*map(_place, self._parts)] or self._reaches_back()):
            raise UnsettledError

    def settle(self, until: datetime) -> Settled | None:
        """Given that the turns before `until` are fixed. None if nothing can be left unread."""
        if not self._can_settle:
            return None
        before, own = self._settled, self._parts[0]
        fixed = _before(until, self._recent)
        last = [*exchanges(fixed)][-REACH_EXCHANGES - 1 :]
        passed = fixed[: len(fixed) - sum(map(len, last))]
        recent = _keys(fixed[len(passed) :])
        request = reduce(request_after, _messages(passed), self._request)
        said = _messages(_before(until, own.turns))
        # A statement is judged with the message before it.
        kept = recent | _keys([m for m in said if m.key not in recent][-1:])
        kept |= {request.key} if request else set()
        parts = []
        for part, was_open in zip(self._parts, self._open, strict=False):
            turns = _before(until, part.turns)
            calls = [*filter(has_run, turns)]
            kept |= _keys([*calls[-2 * REACH_CALLS :], *turns[-1:]])
            still = [call for call in calls[-REACH_CALLS:] if self._is_open(call, was_open)]
            parts.append(_Part(*_place(part), _keys(still) | (recent & _keys(said))))

        def is_settled(turn: Turn, open: Keys) -> bool:
            return turn.key not in open and bool(_before(until, [turn]))

        ranks, stated = dict(before.ranks), dict(before.stated)
        for match in self._matches:
            key = match.fact.key or ""
            is_better = key not in ranks or match.rank < ranks[key]
            if is_better and is_settled(match.turn, parts[match.rank.part].open):
                ranks[key] = match.rank
                stated |= statements_in([match.fact])
        done = [m.fact for m in self._best if is_settled(m.turn, parts[m.rank.part].open)]
        latest = {each.subject: each for each in self._drawn}
        done += (it.lesson for it in latest.values() if it.lesson and is_settled(it.turn, recent))
        reversed = {
            it.subject for it in self._drawn if it.is_reversed and is_settled(it.turn, recent)
        }
        is_attended_so_far = before.is_attended or is_attended(Conversation(own.session, [*said]))
        if is_attended_so_far != self._is_attended:
            return None
        advice = OutsideText(passed if self._is_attended else [], before.advice).for_later_turns()
        return Settled(
            until,
            kept,
            parts,
            ranks,
            stated,
            recent,
            request.key if request else None,
            self._is_attended,
            before.reversed | reversed,
            advice,
            {*map(_name, self.sightings)} - {*map(_name, done)},
        )

    @cached_property
    def _can_settle(self) -> bool:
        """Without a folder of its own, where it began follows from all of its calls."""
        own, *others = self._parts
        is_placed = own.session.cwd and not own.session.contributed
        return bool(is_placed) and not any(_messages(part.turns) for part in others)

    def _reaches_back(self) -> bool:
        """A sighting that is gone may have stood in for a settled one, or have kept one out."""
        settled = self._settled
        return (
            not self._can_settle
            or self._is_attended != settled.is_attended
            or not settled.provisional.issubset(map(_name, self.sightings))
            or not settled.stated.keys().isdisjoint(self.stated)
            or any(each.subject in settled.reversed or not each.lesson for each in self._drawn)
        )

    def _is_open(self, turn: Turn, open: Keys) -> bool:
        until = self._settled.until
        return not until or turn.key in open or not _before(until, [turn])


def _before(until: datetime, turns: list[Turn]) -> list[Turn]:
    return [turn for turn in turns if turn.time and turn.time < until]


def _messages(turns: list[Turn]) -> list[MessageRecorded]:
    return [turn for turn in turns if isinstance(turn, MessageRecorded)]


def _keys(turns: Sequence[Turn]) -> Keys:
    return {turn.key for turn in turns}


def _place(part: Conversation) -> tuple[str | None, str | None]:
    return part.session.repo, part.session.root


def _name(sighting: FactStated) -> str:
    return f"{sighting.key} {sighting.evidence[0].quote}"
