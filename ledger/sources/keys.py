"""Event keys: the same for the same thing, whichever file, hook or machine saw it."""

from collections import Counter
from hashlib import blake2b

from ledger.schemas.conversations import MessageRecorded, ToolCalled

_MIN_RANDOM_ID_CHARS = 20


def digest(*parts: object) -> str:
    """Return a stable 24-digit hex hash of the parts."""
    text = "\0".join(map(str, parts))
    return blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()


def is_random(source_id: str) -> bool:
    """Whether an id is unique everywhere. Some providers count instead: `functions.bash:0`."""
    return len(source_id) >= _MIN_RANDOM_ID_CHARS and ":" not in source_id


def session_key(source: str, session: str) -> str:
    """Return the key of a session's event, which is the same on every import."""
    return f"{source}:s:{session}"


def message_key(source: str, session: str, source_id: str) -> str:
    """Return the event key of a message, from its id in the source."""
    return f"{source}:m:{_scoped(session, source_id)}"


def call_key(source: str, session: str, source_id: str) -> str:
    """Return the event key of a tool call, from its id in the source."""
    return f"{source}:t:{_scoped(session, source_id)}"


def captured_call_key(agent: str, session: str, call_id: str | None) -> str | None:
    """The key of a call that a hook captured, where its id alone decides it."""
    if not (call_id and is_random(call_id)):
        return None
    if agent == "hermes":  # Its reader knows calls by their target, whatever their ids.
        return f"hook:{agent}:{digest(session, call_id)}"
    return call_key(agent, session, call_id)


def usage_key(source: str, session: str, source_id: str = "total") -> str:
    """Return the event key of a token count: one reply's, or the session's total."""
    return f"{source}:u:{_scoped(session, source_id)}"


def text_key(source: str, session: str, role: str, text: str, nth: int = 0) -> str:
    """For a message with no id: `nth` counts the session's earlier ones with this role and text."""
    return f"{source}:m:{digest(session, role, text.strip(), nth)}"


def target_key(source: str, session: str, tool: str, target: str, nth: int = 0) -> str:
    """For a call with no id: `nth` counts the session's earlier ones with this tool and target."""
    return f"{source}:t:{digest(session, tool, target, nth)}"


def words_key(turn: MessageRecorded | ToolCalled) -> str:
    """For what a turn says, whichever key it has. An erasure knows a captured turn again by it."""
    says = turn.text if isinstance(turn, MessageRecorded) else turn.target or turn.tool
    return f"words:{digest(turn.session, says.strip())}"


def input_key(name: str) -> str:
    """An erasure knows a file's name again by it."""
    return f"input:{name}"


class Occurrences(Counter[tuple[str, str]]):
    """Supplies `nth`."""

    def next(self, kind: str, text: str) -> int:
        self[kind, text] += 1
        return self[kind, text] - 1


def _scoped(session: str, source_id: str) -> str:
    # A fork copies records into a new session, so the session stays out wherever it can.
    return source_id if is_random(source_id) else digest(session, source_id)
