import json

import pytest

from ledger.sources import registry
from ledger.sources.inputs import find_inputs
from tests.sources.examples import claude_call, codex_call, gpt_chat, gpt_node, said
from tests.sources.reading import jsonl, write

LONG = "a line of output\n" * 5000
ARGUMENTS = {"command": "ls", "note": LONG}
_CALLS = [{"id": "c", "function": {"name": "terminal", "arguments": json.dumps(ARGUMENTS)}}]
_ROWS = [said("assistant", "", tool_calls=_CALLS), said("tool", LONG, tool_call_id="c")]
_BLOCKS = [line["message"]["content"][0] for line in claude_call(LONG, arguments=ARGUMENTS)]
_NODES = {
    "a": gpt_node(None, "assistant", json.dumps(ARGUMENTS), recipient="shell"),
    "b": gpt_node("a", "tool", LONG),
}
LONG_CALLS = {
    "claude-code": jsonl(*claude_call(LONG, arguments=ARGUMENTS)),
    "codex": jsonl(*codex_call("c", "shell", ARGUMENTS, LONG)),
    "hermes": jsonl({"id": "s", "started_at": 1.7e9, "messages": _ROWS}),
    "chatgpt": json.dumps([gpt_chat(**_NODES)]),
    "claude-ai": json.dumps([{"uuid": "c", "chat_messages": [{"content": _BLOCKS}]}]),
}


@pytest.mark.parametrize("source", LONG_CALLS)
def test_a_call_is_cut_unless_it_is_asked_for_whole(tmp_path, source):
    [input] = find_inputs([write(tmp_path / "history", LONG_CALLS[source])])
    [cut], [whole] = (next(registry.read(input, whole=flag)).turns for flag in (False, True))
    assert len(cut.output) < len(LONG)
    assert (json.loads(whole.input), whole.output) == (ARGUMENTS, LONG)
    assert (whole.key, whole.target) == (cut.key, "ls")
