"""What stored sessions show about their folders, so that evidence outlasts one import."""

from collections import defaultdict

from ledger.projectors.engine.reader import Reading
from ledger.schemas.conversations import SessionRecorded, ToolCalled
from ledger.sources.records import Conversation, Turn
from ledger.sources.repos.clues import Clues, find_clues

SESSIONS_PER_FOLDER = 20

_HEADS = """
    FROM live.session_recorded
    WHERE cwd IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY cwd ORDER BY time DESC, session) <= $most
"""
_CALLS = """
    SELECT session, tool, action, outcome, target, if(action = 'run', output, ''), cwd
    FROM live.tool_called
    WHERE session IN (SELECT unnest($sessions::VARCHAR[]))
      AND (action IN ('read', 'edit')
           OR action = 'run' AND regexp_matches(target, '\\b(git|gh|cd|pushd|Set-Location)\\b'))
    ORDER BY line, clock, seq
"""


def stored_clues(reading: Reading) -> list[Clues]:
    """The clues of each folder's latest sessions."""
    heads = reading.fetch(SessionRecorded, _HEADS, most=SESSIONS_PER_FOLDER)
    calls: dict[str, list[Turn]] = defaultdict(list)
    rows = reading.execute(_CALLS, sessions=[head.session for head in heads])
    for session, tool, action, outcome, target, output, cwd in rows:
        call = ToolCalled(session, tool, action, outcome, target, output=output, cwd=cwd)
        calls[session].append(call)
    return [find_clues(Conversation(head, calls[head.session])) for head in heads]
