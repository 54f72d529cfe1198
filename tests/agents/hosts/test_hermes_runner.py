"""Our hooks, read from the settings and run by the real `hermes-agent` package."""

import json
import os
import subprocess

import pytest

HERMES_PYTHON = os.environ.get("LEDGER_TEST_HERMES_PYTHON")
SESSION = "20260301_090000_abcdef"

CONVERSATION = """
import json, sys
from agent.context_compressor import SUMMARY_PREFIX
from agent.shell_hooks import register_from_config
from hermes_cli.config import load_config
from hermes_cli.plugins import invoke_hook
from hermes_state import SessionDB

session, db = sys.argv[1], SessionDB()
registered = register_from_config(load_config(), accept_hooks=True)
db.create_session(session, "cli")
answers = []
for turn, history in enumerate([[], [], [{"role": "user", "content": SUMMARY_PREFIX}]]):
    common = {"session_id": session, "turn_id": f"turn-{turn}"}
    answers.append(invoke_hook(
        "pre_llm_call", **common, user_message="continue", conversation_history=history
    ))
    args, result = {"command": "make"}, json.dumps({"output": "no rule", "exit_code": 2})
    invoke_hook(
        "post_tool_call", **common, tool_name="terminal", args=args, result=result,
        tool_call_id="functions.terminal:0", status="ok",
    )
    invoke_hook("post_llm_call", **common, assistant_response="It fails.")
    call = {"name": "terminal", "arguments": json.dumps(args)}
    db.append_message(session, "user", "continue")
    db.append_message(session, "assistant", tool_calls=[{"id": "c", "function": call}])
    db.append_message(session, "tool", result, tool_call_id="c")
    db.append_message(session, "assistant", "It fails.")
invoke_hook("on_session_finalize", session_id=session)
print(json.dumps([len(registered), answers]))
"""


@pytest.mark.skipif(not HERMES_PYTHON, reason="LEDGER_TEST_HERMES_PYTHON is not set")
def test_hermes_is_briefed_and_captured_and_its_store_adds_no_copies(ledger, isolated):
    ledger.remember("Deploys go through the release branch.")
    ledger.install_hooks("hermes")
    done = subprocess.run(
        [HERMES_PYTHON, "-P", "-c", CONVERSATION, SESSION], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    registered, answers = json.loads(done.stdout.splitlines()[-1])
    assert registered == 4
    assert ["release branch" in str(answer) for answer in answers] == [True, False, True]

    counts = "SELECT id, prompts, messages, failed_calls FROM sessions"
    expected = [{"id": SESSION, "prompts": 3, "messages": 6, "failed_calls": 3}]
    assert ledger.sql(counts) == expected
    assert ledger.ingest(isolated / ".hermes/state.db").added["message.recorded"] == 6
    assert ledger.sql(counts) == expected
    assert all(diagnosis.ok for diagnosis in ledger.doctor())
