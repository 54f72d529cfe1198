"""Reading and verifying what a remote has beyond the log. Nothing here is written to disk."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from ledger.log import segments
from ledger.log.clock import recorded_at
from ledger.log.format import Line, Link, parse
from ledger.log.notices import NOTICE_TYPES, RemovalNotice, notice_in
from ledger.log.segments import BrokenChainError
from ledger.schemas.base import Evidence, Frontier
from ledger.schemas.history import Span
from ledger.schemas.registry import event_types
from ledger.sharing.sync.chunks import Chunk, Content
from ledger.sharing.sync.exchange import SyncSession, SyncWarning

KEPT_IN_MEMORY_BYTES = 256 << 20
"""Chunks past this are read a second time, when they are imported."""
_CLOCKS = range(int(datetime(9999, 1, 1, tzinfo=UTC).timestamp()) * 10**6)


class ChunkPart(Struct):
    """The new part of one chunk. `after` is the frontier of its sender."""

    chunk: Chunk
    start: Link
    after: Frontier
    content: Content | None = None
    ends: list[Link] = []
    """Of each batch."""
    clock: int = 0
    recorded: int = 0
    """When its last batch was, by its writer's own clock."""
    bodiless: list[int] = []
    notices: list[RemovalNotice] = []
    causes: dict[int, Frontier] = {}
    """What an event needs of other writers' chains, by seq."""
    is_signed: bool = False


class _Pointers(Struct):
    """The fields by which an event speaks of others."""

    evidence: tuple[Evidence, ...] = ()
    item: str | None = None
    off: tuple[Span, ...] = ()
    on: tuple[Span, ...] = ()
    frontier: Frontier = {}


def compare(exchange: SyncSession) -> None:
    """Find what is flawed or forked among files that are new or changed, mostly by their names."""
    for writer in sorted(exchange.chunks):
        held = exchange.holdings.end(writer).seq
        for chunk in exchange.in_order(writer):
            stored, checked = exchange.listing[chunk.name], exchange.checked.get(chunk.name)
            if checked and checked.version == stored.version:
                continue
            suspect = checked or stored.size_bytes != chunk.size_bytes
            if (suspect and not exchange.read(chunk)) or chunk.last > held:
                continue
            line = exchange.log.get(writer, chunk.last)
            if not (line and chunk.contradicts(line.hash)):
                exchange.accept(chunk)
            elif writer not in exchange.forked:
                exchange.refuse_fork(chunk, "this ledger")


def fetch(exchange: SyncSession, arrivals: dict[str, list[ChunkPart]]) -> None:
    """Fills `arrivals` as it goes, so that a transfer that fails leaves what it had."""
    room_bytes = KEPT_IN_MEMORY_BYTES
    for writer in sorted(exchange.chunks.keys() - exchange.forked):
        pieces = arrivals[writer] = []
        try:
            for piece in _follow(exchange, writer, pieces):
                room_bytes -= piece.chunk.size_bytes
                if room_bytes < 0:
                    piece.content = None
                pieces.append(piece)
        finally:
            _drop_unsigned(exchange, writer, pieces)
    _report_missing(exchange, arrivals)


def _drop_unsigned(exchange: SyncSession, writer: str, pieces: list[ChunkPart]) -> None:
    """A retired chain needs no signature: the key says where it ends."""
    if exchange.signatures and exchange.signatures.is_owned(writer):
        unsigned = None
        while pieces and not (pieces[-1].is_signed or writer in exchange.retired):
            unsigned = pieces.pop().start.seq + 1
        if unsigned and writer not in exchange.forked:
            reason = f"event {writer}:{unsigned} waits for the signature of its own machine."
            exchange.report.waiting.append(SyncWarning(writer, reason))


def _report_missing(exchange: SyncSession, arrivals: dict[str, list[ChunkPart]]) -> None:
    """A chain cannot show that its last files were dropped, but other machines' files can."""
    announced, report = exchange.remote.state.announced, exchange.report
    for piece in (piece for pieces in arrivals.values() for piece in pieces):
        announced |= {w: seq for w, seq in piece.after.items() if seq > announced.get(w, 0)}
    present = exchange.remote_frontier()
    explained = {concern.writer for concern in report.waiting + report.refused}
    explained |= {flaw.chunk.writer for flaw in exchange.flaws} | exchange.retired.keys()
    for writer in sorted(announced.keys() - explained):
        last = max(present.get(writer, 0), exchange.holdings.end(writer).seq)
        if last < announced[writer]:
            reason = (
                f"another machine had events up to {writer}:{announced[writer]}, and the remote "
                f"lacks those after {last}. They are on their way, or were dropped."
            )
            report.waiting.append(SyncWarning(writer, reason))


