"""Making a remote hold all that the log does, in few files, and nothing that was erased."""

from collections.abc import Iterator
from io import BytesIO
from itertools import takewhile

from ledger.log import appender, identity, segments
from ledger.log.erasure import without_bodies
from ledger.log.format import ERASED_CONTENT, Line, Link, line_prefix
from ledger.log.segments import BrokenChainError
from ledger.schemas.base import Frontier
from ledger.sharing.sync import chunks
from ledger.sharing.sync.chunks import Chunk, Content
from ledger.sharing.sync.exchange import SyncSession, SyncWarning

SMALL_BYTES = 256 << 10
MERGE_AT_CHUNKS = 32
"""A writer merges its latest small chunks once there are this many, to keep listings short."""


def push(exchange: SyncSession) -> None:
    """Send what the remote lacks of every chain. Ours go last, after all that they may cite."""
    own = identity.own_writers(exchange.log.home)
    frontier = _frontier(exchange)
    for writer in sorted(frontier, key=own.__contains__):
        for first, last in list(_gaps(exchange, writer, frontier[writer])):
            _send(exchange, writer, first, last)
            pushed = exchange.report.pushed
            pushed[writer] = pushed.get(writer, 0) + last + 1 - first
        if writer in own and not exchange.dry_run:
            _merge(exchange, writer)


def scrub(exchange: SyncSession) -> None:
    """Take erased bodies out of every file, whoever sent it, and whether or not it was imported."""
    for name in list(exchange.listing):
        chunk = chunks.named(name) or chunks.copy_named(name)
        if chunk is None:
            continue
        seqs, checked = (chunk.writer, chunk.first, chunk.last), exchange.checked.get(name)
        count = exchange.holdings.erased.count(*seqs)
        if not count or (checked and checked.erased == count):
            continue
        erased = exchange.holdings.erased.among(*seqs)
        content = chunk in exchange.chunks[chunk.writer] and exchange.read(chunk)
        if content:
            is_stale = _rewrite(exchange, chunk, content, erased)
        else:
            is_stale = _holds_any(exchange.storage.read(name) or b"", chunk, erased)
        if is_stale:
            exchange.remove(chunk)
            exchange.report.scrubbed += 1
        elif checked:
            checked.erased = count


def settle_flaws(exchange: SyncSession) -> None:
    """Remove each flawed file whose events the remote now has in others, and report the rest."""
    report, frontier = exchange.report, _frontier(exchange)
    if exchange.flaws and not exchange.dry_run:
        push(exchange)  # Scrubbing may have found more of them.
    for flaw in exchange.flaws:
        chunk, writer = flaw.chunk, flaw.chunk.writer
        if chunk.last <= frontier.get(writer, 0):
            if chunk not in exchange.chunks[writer]:  # A sound copy may have the same name.
                exchange.remove(chunk)
            if flaw.altered:
                reason = f"{chunk.name} was altered ({flaw.altered}). A sound copy replaces it."
                report.warnings.append(SyncWarning(writer, reason))
        elif flaw.altered:
            reason = (
                f"the chain was altered in {chunk.name}: {flaw.altered}. "
                "A sync from any machine that has those events replaces the file."
            )
            report.refused.append(SyncWarning(writer, reason))
        else:
            report.waiting.append(SyncWarning(writer, f"{chunk.name} is only partly copied."))


def _frontier(exchange: SyncSession) -> Frontier:
    held = exchange.holdings.frontier()
    return {writer: seq for writer, seq in held.items() if writer not in exchange.forked}


def _gaps(exchange: SyncSession, writer: str, last: int) -> Iterator[tuple[int, int]]:
    first = 1
    for chunk in exchange.in_order(writer):
        if first < chunk.first and first <= last:
            yield first, min(chunk.first - 1, last)
        first = max(first, chunk.last + 1)
    if first <= last:
        yield first, last


def _send(exchange: SyncSession, writer: str, first: int, last: int) -> None:
    if exchange.dry_run:
        return
    frontier, lines = _frontier(exchange), bytearray()
    for data, end in _stored_batches(exchange, writer, first):
        lines += data
        if len(lines) >= chunks.FULL_BYTES or end.seq >= last:
            # The log may still hold bodies that it has been told to erase.
            erased = exchange.holdings.erased.among(writer, first, end.seq)
            content = Content(frontier, without_bodies(bytes(lines), writer, erased))
            exchange.write(writer, first, end, content, sent=True)
            if end.seq >= last:
                return
            first, lines = end.seq + 1, bytearray()


def _stored_batches(exchange: SyncSession, writer: str, first: int) -> Iterator[tuple[bytes, Link]]:
    """Verified again as they are read, so that damage here never spreads."""
    log = exchange.log
    before = log.get(writer, first - 1) if first > 1 else None
    link = before.link if before else Link()
    for path in segments.starting_with(segments.paths(log.home, writer), first):
        with log.home.lock(appender.LOCK, shared=True):
            offset, data = segments.read_after(path, writer, link)
        start = offset
        for batch, stop in segments.walk(path, offset, data, writer, link):
            for line in batch:
                if line.salt is None and not _is_accounted_for(exchange, line):
                    reason = f"event {line.head.id} is blank, and no erasure names it"
                    raise BrokenChainError(path, start, reason)
            link = batch[-1].link
            yield data[start - offset : stop - offset], link
            start = stop


def _is_accounted_for(exchange: SyncSession, line: Line) -> bool:
    place = line.head.writer, line.head.seq, line.head.seq
    return bool(exchange.holdings.erased.count(*place) or exchange.holdings.lost.count(*place))


def _merge(exchange: SyncSession, writer: str) -> None:
    needed = _without_repeats(exchange, writer)
    small = list(takewhile(lambda chunk: chunk.size_bytes < SMALL_BYTES, reversed(needed)))
    if len(small) >= MERGE_AT_CHUNKS:
        seqs = (writer, small[-1].first, small[0].last)
        # The remote may have the only copy of a lost event, or of one that is held back.
        if not exchange.holdings.lost.count(*seqs) and seqs[2] <= exchange.holdings.end(writer).seq:
            _send(exchange, *seqs)
            _without_repeats(exchange, writer)


def _without_repeats(exchange: SyncSession, writer: str) -> list[Chunk]:
    """Remove each chunk that lies within another, and return the rest."""
    needed: list[Chunk] = []
    for chunk in exchange.in_order(writer):
        if not needed or chunk.last > needed[-1].last:
            needed.append(chunk)
        elif needed[-1].name in exchange.checked and not exchange.holdings.lost.count(
            writer, chunk.first, chunk.last
        ):
            exchange.remove(chunk)
    return needed


def _rewrite(exchange: SyncSession, chunk: Chunk, content: Content, erased: list[int]) -> bool:
    lines = without_bodies(content.lines, chunk.writer, erased)
    if lines != content.lines:
        # With our frontier in it, a reader can tell that the erasure is on its way.
        after = dict(sorted([*content.after.items(), *_frontier(exchange).items()]))
        end, sent = Link(chunk.last, chunk.tip), chunk.name in exchange.checked
        exchange.write(chunk.writer, chunk.first, end, Content(after, lines), sent=sent)
    return lines != content.lines


def _holds_any(data: bytes, chunk: Chunk, erased: list[int]) -> bool:
    """Whether a file that is cut short or altered holds any of those bodies."""
    starts = {line_prefix(chunk.writer, seq) for seq in erased}
    lines = (raw for raw in BytesIO(data) if ERASED_CONTENT not in raw)
    return any(raw.partition(b'"clock":')[0] in starts for raw in lines)
