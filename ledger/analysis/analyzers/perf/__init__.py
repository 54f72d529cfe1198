"""What makes a repo slow to test, build and clone."""

from ledger.analysis.analyzers.perf.files import heavy_files
from ledger.analysis.analyzers.perf.pipelines import uncached_installs
from ledger.analysis.analyzers.perf.timings import SLOW_IN_HISTORY, slow_in_reports
from ledger.analysis.protocol import Analyzer

ANALYZER = Analyzer(
    in_code=(slow_in_reports, uncached_installs, heavy_files),
    in_history=(SLOW_IN_HISTORY,),
    brings=("syntax",),
)
