"""Steps that are done by hand, and could be a script."""

from ledger.analysis.analyzers.automation.documents import manual_steps
from ledger.analysis.analyzers.automation.sequences import REPEATED_SEQUENCES
from ledger.analysis.protocol import Analyzer

ANALYZER = Analyzer(in_code=(manual_steps,), in_history=(REPEATED_SEQUENCES,), needs_checkout=False)
