"""Claude Code and Gemini CLI, set up on a `Machine` and talking to a scripted model."""

import json
import re
from dataclasses import dataclass
from uuid import uuid4

from tests.agents.real.harness import program, strings

KEY = "a-key-that-opens-nothing"
INPUT_TOKENS, OUTPUT_TOKENS, CACHED_TOKENS = 100, 7, 30
SUMMARY = "<state_snapshot><summary>The work so far.</summary></state_snapshot>"
_MEMORY = r"(?s)ledger-memory.*?/ledger-memory"
"""It may quote earlier prompts."""


@dataclass
class Use:
    """A call of a tool by the model."""

    tool: str
    arguments: dict


class Agent:
    """`script` holds the model's steps for each prompt. A step is a `Use`, or a reply's text."""

    def __init__(self, machine, model):
        self.machine = machine
        self.script = {}
        self.requests = []
        """The scripted ones, each with its prompt."""
        model.answer = self._answer

    def seen(self, prompt):
        """The text of the model's last request about a prompt."""
        return [request.text for asked, request in self.requests if asked == prompt][-1]

    def converse(self, terminal, prompt, line=None):
        """Types a prompt, or a `line` that leads to it, and waits for the end of its turn."""
        reply = self.script[prompt][-1]
        self.enter(terminal, line or prompt, lambda: reply in terminal.screen)

    def enter(self, terminal, line, done):
        terminal.submit(line)
        terminal.until(lambda: done() and not re.search(self.BUSY, terminal.screen))

    def quit(self, terminal):
        terminal.submit("/exit")
        terminal.ended()

    def _next_step(self, request, turns):
        """`turns` are pairs: whether the model spoke, and the content."""
        taken = 0
        for by_model, content in reversed(turns):
            taken += by_model
            text = "" if by_model else re.sub(_MEMORY, "", "\n".join(strings(content)))
            if prompts := [prompt for prompt in self.script if prompt in text]:
                prompt = max(prompts, key=text.rindex)
                if request.body.get("tools") and taken < len(self.script[prompt]):
                    self.requests.append((prompt, request))
                    return self.script[prompt][taken]
                break
        return SUMMARY


class ClaudeCode(Agent):
    BUSY = "esc to interrupt"

    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.command = [program("claude"), "--model", "claude-sonnet-4-5"]
        switches = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
            "DISABLE_AUTOUPDATER",
            "DISABLE_ERROR_REPORTING",
            "DISABLE_TELEMETRY",
        ]
        machine.environment |= dict.fromkeys(switches, "1")
        machine.environment |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": KEY}
        self.profile = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {str(machine.project): {"hasTrustDialogAccepted": True}},
        }
        machine.write(".claude.json", self.profile)
        allowed = ["Bash", "Read", "Write", "Agent", "mcp__ledger"]
        permissions = {"defaultMode": "default", "allow": allowed}
        machine.write(".claude/settings.json", {"permissions": permissions})
        machine.ledger.install_hooks("claude-code", mcp=False)

    def connect_mcp(self):
        self.machine.ledger.install_hooks("claude-code")
        profile = json.loads((self.machine.user / ".claude.json").read_text())
        profile["mcpServers"]["ledger"]["alwaysLoad"] = True  # The first request waits for it.
        self.machine.write(".claude.json", profile)

    def headless(self, prompt, *options):
        """Claude Code's own report of the run."""
        printed = self.machine.run(*self.command, "-p", prompt, "--output-format=json", *options)
        return json.loads(printed)

    def open(self, *options):
        terminal = self.machine.terminal(*self.command, *options)
        terminal.expect("? for shortcuts")
        return terminal

    def _answer(self, request):
        if "count_tokens" in request.path:
            return {"input_tokens": INPUT_TOKENS}
        turns = [(m["role"] == "assistant", m["content"]) for m in request.body["messages"]]
        step = self._next_step(request, turns)
        if isinstance(step, Use):
            block = {"type": "tool_use", "id": f"toolu_{uuid4().hex[:24]}", "name": step.tool}
            block["input"], stop = {}, "tool_use"
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        else:
            block, stop = {"type": "text", "text": ""}, "end_turn"
            delta = {"type": "text_delta", "text": step}
        usage = {"input_tokens": INPUT_TOKENS, "cache_read_input_tokens": CACHED_TOKENS}
        message = {
            "id": f"msg_{uuid4().hex[:24]}",
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": [],
            "usage": usage | {"output_tokens": 1},
        }
        ending = {"delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}}
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", **ending},
            {"type": "message_stop"},
        ]


class Gemini(Agent):
    BUSY = "esc to cancel|Executing Hook"

    def __init__(self, machine, model, home="."):
        super().__init__(machine, model)
        self.command = [program("gemini"), "--model", "gemini-2.5-pro", "--yolo"]
        self.input_tokens = INPUT_TOKENS
        machine.environment |= {
            "GOOGLE_GEMINI_BASE_URL": model.url,
            "GEMINI_API_KEY": KEY,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "telemetry": {"enabled": False},
            "tools": {"useRipgrep": False},  # It would be downloaded.
        }
        self.settings = machine.write(f"{home}/.gemini/settings.json", settings)
        machine.write(f"{home}/.gemini/trustedFolders.json", {str(machine.project): "TRUST_FOLDER"})
        machine.ledger.install_hooks("gemini", mcp=False)

    def connect_mcp(self):
        self.machine.ledger.install_hooks("gemini")

    def headless(self, prompt, *options):
        return self.machine.run(*self.command, "-p", prompt, *options)

    def open(self, *options):
        terminal = self.machine.terminal(*self.command, *options)
        terminal.expect("Type your message")
        return terminal

    def enter(self, terminal, line, done):
        """An Enter that Gemini reads soon after other keys is a new line, and it may be lagging."""
        terminal.submit(line)
        terminal.until(done, nudge="\r")
        terminal.until(lambda: not re.search(self.BUSY, terminal.screen))

    def quit(self, terminal):
        self.enter(terminal, "/quit", lambda: "Agent powering down" in terminal.screen)
        terminal.ended()

    def _answer(self, request):
        if ":countTokens" in request.path:
            return {"totalTokens": INPUT_TOKENS}
        turns = [(turn["role"] == "model", turn["parts"]) for turn in request.body["contents"]]
        step = self._next_step(request, turns)
        part = {"text": step}
        if isinstance(step, Use):
            part = {"functionCall": {"name": step.tool, "args": step.arguments}}
        answer = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": self.input_tokens,
                "candidatesTokenCount": OUTPUT_TOKENS,
            },
        }
        return [answer] if ":streamGenerateContent" in request.path else answer
