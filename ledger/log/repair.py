"""Rewrites the files so that they hold exactly the chains that a survey put together.

Bytes that leave the log go to quarantine first. New segments are then all written under names that
a survey reads too, and only then moved into place: a crash at any point loses no line, and the next
repair finishes the job. Sound segments are not touched.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ledger.home import Home
from ledger.log import appender, identity, segments
from ledger.log.chains import Chain, Gap
from ledger.log.disk import Disk
from ledger.log.format import BATCH_END, CRLF, GENESIS, UNKNOWN_HASH, placeholder
from ledger.log.scanner import Stretch, read
from ledger.log.survey import SPARE_SUFFIX, Survey


def mend(home: Home, disk: Disk, survey: Survey) -> list[Path]:
    """Returns the files put in quarantine. The log's lock must be held since before the survey."""
    quarantined = [
        appender.quarantine(home, disk, f"{path.parent.name}-{path.stem}", ".damaged", data)
        for path, data in _leaving(survey).items()
    ]
    for tail in survey.files.tails:
        disk.truncate(tail.path, tail.offset)
        disk.sync(tail.path)
    kept: dict[Path, Path] = {}
    for chain in survey.chains.values():
        for path, content in _segments(home, chain, survey.files.sizes):
            kept[path] = path if content is None else _stage(home, disk, path, content)
    for path, source in kept.items():
        if source != path:
            disk.rename(source, path)
    for folder in {path.parent for path in kept}:
        disk.sync(folder)
    for path in survey.files.sizes.keys() - kept.keys():
        disk.remove(path)
        disk.sync(path.parent)
    for chain in survey.chains.values():
        identity.witness(home, disk, chain.writer, chain.end)
    return quarantined


def _leaving(survey: Survey) -> dict[Path, bytes]:
    """What is not in the mended log in any form. A repeat is, and its body may have been erased."""
    pieces: defaultdict[Path, list[bytes]] = defaultdict(list)
    for flaw in survey.flaws:
        if flaw.reason != CRLF:
            pieces[flaw.path].append(read(flaw.path, flaw.start, flaw.stop))
    for chain in survey.chains.values():
        for stretch in chain.unused:
            if not chain.repeats(stretch):
                pieces[stretch.path].append(stretch.stored())
    for tail in survey.files.tails:
        pieces[tail.path].append(read(tail.path, tail.offset, tail.path.stat().st_size))
    return {path: b"".join(parts) for path, parts in pieces.items()}


def _segments(
    home: Home, chain: Chain, sizes: dict[Path, int]
) -> Iterator[tuple[Path, bytes | None]]:
    """Each segment that the chain needs, with its content, or None if it is right as it stands."""
    content, first_seq, ended = bytearray(), 1, True

    def finish(next_seq: int) -> Iterator[tuple[Path, bytes]]:
        nonlocal first_seq
        if content:
            yield segments.segment_path(home, chain.writer, first_seq), bytes(content)
        content.clear()
        first_seq = next_seq

    for index, part in enumerate(chain.parts):
        if ended and isinstance(part, Stretch) and _is_sound_segment(home, part, sizes):
            yield from finish(part.last + 1)
            yield part.path, None
            continue
        lines = part.lines() if isinstance(part, Stretch) else _placeholders(chain, index, part)
        for seq, line in enumerate(lines, part.first):
            content += line
            ended = BATCH_END in line
            if ended and len(content) >= segments.ROTATE_AT_BYTES:
                yield from finish(seq + 1)
    yield from finish(0)


def _is_sound_segment(home: Home, stretch: Stretch, sizes: dict[Path, int]) -> bool:
    whole_file = (stretch.start, stretch.stop) == (0, sizes[stretch.path])
    named = stretch.path == segments.segment_path(home, stretch.writer, stretch.first)
    return whole_file and named and stretch.ended and not stretch.cure


def _placeholders(chain: Chain, index: int, gap: Gap) -> Iterator[bytes]:
    previous = chain.parts[index - 1].hash if index else GENESIS
    clock = _clock_for(chain, index)
    for seq in range(gap.first, gap.last + 1):
        lost_hash = gap.hash if seq == gap.last else UNKNOWN_HASH
        yield placeholder(chain.writer, seq, clock, previous, lost_hash)
        previous = lost_hash


def _clock_for(chain: Chain, gap_index: int) -> int:
    """A neighbour's, so that clocks still never go back along the chain."""
    for part in chain.parts[gap_index:]:
        if isinstance(part, Stretch):
            return part.clock
    last = chain.stretches[-1] if chain.stretches else None
    return last.part(last.last, last.last).clock if last else time.time_ns() // 1000


def _stage(home: Home, disk: Disk, path: Path, content: bytes) -> Path:
    for folder in (home.log, path.parent):
        if not folder.exists():
            disk.make_folder(folder)
        disk.sync(folder.parent)
    staged = path.with_name(f"{path.name}.{identity.random_name(6)}{SPARE_SUFFIX}")
    disk.replace(staged, content)
    return staged
