"""The detached process that has the model read sessions. Its argument is the home.

It takes one session at a time, so that a new one, a command or a changed setting comes in between.
"""

import sys

from ledger.errors import LedgerError
from ledger.log.redaction import redact
from ledger.models.agents.provider_variables import restore_provider_variables
from ledger.models.protocol import ProviderLimitError
from ledger.models.selection import daily_tokens
from ledger.pipeline.background import schedule
from ledger.pipeline.background.unread import LESSON_STEP, tokens_spent
from ledger.pipeline.derive import derive
from ledger.store import Store, backlog

MAX_FAILED_SESSIONS = 3
"""So many in a row are the model's fault, and trying more would only spend the cap."""


def learn(store: Store) -> None:
    """Read the sessions that are due, until none is left or there is a reason to pause."""
    try:
        _read_due_sessions(store)
    except ProviderLimitError as error:
        schedule.pause(store.home, redact(error.message), error.resets)
    except Exception as error:  # Nobody is watching, and the next hook would only fail again.
        said = str(error) if isinstance(error, LedgerError) else repr(error)
        schedule.pause(store.home, redact(said))


def _read_due_sessions(store: Store) -> None:
    home = store.home
    tried: set[str] = set()
    failure, failures_in_a_row = "", 0
    while cap := daily_tokens(home):
        with store.read() as reading:
            due = [one for one in schedule.due_sessions(home, reading) if one.id not in tried]
            if not due or failures_in_a_row == MAX_FAILED_SESSIONS:
                break
            session = due[0]
            left = cap - tokens_spent(reading, schedule.midnight())
        tried.add(session.id)
        derived = derive(store, LESSON_STEP, sessions=[session.id], token_budget=max(left, 1))
        if derived.stopped:
            schedule.pause(home, "The next call could pass the daily cap.", schedule.midnight(1))
            return
        if derived.failures:
            failure, failures_in_a_row = derived.failures[0].error, failures_in_a_row + 1
        else:
            failures_in_a_row = 0
            schedule.mark_done(home, session)
    if failure:
        schedule.pause(home, failure)


def main() -> None:
    with backlog.inherited_lock():
        store = Store(sys.argv[1])
        restore_provider_variables(store.home)
        if not schedule.current_pause(store.home):  # The last learner may just have paused.
            learn(store)


if __name__ == "__main__":
    main()
