"""Making a remote hold all that the log does, in few files, and nothing that was erased."""

from collections.abc import Iterator
from itertools import takewhile

from ledger.log import appender, identity, segments
from ledger.log.erasure import without_bodies
from ledger.log.format import Line, Link
from ledger.log.segments import BrokenChainError
from ledger.sharing.sync import chunks
from ledger.sharing.sync.chunks import Chunk, Content
from ledger.sharing.sync.exchange import SyncSession, SyncWarning

SMALL_BYTES = 256 << 10
MERGE_AT_CHUNKS = 32
"""A writer merges its latest small chunks once there are this many, to keep listings short."""


def push(exchange: SyncSession) -> None:
    """Send what the remote lacks of every chain. Ours go last, after all that they may cite."""
    own = identity.own_writers(exchange.log.home)
    frontier = exchange.sendable()
    for writer in sorted(frontier, key=own.__contains__):
        for first, last in list(_gaps(exchange, writer, frontier[writer])):
            _send(exchange, writer, first, last)
            pushed = exchange.report.pushed
            pushed[writer] = pushed.get(writer, 0) + last + 1 - first
            if any(c.writer == writer and first <= c.last <= last for c in exchange.vanished):
                reason = f"the remote had lost events from {first} on. They are sent again."
                exchange.report.warnings.append(SyncWarning(writer, reason))
        _add_signature(exchange, writer, frontier[writer])
        if writer in own and not exchange.dry_run:
            _merge(exchange, writer, frontier[writer])


def scrub(exchange: SyncSession) -> None:
    """Take erased bodies out of every file, whoever sent it, and whether or not it was imported."""
    sound = [chunk for some in exchange.chunks.values() for chunk in some]
    for chunk in dict.fromkeys([*sound, *exchange.copies, *(f.chunk for f in exchange.flaws)]):
        name = chunk.name
        seqs, checked = (chunk.writer, chunk.first, chunk.last), exchange.checked.get(name)
        count = exchange.holdings.erased.count(*seqs)
        if not count or (checked and checked.erased == count):
            continue
        erased = exchange.holdings.erased.among(*seqs)
        content = chunk in exchange.chunks[chunk.writer] and exchange.read(chunk)
        if content:
            is_stale = _rewrite(exchange, chunk, content, erased)
        else:
            is_stale = exchange.layout.may_hold(chunk, exchange.storage.read(name) or b"", erased)
        if is_stale:
            exchange.remove(chunk)
            exchange.report.scrubbed += 1
        elif checked:
            checked.erased = count


def settle_flaws(exchange: SyncSession) -> None:
    """Remove each flawed file whose events the remote now has in others, and report the rest."""
    report, frontier = exchange.report, exchange.sendable()
    if exchange.flaws and not exchange.dry_run:
        push(exchange)  # Scrubbing may have found more of them.
    for flaw in exchange.flaws:
        chunk, writer = flaw.chunk, flaw.chunk.writer
        is_label_back = not chunk.first and writer in exchange.remote.state.labels
        if is_label_back or 0 < chunk.last <= frontier.get(writer, 0):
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


def _add_signature(exchange: SyncSession, writer: str, held: int) -> None:
    """Send a chain's last file again if it got there unsigned, as when another machine sealed."""
    if exchange.signatures and writer not in exchange.retired:
        last, present = exchange.signatures.signed_up_to(writer, held), exchange.chunks[writer]
        firsts = [chunk.first for chunk in present if chunk.first <= last <= chunk.last]
        if firsts and not any(chunk.is_signed and chunk.last >= last for chunk in present):
            _send(exchange, writer, min(firsts), last)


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
    frontier, lines = exchange.sendable(), bytearray()
    for data, end in _stored_batches(exchange, writer, first):
        lines += data
        if len(lines) >= chunks.FULL_BYTES or end.seq >= last:
            # The log may still hold bodies that it has been told to erase.
            erased = exchange.holdings.erased.among(writer, first, end.seq)
            signature = exchange.signatures.sign(writer, end) if exchange.signatures else None
            content = Content(frontier, without_bodies(bytes(lines), writer, erased), signature)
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


def _merge(exchange: SyncSession, writer: str, held: int) -> None:
    needed = _without_repeats(exchange, writer)
    small = list(takewhile(lambda chunk: chunk.size_bytes < SMALL_BYTES, reversed(needed)))
    if len(small) >= MERGE_AT_CHUNKS:
        seqs = (writer, small[-1].first, small[0].last)
        # The remote may have the only copy of a lost event, or of one that is held back.
        if not exchange.holdings.lost.count(*seqs) and seqs[2] <= held:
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
        after = dict(sorted([*content.after.items(), *exchange.sendable().items()]))
        end, sent = Link(chunk.last, chunk.tip), chunk.name in exchange.checked
        scrubbed = Content(after, lines, content.signature)
        exchange.write(chunk.writer, chunk.first, end, scrubbed, sent=sent)
    return lines != content.lines
