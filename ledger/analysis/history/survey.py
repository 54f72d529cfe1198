"""Shows each rule the sessions that it has not seen, and remembers what it noticed in the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any

from msgspec import Struct

from ledger.analysis.cache import analysis_cache
from ledger.analysis.protocol import Context, HistoryRule
from ledger.analysis.session_turns import SessionTurns
from ledger.projectors.engine.reader import Reading
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, ToolCalled
from ledger.sources.records import Turn
from ledger.store import Store

BATCH_EVENTS = 20_000
"""About this many are in memory at once."""

_HEADS = """
    SELECT id, source, parent, cwd, branch, contributed, events, stamp::VARCHAR AS stamp
    FROM (
        SELECT id, min(COLUMNS(['source', 'parent', 'cwd', 'branch'])),
               bool_and(contributed) AS contributed
        FROM session_heads WHERE repo IS NOT DISTINCT FROM $repo GROUP BY id
    ) JOIN (
        SELECT session AS id, count(*) AS events, sum(hash(writer, seq)) AS stamp,
               min(clock) AS recorded
        FROM (
            SELECT session, writer, seq, clock FROM history.session_recorded
            UNION ALL SELECT session, writer, seq, clock FROM history.message_recorded
            UNION ALL SELECT session, writer, seq, clock FROM history.tool_called
            UNION ALL SELECT session, writer, seq, clock FROM history.tokens_used
        ) ANTI JOIN hidden USING (writer, seq)
        GROUP BY session
    ) USING (id)
    ORDER BY recorded, id
"""
# After the first two, the columns are the events' fields in order.
_CALLS = """
    SELECT ref, time, session_id, tool, action, outcome, target, '' AS input,
           if(outcome = 'ok' AND action <> 'run', '', output), output_chars, exit_code, duration_ms,
           cwd, line
    FROM tool_calls WHERE session_id IN (SELECT unnest($ids))
"""
_MESSAGES = """
    SELECT ref, time, session_id, role, text[:12000], line
    FROM messages WHERE session_id IN (SELECT unnest($ids))
"""
# Cached input is left out: it is the same context over again, and would swamp the rest.
_REPLIES = """
    SELECT session_id, line, input_tokens + output_tokens + cache_write_tokens
    FROM token_usage WHERE session_id IN (SELECT unnest($ids)) AND line IS NOT NULL ORDER BY ALL
"""


class SessionStamp(Struct, frozen=True):
    """A session. Its `stamp` changes whenever one of its events comes, or ceases to count."""

    id: str
    source: str
    parent: str | None
    cwd: str | None
    branch: str | None
    contributed: bool
    events: int
    stamp: str


def read_heads(reading: Reading, repo: str | None) -> list[SessionStamp]:
    """In the order of the log, so that the events of neighbours lie together."""
    return [SessionStamp(*row) for row in reading.execute(_HEADS, repo=repo)]


def survey(
    context: Context, heads: Sequence[SessionStamp], rules: Sequence[HistoryRule[Any]]
) -> dict[HistoryRule[Any], list[Any]]:
    """What each rule notices in these sessions, in the order of their ids."""
    cache = analysis_cache(context.store.home, "history", context.repo)
    stamps = {
        rule: {h.id: h.stamp for h in heads if rule.reads_contributed or not h.contributed}
        for rule in rules
    }
    notes: dict[HistoryRule[Any], dict[str, list[Any]]] = {}
    outdated = []
    for rule in rules:
        kind = dict[str, tuple[str, list[rule.kind]]]  # type: ignore[name-defined]
        kept = cache.get(_name(rule), kind) or {}
        notes[rule] = {id: seen for id, (at, seen) in kept.items() if stamps[rule].get(id) == at}
        if not len(kept) == len(notes[rule]) == len(stamps[rule]):
            outdated.append(rule)
    unseen = {id for rule in outdated for id in stamps[rule].keys() - notes[rule].keys()}
    for session in _sessions(context.store, [head for head in heads if head.id in unseen]):
        for rule in outdated:
            if session.id in stamps[rule]:
                notes[rule][session.id] = list(rule.notice(session))
    for rule in outdated:
        cache.put(_name(rule), {id: (stamps[rule][id], seen) for id, seen in notes[rule].items()})
    return {
        rule: [note for _, seen in sorted(notes[rule].items()) for note in seen] for rule in rules
    }


def _name(rule: HistoryRule[Any]) -> str:
    return f"{rule.notice.__module__}.{rule.notice.__name__}"


def _sessions(store: Store, heads: Sequence[SessionStamp]) -> Iterator[SessionTurns]:
    for batch in _batches(heads):
        with store.read() as reading:
            ids = [head.id for head in batch]
            turns = _turns(reading, ids)
            replies = defaultdict(list)
            for id, line, tokens in reading.execute(_REPLIES, ids=ids):
                replies[id].append((line, tokens))
        for head in batch:
            record = SessionRecorded(
                head.id, head.source, parent=head.parent, cwd=head.cwd, branch=head.branch
            )
            yield SessionTurns(record, turns.pop(head.id, []), replies[head.id])


def _batches(heads: Sequence[SessionStamp]) -> list[list[SessionStamp]]:
    batches = defaultdict(list)
    events = 0
    for head in heads:
        batches[events // BATCH_EVENTS].append(head)
        events += head.events
    return list(batches.values())


def _turns(reading: Reading, ids: list[str]) -> dict[str, list[Turn]]:
    turns: dict[str, list[Turn]] = defaultdict(list)
    for kind, query in ((MessageRecorded, _MESSAGES), (ToolCalled, _CALLS)):
        for row in reading.execute(query, ids=ids):
            time = row[1] and row[1].replace(tzinfo=UTC)
            turns[row[2]].append(kind(*row[2:], key=row[0], time=time))
    return turns
