"""What a hook was told, in one vocabulary, and all that differs from host to host."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from ledger.errors import InvalidInputError
from ledger.schemas.conversations import Role
from ledger.sources.decoding import ANYTHING, UNREADABLE, decode, text_of
from ledger.sources.rewinds import Rewind
from ledger.sources.speakers import Speech
from ledger.sources.tools import Result

T = TypeVar("T")

AGENTS = (
    *("claude-code", "cline", "codex", "copilot", "cursor"),
    *("gemini", "hermes", "opencode", "pi", "qwen"),
)
GIT = "git"
TIMEOUT_SECONDS = 10
"""What a host is told to allow. The hook's own deadline is well inside it."""

_WIDE_SIGNS = str.maketrans("<>", "\uff1c\uff1e")
_WIDE_SIGNS_NOTE = "Type \uff1c and \uff1e as the ASCII less-than and greater-than signs."

Json = dict[str, Any]
Stage = Literal[
    "start", "subagent", "prompt", "before_tool", "after_tool", "reply", "compacting", "end"
]


class HookEvent(Struct, kw_only=True):
    """One call of a hook. `turn` is the host's id for the turn, if it has one.

    `context` names the agent's context window, for a host that reports no compaction. A start that
    is `resumed` goes on with this session's context, and one that is `forked` with another's.
    A `personal` chat, as through a messenger, has nothing to do with the agent's folder.
    `batch` has the other calls of a tool that made several at once.
    """

    name: str
    session: str
    cwd: str | None = None
    personal: bool = False
    parent: str | None = None
    model: str | None = None
    transcript: str | None = None
    turn: str | None = None
    context: str | None = None
    compacted: bool = False
    resumed: bool = False
    forked: bool = False
    rewinds: list[Rewind] = []
    role: Role = "user"
    text: str = ""
    scripted: bool = False
    tool: str | None = None
    arguments: Any = None
    call_id: str | None = None
    result: Result | None = None
    batch: "list[HookEvent]" = []

    def hear(self, speech: Speech) -> None:
        self.role, self.text, self.scripted = speech.role, speech.text, speech.scripted


class Hook(Struct, frozen=True):
    """`speaks`: the answer can carry text for the model. `silence` is the answer with none.

    The agent does not wait for a hook that `is_async`, and hears its answer when that is ready.
    """

    stage: Stage
    speaks: bool = False
    matcher: str | None = None
    timeout_seconds: int = TIMEOUT_SECONDS
    silence: Json = {}
    is_async: bool = False


class Sample(Struct, frozen=True):
    """A short conversation to try hooks with: a prompt, a command that succeeds, and a reply."""

    session: str
    cwd: str
    prompt: str
    command: str
    reply: str


class McpConfig(Struct, frozen=True):
    """Where a host lists MCP servers: under `key` in a `file`, which is in the host's folder.

    One that starts with `~/` is in the user's home, unless the folder was moved. `options` and
    `arguments` are added to our entry.
    """

    file: str
    key: str = "mcpServers"
    options: Json = {}
    arguments: tuple[str, ...] = ()


class Host(Struct, frozen=True, kw_only=True):
    """`folder` is in the user's home. `variable`, perhaps with a `/subfolder`, moves it from there,
    and `home_variable` names another home for it. Our hooks go in its `file`, and the skill in its
    `skills`. A host with none reads the folder that many share, `~/.agents/skills`.

    Answers and settings are nested like Claude Code's, unless the host takes text in a `flat_key`
    or words its answers in `speak`. With `trusts_by_position`, a hook that moves in its list stops.
    """

    name: str
    hooks: dict[str, Hook]
    read: Callable[[bytes], HookEvent]
    sample: Callable[[Sample], dict[str, Json]]
    folder: str
    file: str
    project_file: str | None = None
    mcp: McpConfig
    skills: str | None = None
    variable: str | None = None
    home_variable: str | None = None
    flat_key: str | None = None
    speak: Callable[[HookEvent, str], Json] | None = None
    trusts_by_position: bool = False
    timeout_units_per_second: int = 1
    preamble: Json = {}
    allows_comments: bool = False
    next_step: str = ""

    def has(self, stage: Stage) -> bool:
        return any(hook.stage == stage for hook in self.hooks.values())

    def payloads(self, said: Sample) -> dict[str, Json]:
        """What the host would send in that conversation, by event and in order."""
        common = {"session_id": said.session, "cwd": said.cwd}
        events = self.sample(said).items()
        return {e: common | {"hook_event_name": e} | rest for e, rest in events if e in self.hooks}

    def answer(self, hook_event: HookEvent, text: str) -> Json:
        """It never holds a decision."""
        if not text:
            return (
                dict(self.hooks[hook_event.name].silence) if hook_event.name in self.hooks else {}
            )
        if self.speak:
            return self.speak(hook_event, text)
        if self.flat_key:
            return {self.flat_key: text}
        return nested_answer(hook_event.name, additionalContext=text)

    def entry(self, command: str, hook: Hook) -> Json:
        """How the settings file lists a command."""
        timeout = hook.timeout_seconds * self.timeout_units_per_second
        handler: Json = {"command": command, "timeout": timeout}
        if hook.is_async:
            handler["async"] = True
        if self.flat_key:
            return handler
        matcher = {"matcher": hook.matcher} if hook.matcher else {}
        return {**matcher, "hooks": [{"type": "command", **handler}]}


def nested_answer(event: str, **fields: Any) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def unescapable_answer(hook_event: HookEvent, text: str) -> Json:
    """For a host that would turn `2>&1` into `2&gt;&1`."""
    opening, *lines, closing = text.split("\n")
    if (wide := [line.translate(_WIDE_SIGNS) for line in lines]) != lines:
        text = "\n".join([opening, *wide, _WIDE_SIGNS_NOTE, closing])
    return nested_answer(hook_event.name, additionalContext=text)


def find_host(name: str) -> Host:
    """Return the `HOST` of that agent, or raise `InvalidInputError`."""
    if name not in AGENTS:
        raise InvalidInputError(
            f"There are no hooks for {name!r}.", f"Choose from {', '.join((*AGENTS, GIT))}."
        )
    host: Host = import_module(f"ledger.agents.hosts.{name.replace('-', '_')}").HOST
    return host


def parse(payload: bytes, kind: type[T]) -> T:
    """Decode a hook's JSON input as `kind`, or raise `InvalidInputError`."""
    try:
        return msgspec.convert(decode(payload, ANYTHING), kind)
    except UNREADABLE as error:
        reason = error if payload.strip() else "it is empty"
        raise InvalidInputError(f"The hook's input cannot be read: {reason}.") from error


def output_of(response: Any, *fields: str) -> str:
    """A tool's response as text: these fields if it has them, else all of it."""
    if isinstance(response, dict) and not response.keys().isdisjoint(fields):
        return "\n".join(filter(None, (text_of(response.get(name)) for name in fields)))
    return text_of(response) or (msgspec.json.encode(response).decode() if response else "")
