"""Turns conversations into the rows of the edit index."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.msgpack import encode
from msgspec.structs import replace

from ledger.projectors.edits import changes
from ledger.projectors.edits.changes import FileChange
from ledger.projectors.edits.index import (
    ACTIONS,
    EDITS,
    SAMPLES,
    Call,
    CallKind,
    digests,
    name_of,
)
from ledger.projectors.edits.motives import Motives, Turn
from ledger.projectors.edits.resumption import Mark, next_mark
from ledger.projectors.engine.lookups import LookupTable

if TYPE_CHECKING:
    from ledger.projectors.engine.reader import Reading

SAMPLED_LINES = 6
MAX_ACTION_CHARS = 12_000
UNFINISHED_SECONDS = 3600
"""How long a subagent that never reported back is taken to have worked."""

Rows = dict[LookupTable, list[tuple[object, ...]]]

_BEFORE_ALL = -1e11
_COMMITS = r"\b(?:git\b[^\n|;&]* (?:commit|cherry-pick)|gh pr create|jj (?:commit|describe))\b"
_ONLY_LOOKS = (
    r"(?i)^(?:\w+ )?(?:review|explore|find|search|check|analy[sz]e|investigate|audit|examine)\b"
    r'|"subagent_type": ?"(?:explore|plan|[^"]*review[^"]*)"'
)
"""In a subagent's title or type."""
_WRITES = (
    r"\b(?:sed|perl|ruby) [^\n|;&]*-\w*i|<<|[^\d&=>-]>>? *[\w.\"'$~/][^\s&|;]*\.\w"
    r"|\b(?:mv|cp|tee|patch) |\bgit (?:apply|mv)|\b(?:python3?|node) -[ce]"
    r"|--(?:write|fix|update)|\b(?:fmt|format|gofmt)\b"
    r"|\b(?:install|add|tidy|lock|sync|upgrade|update|get|init|create|new|\w*gen\w*|\w*migrat\w+)\b"
)
_TURNS = """
    WITH chosen AS (
        SELECT unnest($sessions::VARCHAR[]) AS session_id,
               unnest($conversations::VARCHAR[]) AS conversation, unnest($times::DOUBLE[]) AS since
    ), turns AS (
        SELECT session_id, id, ref, role AS kind, text[:20000] AS text, '' AS tool, '' AS input,
               '' AS output, 'ok' AS outcome, time, 0 AS duration_ms, line
        FROM messages SEMI JOIN chosen USING (session_id)
        WHERE coalesce(time, make_timestamp(0)) >= make_timestamp($earliest) AND role <> 'other'
        UNION ALL
        SELECT session_id, id, ref, if(tool = 'ExitPlanMode', 'plan', action), target, tool, input,
               if(action = 'delegate' OR contains(target, 'commit'), output[:$chars], ''), outcome,
               time, duration_ms, line
        FROM tool_calls SEMI JOIN chosen USING (session_id)
        WHERE coalesce(time, make_timestamp(0)) >= make_timestamp($earliest)
          AND (action IN ('edit', 'run', 'delegate') OR tool = 'ExitPlanMode')
          AND outcome <> 'declined'
    )
    SELECT conversation, session_id, id, ref, kind, text, tool, input, output, outcome,
           coalesce(epoch(time), 0) AS began, began + coalesce(duration_ms, 0) / 1000
    FROM turns JOIN chosen USING (session_id)
    WHERE began >= since
    ORDER BY session_id, began, line, kind <> 'assistant', id
"""


