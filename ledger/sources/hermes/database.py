"""Hermes's `state.db`."""

from collections.abc import Iterator

from ledger.sources.hermes.reader import HermesMessage, HermesSession, HermesUsage, read_session
from ledger.sources.inputs import Input
from ledger.sources.records import Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.sqlite import has_tables, select, snapshot

_USAGE = "session_model_usage"


def claims(sample: Sample) -> bool:
    messages = {"id", "session_id", "role", "content"}
    return has_tables(sample, sessions={"id", "started_at"}, messages=messages)


def read(input: Input) -> Iterator[Record]:
    problems: list[Problem] = []
    with snapshot(input, problems) as db:
        found = select(db, HermesSession, "sessions", "ORDER BY started_at, id", (), problems)
        sessions = list(found)
        parents = {session.parent_session_id for session in sessions if not session.is_subagent}
        histories: dict[str | None, list[int]] = {}
        for session in sessions:
            # A continuation or a branch opens with copies of its parent's rows.
            history = histories.get(session.parent_session_id, [])[:]
            if session.is_subagent:
                history = []
            if session.id in parents:
                histories[session.id] = history
            clause, id = "WHERE session_id = ?", (session.id,)
            rows = select(db, HermesMessage, "messages", f"{clause} ORDER BY id", id, problems)
            usage = select(db, HermesUsage, _USAGE, clause, id, problems)
            yield from read_session(input, session, enumerate(rows, 1), history, usage)
    yield from problems
