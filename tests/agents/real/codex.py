"""Codex, set up on a `Machine` and talking to a scripted model."""

import json
from collections import defaultdict
from uuid import uuid4

from tests.agents.real.harness import program

USAGE = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 400}, "output_tokens": 10}
SETTINGS = """
model_provider = "loopback"
check_for_update_on_startup = false
sandbox_mode = "danger-full-access"
approval_policy = "never"
tui = {{ show_tooltips = false, animations = false }}
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", metrics_exporter = "none" }}
# Its daemon would outlive the test, and look for updates.
features = {{ plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }}
projects."{project}".trust_level = "trusted"

[model_providers.loopback]
name = "loopback"
base_url = "{url}/v1"
env_key = "LOOPBACK_KEY"
wire_api = "responses"
"""


def say(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "id": f"msg_{uuid4().hex}", "content": content}


def script(source):
    return {"type": "custom_tool_call", "name": "exec", "call_id": _call_id(), "input": source}


def use(tool, arguments):
    return script(f"text(await tools.{tool}({json.dumps(arguments)}))")


def collaborate(tool, **arguments):
    call = {"type": "function_call", "namespace": "collaboration", "name": tool}
    return call | {"call_id": _call_id(), "arguments": json.dumps(arguments)}


def _call_id():
    return f"call_{uuid4().hex}"


class Codex:
    """`replies` and `requests` are by agent: "main" or "subagent"."""

    def __init__(self, machine, model):
        self.program = program("codex")
        self.machine = machine
        self.replies = defaultdict(list)
        self.requests = defaultdict(list)
        model.answer = self._answer
        machine.environment["LOOPBACK_KEY"] = "dummy"
        settings = SETTINGS.format(project=machine.project, url=model.url)
        self.settings = machine.write(".codex/config.toml", settings)

    def exec(self, *arguments, replies=(), trusting=True):
        self.replies["main"] += replies
        trust = ["--dangerously-bypass-hook-trust"] * trusting
        self.machine.run(self.program, "exec", *trust, *arguments)
        self.machine.caught_up()

    def _answer(self, request):
        if request.body.get("text", {}).get("format"):
            item = say('{"title": "Chat"}')
        else:
            agent = "subagent" if "x-openai-subagent" in request.body["client_metadata"] else "main"
            self.requests[agent].append(request.text)
            item = self.replies[agent].pop(0) if self.replies[agent] else say("Done.")
        return stream(item)


def stream(item):
    response = {"id": f"resp_{uuid4().hex}"}
    usage = USAGE | item.pop("usage", {})
    usage["total_tokens"] = usage["input_tokens"] + usage["output_tokens"]
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]
