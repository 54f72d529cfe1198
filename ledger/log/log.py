"""The log as the rest of the program sees it."""

from collections.abc import Iterator, Mapping, Sequence

from ledger.home import Home
from ledger.log import appender, reader, segments
from ledger.log.disk import Disk
from ledger.log.format import Line, Link, Sealed, line_prefix, parse, seal
from ledger.log.segments import BrokenChainError
from ledger.schemas.base import Event, Frontier


class Log:
    def __init__(self, home: Home, disk: Disk | None = None) -> None:
        self.home = home
        self.disk = disk or Disk()

    def append(
        self, events: Sequence[Event], *, run: str | None = None, expected: Frontier | None = None
    ) -> list[str]:
        """Redact, validate and durably write all of the events or none. Returns their ids.

        With `expected`, the batch is refused unless the log still ends at that frontier.
        """
        return self.append_sealed(seal(events)[1], run=run, expected=expected)

    def append_sealed(
        self, batch: Sequence[Sealed], *, run: str | None = None, expected: Frontier | None = None
    ) -> list[str]:
        """The second half of `append`, for callers that seal in other processes."""
        return appender.append(self.home, self.disk, batch, run, expected) if batch else []

    def frontier(self) -> Frontier:
        if not self.home.exists():
            return {}
        with self.home.lock(appender.LOCK, shared=True):
            return appender.latest(self.home)[0]

    def stamp(self) -> str:
        """A value that changes whenever the log grows, at the cost of one `stat` a writer."""
        parts = []
        for writer in segments.writers(self.home):
            if paths := segments.paths(self.home, writer):
                first, last = segments.first_seq(paths[-1]), paths[-1].stat()
                parts.append(f"{writer}:{first}:{last.st_size}:{last.st_mtime_ns}")
        return " ".join(parts)

    def batches(self, after: Mapping[str, Link] = {}) -> Iterator[list[Line]]:
        """Every whole batch past `after`, verified, one writer after another.

        A torn tail is passed over and left for the next append. Damage raises `DamagedLogError`.
        """
        for writer in sorted({*segments.writers(self.home), *after}):
            yield from reader.batches(self.home, self.disk, writer, after.get(writer, Link()))

    def get(self, writer: str, seq: int) -> Line | None:
        """One event's line, checked against its own hashes."""
        if not (paths := segments.paths(self.home, writer)):
            return None
        path = segments.starting_with(paths, seq)[0]
        with self.home.lock(appender.LOCK, shared=True):
            found = segments.read_back_to(path, line_prefix(writer, seq))
        if found is None:
            return None
        offset, data = found
        try:
            return parse(data[: data.find(b"\n") + 1])
        except ValueError as error:
            raise BrokenChainError(path, offset, str(error)) from None
