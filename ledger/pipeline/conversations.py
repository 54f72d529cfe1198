"""Conversations as the pipeline's first inputs. A subagent's turns belong to its parent's."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct, convert
from msgspec.structs import asdict

from ledger.projectors.engine.reader import Reading
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.schemas.pipeline import Tally

# An agent that is answering `derive next` would otherwise be handed its own session, for ever.
_HEADS = r"""
    WITH heads AS (
        SELECT session_heads.*, ref
        FROM session_heads JOIN (SELECT id AS event, ref FROM live.session_recorded) USING (event)
        WHERE NOT contributed
        QUALIFY row_number() OVER (PARTITION BY id ORDER BY ref) = 1
    ), owners AS (
        SELECT id AS session_id,
               if(parent IN (SELECT id FROM heads WHERE parent IS NULL), parent, id) AS conversation
        FROM heads
    ), as_reader AS (
        SELECT call.session_id AS reader, call.time AS since, prompt.time AS until
        FROM (
            SELECT session_id, time FROM tool_calls
            WHERE tool LIKE '%derive_next'
               OR (action = 'run' AND regexp_matches(target, '(^|[\s/])ledger +derive +next'))
        ) AS call
        ASOF LEFT JOIN (SELECT session_id, time FROM messages WHERE role = 'user') AS prompt
            ON prompt.session_id = call.session_id AND prompt.time > call.time
    ), turns AS (
        SELECT conversation, session_id <> conversation AS is_delegated, turn.*
        FROM (
            SELECT session_id, ref, role, text, '' AS tool, '' AS action, '' AS outcome,
                   '' AS input, '' AS output, time, line, scripted, name, NULL AS cwd
            FROM messages
            UNION ALL
            SELECT session_id, ref, 'tool', target, tool, action, outcome, input, output, time,
                   line, false, NULL, cwd
            FROM tool_calls
        ) AS turn JOIN owners USING (session_id)
        ANTI JOIN as_reader
            ON reader = session_id AND time >= since AND time < coalesce(until, 'infinity')
    )
"""
_ORDER = "is_delegated, session_id, time, line, ref"
# The fingerprint holds refs and content, and no event id or path: a re-import leaves it the same.
_LISTED = f"""{_HEADS}, totals AS (
        SELECT conversation AS id, min(time) AS started, max(time) AS ended, count(*) AS turn_count,
               bool_or(outcome IN ('failed', 'declined')) AS had_failures,
               string_agg(
                   md5(concat_ws(chr(31), ref, role, text, tool, outcome, input, output, time)), ''
                   ORDER BY {_ORDER}
               ) AS content
        FROM turns
        GROUP BY conversation
    )
    SELECT ref, sha256(to_json([content, title, repo, cwd, branch, time::VARCHAR])) AS fingerprint,
           id AS group_key, id AS session, repo, coalesce(title, '') AS title, cwd, branch,
           coalesce(started, time) AS started, coalesce(ended, time) AS ended, turn_count,
           had_failures
    FROM heads JOIN totals USING (id)
    ORDER BY started NULLS FIRST, id
"""


class StepTurn(Struct, frozen=True, gc=False):
    """A message, or with the role `tool` a call, whose `text` is its command, path or pattern."""

    ref: str
    role: str
    text: str
    tool: str = ""
    action: str = ""
    outcome: str = ""
    input: str = ""
    output: str = ""
    is_delegated: bool = False
    scripted: bool = False
    name: str | None = None
    cwd: str | None = None
    time: datetime | None = None

    def as_event(self) -> MessageRecorded | ToolCalled:
        """For the rules that read events. Its session is left out."""
        fields = asdict(self) | {"session": "-", "key": self.ref}
        if self.role == "tool":
            return convert(fields | {"target": self.text}, ToolCalled)
        # What a subagent is told, its user did not type.
        return convert(fields | {"scripted": self.scripted or self.is_delegated}, MessageRecorded)


class StepInput(Struct, frozen=True, kw_only=True):
    """What a step reads: a conversation, which has `turns`, or an artifact, which has `text`."""

    ref: str = ""
    fingerprint: str = ""
    group_key: str
    repo: str | None = None
    session: str | None = None
    cwd: str | None = None
    branch: str | None = None
    started: datetime | None = None
    ended: datetime | None = None
    had_failures: bool = False
    conversations: int = 1
    turn_count: int = 0
    title: str = ""
    text: str = ""
    files: tuple[Tally, ...] = ()
    turns: tuple[StepTurn, ...] = ()


def list_conversations(reading: Reading) -> list[StepInput]:
    """Every conversation that has a turn, oldest first and without its turns."""
    return reading.fetch(StepInput, _LISTED)


def read_turns(reading: Reading, sessions: Sequence[str]) -> dict[str, tuple[StepTurn, ...]]:
    found = defaultdict(list)
    for conversation, *fields, time in reading.execute(
        f"""{_HEADS}
            SELECT conversation, {", ".join(StepTurn.__struct_fields__)} FROM turns
            WHERE conversation IN (SELECT unnest(string_split($sessions, chr(31))))
            ORDER BY {_ORDER}""",
        sessions="\x1f".join(sessions),
    ):
        fields.append(time and time.replace(tzinfo=UTC))
        found[conversation].append(StepTurn(*fields))
    return {session: tuple(found[session]) for session in sessions}


def instant(time: datetime | None) -> float:
    """A sort key under which what is undated comes first."""
    return time.timestamp() if time else float("-inf")
