"""What an import tells of itself."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from ledger.log.format import Sealed
from ledger.log.secrets.values import UNCLOSED_PRIVATE

MAX_NAMED_PROBLEMS = 1_000


class BrokenLine(Struct, frozen=True):
    file: str
    line: int | None
    reason: str


class IngestReport(Struct):
    """`added` counts new events by type, and `ignored` the records of kinds that are not known.

    `broken` counts what could not be read; `problems` names the first thousand. Of the
    `refused_files` not one record could be. `corrected` counts stored events that were replaced or
    retracted, and `cut_by_private` the turns that lost their end to an unclosed `<private>`.
    The sessions, and the turns of others, that were `left_out` were in ignored folders.
    """

    run: str | None = None
    files: int = 0
    unchanged_files: int = 0
    unknown_files: int = 0
    empty_files: list[str] = []
    refused_files: list[str] = []
    added: dict[str, int] = {}
    corrected: int = 0
    cut_by_private: int = 0
    left_out_sessions: int = 0
    left_out_turns: int = 0
    ignored: dict[str, int] = {}
    broken: int = 0
    problems: list[BrokenLine] = []

    def count_added(self, types: Iterable[str]) -> None:
        self.added = dict(Counter(self.added) + Counter(types))

    def count_sifted(self, new: Sequence[Sealed], corrections: Sequence[Sealed]) -> None:
        self.count_added(kind.decode() for kind, _, _ in new)
        self.corrected += len(corrections)
        mark = UNCLOSED_PRIVATE.encode()
        self.cut_by_private += sum(
            kind != b"fact.stated" and mark in content for kind, _, content in new
        )

    def count_broken(self, file: str, line: int | None, reason: str) -> None:
        self.broken += 1
        if len(self.problems) < MAX_NAMED_PROBLEMS:
            self.problems.append(BrokenLine(file, line, reason))
