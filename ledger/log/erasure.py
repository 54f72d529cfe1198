"""Removes bodies from segments. Heads and hashes stay, so every chain still verifies."""

import shutil
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ledger.log import appender, identity, segments
from ledger.log.format import ERASED_CONTENT, line_prefix
from ledger.log.log import Log
from ledger.schemas.history import Span

_CONTENT_START = b'"salt":'


def blank(log: Log, spans: Iterable[Span]) -> None:
    """Safe to repeat. A crash leaves each segment as it was, or wholly rewritten."""
    _remove_leftovers(log)
    for path, seqs in _by_segment(log, spans).items():
        with log.home.lock(appender.LOCK):
            before = path.read_bytes()
            after = without_bodies(before, path.parent.name, seqs)
            if after != before:
                log.disk.replace(path, after)
            else:  # An earlier try may have renamed the file and then failed to sync the folder.
                log.disk.sync(path.parent)


def _remove_leftovers(log: Log) -> None:
    """Torn tails and half-made files cannot be parsed, so any of them may hold a copy."""
    with log.home.lock(appender.LOCK):
        for writer in identity.own_writers(log.home):
            with suppress(segments.BrokenChainError):
                appender.settle(log.home, log.disk, writer)
        for staging in log.home.log.glob("*/*.new"):
            log.disk.remove(staging)
        if log.home.quarantine.exists():
            shutil.rmtree(log.home.quarantine)


def without_bodies(lines: bytes, writer: str, seqs: Iterable[int]) -> bytes:
    """`lines` with those events blanked. `seqs` is ascending, and need not all be present."""
    kept, position = [], 0
    for seq in seqs:
        start = lines.find(line_prefix(writer, seq), position)
        end = lines.find(b"\n", start)
        if start >= 0 and end >= 0:
            content = lines.index(_CONTENT_START, start, end)
            kept += [lines[position:content], ERASED_CONTENT, b"}"]
            position = end
    return b"".join([*kept, lines[position:]])


def _by_segment(log: Log, spans: Iterable[Span]) -> dict[Path, list[int]]:
    wanted: defaultdict[str, set[int]] = defaultdict(set)
    for span in spans:
        wanted[span.writer].update(range(span.first, span.last + 1))
    grouped: defaultdict[Path, list[int]] = defaultdict(list)
    for writer in wanted.keys() & segments.writers(log.home):
        paths = segments.paths(log.home, writer)
        starts = list(map(segments.first_seq, paths))
        for seq in sorted(wanted[writer]):
            if index := bisect_right(starts, seq):
                grouped[paths[index - 1]].append(seq)
    return grouped
