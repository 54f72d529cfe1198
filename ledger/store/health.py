"""Whether capture works. A step's failure is kept until that step next succeeds."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from msgspec import Struct

from ledger.errors import LedgerError
from ledger.home import Home
from ledger.log.redaction import redact
from ledger.store.backlog import waiting_since
from ledger.store.state_files import Spool
from ledger.text.formats import counted, minute, one_line

REASON_CHARS = 200
MAX_WARNING_BYTES = 400
OVERDUE_SECONDS = 600
FORGOTTEN_AFTER_SECONDS = 14 * 86_400
"""A step that has not been tried for this long, such as a removed agent's, is no longer news."""


class Failure(Struct, frozen=True):
    step: str
    time: datetime
    reason: str

    def __str__(self) -> str:
        return f"{self.step} failed at {minute(self.time)} UTC: {self.reason}"


class Health(Struct):
    """`last_capture` is by agent. `backlog` counts the jobs that wait for catching up."""

    last_capture: dict[str, datetime] = {}
    backlog: int = 0
    overdue: bool = False
    failures: list[Failure] = []

    def warning(self) -> str:
        """A line for the brief, or nothing while all is well."""
        if not (self.failures or self.overdue):
            return ""
        parts = ["Memory may be behind (`ledger doctor` says what to do)."]
        if self.last_capture:
            parts.append(f"Last capture: {minute(max(self.last_capture.values()))} UTC.")
        if self.backlog:
            parts.append(f"Backlog: {counted(self.backlog, 'job')}.")
        parts += map(str, sorted(self.failures, key=lambda failure: failure.time, reverse=True))
        line = " ".join(parts).encode()[: MAX_WARNING_BYTES - 2].decode(errors="ignore")
        return f"\n{line}\n"


FAILURES = Spool("failures", Failure)
CAPTURES = Spool("last", bool, "state")


def health(home: Home) -> Health:
    """Return when each agent was last captured, and the failures that still stand."""
    now = time.time()
    waiting = waiting_since(home)
    failures = filter(None, (FAILURES.get(home, name) for name in FAILURES.names(home)))
    return Health(
        {agent: datetime.fromtimestamp(at, UTC) for agent, at in CAPTURES.written(home).items()},
        len(waiting),
        now - min(waiting, default=now) > OVERDUE_SECONDS,
        [f for f in failures if now - f.time.timestamp() < FORGOTTEN_AFTER_SECONDS],
    )


class Attempts:
    """Runs steps so that one's failure is recorded and stops no other."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.failures: list[Failure] = []

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            said = str(error) if isinstance(error, LedgerError) else repr(error)
            said = said.encode(errors="replace").decode()
            failure = Failure(name, datetime.now(UTC), one_line(redact(said), REASON_CHARS))
            self.failures.append(failure)
            with suppress(OSError):
                FAILURES.put(self.home, name, failure)
        else:
            if all(failure.step != name for failure in self.failures):
                FAILURES.remove(self.home, name)
