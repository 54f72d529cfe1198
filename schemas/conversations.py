"""What was said and done in conversations with agents."""

from typing import Annotated, Literal

from msgspec import Meta

from ledger.schemas.base import Count, Event, Text

Role = Literal["user", "assistant", "delegator", "other", "contributor"]
"""`user` is only what the owner typed; `delegator` is an agent briefing its subagent. A
`contributor` stands in the user's place in a session that a repository carries."""

PEOPLE = ("user", "contributor")
"""The roles of whoever led a conversation."""

SUMMARY = "summary"
"""The `name` of the `other` who wrote a host's summary of the conversation so far."""

PLAN_HANDOVER = "Implement the following plan:"
"""How a message opens in which Claude Code hands an approved plan to a fresh context."""

Action = Literal["run", "read", "edit", "search", "fetch", "delegate", "other"]
"""What a tool does, whatever its host calls it."""

Outcome = Literal["ok", "failed", "declined", "cancelled", "pending"]
"""`declined`: a person or policy refused it. `cancelled`: interrupted, or a sibling failed."""

ExitCode = Annotated[int, Meta(ge=-(2**32), le=2**32)]
"""Windows has 32 bits for one, and hosts report a signal as a negative number."""


class SessionRecorded(Event, frozen=True, tag="session.recorded"):
    """One conversation. `source` names the agent or product, and `path` the file it came from.

    `unreadable_calls` counts the calls that the reader could not make out. `root` is the top of
    the checkout that it worked in, if that is not `cwd`. One that is `contributed` came with a
    repository, so anyone who can push there may have written it.
    """

    session: Text
    source: Text
    path: str | None = None
    title: str | None = None
    model: str | None = None
    parent: str | None = None
    cwd: str | None = None
    branch: str | None = None
    remote: str | None = None
    repo: str | None = None
    unreadable_calls: Count = 0
    root: str | None = None
    contributed: bool = False


class MessageRecorded(Event, frozen=True, tag="message.recorded"):
    """One turn of text. `line` is its line in the source file, or its place in the conversation.

    A `scripted` prompt reached the agent through a program, so no person need have typed it. A
    `withdrawn` turn was taken back, as by a rewind: it stays on record, and teaches nothing.
    """

    session: Text
    role: Role
    text: Text
    line: Count | None = None
    source_id: str | None = None
    name: str | None = None
    scripted: bool = False
    withdrawn: bool = False


class ToolCalled(Event, frozen=True, tag="tool.called"):
    """A tool call with its result. Once the result arrives, a higher revision carries it.

    `target` is the command, path, pattern or URL, and `input` the other arguments as JSON.
    `output` is cut to a bound; `output_chars` is its length before that. With `own_output`, the
    call asked ledger itself, or read back its answer: that is not stored, and teaches nothing.
    """

    session: Text
    tool: Text
    action: Action
    outcome: Outcome
    target: str = ""
    input: str = ""
    output: str = ""
    output_chars: Count = 0
    exit_code: ExitCode | None = None
    duration_ms: Count | None = None
    cwd: str | None = None
    line: Count | None = None
    source_id: str | None = None
    withdrawn: bool = False
    own_output: bool = False


class TokensUsed(Event, frozen=True, tag="tokens.used"):
    """The tokens of one reply, or of a whole session where the source keeps only totals.

    The four counts do not overlap: `input_tokens` leaves out what was cached.
    """

    session: Text
    model: str | None = None
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    line: Count | None = None
