"""OpenCode, through `plugins/opencode.js`: https://opencode.ai/docs/plugins"""

from ledger.agents.hosts.plugin_events import HOOKS, PluginEvent, sample
from ledger.agents.hosts.protocol import Hook, HookEvent, Host, McpConfig, output_of, parse
from ledger.sources.opencode.habits import MARKUP, result_of


def _read(data: bytes) -> HookEvent:
    event = parse(data, PluginEvent)
    hook_event = event.hook_event(MARKUP)
    output = output_of(event.result)
    hook_event.result = result_of(event.tool, output, event.is_error, event.metadata)
    return hook_event


HOST = Host(
    name="opencode",
    hooks=HOOKS | {"compacted": Hook("compacting")},
    read=_read,
    sample=sample,
    flat_key="context",
    folder=".config/opencode",
    variable="XDG_CONFIG_HOME/opencode",
    file="plugins/ledger.js",
    project_file=".opencode/plugins/ledger.js",
    mcp=McpConfig("plugins/ledger-mcp.js"),
)
