"""Recording a turn from a hook's payload, so that it counts once when its transcript is read too.

A call whose id is unique gets the key that a reader would give it, at a lower revision. Any other
turn gets a key that starts with `hook:`, and `conversations.sql` hides it behind its twin.
"""

from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ledger.agents.hosts.protocol import HookEvent, Stage
from ledger.log.format import seal
from ledger.schemas.base import Event
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, ToolCalled
from ledger.sources import keys
from ledger.sources.keys import captured_call_key
from ledger.sources.long_messages import split_long_message
from ledger.sources.records import Turn
from ledger.sources.repos.checkouts import current_branch
from ledger.sources.text import clean
from ledger.sources.tools import Call, tool_called
from ledger.store import Store, backlog
from ledger.store.log_index import is_erased
from ledger.store.state_files import SessionValue


class SessionState(Struct):
    """What one hook knows that the next should. Losing it costs at most a repeated brief.

    `briefed` has the ids of the brief's lines that the context holds, if it has been offered one.
    """

    repo: str | None = None
    personal: bool = False
    recorded: bool = False
    owed_brief: bool = False
    compacted: bool = False
    context: str | None = None
    briefed: list[str] | None = None
    last_turn: str | None = None


SESSIONS = SessionValue("state", SessionState)


def turn_of(agent: str, stage: Stage, hook_event: HookEvent) -> Turn | None:
    now = datetime.now(UTC)
    if stage == "after_tool" and hook_event.tool:
        return _call(agent, hook_event, now)
    if stage in ("prompt", "reply") and (text := clean(hook_event.text)):
        role = hook_event.role if stage == "prompt" else "assistant"
        return MessageRecorded(
            key=_own_key(agent, hook_event, now, role, text),
            time=now,
            session=hook_event.session,
            role=role,
            text=text,
            scripted=hook_event.scripted,
        )
    return None


def capture(
    store: Store, agent: str, hook_event: HookEvent, turn: Turn, state: SessionState
) -> None:
    """Append a turn. If the log cannot take it now, it is set aside and the error is raised."""
    state.last_turn = turn.key
    if is_erased(store.home, agent, hook_event.session, hook_event.parent):
        return
    events: list[Event] = (
        [*split_long_message(turn)] if isinstance(turn, MessageRecorded) else [turn]
    )
    # Again with each prompt, in case the first was rolled back.
    if not state.recorded or (isinstance(turn, MessageRecorded) and turn.role == "user"):
        head = SessionRecorded(
            key=keys.session_key(agent, hook_event.session),
            time=turn.time,
            session=hook_event.session,
            source=agent,
            model=hook_event.model,
            parent=hook_event.parent,
            cwd=hook_event.cwd,
            branch=current_branch(Path(hook_event.cwd)) if hook_event.cwd else None,
            repo=state.repo,
        )
        events.insert(0, head)
    batch = seal(events)[1]
    try:
        store.log.append_sealed(batch)
    except Exception:
        backlog.save_pending(store.home, batch)
        raise
    state.recorded = True


def _call(agent: str, hook_event: HookEvent, now: datetime) -> ToolCalled:
    call_id, tool = hook_event.call_id, hook_event.tool or "unknown"
    key = captured_call_key(agent, hook_event.session, call_id) or _own_key(
        agent, hook_event, now, call_id, tool, hook_event.arguments, hook_event.result
    )
    call = Call(key, tool, hook_event.arguments, now, hook_event.cwd, source_id=call_id)
    return replace(tool_called(hook_event.session, call, hook_event.result), revision=0)


def _own_key(agent: str, hook_event: HookEvent, now: datetime, *content: object) -> str:
    """With the host's id for the turn, a hook that is installed twice still records it once."""
    return f"hook:{agent}:{keys.digest(hook_event.session, hook_event.turn or now, *content)}"
