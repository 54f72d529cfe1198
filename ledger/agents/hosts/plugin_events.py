"""What our plugins in `plugins/` send, for hosts that run JavaScript in place of commands.

An installed plugin outlives an upgrade, so a field may be added here but not changed.
"""

from typing import Any

from msgspec import Struct

from ledger.agents.hosts.protocol import Hook, HookEvent, Json, Sample
from ledger.schemas.base import Text
from ledger.sources.speakers import Markup, who_spoke

HOOKS = {
    "start": Hook("start"),
    "prompt": Hook("prompt", speaks=True),
    "tool": Hook("after_tool", speaks=True),
    "reply": Hook("reply"),
}


class PluginEvent(Struct):
    hook_event_name: str
    session_id: Text
    cwd: str | None = None
    parent: str | None = None
    model: str | None = None
    transcript: str | None = None
    turn: str | None = None
    resumed: bool = False
    forked: bool = False
    scripted: bool = False
    text: str = ""
    tool: str = ""
    call_id: str | None = None
    arguments: Any = None
    result: Any = None
    is_error: bool = False
    metadata: Any = None

    def hook_event(self, markup: Markup) -> HookEvent:
        """All but a call's result, which each host words in its own way."""
        hook_event = HookEvent(
            name=self.hook_event_name,
            session=self.session_id,
            cwd=self.cwd,
            parent=self.parent,
            model=self.model,
            transcript=self.transcript,
            turn=self.turn,
            resumed=self.resumed,
            forked=self.forked,
            role="delegator" if self.parent else "user",
            text=self.text,
            tool=self.tool,
            arguments=self.arguments,
            call_id=self.call_id,
        )
        if hook_event.name == "prompt":
            speech = who_spoke(markup, self.text, role=hook_event.role, scripted=self.scripted)
            hook_event.hear(speech)
        return hook_event


def sample(said: Sample) -> dict[str, Json]:
    return {
        "start": {},
        "prompt": {"text": said.prompt},
        "tool": {"tool": "bash", "arguments": {"command": said.command}, "result": ""},
        "reply": {"text": said.reply},
    }
