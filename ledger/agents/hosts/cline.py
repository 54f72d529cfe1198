"""Cline, through `plugins/cline.js`: `AgentRuntimeHooks` in the `@cline/shared` package."""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from ledger.agents.hosts.plugin_events import HOOKS, PluginEvent, sample
from ledger.agents.hosts.protocol import HookEvent, Host, McpConfig, parse
from ledger.sources.cline.habits import MARKUP, calls_of
from ledger.sources.locations import agent_home
from ledger.sources.tools import Call
from ledger.text.values import nested


def _read(data: bytes) -> HookEvent:
    event = parse(data, PluginEvent)
    data_folder = agent_home("CLINE_DATA_DIR", str(agent_home("CLINE_DIR", ".cline") / "data"))
    files = data_folder / "sessions" / event.session_id / event.session_id
    event.transcript = f"{files}.messages.json"
    if event.hook_event_name == "prompt":
        with suppress(OSError, ValueError), open(f"{files}.json", "rb") as manifest:
            event.scripted = _is_scripted(msgspec.json.decode(manifest.read()))
    hook_event = event.hook_event(MARKUP)
    if not event.tool:
        return hook_event
    made = Call("", event.tool, event.arguments, source_id=event.call_id)
    first, *others = (
        replace(hook_event, arguments=call.arguments, call_id=call.source_id, result=result)
        for call, result in calls_of(made, event.result, event.is_error)
    )
    return replace(first, batch=others)


def _is_scripted(manifest: object) -> bool:
    mode = nested(manifest, "metadata", "sessionHistoryOrigin", "mode")
    return nested(manifest, "interactive") is False or mode not in (None, "user")


HOST = Host(
    name="cline",
    hooks=HOOKS,
    read=_read,
    sample=sample,
    flat_key="context",
    folder=".cline",
    variable="CLINE_DIR",
    file="plugins/ledger.js",
    project_file=".cline/plugins/ledger.js",
    mcp=McpConfig("data/settings/cline_mcp_settings.json"),
)
