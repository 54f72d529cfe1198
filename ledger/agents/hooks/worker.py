"""The detached process that a hook starts: `python -m ledger.agents.hooks.worker HOME`."""

import os
import signal
import sys

from ledger.store import Store
from ledger.store.backlog import LOCK_DESCRIPTOR
from ledger.store.health import Attempts

MAX_LIFE_SECONDS = 1800
"""Something is stuck by then. The requests stay, and the next hook starts afresh."""
_MAX_DESCRIPTOR = 4096


def main() -> None:
    os.closerange(LOCK_DESCRIPTOR + 1, _MAX_DESCRIPTOR)  # The host may wait on any that it passed.
    os.set_inheritable(LOCK_DESCRIPTOR, False)
    os.chdir("/")
    signal.alarm(MAX_LIFE_SECONDS)
    store = Store(sys.argv[1])
    with Attempts(store.home).step("catching up"):
        from ledger.agents.hooks.catch_up import work_off

        work_off(store, open(LOCK_DESCRIPTOR, "rb"))  # noqa: SIM115


if __name__ == "__main__":
    main()
