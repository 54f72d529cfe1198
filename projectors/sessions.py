"""The recorded conversations."""

from datetime import datetime

from msgspec import Struct, structs

from ledger.projectors.engine.reader import Reading
from ledger.projectors.engine.view import Item, Selection, View
from ledger.text.formats import counted, minute, one_line, short, table

TITLE_CHARS = 80


class Session(Struct, frozen=True):
    id: str
    source: str
    repo: str | None
    title: str
    parent: str | None
    branch: str | None
    started: datetime | None
    ended: datetime | None
    prompts: int
    messages: int
    tool_calls: int
    failed_calls: int
    output_tokens: int


def load(reading: Reading, selection: Selection) -> list[Session]:
    return reading.fetch(
        Session,
        r"""
        WITH editing AS (
            -- A patch names its first file as the target, and the others in its text.
            SELECT unnest([session_id, parent]) AS id
            FROM tool_calls JOIN session_heads ON session_heads.id = session_id,
                 unnest(
                     [target] || regexp_extract_all(input, '\*\*\* \w+ File: ([^\\"]+)', 1)
                 ) AS edited(path)
            WHERE $file IS NOT NULL AND action = 'edit' AND outcome = 'ok'
              AND contains('/' || replace(edited.path, '\', '/') || '/', '/' || $file || '/')
        ), chosen AS (
            FROM sessions
            WHERE ($repo IS NULL OR repo = $repo) AND NOT ($only_global AND repo IS NOT NULL)
              AND source = coalesce($agent, source)
              AND ($file IS NULL OR id IN (FROM editing))
              AND ($branch IS NULL OR id IN (
                  SELECT session_id FROM session_branches WHERE branch = $branch
              ))
              AND ($since IS NULL OR ended >= $since) AND ($until IS NULL OR started <= $until)
            ORDER BY ended DESC, id
            LIMIT $limit
        ), openings AS (
            SELECT session_id AS id, arg_min(text, (line, time, ref))[:200] AS opening
            FROM messages
            WHERE role IN ('user', 'delegator') AND session_id IN (SELECT id FROM chosen)
            GROUP BY session_id
        )
        SELECT chosen.* REPLACE (coalesce(title, opening, '') AS title)
        FROM chosen LEFT JOIN openings USING (id)
        ORDER BY ended DESC, id
        """,
        **structs.asdict(selection),
    )


def render(sessions: list[Session]) -> str:
    if not sessions:
        return "No sessions. Try fewer filters, or run `ledger init`, or `ledger ingest PATH`."
    return table(
        ["ID", "ENDED (UTC)", "SOURCE", "PROMPTS", "CALLS", "BRANCH", "ABOUT"],
        (
            [short(s.id), minute(s.ended), s.source, s.prompts, s.tool_calls, s.branch, _about(s)]
            for s in sessions
        ),
    )


def _about(session: Session) -> str:
    return one_line(session.title, TITLE_CHARS)


VIEW = View(
    "The recorded conversations, latest first",
    load,
    render,
    items=lambda sessions: (
        Item(s.id, _about(s), counted(s.messages + s.tool_calls, "turn")) for s in sessions
    ),
    takes=("agent", "branch", "file", "since", "until", "limit"),
)
