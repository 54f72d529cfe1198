"""pi, through `plugins/pi.js`: `docs/extensions.md` in its package."""

from ledger.agents.hosts.plugin_events import HOOKS, PluginEvent, sample
from ledger.agents.hosts.protocol import Hook, HookEvent, Host, McpConfig, output_of, parse
from ledger.sources.pi.habits import MARKUP, result_of


def _read(data: bytes) -> HookEvent:
    event = parse(data, PluginEvent)
    if event.hook_event_name == "prompt" and event.text.startswith("/"):
        event.text = ""  # It may name a skill or a template. The transcript will tell.
    hook_event = event.hook_event(MARKUP)
    hook_event.result = result_of(event.tool, output_of(event.result), event.is_error)
    return hook_event


HOST = Host(
    name="pi",
    hooks=HOOKS | {"compacted": Hook("compacting"), "end": Hook("end")},
    read=_read,
    sample=sample,
    flat_key="context",
    folder=".pi/agent",
    variable="PI_CODING_AGENT_DIR",
    file="extensions/ledger.js",
    project_file=".pi/extensions/ledger.js",
    mcp=McpConfig("mcp.json"),
)
