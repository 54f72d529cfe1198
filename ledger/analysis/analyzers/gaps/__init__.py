"""What is missing: true docs, tests, and facts about files that agents keep reading."""

from ledger.analysis.analyzers.gaps.public import untested
from ledger.analysis.analyzers.gaps.rereads import REREADS
from ledger.analysis.analyzers.gaps.stale_docs import stale_docs
from ledger.analysis.protocol import Analyzer

ANALYZER = Analyzer(in_code=(untested, stale_docs), in_history=(REREADS,), brings=("syntax",))
