"""The result of an analysis, and whether it still holds, which is told without the views."""

import msgspec
from msgspec import Struct

from ledger.analysis.code.checkout import Checkout
from ledger.errors import DamagedLogError
from ledger.log.format import Line, Link
from ledger.log.log import Log
from ledger.projectors.findings import FindingRow
from ledger.schemas.base import Frontier

# Hooks and scripts append these all day. No rule reads the first sort, or another repo's turns.
_UNREAD = frozenset({"observation.recorded", "facts.served", "point.marked"})
_TURNS = frozenset({"message.recorded", "tool.called", "tokens.used"})


class Analysis(Struct, frozen=True):
    """The open `findings` of the `kinds` that ran, and the ids that this run changed.

    `checkout` is None if only history was analyzed, and `run` if nothing was written.
    """

    kinds: list[str]
    checkout: str | None
    findings: list[FindingRow]
    run: str | None = None
    new: list[str] = []
    updated: list[str] = []
    resolved: list[str] = []


class Basis(Struct, frozen=True):
    """An analysis read these `sessions`, as of this `frontier`, and wrote the events of `run`."""

    frontier: Frontier
    sessions: frozenset[str]
    run: str | None


class _Kept(Struct, frozen=True):
    analysis: Analysis
    basis: Basis
    read_to: dict[str, Link]


class _OfSession(Struct):
    session: str


def keep(log: Log, code: Checkout, name: str, analysis: Analysis, basis: Basis) -> None:
    lines = (log.get(writer, seq) for writer, seq in basis.frontier.items())
    read_to = {line.head.writer: line.link for line in lines if line}
    repeat = Analysis(analysis.kinds, analysis.checkout, analysis.findings)
    code.cache.put(name, _Kept(repeat, basis, read_to), code.stamp)


def recall(log: Log, code: Checkout, name: str) -> Analysis | None:
    """The last result, unless the checkout has changed, or the log has an event that may matter."""
    if not (kept := code.cache.get(name, _Kept, code.stamp)):
        return None
    read_to = dict(kept.read_to)
    try:
        for batch in log.batches(kept.read_to):
            if any(_may_matter(line, kept.basis) for line in batch):
                return None
            read_to[batch[-1].head.writer] = batch[-1].link
    except (DamagedLogError, msgspec.MsgspecError):  # Opening the views will say what is wrong.
        return None
    if read_to != kept.read_to:
        code.cache.put(name, _Kept(kept.analysis, kept.basis, read_to), code.stamp)
    return kept.analysis


def _may_matter(line: Line, basis: Basis) -> bool:
    if line.head.type in _TURNS:
        return msgspec.json.decode(line.body, type=_OfSession).session in basis.sessions
    is_own = basis.run is not None and line.head.run == basis.run
    return not is_own and line.head.type not in _UNREAD
