"""Work that hooks leave for later, and the one process that does it.

A request is written first and the lock is tried second. Whoever holds the lock looks for requests
again after letting it go. So a request either starts a process or is seen by the running one.
"""

import fcntl
import os
import sys
import time
from contextlib import suppress
from io import BufferedReader

from msgspec import Struct

from ledger.home import PRIVATE_FILE, Home
from ledger.log.format import Sealed
from ledger.sources.rewinds import Rewind
from ledger.store import Store
from ledger.store.log_index import holds_erased
from ledger.store.state_files import Spool

LOCK = "catch-up"
LOCK_DESCRIPTOR = 3
_MAX_DESCRIPTOR = 4096
NICENESS = 10
"""Not the lowest priority: the worker takes locks that commands wait for, also during a build."""


class BacklogTask(Struct, frozen=True):
    """A history to import, a folder whose code may have changed, turns to withdraw, and the id of
    a session that has `ended`.
    """

    history: str | None = None
    folder: str | None = None
    rewinds: list[Rewind] = []
    ended: str | None = None


REQUESTS = Spool("requests", BacklogTask)
UNWRITTEN = Spool("unwritten", list[Sealed], "pending")
"""Redacted turns that the log could not take in time."""
_UNWRITTEN_SPOOLS = (Spool("unwritten", list[Sealed]), UNWRITTEN)
"""The first release left them under `views/`."""


def enqueue(home: Home, request: BacklogTask) -> None:
    """Queue a task for the background worker."""
    REQUESTS.put(home, _next_name(), request)


def save_pending(home: Home, batch: list[Sealed]) -> None:
    """Save events that could not be appended in time, for the worker to append."""
    UNWRITTEN.put(home, _next_name(), batch)


def has_pending(home: Home) -> bool:
    """Return whether any events are waiting to be appended."""
    return any(spool.names(home) for spool in _UNWRITTEN_SPOOLS)


def append_pending(store: Store) -> None:
    """Move the pending turns into the log, unless they were erased since."""
    for spool in _UNWRITTEN_SPOOLS:
        for name in spool.names(store.home):
            batch = spool.get(store.home, name) or []
            if not holds_erased(store.home, batch):
                store.log.append_sealed(batch)
            spool.remove(store.home, name)


def waiting_since(home: Home) -> list[float]:
    """When each job was left, in seconds since 1970."""
    return [at for spool in (REQUESTS, *_UNWRITTEN_SPOOLS) for at in spool.written(home).values()]


def start_worker(home: Home, module: str = "ledger.agents.hooks.worker", name: str = LOCK) -> None:
    """Run a module in a process that outlives this one, unless the lock of that name is held."""
    lock = os.open(home.ensure(home.state / "locks") / name, os.O_RDONLY | os.O_CREAT, PRIVATE_FILE)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _spawn(home, module, lock)
    except BlockingIOError:
        pass
    finally:
        os.close(lock)


def inherited_lock() -> BufferedReader:
    """What a worker does first: let go of its parent's files and folder. Closing frees the lock."""
    os.closerange(LOCK_DESCRIPTOR + 1, _MAX_DESCRIPTOR)  # The host may wait on any that it passed.
    os.set_inheritable(LOCK_DESCRIPTOR, False)
    os.chdir("/")
    return open(LOCK_DESCRIPTOR, "rb")


def _spawn(home: Home, module: str, lock: int) -> None:
    """The child is born holding the lock, so that hooks in a burst start only one."""
    # A descriptor that is "moved" onto itself is not inherited on every system.
    spare = fcntl.fcntl(lock, fcntl.F_DUPFD_CLOEXEC, LOCK_DESCRIPTOR + 1)
    try:
        worker = os.posix_spawn(
            sys.executable,
            # -P: the agent's folder must not be searched for modules.
            [sys.executable, "-P", "-m", module, str(home.root)],
            # A git hook's variables would point every later git command at its repository.
            {name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
            file_actions=[
                (os.POSIX_SPAWN_DUP2, spare, LOCK_DESCRIPTOR),
                *((os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)),
            ],
            # Not a session of its own, which Linux gives an equal share however nice it is.
            setpgroup=0,
        )
    finally:
        os.close(spare)
    with suppress(OSError):  # It may be nicer already.
        os.setpriority(os.PRIO_PROCESS, worker, NICENESS)


def _next_name() -> str:
    return f"{time.time_ns()}-{os.urandom(4).hex()}"
