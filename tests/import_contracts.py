"""The project's own contract for `lint-imports`."""

from grimp import build_graph
from importlinter.contracts.forbidden import ForbiddenContract


class ForbiddenAtRunTime(ForbiddenContract):
    """Allows imports under `TYPE_CHECKING`, which the other contracts still count."""

    def check(self, graph, verbose):
        at_run_time = build_graph("ledger", exclude_type_checking_imports=True, cache_dir=None)
        return super().check(at_run_time, verbose)
