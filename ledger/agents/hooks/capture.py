"""Recording a turn from a hook's payload, so that it counts once when its transcript is read too.

A call whose id is unique gets the key that a reader would give it, at a lower revision. Any other
turn gets a key that starts with `hook:`, and `conversations.sql` hides it behind its twin.
"""

from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from ledger.agents.hosts.protocol import Notice, Stage
from ledger.log.format import seal
from ledger.schemas.base import Event
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, ToolCalled
from ledger.sources import keys
from ledger.sources.keys import captured_call_key
from ledger.sources.long_messages import in_parts
from ledger.sources.records import Turn
from ledger.sources.text import clean
from ledger.sources.tools import Call, tool_called
from ledger.store import Store, backlog
from ledger.store.erasures import is_erased
from ledger.store.state_files import Tray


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


SESSIONS = Tray("sessions", SessionState)


def turn_of(agent: str, stage: Stage, notice: Notice) -> Turn | None:
    now = datetime.now(UTC)
    if stage == "after_tool" and notice.tool:
        return _call(agent, notice, now)
    if stage in ("prompt", "reply") and (text := clean(notice.text)):
        role = notice.role if stage == "prompt" else "assistant"
        return MessageRecorded(
            key=_own_key(agent, notice, now, role, text),
            time=now,
            session=notice.session,
            role=role,
            text=text,
            scripted=notice.scripted,
        )
    return None


def capture(store: Store, agent: str, notice: Notice, turn: Turn, state: SessionState) -> None:
    """Append a turn. If the log cannot take it now, it is set aside and the error is raised."""
    state.last_turn = turn.key
    if is_erased(store.home, agent, notice.session, notice.parent):
        return
    events: list[Event] = [*in_parts(turn)] if isinstance(turn, MessageRecorded) else [turn]
    # Again with each prompt, in case the first was rolled back.
    if not state.recorded or (isinstance(turn, MessageRecorded) and turn.role == "user"):
        head = SessionRecorded(
            key=keys.session_key(agent, notice.session),
            time=turn.time,
            session=notice.session,
            source=agent,
            model=notice.model,
            parent=notice.parent,
            cwd=notice.cwd,
            repo=state.repo,
        )
        events.insert(0, head)
    batch = seal(events)[1]
    try:
        store.log.append_sealed(batch)
    except Exception:
        backlog.set_aside(store.home, batch)
        raise
    state.recorded = True


def _call(agent: str, notice: Notice, now: datetime) -> ToolCalled:
    call_id, tool = notice.call_id, notice.tool or "unknown"
    key = captured_call_key(agent, notice.session, call_id) or _own_key(
        agent, notice, now, call_id, tool, notice.arguments, notice.result
    )
    call = Call(key, tool, notice.arguments, now, notice.cwd, source_id=call_id)
    return replace(tool_called(notice.session, call, notice.result), revision=0)


def _own_key(agent: str, notice: Notice, now: datetime, *content: object) -> str:
    """With the host's id for the turn, a hook that is installed twice still records it once."""
    return f"hook:{agent}:{keys.digest(notice.session, notice.turn or now, *content)}"
