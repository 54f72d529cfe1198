"""The bookmarks of files that were imported before, and whether each still holds."""

from collections.abc import Iterable, Mapping

from msgspec import Struct, json, to_builtins

from ledger.log.redaction import redacted_fields
from ledger.log.secrets.rules import RULES
from ledger.memory.intake.marks import Marks
from ledger.memory.intake.units import Resumption
from ledger.projectors.engine.reader import Reading
from ledger.schemas.base import Frontier
from ledger.sources.inputs import Input
from ledger.sources.keys import digest
from ledger.sources.repos.ignored import IgnoreList

_SESSIONS_FROM = "SELECT session FROM history.session_recorded WHERE path = $path"
# What hooks capture is in no run, and never displaces what a transcript said.
_CHANGED_BY_OTHERS = """
    SELECT 1 FROM history.outlines
    WHERE session = $session AND run <> $run AND is_past(writer, seq, $writers, $seqs)
      AND type IN ('session.recorded', 'message.recorded', 'tool.called', 'event.retracted')
    LIMIT 1
"""


class _FileMark(Struct, frozen=True):
    """All before the bookmark was in the ledger after `run`, which began at `frontier`."""

    resumption: Resumption
    frontier: Frontier
    run: str
    ignored: str


class GrowingFiles:
    """`resumptions` has an entry for each of the `inputs`."""

    def __init__(
        self, marks: Marks, reading: Reading, inputs: Iterable[Input], ignored: IgnoreList
    ) -> None:
        self._marks, self._frontier = marks, reading.head
        self._ignored = digest(sorted(ignored.folders), sorted(ignored.parts))
        self.resumptions = {input.name: self._resumption(reading, input) for input in inputs}

    def save(self, resumptions: Mapping[str, Resumption], run: str) -> None:
        """A bookmark quotes its file, such as the title, so one that holds a secret is dropped."""
        for name, each in resumptions.items():
            quoted = [json.decode(each.bookmark.state or "null"), to_builtins(each.clues)]
            mark = _FileMark(each, self._frontier, run, self._ignored)
            is_harmless = redacted_fields(quoted, RULES) == quoted
            self._marks.put(name, _FileMark, mark if is_harmless else None)

    def _resumption(self, reading: Reading, input: Input) -> Resumption:
        mark = self._marks.get(input.name, _FileMark)
        if mark and mark.ignored == self._ignored:
            since = {"writers": [*mark.frontier], "seqs": [*mark.frontier.values()]}
            [session] = mark.resumption.sessions
            if not reading.execute(_CHANGED_BY_OTHERS, session=session, run=mark.run, **since):
                return mark.resumption
        return Resumption(sessions_from(reading, input))


def sessions_from(reading: Reading, input: Input) -> frozenset[str]:
    return frozenset(reading.column(_SESSIONS_FROM, path=input.name))
