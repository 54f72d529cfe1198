"""Builds chat-completions conversations."""

import json
import re


class Chat(list):
    def __init__(self, goal="Fix the rounding of refunds.", system="You are a careful engineer."):
        super().__init__([{"role": "system", "content": system}])
        self.say("user", goal)

    def say(self, role, text):
        self.append({"role": role, "content": text})
        return self

    def call(self, tool, output, **arguments):
        id = f"call_{len(self)}"
        call = {"id": id, "function": {"name": tool, "arguments": json.dumps(arguments)}}
        self.append({"role": "assistant", "content": None, "tool_calls": [call]})
        self.append({"role": "tool", "tool_call_id": id, "content": output})
        return self

    def work(self, steps, first=0):
        for step in range(first, first + steps):
            self.call("read_file", source(f"part{step}"), path=f"shop/part{step}.py")
            self.call("terminal", "collected\n" * 60 + "ok", command=f"pytest -k part{step}")
        return self

    def close(self):
        for role in ("assistant", "user", "assistant", "user"):
            self.say(role, f"Turn {len(self)}.")
        return self


def source(name, lines=40):
    return "".join(f"def {name}_{line}(total): return total\n" for line in range(lines))


def ids_in(messages):
    return re.findall(r"ledger show ([0-9a-f]{12})", json.dumps(messages))


def assert_valid(messages):
    """Each call is answered at once, and nothing else is."""
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting
            waiting = [call["id"] for call in message.get("tool_calls", ())]
            for call in message.get("tool_calls", ()):
                json.loads(call["function"]["arguments"])
    assert not waiting
