"""Where conversations lose time and tokens."""

from collections.abc import Iterator

from ledger.analysis.analyzers.improvements.chores import manual_processes
from ledger.analysis.analyzers.improvements.errors import repeated_errors, retry_loops
from ledger.analysis.analyzers.improvements.waits import slow_tools
from ledger.analysis.history.sessions import read_sessions
from ledger.analysis.protocol import Analyzer, Context, Finding


def find(context: Context) -> Iterator[Finding]:
    sessions = read_sessions(context)
    for rule in (repeated_errors, retry_loops, slow_tools, manual_processes):
        yield from rule(sessions)


ANALYZER = Analyzer(
    "Repeated errors, retry loops, slow tools and manual processes, with their cost",
    find,
    needs_checkout=False,
)
