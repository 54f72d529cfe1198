"""Compares the log's files with the chains that they ought to hold."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from ledger.home import Home
from ledger.log import appender, identity, segments
from ledger.log.chains import Chain, Gap, assemble
from ledger.log.format import LINE_START, Link
from ledger.log.scanner import Defect, Stretch, read, scan_files
from ledger.log.segments import BrokenChainError
from ledger.schemas.history import Span
from ledger.schemas.integrity import events_are

SPARE_SUFFIX = ".spare"
"""Lines for a repair to use: from a backup, or written by a repair that was interrupted."""


class LogProblem(Struct, frozen=True):
    path: str
    offset: int
    reason: str


class Tail(Struct, frozen=True):
    """Part of a batch past the saved head. `cut` is false if it is garbled too."""

    path: Path
    offset: int
    cut: bool


class Files(Struct, frozen=True):
    """The log at one moment. A size leaves out the tail."""

    sizes: dict[Path, int]
    inodes: dict[Path, int]
    tails: list[Tail]
    saved: dict[str, Link]


class Survey(Struct, frozen=True):
    files: Files
    flaws: list[Defect]
    chains: dict[str, Chain]
    problems: list[LogProblem]


def survey(home: Home) -> Survey:
    """Check every byte, holding up no writer unless files are rewritten meanwhile."""
    if not home.state.exists() and not home.exists():
        return Survey(Files({}, {}, [], {}), [], {}, [])
    with home.lock(appender.LOCK, shared=True):
        files = list_files(home)
    with suppress(FileNotFoundError):
        found = examine(home, files)
        if all(path.stat().st_ino == inode for path, inode in files.inodes.items()):
            return found
    with home.lock(appender.LOCK, shared=True):
        return examine(home, list_files(home))


def list_files(home: Home) -> Files:
    """The log's lock must be held."""
    files = Files({}, {}, [], identity.saved_heads(home))
    for writer in segments.writers(home):
        paths = segments.paths(home, writer)
        for path in paths + sorted((home.log / writer).glob(f"*{SPARE_SUFFIX}")):
            status = path.stat()
            files.sizes[path], files.inodes[path] = status.st_size, status.st_ino
        if writer in files.saved and (tail := _tail(writer, paths, files.saved[writer])):
            files.tails.append(tail)
            files.sizes[tail.path] = tail.offset
    return files


def examine(home: Home, files: Files) -> Survey:
    """Scan the log's files, and return each writer's chain and the damage found."""
    scanned = scan_files(files.sizes)
    by_writer: defaultdict[str, list[Stretch]] = defaultdict(list)
    for stretch in scanned.stretches:
        by_writer[stretch.writer].append(stretch)
    chains, problems = {}, [_at(flaw, flaw.reason) for flaw in scanned.flaws]
    folders = {path.parent.name for path in files.sizes}
    for writer in sorted({*by_writer, *files.saved, *folders}):
        own = [flaw for flaw in scanned.flaws if flaw.path.parent.name == writer]
        stretches = by_writer[writer]
        at_least = 0 if writer in files.saved else _last_seq_begun(stretches, own)
        chain = assemble(writer, stretches, files.saved.get(writer, Link()), at_least)
        chains[writer] = chain
        found = [*_unused(chain), *_missing(home, chain, own), *_disordered(chain)]
        # Any of those also upsets the layout, which would be no news.
        problems += found if found or own else _badly_laid_out(home, chain, files)
    problems += [
        LogProblem(str(tail.path), tail.offset, "stray bytes follow the last acknowledged event")
        for tail in files.tails
        if not tail.cut
    ]
    problems.sort(key=lambda problem: (problem.path, problem.offset))
    return Survey(files, scanned.flaws, chains, problems)


def _tail(writer: str, paths: list[Path], link: Link) -> Tail | None:
    for path in segments.starting_with(paths, link.seq):
        try:
            start, data = segments.read_after(path, writer, link)
            end = start
            for batch, batch_end in segments.walk(path, start, data, writer, link):
                link, end = batch[-1].link, batch_end
        except BrokenChainError as damage:
            return Tail(path, end, damage.cut) if damage.torn and path == paths[-1] else None
    return None


def _last_seq_begun(stretches: list[Stretch], flaws: list[Defect]) -> int:
    """With no saved head, only its remains show that there was one more line."""
    last = max(stretches, key=lambda stretch: stretch.last, default=None)
    for flaw in flaws:
        if last is None or (flaw.path, flaw.start) >= (last.path, last.stop):
            remains = read(flaw.path, flaw.start, flaw.stop)
            if b'"prev":' in remains or b'"hash":' in remains or remains.startswith(LINE_START):
                return last.last + 1 if last else 1
    return 0


def _unused(chain: Chain) -> Iterator[LogProblem]:
    for stretch in chain.unused:
        events = _events(chain.writer, stretch)
        if stretch.path.suffix == SPARE_SUFFIX:
            yield _at(stretch, "spare lines are waiting for a repair")
        elif chain.repeats(stretch):
            yield _at(stretch, f"{events} repeated")
        else:
            yield _at(stretch, f"{events} not what the chain recorded: history was rewritten")


def _missing(home: Home, chain: Chain, flaws: list[Defect]) -> Iterator[LogProblem]:
    disowned = {stretch.last for stretch in chain.unused}
    flaw_edges = {(flaw.path, edge) for flaw in flaws for edge in (flaw.start, flaw.stop)}
    for index, gap in enumerate(chain.parts):
        if isinstance(gap, Gap):
            path, offset = _place_of(home, chain, index)
            if gap.first < gap.last or not (gap.last in disowned or (path, offset) in flaw_edges):
                where = "" if gap.last < chain.end.seq else " from the end of the chain"
                yield LogProblem(str(path), offset, f"{_events(chain.writer, gap)} missing{where}")


def _place_of(home: Home, chain: Chain, gap_index: int) -> tuple[Path, int]:
    """Where a gap's first line was: after the line before it, unless that filled a segment."""
    before = chain.parts[gap_index - 1] if gap_index else None
    if isinstance(before, Stretch) and not (
        before.ended and before.stop >= segments.ROTATE_AT_BYTES
    ):
        return before.path, before.stop
    return segments.segment_path(home, chain.writer, chain.parts[gap_index].first), 0


def _disordered(chain: Chain) -> Iterator[LogProblem]:
    for stretch in chain.stretches:
        if stretch.path.parent.name != chain.writer:
            yield _at(stretch, f"{_events(chain.writer, stretch)} in another writer's folder")
    for earlier, later in pairwise(chain.stretches):
        if (later.path, later.start) < (earlier.path, earlier.start):
            yield _at(later, f"{_events(chain.writer, later)} out of order")


def _badly_laid_out(home: Home, chain: Chain, files: Files) -> Iterator[LogProblem]:
    for stretch in chain.stretches:
        if stretch.path != segments.segment_path(home, chain.writer, stretch.first):
            yield _at(stretch, f"the name does not match its first event, {stretch.first}")
        elif not stretch.ended:
            yield LogProblem(str(stretch.path), stretch.stop, "the last batch has no end")
    # An append that failed may have begun the next segment.
    begun = segments.segment_path(home, chain.writer, chain.end.seq + 1)
    for path, size_bytes in files.sizes.items():
        if path.parent.name == chain.writer and not size_bytes and path != begun:
            yield LogProblem(str(path), 0, "the segment is empty")


def _events(writer: str, part: Stretch | Gap) -> str:
    return events_are(Span(writer, part.first, part.last))


def _at(place: Stretch | Defect, reason: str) -> LogProblem:
    return LogProblem(str(place.path), place.start, reason)
