"""What conversations knew to be wrong and left so, in code that has not changed since."""

from ledger.analysis.analyzers.open_ends.failures import PASSED_OVER
from ledger.analysis.analyzers.open_ends.faults import LEFT_OPEN
from ledger.analysis.protocol import Analyzer

ANALYZER = Analyzer(in_history=(LEFT_OPEN, PASSED_OVER))
