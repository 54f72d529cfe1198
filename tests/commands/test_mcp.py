"""The official client against the real process."""

import json
import os
import subprocess
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from ledger.commands import read_text
from ledger.commands.mcp_server import MAX_RESULT_CHARS
from tests.transcripts import Transcript


def converse(talk, mode="auto"):
    """Runs `talk(call, client)`, where `call` gives a tool's text and checks whether it failed."""
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "ledger", "mcp", "--repo", "shop"], env=dict(os.environ)
    )
    info = Implementation(name="codex-mcp-client", version="1")

    async def main():
        async with Client(server, client_info=info, mode=mode) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert bool(result.is_error) == fails, result.content
                return result.content[0].text

            await talk(call, client)

    anyio.run(main)


@pytest.fixture
def history(ledger, tmp_path):
    talk = Transcript("5e55-0001").user("Never push directly to main.")
    talk.run("make test", "connection refused by the quokka service", failed=True)
    talk.assistant("A long report. " * 3000)
    ledger.ingest(talk.save(tmp_path), repo="shop")
    ledger.remember("Patches must be small.", agent="codex")
    ledger.mark("before")


def test_an_agent_can_read_everything_within_bounds(history, ledger):
    async def talk(call, client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {"search", "show", "why", "brief", "diff", "remember"} <= set(tools)
        assert not {"approve", "erase"} & set(tools)
        assert list(tools["show"].input_schema["properties"]) == ["id", "context", "page", "at"]
        assert tools["search"].annotations.read_only_hint

        brief = await call("brief")
        assert "Never push directly to main." in brief
        assert "Patches must be small." in brief
        fact = brief.partition("main. [")[2][:8]
        assert "> Never push directly to main." in await call("why", id=fact)
        assert "quokka service" in await call("search", query="quokka")
        pages = [await call("show", id="5e55-0001", page=page) for page in (1, 2, 3)]
        assert max(map(len, pages)) <= MAX_RESULT_CHARS
        assert pages[0].endswith("[Page 1 of 3. Call again with page=2 for the next.]")
        whole = "".join(page.rpartition("\n")[0] for page in pages)
        assert whole == read_text.shown(ledger.show("5e55-0001"))
        assert "The last is 3" in await call("show", fails=True, id="5e55-0001", page=4)
        assert "claude --resume 5e55-0001" in await call("resume")

        assert "Nothing has the id 'beef'" in await call("show", fails=True, id="beef")
        assert "limit" in await call("search", fails=True, query="quokka", limit=9000)
        with anyio.fail_after(20):
            async with anyio.create_task_group() as group:
                for _ in range(4):
                    group.start_soon(lambda: call("why", id=fact))

    converse(talk)
    assert [one.via for one in ledger.project("impact").data.serving] == ["brief"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_what_an_agent_writes_is_a_draft_in_its_name(history, ledger, mode):
    async def talk(call, _):
        assert "draft" in await call("remember", text="Start the quokka service first.")
        assert "quokka" not in await call("brief")
        assert "Start the quokka service first." in await call("diff", start="before")
        assert "is empty" in await call("remember", fails=True, text=" ")

    converse(talk, mode)
    assert ledger.sql(
        """SELECT status, facts.repo, "by" FROM facts JOIN sightings ON fact = facts.id
           WHERE facts.origin = 'agent'"""
    ) == [{"status": "draft", "repo": "shop", "by": "codex-mcp-client"}]


def test_a_ledger_that_does_not_exist_is_named_and_not_searched(ledger):
    async def talk(call, client):
        assert str(ledger.home.root) in await call("search", fails=True, query="quokka")
        assert "No ledger was found" in await call("remember", text="The quokka service is slow.")
        assert "No ledger" not in await call("search", query="quokka")

    converse(talk)


def test_bad_requests_get_errors_and_the_server_goes_on(history):
    def request(id, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})

    future = {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    lines = [
        request(1, "initialize", protocolVersion="2024-11-05"),
        '{"jsonrpc": "2.0", "method": "notifications/initialized"}',
        "",
        "not JSON",
        request(2, "resources/list"),
        request(3, "tools/call", name="nothing"),
        request(4, "tools/list", _meta=future),
        request(5, "tools/call", name="related", arguments={"files": "[]"}),
        request(6, "tools/call", name="search", arguments={"query": "quokka"}),
    ]
    served = subprocess.run(
        [sys.executable, "-m", "ledger", "mcp", "--repo", "shop"],
        input="\r\n".join(lines).encode(),
        capture_output=True,
        check=True,
    )
    replies = {reply["id"]: reply for reply in map(json.loads, served.stdout.splitlines())}
    codes = {id: reply["error"]["code"] for id, reply in replies.items() if "error" in reply}
    assert codes == {None: -32700, 2: -32601, 3: -32602, 4: -32022}
    assert replies[1]["result"]["protocolVersion"] == "2024-11-05"
    assert "files: List should have at least 1" in replies[5]["result"]["content"][0]["text"]
    assert "quokka service" in replies[6]["result"]["content"][0]["text"]
