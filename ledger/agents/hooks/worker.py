"""The detached process that a hook starts: `python -m ledger.agents.hooks.worker HOME`."""

import gc
import signal
import sys

from ledger.store import Store
from ledger.store.backlog import inherited_lock
from ledger.store.health import Attempts

MAX_LIFE_SECONDS = 1800
"""Something is stuck by then. The requests stay, and the next hook starts afresh."""
OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    lock = inherited_lock()
    signal.alarm(MAX_LIFE_SECONDS)
    store = Store(sys.argv[1])
    with Attempts(store.home).step("catching up"):
        from ledger.agents.hooks.catch_up import drain_backlog

        drain_backlog(store, lock)


if __name__ == "__main__":
    main()
