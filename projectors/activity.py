"""What was said, spent and learned in each day, week or month."""

from datetime import datetime
from typing import Generic, TypeVar

from msgspec import Struct, structs

from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.text.formats import counted, day, table

T = TypeVar("T")

MAX_PERIODS = 120
UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}

_WORK = """
    SELECT * EXCLUDE session_id FROM (
        SELECT session_id, time, (role = 'user')::INT AS prompts,
               (role = 'assistant')::INT AS replies
        FROM messages
        UNION ALL BY NAME
        SELECT session_id, time, 1 AS tool_calls, failed::INT AS failed_calls FROM tool_calls
        UNION ALL BY NAME
        SELECT session_id, time, COLUMNS('.*_tokens') FROM token_usage
    )
    WHERE session_id IN (
        SELECT id FROM session_heads
        WHERE ($repo IS NULL OR repo = $repo) AND NOT ($only_global AND repo IS NOT NULL)
          AND source = coalesce($agent, source)
    )
"""
_LEARNING = """
    SELECT first_seen AS time, 1 AS new, (status = 'active')::INT AS active FROM facts
    WHERE (repo IS NULL OR NOT $only_global AND repo = coalesce($repo, repo))
      AND (agent IS NULL OR agent = coalesce($agent, agent))
"""
_DAYS = """
    CREATE OR REPLACE TEMPORARY TABLE days AS
    SELECT date_trunc('day', time)::TIMESTAMP AS start, sum(COLUMNS(* EXCLUDE time))
    FROM ({source})
    WHERE time BETWEEN coalesce($since, time) AND coalesce($until, time)
    GROUP BY start
"""
_SPAN = "SELECT coalesce(date_diff('day', min(start), max(start)), 0) FROM days"
_PERIODS = """
    WITH sums AS (
        SELECT date_trunc($unit, start)::TIMESTAMP AS start, sum(COLUMNS(* EXCLUDE start))
        FROM days GROUP BY 1
    ), calendar AS (
        SELECT unnest(generate_series(min(start), max(start), ('1 ' || $unit)::INTERVAL)) AS start
        FROM sums
    ), periods AS (
        SELECT start, coalesce(COLUMNS(* EXCLUDE start), 0)
        FROM calendar LEFT JOIN sums USING (start)
    )
    SELECT {columns} FROM periods ORDER BY start
"""
_SO_FAR = """
    start, sum(new) OVER (ORDER BY start) AS facts, sum(active) OVER (ORDER BY start) AS active
"""


class ActivitySpan(Struct, frozen=True):
    start: datetime
    prompts: int
    replies: int
    tool_calls: int
    failed_calls: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int


class Knowledge(Struct, frozen=True):
    """`facts` had been first seen by the period's end, and `active` of those are active now."""

    start: datetime
    facts: int
    active: int


class Series(Struct, Generic[T], frozen=True):
    """Periods are in UTC and have no gaps. `unit` is the shortest that keeps them few."""

    unit: str
    periods: list[T]


class Activity(Struct, frozen=True):
    """Each has its own span: a fact stated today must not squeeze an old history into a corner."""

    work: Series[ActivitySpan]
    knowledge: Series[Knowledge]


def load(reading: Reading, selection: Selection) -> Activity:
    def series(kind: type[T], source: str, columns: str) -> Series[T]:
        reading.execute(_DAYS.format(source=source), **structs.asdict(selection))
        [span] = reading.column(_SPAN)
        unit = next((unit for unit, days in UNIT_DAYS.items() if span < days * MAX_PERIODS), "year")
        periods = reading.fetch(kind, _PERIODS.format(columns=columns), unit=unit)
        return Series(unit, periods[-(selection.limit or 0) :])

    return Activity(series(ActivitySpan, _WORK, "*"), series(Knowledge, _LEARNING, _SO_FAR))


def render(activity: Activity) -> str:
    work = ["PROMPTS", "REPLIES", "CALLS", "FAILED", "IN", "OUT", "CACHE READ", "CACHE WRITE"]
    tables = [
        table(
            [series.unit.upper(), *header],
            ([day(p.start), *(f"{n:,}" for n in structs.astuple(p)[1:])] for p in series.periods),
        )
        for series, header in ((activity.work, work), (activity.knowledge, ["FACTS", "ACTIVE NOW"]))
        if series.periods
    ]
    return "\n\n".join(tables) or "Nothing has happened yet. Run `ledger init`."


VIEW = View(
    "Prompts, tool calls, tokens and facts by day, week or month",
    load,
    render,
    items=lambda activity: (
        Item(day(p.start), f"{counted(p.prompts, 'prompt')}, {counted(p.tool_calls, 'tool call')}")
        for p in activity.work.periods
    ),
    takes=("agent", "since", "until", "limit"),
)