def _follow(exchange: SyncSession, writer: str, pieces: list[ChunkPart]) -> Iterator[ChunkPart]:
    link = exchange.holdings.end(writer)
    ahead = [chunk for chunk in exchange.in_order(writer) if chunk.last > link.seq]
    ending_at = defaultdict(list)
    for chunk in ahead:
        ending_at[chunk.last].append(chunk)
    for chunk in ahead:
        if link.seq >= exchange.retired.get(writer, chunk.last + 1):
            exchange.refuse_chain(writer, f"{chunk.name} is from after its machine was retired.")
            return
        if chunk.first > link.seq + 1:
            if not any(flaw.chunk.writer == writer and flaw.chunk.first for flaw in exchange.flaws):
                reason = f"the file with event {writer}:{link.seq + 1} has not arrived."
                exchange.report.waiting.append(SyncWarning(writer, reason))
            return
        if chunk.last <= link.seq or not (content := exchange.read(chunk)):
            continue
        piece = ChunkPart(chunk, link, content.after, content)
        try:
            rival = _verify(piece, content.lines_from(writer, link.seq + 1), ending_at)
        except ValueError as error:
            exchange.mark_defective(chunk, str(error))
            continue
        if rival is None:
            link = piece.ends[-1]
            if exchange.signatures and content.signature and writer not in exchange.retired:
                piece.is_signed = exchange.signatures.accept(writer, content.signature, link)
                if not piece.is_signed:
                    reason = f"{chunk.name} is signed by another machine than this chain's own."
                    exchange.refuse_chain(writer, reason)
                    return
            yield piece
            continue
        before = pieces[-1].chunk.name if pieces else "this ledger"
        exchange.refuse_fork(chunk, before if rival is chunk else rival.name)
        # Only what precedes both is common to the two branches for certain.
        pieces[:] = [each for each in pieces if each.chunk.last < min(chunk.first, rival.first)]
        return


def _verify(piece: ChunkPart, lines: bytes, ending_at: dict[int, list[Chunk]]) -> Chunk | None:
    """Note what the lines hold. Returns a chunk of another branch, which may be the piece's own.

    Raises `ValueError` for lines that are no chain at all.
    """
    chunk, start = piece.chunk, piece.start
    with suppress(ValueError):
        head = parse(lines[: lines.find(b"\n") + 1]).head
        if head.seq == start.seq + 1 > 1 and head.prev != start.hash:
            return chunk
    pointing = _pointing_types()
    try:
        for batch, _ in segments.walk(Path(chunk.name), 0, lines, chunk.writer, start):
            for line in batch:
                head = line.head
                if head.clock not in _CLOCKS:
                    raise ValueError(f"the clock of event {head.id} is no possible time")
                for other in ending_at.get(head.seq, ()):
                    if other != chunk and other.contradicts(line.hash):
                        return other
                if line.salt is None:
                    piece.bodiless.append(head.seq)
                elif head.type in NOTICE_TYPES:
                    piece.notices.append(notice_in(line))
                elif head.type in pointing and (causes := _causes(line, piece.after)):
                    piece.causes[head.seq] = causes
            piece.ends.append(line.link)
            piece.clock = max(piece.clock, head.clock)
            piece.recorded = recorded_at(batch)
    except BrokenChainError as damage:
        raise ValueError(damage.reason) from None
    end = piece.ends[-1] if piece.ends else start
    if end.seq != chunk.last or chunk.contradicts(end.hash):
        raise ValueError("its last event is not the one in its name")
    return None


def _causes(line: Line, after: Frontier) -> Frontier:
    """Never more than the sender held, so that nothing waits for an event that does not exist.

    A key or an item does not say which chain made it, and so stands for all that the sender held.
    """
    try:
        pointers = _decode_pointers(line.body)
    except msgspec.ValidationError:
        return {}
    places = [(span.writer, span.last) for span in pointers.off + pointers.on]
    places += pointers.frontier.items()
    for cited in pointers.evidence:
        writer, _, seq = cited.ref.partition(":")
        if writer not in after or not (seq.isdecimal() and len(seq) <= 12):
            return after
        places.append((writer, int(seq)))
    if pointers.item:
        return after
    return {writer: min(seq, after.get(writer, 0)) for writer, seq in sorted(places)}


_decode_pointers = msgspec.json.Decoder(_Pointers).decode


@cache
def _pointing_types() -> frozenset[str]:
    names = {field.name for field in structs.fields(_Pointers)}
    types = event_types().items()
    return frozenset(name for name, kind in types if names.intersection(kind.__struct_fields__))
