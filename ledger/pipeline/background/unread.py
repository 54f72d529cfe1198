"""The coding sessions that a model has yet to read for lessons, and what reading has cost."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from ledger.home import Home
from ledger.pipeline import passages
from ledger.pipeline.builtin import HARVEST
from ledger.projectors.engine.reader import Reading
from ledger.sources.repos.ignored import IgnoreList, read_ignored
from ledger.text.tokens import BYTES_PER_TOKEN

LESSON_STEP = HARVEST.name
SESSION_OVERHEAD_TOKENS = 2_500
"""For an estimate: the agent's own preamble, the prompt, the schema and the reply."""

_UNREAD = f"""
    WITH turns AS (
        SELECT session_id, time, strlen(text) AS size FROM messages
        UNION ALL
        SELECT session_id, time, if(failed, least(strlen(target), {passages.COMMAND_CHARS})
                                            + least(strlen(output), {passages.ERROR_CHARS}), 0)
        FROM tool_calls
    ), owners AS (
        SELECT DISTINCT id AS session_id,
               if(parent IN (SELECT id FROM session_heads WHERE parent IS NULL), parent, id) AS id
        FROM session_heads
    ), totals AS (
        SELECT id, max(time) AS last_turn, sum(size) AS size_bytes
        FROM turns JOIN owners USING (session_id) GROUP BY id
    ), read AS (
        SELECT session AS id, max(ended) AS read_until FROM artifacts
        WHERE step = $step AND model IS NOT NULL GROUP BY session
    )
    SELECT id, repo, cwd, coalesce(last_turn, time) AS ended, size_bytes,
           read.id IS NOT NULL AS was_read
    FROM session_heads JOIN totals USING (id) LEFT JOIN read USING (id)
    WHERE repo IS NOT NULL AND (read.id IS NULL OR read_until < last_turn)
    ORDER BY ended DESC NULLS LAST, id
"""
# From the history, since reverting a run gives no tokens back.
_SPENT = """
    SELECT coalesce(sum(input_tokens + output_tokens), 0) FROM history.model_called
    WHERE purpose = $step AND epoch(make_timestamp(stamp)) >= $since
"""


class UnreadSession(Struct, frozen=True):
    """`ended` is the time of its last turn. If it `was_read`, it has grown since."""

    id: str
    repo: str | None
    cwd: str | None
    ended: datetime | None
    size_bytes: int
    was_read: bool


def unread_sessions(home: Home, reading: Reading) -> list[UnreadSession]:
    """Newest first, without personal chats and what was stored of folders that are now ignored."""
    ignored = IgnoreList(read_ignored(home))
    return [
        session
        for session in reading.fetch(UnreadSession, _UNREAD, step=LESSON_STEP)
        if not (ignored.covers(session.cwd) or ignored.covers_repo(session.repo))
    ]


def estimated_tokens(sessions: Iterable[UnreadSession]) -> int:
    """To two figures."""
    tokens = sum(one.size_bytes // BYTES_PER_TOKEN + SESSION_OVERHEAD_TOKENS for one in sessions)
    return round(tokens, 2 - len(str(tokens)))


def tokens_spent(reading: Reading, since: datetime) -> int:
    return int(reading.column(_SPENT, step=LESSON_STEP, since=since.timestamp())[0])
