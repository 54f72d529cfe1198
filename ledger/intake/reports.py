"""What an import tells of itself."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

MAX_NAMED_PROBLEMS = 1_000


class BrokenLine(Struct, frozen=True):
    file: str
    line: int | None
    reason: str


class IngestReport(Struct):
    """`added` counts new events by type, and `ignored` the records of kinds that are not known.

    `broken` counts what could not be read; `problems` names the first thousand.
    """

    run: str | None = None
    files: int = 0
    unchanged_files: int = 0
    unknown_files: int = 0
    empty_files: list[str] = []
    added: dict[str, int] = {}
    ignored: dict[str, int] = {}
    broken: int = 0
    problems: list[BrokenLine] = []

    def count_added(self, types: Iterable[str]) -> None:
        self.added = dict(Counter(self.added) + Counter(types))

    def count_broken(self, file: str, line: int | None, reason: str) -> None:
        self.broken += 1
        if len(self.problems) < MAX_NAMED_PROBLEMS:
            self.problems.append(BrokenLine(file, line, reason))
