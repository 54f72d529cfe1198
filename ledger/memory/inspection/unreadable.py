"""Sessions whose calls could not be read: the sign that an agent's format has moved on."""

from msgspec import Struct

from ledger.projectors.engine.reader import Reading
from ledger.text.formats import counted

# One damaged transcript must not warn for ever, so only an agent's latest month counts.
_RECENT = """
    SELECT source, count(*) AS sessions, sum(unreadable_calls)::BIGINT AS calls,
           arg_max(session, (time, session)) AS latest
    FROM (
        FROM live.session_recorded
        QUALIFY coalesce(time > max(time) OVER (PARTITION BY source) - INTERVAL 30 DAYS, true)
    )
    WHERE unreadable_calls > 0 GROUP BY source ORDER BY source
"""


class UnreadableCalls(Struct, frozen=True):
    """`latest` is the id of the newest such session."""

    source: str
    sessions: int
    calls: int
    latest: str

    def __str__(self) -> str:
        return (
            f"{counted(self.calls, 'call')} in {counted(self.sessions, f'{self.source} session')}"
            f" cannot be read, most recently in {self.latest}."
        )


def unreadable_calls(reading: Reading) -> list[UnreadableCalls]:
    """Return counts of the recent tool calls that could not be parsed."""
    return reading.fetch(UnreadableCalls, _RECENT)
