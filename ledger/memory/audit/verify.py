"""Checking that the log holds exactly what was written to it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.log import segments
from ledger.log.format import LOST, Link
from ledger.log.survey import LogProblem, Survey, survey
from ledger.memory.audit.missing_bodies import Account, Place, spans_of
from ledger.schemas.history import Span
from ledger.schemas.integrity import events_are
from ledger.schemas.registry import event_types
from ledger.store import Store

_HEAD = re.compile(rf"({segments.WRITER_NAME.pattern}):([1-9][0-9]{{0,18}}):([0-9a-fA-F-]{{64}})")


class Verification(Struct, frozen=True):
    """`problems` are faults in the files. `departures` are differences from a head kept elsewhere.

    `lost` is what earlier repairs gave up, and `would_lose` what a repair would give up now.
    `unfinished_writes` are harmless: batches that were begun and never acknowledged.
    """

    whole: bool
    log: str
    events: int
    segments: int
    head: list[str]
    problems: list[LogProblem]
    departures: list[LogProblem]
    would_lose: list[Span]
    lost: list[Span]
    erased: int
    unknown_types: dict[str, int]
    unfinished_writes: list[LogProblem]


def verify(store: Store, *, against: str | Iterable[str] | None = None) -> Verification:
    """Check every byte of the log, and change nothing. Damage is reported, not raised.

    `against` is the `head` of an earlier verification. The log must still hold all that it held.
    """
    kept = [] if against is None else _parse_head(against)
    return assess(store, survey(store.home), kept)


def assess(store: Store, found: Survey, kept: Iterable[tuple[str, Link]] = ()) -> Verification:
    account = Account(found.chains)
    problems = [*found.problems, *_unaccounted(account)]
    departures = list(_departures(store, account, list(kept)))
    types: Counter[str] = Counter()
    for chain in found.chains.values():
        for stretch in chain.stretches:
            types.update(stretch.types)
    ends = {writer: chain.end for writer, chain in found.chains.items() if chain.parts}
    return Verification(
        whole=not problems and not departures,
        log=str(store.home.log),
        events=types.total(),
        segments=len(found.files.sizes),
        head=[f"{writer}:{end.seq}:{end.hash}" for writer, end in ends.items()],
        problems=problems,
        departures=departures,
        would_lose=spans_of(account.gaps | account.unexplained),
        lost=spans_of(account.lost),
        erased=len(account.erased),
        unknown_types={name: types[name] for name in sorted(types.keys() - {LOST, *event_types()})},
        unfinished_writes=[
            LogProblem(str(tail.path), tail.offset, "a batch was begun and never acknowledged")
            for tail in found.files.tails
            if tail.cut
        ],
    )


def _parse_head(head: str | Iterable[str]) -> list[tuple[str, Link]]:
    hint = "Give what `ledger verify --head` printed, or a file that holds it."
    entries = head.split() if isinstance(head, str) else list(head)
    if not entries:
        raise InvalidInputError("The head to check against is empty.", hint)
    links = []
    for entry in entries:
        if not (match := _HEAD.fullmatch(entry)):
            raise InvalidInputError(f"{entry[:100]!r} is not of the form WRITER:SEQ:HASH.", hint)
        links.append((match[1].lower(), Link(int(match[2]), match[3].lower())))
    return links


def _unaccounted(account: Account) -> Iterator[LogProblem]:
    unexplained = account.unexplained
    for places, state in (
        (unexplained & account.placeholders, "replaced by a placeholder, with no loss recorded"),
        (unexplained - account.placeholders, "blanked, with no erasure recorded"),
        (account.not_yet_erased, "still there, though erased: the erasure is unfinished"),
    ):
        for span in spans_of(places):
            line = account.chains[span.writer].line(span.first)
            if line and line.cure != "blank":  # That one is reported as a changed body.
                yield LogProblem(str(line.path), line.start, f"{events_are(span)} {state}")


def _departures(
    store: Store, account: Account, kept: list[tuple[str, Link]]
) -> Iterator[LogProblem]:
    reached = dict(sorted((writer, link.seq) for writer, link in kept))

    def covered(place: Place) -> bool:
        return place[1] <= reached.get(place[0], 0)

    def problem(writer: str, seq: int, reason: str) -> LogProblem:
        chain = account.chains.get(writer)
        line = chain.line(min(seq, chain.end.seq)) if chain else None
        if line is None:
            return LogProblem(str(store.home.log / writer), 0, reason)
        return LogProblem(str(line.path), line.start if line.first == seq else line.stop, reason)

    for writer, link in kept:
        chain = account.chains.get(writer)
        length = chain.end.seq if chain else 0
        if chain is None or length < link.seq:
            missing = events_are(Span(writer, length + 1, link.seq))
            yield problem(writer, link.seq, f"{missing} in the kept head, but not in the log")
        elif (line := chain.line(link.seq)) is None or line.hash != link.hash:
            reason = f"event {writer}:{link.seq}, or one before it, is not as in the kept head"
            yield problem(writer, link.seq, reason)
    # A placeholder only claims the hash that it passes on. Anyone could put one after a forgery.
    for (writer, seq), previous in account.before_gaps.items():
        if covered((writer, seq)) and not any(map(covered, account.ties.get(previous, ()))):
            reason = f"event {writer}:{seq} was lost since, so the kept head cannot vouch for it"
            yield problem(writer, seq, f"{reason} or for those before it")
