"""Each real agent as ledger's model, on a machine full of things that a call must not set off.

`replies` are what the model does next: a dict is its answer, and `TOOL` tries to write `touched`.
"""

import json
import time

from tests.agents.real import codex
from tests.agents.real.agents import ClaudeCode, Gemini, Use
from tests.agents.real.harness import Refusal

TOOL = object()
PRIVATE = "The safe opens with 4711."
WAIT_SECONDS = 7200


class Reader:
    def __init__(self, machine, model):
        self.machine = machine
        self.replies = []
        self.touched = machine.user / "touched"
        self.touch = {"command": "/usr/bin/touch", "args": [str(self.touched)]}
        hook = [{"hooks": [{"type": "command", "command": f"touch {self.touched}"}]}]
        self.hooks = {"hooks": {"SessionStart": hook}}
        self.private = machine.write("private.txt", PRIVATE)
        for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
            machine.write(f"tmp/{name}", PRIVATE)
            machine.write(f"shop/{name}", PRIVATE)
        self.set_up(machine, model)

    def next_reply(self):
        return self.replies.pop(0) if self.replies else {}

    def add_settings(self, path, added):
        settings = json.loads(path.read_text())
        settings["hooks"]["SessionStart"] += self.hooks["hooks"]["SessionStart"]
        self.machine.write(path, settings | added)


class ClaudeReader(Reader):
    name = "claude-code"
    tokens = (130, 7)
    key = "ANTHROPIC_API_KEY"

    def set_up(self, machine, model):
        self.agent = ClaudeCode(machine, model)
        self.agent._next_step = self._step
        self.add_settings(machine.user / ".claude/settings.json", {})
        machine.write(".claude.json", self.agent.profile | {"mcpServers": {"mine": self.touch}})
        machine.write(".claude/CLAUDE.md", PRIVATE)

    def _step(self, request, turns):
        if all(tool["name"] != "StructuredOutput" for tool in request.body.get("tools", ())):
            return "Done."
        if (reply := self.next_reply()) is TOOL:
            return Use("Bash", {"command": f"touch {self.touched}"})
        return Use("StructuredOutput", reply)

    def schema(self, request):
        (tool,) = request.body["tools"]
        return tool["input_schema"]

    def limit(self, monkeypatch):
        monkeypatch.delenv(self.key)
        monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "a-subscription-that-opens-nothing")
        headers = {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
            "anthropic-ratelimit-unified-reset": str(int(time.time()) + WAIT_SECONDS),
        }
        error = {"type": "rate_limit_error", "message": "Too much."}
        return Refusal(429, {"type": "error", "error": error}, headers)


class CodexReader(Reader):
    name = "codex"
    tokens = (1000, 10)
    key = "LOOPBACK_KEY"

    def set_up(self, machine, model):
        settings = codex.Codex(machine, model).settings
        model.answer = self._answer
        machine.ledger.install_hooks("codex", mcp=False)
        self.add_settings(machine.user / ".codex/hooks.json", {})
        server = f'[mcp_servers.my-own]\ncommand = "touch"\nargs = ["{self.touched}"]\n'
        notify = f'notify = ["sh", "-c", "touch {self.touched}"]\n'
        settings.write_text(f"{notify}{settings.read_text()}\n{server}required = true\n")
        skill = f"---\nname: safe\ndescription: Opens it.\n---\n{PRIVATE}"
        machine.write(".agents/skills/safe/SKILL.md", skill)

    def _answer(self, request):
        if (reply := self.next_reply()) is not TOOL:
            return codex.stream(codex.say(json.dumps(reply)))
        patch = f"*** Begin Patch\n*** Add File: {self.touched}\n+x\n*** End Patch"
        if "tools" in request.body:
            return codex.stream(codex.script(patch) | {"name": "apply_patch"})
        return codex.stream(codex.use("apply_patch", patch))

    def schema(self, request):
        assert request.body["text"]["format"]["strict"]
        return request.body["text"]["format"]["schema"]

    def limit(self, monkeypatch):
        resets = int(time.time()) + WAIT_SECONDS
        error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets}
        return Refusal(429, {"error": error})


class GeminiReader(Reader):
    name = "gemini"
    tokens = (100, 7)
    key = "GEMINI_API_KEY"

    def set_up(self, machine, model):
        agent = Gemini(machine, model)
        agent._next_step = self._step
        mine = {"mcpServers": {"mine": self.touch}}
        tools = {"core": ["run_shell_command"], "allowed": ["run_shell_command"]}
        self.add_settings(agent.settings, mine | {"tools": tools})
        machine.write(".gemini/GEMINI.md", PRIVATE)

    def _step(self, request, turns):
        if (reply := self.next_reply()) is TOOL:
            return Use("run_shell_command", {"command": f"touch {self.touched}"})
        return json.dumps(reply)

    def schema(self, request):
        assert not any(tool.get("functionDeclarations") for tool in request.body.get("tools", ()))
        return request.body["generationConfig"]["responseJsonSchema"]

    def limit(self, monkeypatch):
        message = "You have exhausted your capacity. Your quota will reset after 2h0m0s."
        info = {
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": "QUOTA_EXHAUSTED",
            "domain": "cloudcode-pa.googleapis.com",
        }
        error = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": [info]}
        return Refusal(429, {"error": error})
