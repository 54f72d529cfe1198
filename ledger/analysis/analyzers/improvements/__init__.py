"""Where conversations lose time and tokens."""

from ledger.analysis.analyzers.improvements.chores import HANDOVERS, MANUAL_PROCESSES
from ledger.analysis.analyzers.improvements.errors import REPEATED_ERRORS
from ledger.analysis.analyzers.improvements.loops import LOOPS
from ledger.analysis.analyzers.improvements.waits import SLOW_TOOLS
from ledger.analysis.protocol import Analyzer

ANALYZER = Analyzer(
    in_history=(REPEATED_ERRORS, LOOPS, SLOW_TOOLS, MANUAL_PROCESSES, HANDOVERS),
    needs_checkout=False,
)