def rows_of(
    reading: "Reading", members: dict[str, str], marks: dict[str, Mark]
) -> tuple[Rows, dict[str, Mark]]:
    """The rows that follow the `marks`, and the next marks, which have yet to get their digests.

    `members` gives the conversation of each session that is to be indexed.
    """
    sessions: dict[str, dict[str, list[Turn]]] = defaultdict(lambda: defaultdict(list))
    starts = [(marks.get(id, Mark()), session == id) for session, id in members.items()]
    times = [mark.since if is_lead else mark.until for mark, is_lead in starts]
    lists = {"sessions": [*members], "conversations": [*members.values()], "times": times}
    earliest = max(min(times, default=0) - 1, _BEFORE_ALL)  # It only lets the scan skip rows.
    for row in reading.execute(
        _TURNS, chars=MAX_ACTION_CHARS, earliest=int(earliest * 1e6), **lists
    ):
        turn = Turn(*row)
        if turn.kind == "plan":
            turn = replace(turn, text=str(changes.arguments_of(turn.input).get("plan", "")))
        sessions[turn.conversation][turn.session].append(turn)
    rows: Rows = {EDITS: [], SAMPLES: [], ACTIONS: []}
    following: dict[str, Mark] = {}
    for id, turns in sessions.items():
        mark = marks.get(id, Mark())
        calls = sorted(_calls(id, turns, mark.until), key=lambda pair: pair[0].time)
        if later := next_mark(mark, turns.get(id, []), [call for call, _ in calls]):
            following[id] = later
        for number, (call, done) in enumerate(calls, mark.count):
            if isinstance(done, str):
                rows[ACTIONS].append((id, number, call.time, encode(call), done))
            else:
                rows[EDITS].append((id, number, name_of(done.path), encode(call), encode(done)))
                rows[SAMPLES] += [(it, id, number) for it in digests(done.added)[:SAMPLED_LINES]]
    return rows, following


def _calls(
    id: str, sessions: dict[str, list[Turn]], start: float
) -> Iterator[tuple[Call, FileChange | str]]:
    lead = sessions.get(id, [])
    lead_times, lead_motives = [turn.time for turn in lead], Motives(lead)
    subagents_began = [turns[0].time for session, turns in sessions.items() if session != id]
    for session, turns in sessions.items():
        motives = lead_motives if session == id else Motives(turns)
        # A subagent works on what the person asked of its parent.
        sent = bisect(lead_times, turns[0].time) if session != id else 0
        inherited = lead_motives.request(sent - 1) if sent else None
        for index, turn in enumerate(turns):
            if turn.time < start:
                continue
            is_open = turn.kind == "delegate" and turn.ended - turn.time < 2
            ended = turn.time + UNFINISHED_SECONDS if is_open else turn.ended
            if turn.kind == "delegate" and any(turn.time <= t <= ended for t in subagents_began):
                continue
            request = inherited or motives.request(index)
            for kind, done, code in _effects(turn):
                call = Call(kind, id, session, turn.event, turn.ref, turn.time, ended, request)
                if isinstance(done, FileChange):
                    reason, is_specific = motives.reason(index, name_of(done.path), code)
                    call = replace(call, reason=reason, is_specific=is_specific)
                yield call, done


def _effects(turn: Turn) -> Iterator[tuple[CallKind, FileChange | str, str]]:
    """What a call changed, or else its text; and the code that it touched."""
    if turn.kind == "edit" and turn.outcome in ("ok", "pending"):
        for change in changes.of_edit(turn.text, changes.arguments_of(turn.input)):
            yield "edit", change, turn.input.replace("\\n", " ").replace("\\t", " ")
        if "…" in turn.input:  # An early release kept only the start of each edit.
            yield "script", turn.text, ""
    elif turn.kind == "delegate" and not re.search(_ONLY_LOOKS, f"{turn.text}\n{turn.input}"):
        yield "delegation", f"{turn.text}\n{turn.input[:MAX_ACTION_CHARS]}\n{turn.output}", ""
    elif turn.kind == "run":
        # A long command is cut in `target`, and whole in `input`.
        whole = changes.arguments_of(turn.input) if "\n…\n" in turn.text else {}
        command = str(whole.get("command") or whole.get("cmd") or turn.text)
        written = list(changes.of_command(command))
        yield from (("edit", change, command) for change in written)
        if re.search(_COMMITS, command):
            made = "\n".join(re.findall(r"(?m)^\[[^\]\n]+ [0-9a-f]{7,}\] .*", turn.output))
            if made or turn.outcome != "failed":
                yield "commit", f"{command[-MAX_ACTION_CHARS:]}\n{made}", ""
        elif not written and re.search(_WRITES, re.sub(r"\bgit add\b[^;&\n]*", "", command)):
            yield "script", command[:MAX_ACTION_CHARS], ""
