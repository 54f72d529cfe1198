"""Reads from the views as much of some sessions as it takes to follow them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from ledger.projectors.paths import from_repo_root
from ledger.projectors.progress.calls import TOOLS_WITH_STATE
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.sources.records import Turn

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

FIRST_REQUESTS = 3
OUTPUT_END_CHARS = 3_000

_TURNS = f"""
    WITH chosen AS (SELECT unnest($sessions::VARCHAR[]) AS session_id), statements AS (
        -- These words are facts, and must not outlive a fact's retirement by being quoted here.
        SELECT evidence[1].ref AS ref, list(evidence[1].quote ORDER BY evidence[1].quote) AS quotes
        FROM live.fact_stated
        WHERE "by" IN ('user-statement', 'possible-statement') AND session IN (FROM chosen)
          AND fact_id(repo, agent, subject) NOT IN (SELECT unnest($standing::VARCHAR[]))
        GROUP BY ALL
    ), own AS (
        SELECT session_id, id, time, line, role, name, scripted,
               list_reduce(
                   [text] || coalesce(quotes, []), lambda rest, said: replace(rest, said, '')
               ) AS text
        FROM messages SEMI JOIN chosen USING (session_id) LEFT JOIN statements USING (ref)
        UNION ALL BY NAME
        SELECT session_id, id, time, line, tool, action, outcome, exit_code, target AS text,
               if(list_contains($with_input, tool), input, '') AS input,
               CASE
                   WHEN action <> 'run' AND outcome = 'ok' AND tool <> 'TaskCreate' THEN ''
                   WHEN length(output) <= 2 * {OUTPUT_END_CHARS} THEN output
                   ELSE left(output, {OUTPUT_END_CHARS}) || chr(10)
                        || right(output, {OUTPUT_END_CHARS})
               END AS output
        FROM tool_calls SEMI JOIN chosen USING (session_id)
        WHERE NOT own_output
    ), delegated AS (
        SELECT parent AS session_id, call.id, call.time, tool, action, outcome, target AS text,
               '' AS input, '' AS output
        FROM tool_calls AS call JOIN session_heads ON session_heads.id = call.session_id
        JOIN (SELECT session_id AS parent, max(time) AS ended FROM own GROUP BY ALL) USING (parent)
        WHERE action = 'edit' AND call.time < ended
    )
    SELECT session_id, id, time, text, role, name, scripted, tool, action, outcome, exit_code,
           input, output
    FROM (FROM own UNION ALL BY NAME FROM delegated)
    WHERE coalesce(time <= $until, true)
    WINDOW by_role AS (PARTITION BY session_id, role ORDER BY time, line)
    QUALIFY list_contains($with_input, tool) OR row_number() OVER (
        PARTITION BY session_id ORDER BY time DESC, line DESC
    ) <= $last OR role IN ('user', 'delegator') AND (
        row_number() OVER by_role <= {FIRST_REQUESTS} OR lead(id) OVER by_role IS NULL
    )
    ORDER BY time, line, split_part(id, ':', 2)::BIGINT
"""


def read_turns(
    reading: "Reading",
    roots: Mapping[str, str | None],
    *,
    last: int,
    standing: Sequence[str] = (),
    until: datetime | None = None,
) -> dict[str, list[Turn]]:
    """The first requests, the last one and the `last` turns of each session in `roots`.

    Their paths start at those roots, and their keys are their ids. A subagent's edits count as its
    parent's. Sentences that became facts are left out, except those of the `standing` facts.
    """
    found: dict[str, list[Turn]] = {session: [] for session in roots}
    rows = reading.execute(
        _TURNS,
        sessions=list(roots),
        last=last,
        standing=list(standing),
        until=until,
        with_input=list(TOOLS_WITH_STATE),
    )
    for session, id, time, text, role, name, scripted, tool, *call in rows:
        text, time = from_repo_root(text, roots[session]), time and time.replace(tzinfo=UTC)
        turn: Turn
        if role:
            turn = MessageRecorded(
                session, role, text, name=name, scripted=scripted, key=id, time=time
            )
        else:
            action, outcome, exit_code, input, output = call
            turn = ToolCalled(
                session, tool, action, outcome, text, input, output, 0, exit_code, key=id, time=time
            )
        found[session].append(turn)
    return found
