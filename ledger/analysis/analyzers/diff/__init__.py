"""What a change does, and the facts and skills that it touches."""

from ledger.analysis.analyzers.diff.findings import describe_change
from ledger.analysis.protocol import Analyzer

ANALYZER = Analyzer(in_change=describe_change)
