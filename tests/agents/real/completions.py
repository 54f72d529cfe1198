"""The agents that talk to a scripted model through OpenAI's chat completions API."""

import json
from uuid import uuid4

from tests.agents.real.agents import CACHED_TOKENS, INPUT_TOKENS, KEY, OUTPUT_TOKENS, Agent, Use
from tests.agents.real.harness import program

MODEL = "kiln-1"


class CompletionsAgent(Agent):
    """Each answer costs `input_tokens`, besides `CACHED_TOKENS`, and `OUTPUT_TOKENS`."""

    input_tokens = INPUT_TOKENS

    def _answer(self, request):
        messages = [m for m in request.body["messages"] if m["role"] != "system"]
        turns = [
            (m["role"] == "assistant", "" if m["role"] == "tool" else m.get("content"))
            for m in messages
        ]
        step = self._next_step(request, turns)
        message, stop = {"role": "assistant", "content": step}, "stop"
        if isinstance(step, Use):
            function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": f"call_{uuid4().hex[:24]}", "type": "function"}
            message |= {"content": None, "tool_calls": [call | {"function": function}]}
            stop = "tool_calls"
        usage = {
            "prompt_tokens": self.input_tokens + CACHED_TOKENS,
            "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": self.input_tokens + CACHED_TOKENS + OUTPUT_TOKENS,
        }
        reply = {"id": f"chatcmpl-{uuid4().hex}", "created": 1, "model": request.body["model"]}
        if not request.body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": stop}
            return reply | {"object": "chat.completion", "choices": [choice], "usage": usage}
        reply["object"] = "chat.completion.chunk"
        return [
            reply | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            reply | {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
            "[DONE]",
        ]


class OpenCode(CompletionsAgent):
    name = "opencode"

    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.command = [program("opencode")]
        switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        machine.environment |= {f"OPENCODE_DISABLE_{name}": "1" for name in switches}
        machine.environment["npm_config_offline"] = "true"  # It would install its plugins' types.
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": KEY},
            "models": {MODEL: {"limit": {"context": 200_000, "output": 8000}}},
        }
        settings = {"model": f"loopback/{MODEL}", "provider": {"loopback": provider}}
        self.settings = machine.write(".config/opencode/opencode.json", settings)

    def headless(self, prompt, *options):
        """Given as an argument, the prompt would be put in quotes."""
        return self.machine.run(*self.command, "run", *options, stdin=prompt)


class Copilot(CompletionsAgent):
    name = "copilot"

    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.command = [program("copilot"), "--allow-all"]
        machine.environment |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
            "COPILOT_MODEL": MODEL,
        }

    def headless(self, prompt, *options):
        return self.machine.run(*self.command, "-p", prompt, *options)


class Pi(CompletionsAgent):
    name = "pi"

    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.command = [program("pi"), "--provider", "loopback", "--model", MODEL]
        machine.environment["PI_OFFLINE"] = "1"
        provider = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": KEY}
        provider["models"] = [{"id": MODEL}]
        machine.write(".pi/agent/models.json", {"providers": {"loopback": provider}})

    def headless(self, prompt, *options):
        return self.machine.run(*self.command, *options, "-p", prompt)


class Qwen(CompletionsAgent):
    name = "qwen"

    def __init__(self, machine, model):
        super().__init__(machine, model)
        self.command = [program("qwen"), "--yolo"]
        machine.environment |= {
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "OPENAI_API_KEY": KEY,
            "OPENAI_MODEL": MODEL,
            "QWEN_CODE_NO_RELAUNCH": "true",
        }
        settings = {
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "openai"}},
            "telemetry": {"enabled": False},
        }
        self.settings = machine.write(".qwen/settings.json", settings)

    def headless(self, prompt, *options):
        return self.machine.run(*self.command, "-p", prompt, *options)
