"""How learning in the background stands."""

from datetime import datetime

from msgspec import Struct


class LearningStatus(Struct, frozen=True):
    """`waiting_tokens` is an estimate. `reason` says why it is paused."""

    model: str
    daily_tokens: int
    spent_tokens: int
    waiting_sessions: int
    waiting_tokens: int
    paused_until: datetime | None = None
    reason: str | None = None
