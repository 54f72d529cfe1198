"""Bringing a remote's events into the log."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from io import BytesIO

from ledger.log import identity, replication
from ledger.log.clock import FAR_OFF_SECONDS
from ledger.log.erasure import without_bodies
from ledger.log.format import LOST, line_prefix, parse
from ledger.schemas.history import Span
from ledger.schemas.integrity import EventsLost
from ledger.sharing.storage import RemoteError
from ledger.sharing.sync.admission import Admission
from ledger.sharing.sync.chunks import Chunk
from ledger.sharing.sync.exchange import SyncSession, SyncWarning
from ledger.sharing.sync.fetch import ChunkPart
from ledger.store import Store, whoami
from ledger.text.formats import minute


def take_in(exchange: SyncSession, arrivals: dict[str, list[ChunkPart]]) -> None:
    """Import all that may be admitted, oldest first, and never a body that is erased."""
    admission = Admission(exchange, arrivals)
    pieces = [piece for chain in arrivals.values() for piece in _admitted(chain, admission)]
    exchange.report.warnings += _warnings(exchange, pieces)
    # The sort is stable, and `clock` never falls along a chain.
    for piece in sorted(pieces, key=lambda piece: piece.clock):
        writer, first, end = piece.chunk.writer, piece.start.seq + 1, piece.ends[-1]
        if not exchange.dry_run:
            lines = _lines(exchange, piece)
            lines = without_bodies(lines, writer, admission.erased.among(writer, first, end.seq))
            replication.extend(exchange.log, writer, piece.start, lines, end)
            if end.seq == piece.chunk.last:
                exchange.accept(piece.chunk)
        pulled = exchange.report.pulled
        pulled[writer] = pulled.get(writer, 0) + end.seq + 1 - first


def _admitted(chain: list[ChunkPart], admission: Admission) -> Iterator[ChunkPart]:
    clock = 0
    for piece in chain:
        piece.clock = clock = max(clock, piece.clock)
        piece.ends = [end for end in piece.ends if end.seq <= admission.reach[piece.chunk.writer]]
        if piece.ends:
            yield piece


def _lines(exchange: SyncSession, piece: ChunkPart) -> bytes:
    chunk, last = piece.chunk, piece.ends[-1].seq
    content = piece.content or exchange.read(chunk)
    if content is None:
        raise RemoteError(f"{chunk.name} changed during the sync.", "Sync again.")
    lines = content.lines_from(chunk.writer, piece.start.seq + 1)
    return lines.partition(line_prefix(chunk.writer, last + 1))[0]


def _warnings(exchange: SyncSession, pieces: list[ChunkPart]) -> Iterator[SyncWarning]:
    own = identity.own_writers(exchange.log.home)[-1:]
    for writer, clock in {piece.chunk.writer: piece.recorded for piece in pieces}.items():
        if clock / 1e6 > time.time() + FAR_OFF_SECONDS:
            stamped = minute(datetime.fromtimestamp(clock // 10**6, UTC))
            yield SyncWarning(
                writer,
                f"its clock is far ahead of this machine's: events are stamped {stamped} UTC. "
                "Check the time on both.",
            )
        if writer in own:
            yield SyncWarning(
                writer,
                "the remote has events under this machine's name that it lacked, so it was cloned "
                "or restored. It takes them, and goes on under a new name.",
            )


def restore(store: Store, exchange: SyncSession) -> None:
    """Take back events that a repair gave up for lost, if the remote has them."""
    lost = exchange.holdings.lost
    for writer in sorted(exchange.chunks.keys() - exchange.forked):
        counts = {
            chunk: count
            for chunk in exchange.in_order(writer)
            if chunk.name in exchange.checked
            and (count := lost.count(writer, chunk.first, chunk.last))
        }
        if all(exchange.checked[chunk.name].lost == count for chunk, count in counts.items()):
            continue
        found = {seq: raw for chunk in counts for seq, raw in _lost_lines(exchange, chunk)}
        restored, relinked = replication.fill_in(store.log, writer, found)
        if relinked:
            spans = tuple(Span(writer, seq, seq) for seq in relinked)
            store.log.append([EventsLost(spans, tuple(relinked.values()), whoami())])
        if restored:
            exchange.report.restored += restored
            exchange.holdings.forget(writer)
            store.rebuild()
        for chunk, count in counts.items():
            if checked := exchange.checked.get(chunk.name):
                checked.lost = count


def _lost_lines(exchange: SyncSession, chunk: Chunk) -> Iterator[tuple[int, bytes]]:
    holdings, seqs = exchange.holdings, (chunk.writer, chunk.first, chunk.last)
    if content := exchange.read(chunk):
        wanted = set(holdings.lost.among(*seqs))
        lines = without_bodies(content.lines, chunk.writer, holdings.erased.among(*seqs))
        for seq, raw in enumerate(BytesIO(lines), chunk.first):
            with suppress(ValueError):
                if seq in wanted and parse(raw).head.type != LOST:
                    yield seq, raw
