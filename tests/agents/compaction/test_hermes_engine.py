"""The plugin, as `ledger hooks` installs it and the real `hermes-agent` package runs it."""

import json
import os
import subprocess

import pytest

from ledger import LedgerError
from tests.agents.compaction.chats import Chat, assert_valid, source

HERMES_PYTHON = os.environ.get("LEDGER_TEST_HERMES_PYTHON")

# The agent is never asked to reply, and the server is the test's own.
AGENT = """
import json, re, sys
from run_agent import AIAgent

agent = AIAgent(
    model="small", provider="custom", base_url=sys.argv[1], api_key="none", session_id="s1",
    quiet_mode=True, skip_memory=True, skip_context_files=True, enabled_toolsets=["context_engine"],
)
engine, messages = agent.context_compressor, json.load(sys.stdin)
fires = [engine.should_compress(tokens) for tokens in (50_000, 55_000)]
kept, _ = agent._compress_context(messages, "Be careful.", approx_tokens=55_000)
id = re.search(r"ledger show (\\w+)\\]", json.dumps(kept))[1]
shown = json.loads(engine.handle_tool_call("ledger_show", {"id": id}))
print(json.dumps([engine.name, fires, sorted(agent.valid_tool_names), kept, shown]))
"""


@pytest.fixture
def config(isolated):
    (isolated / ".hermes").mkdir()
    return isolated / ".hermes/config.yaml"


@pytest.fixture
def no_models():
    """A server that knows no page, for Hermes's questions about the model."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    from threading import Thread

    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.skipif(not HERMES_PYTHON, reason="LEDGER_TEST_HERMES_PYTHON is not set")
def test_hermes_compacts_with_ledger_and_can_fetch_what_left(ledger, config, no_models):
    config.write_text("model:\n  context_length: 65536\n")
    ledger.install_hooks("hermes")
    chat = Chat().work(60).close()[1:]
    # Whatever else Hermes looks up goes to the same server, and no further.
    proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), no_models)
    proxies |= {"no_proxy": "127.0.0.1"}
    done = subprocess.run(
        [HERMES_PYTHON, "-P", "-c", AGENT, f"{no_models}/v1"],
        input=json.dumps(chat),
        env=os.environ | proxies | {name.upper(): value for name, value in proxies.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    name, fires, tools, kept, shown = json.loads(done.stdout.splitlines()[-1])
    assert (name, fires, tools) == ("ledger", [False, True], ["ledger_show"])
    assert_valid(kept)
    assert len(str(kept)) < len(str(chat)) / 2 and kept[-4:] == chat[-4:]
    assert "pytest -k part" in shown["content"] or "(total): return total" in shown["content"]
    [row] = ledger.sql("SELECT session, text FROM compactions WHERE session IS NOT NULL")
    assert row["session"] == "s1" and source("part0") in row["text"]


@pytest.mark.parametrize(
    ("before", "engine"),
    [
        ("model: small\n", "ledger"),
        ("context:\n  engine: compressor\nplugins:\n  enabled:\n    - other\n", "ledger"),
        ("context:\n  engine: lcm  # mine\n", "lcm"),
    ],
)
def test_the_engine_replaces_only_the_built_in_one_and_leaves_no_trace(
    ledger, config, before, engine
):
    config.write_text(before)
    ledger.install_hooks("hermes")
    assert f"engine: {engine}" in config.read_text() and "- ledger" in config.read_text()
    assert not ledger.install_hooks("hermes")[0].diff
    (config.parent / "plugins/ledger/trigger.py").write_text("")
    assert [s.state for s in ledger.hook_status() if s.agent == "hermes"] == ["outdated"]
    ledger.uninstall_hooks("hermes")
    assert config.read_text() == before and list(config.parent.iterdir()) == [config]


def test_another_plugin_of_the_same_name_is_left_alone(ledger, config):
    (folder := config.parent / "plugins/ledger").mkdir(parents=True)
    (folder / "__init__.py").write_text("# accounts\n")
    with pytest.raises(LedgerError, match="another plugin"):
        ledger.install_hooks("hermes")
    assert (folder / "__init__.py").read_text() == "# accounts\n" and not config.exists()
