"""When the learner may run, which session it reads next, and how that stands."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from ledger.home import Home
from ledger.models.selection import daily_tokens
from ledger.pipeline.background.report import LearningStatus
from ledger.pipeline.background.unread import (
    UnreadSession,
    estimated_tokens,
    tokens_spent,
    unread_sessions,
)
from ledger.pipeline.conversations import instant
from ledger.pipeline.keys import digest
from ledger.projectors.engine.reader import Reading
from ledger.store import Store, backlog
from ledger.store.state_files import SessionValue, Spool

LOCK = "learning"
QUIET_SECONDS = 1800
"""A session whose end no hook reported has ended once it has been quiet for this long."""

RETRY_AFTER = timedelta(hours=1)
"""The pause after a failure, or at a provider's limit that names no time."""


class Pause(Struct, frozen=True):
    """It holds only under the `settings` (a digest of them) with which it began."""

    until: datetime
    reason: str
    settings: str


_ENDED = SessionValue("ended", float)
"""When a hook last reported a session's end."""
_DONE = Spool("learned", float, "state")
"""How far each session has been dealt with, so that what a person undoes is not done again."""
_PAUSE = Spool("learning", Pause)


def start_learning(store: Store, ended: Iterable[str] = ()) -> None:
    """Start the learner if a session is due and none is running. It never waits for the model."""
    if not daily_tokens(store.home):
        return
    for session in ended:
        _ENDED.update(store.home, session, lambda _: time.time())
    if not current_pause(store.home):
        with store.read() as reading:
            due = due_sessions(store.home, reading)
        if due:
            backlog.start_worker(store.home, "ledger.pipeline.background.learner", LOCK)


def learning_status(home: Home, reading: Reading) -> LearningStatus | None:
    """None if nothing is learned in the background."""
    if not (cap := daily_tokens(home)):
        return None
    waiting, paused = _waiting(home, reading), current_pause(home)
    use = home.settings("model")["use"]
    return LearningStatus(
        ", ".join(use) if isinstance(use, list) else str(use),
        cap,
        tokens_spent(reading, midnight()),
        len(waiting),
        estimated_tokens(waiting),
        paused.until if paused else None,
        paused.reason if paused else None,
    )


def due_sessions(home: Home, reading: Reading) -> list[UnreadSession]:
    """Those that have ended, newest first.

    A script may end and resume one session at every turn, so a second reading waits for quiet.
    """
    return [
        session
        for session in _waiting(home, reading)
        if time.time() - instant(session.ended) >= QUIET_SECONDS
        or (not session.was_read and (_ENDED.get(home, session.id) or 0) >= instant(session.ended))
    ]


def mark_done(home: Home, session: UnreadSession) -> None:
    """Leave a session alone until it grows."""
    _DONE.put(home, digest(session.id), instant(session.ended))


def pause(home: Home, reason: str, until: datetime | None = None) -> None:
    now = datetime.now(UTC)
    until = until if until and until > now else now + RETRY_AFTER
    _PAUSE.put(home, "pause", Pause(until, reason, digest(home.settings("model"))))


def current_pause(home: Home) -> Pause | None:
    paused = _PAUSE.get(home, "pause")
    if paused is None or paused.until <= datetime.now(UTC):
        return None
    return paused if paused.settings == digest(home.settings("model")) else None


def midnight(days_ahead: int = 0) -> datetime:
    """The start of today, or of a later day, in local time."""
    day = datetime.now().date() + timedelta(days_ahead)
    return datetime(day.year, day.month, day.day).astimezone(UTC)


def _waiting(home: Home, reading: Reading) -> list[UnreadSession]:
    return [
        session
        for session in unread_sessions(home, reading)
        if _DONE.get(home, digest(session.id)) != instant(session.ended)
    ]
