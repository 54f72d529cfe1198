"""Indexing only the end of a long conversation, with the rows that all of it would give there."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from ledger.projectors.edits.index import Call
from ledger.projectors.edits.motives import PROMPTS, Turn, names_a_subject

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

MIN_TURNS = 30

# A subagent that works on both sides of the mark spoils it, since its turns are read together.
_DIGESTS = """
    WITH chosen AS (
        SELECT unnest($sessions::VARCHAR[]) AS session_id,
               unnest($conversations::VARCHAR[]) AS conversation, unnest($times::DOUBLE[]) AS until
    ), turns AS (
        SELECT session AS session_id, writer, seq, coalesce(epoch(time), 0) AS began
        FROM history.outlines ANTI JOIN hidden USING (writer, seq)
        ANTI JOIN captured_twins USING (writer, seq)
        WHERE type IN ('message.recorded', 'tool.called')
    ), sessions AS (
        SELECT conversation, sum(hash(writer, seq)) FILTER (began <= until) AS digest,
               session_id <> conversation AND bool_or(began < until) AND bool_or(began >= until)
                   AS spans
        FROM turns JOIN chosen USING (session_id)
        GROUP BY conversation, session_id
    )
    SELECT conversation, sum(digest)::VARCHAR FROM sessions
    GROUP BY conversation HAVING NOT bool_or(spans)
"""


class Mark(Struct, frozen=True):
    """The `count` calls before the prompt at `until` keep their rows while the `digest` of the
    turns up to it holds. Later calls need no turn that came before the prompt at `since`."""

    since: float = -float("inf")
    until: float = -float("inf")
    count: int = 0
    digest: str = ""


def next_mark(former: Mark, lead: list[Turn], calls: list[Call]) -> Mark | None:
    """`lead` has the turns from the `former` mark's `since`, and `calls` those from its `until`."""
    prompts = [at for at, turn in enumerate(lead) if turn.kind in PROMPTS]
    waits = [(call.time, call.ended) for call in calls if call.kind == "delegation"]
    # The last prompt may be a hook's copy, which has yet to give way to the transcript's.
    for nth in reversed(range(1, len(prompts) - 1)):
        until = lead[prompts[nth]].time
        if until <= former.until or (prompts[nth] < MIN_TURNS and not former.digest):
            break
        # A subagent that turns up in that time would take the delegation's place.
        is_awaited = any(began < until <= ended for began, ended in waits)
        if lead[prompts[nth] - 1].time < until and not is_awaited:
            earlier = (lead[at] for at in reversed(prompts[:nth]))
            if not (request := next(filter(names_a_subject, earlier), None)):
                break
            return Mark(request.time, until, former.count + sum(c.time < until for c in calls))
    return former if former.digest else None


def digests_at(
    reading: "Reading", marks: Mapping[str, Mark], members: Mapping[str, str]
) -> dict[str, str]:
    """Of each conversation's turns up to its mark. One that cannot be resumed there has none."""
    chosen = {session: id for session, id in members.items() if id in marks}
    times = [marks[id].until for id in chosen.values()]
    lists = {"sessions": [*chosen], "conversations": [*chosen.values()], "times": times}
    return dict(reading.execute(_DIGESTS, **lists)) if chosen else {}
