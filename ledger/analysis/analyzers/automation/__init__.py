"""Steps that are done by hand, and could be a script."""

from collections.abc import Iterator

from ledger.analysis.analyzers.automation.documents import manual_steps
from ledger.analysis.analyzers.automation.sequences import repeated_sequences
from ledger.analysis.history.sessions import read_sessions
from ledger.analysis.protocol import Analyzer, Context, Finding


def find(context: Context) -> Iterator[Finding]:
    yield from repeated_sequences(read_sessions(context))
    if context.checkout:
        yield from manual_steps(context.checkout)


ANALYZER = Analyzer(
    "Command sequences that recur, and manual steps in docs, scripts and cron files",
    find,
    needs_checkout=False,
)
