"""Import cycles, and packages that are imported but not declared, or declared but not imported."""

from ledger.analysis.analyzers.dependencies.cycles import import_cycles
from ledger.analysis.analyzers.dependencies.packages import undeclared, unused
from ledger.analysis.protocol import Analyzer

ANALYZER = Analyzer(in_code=(import_cycles, undeclared, unused), brings=("syntax",))
