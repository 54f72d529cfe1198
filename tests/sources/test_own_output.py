import json

import pytest

from ledger.commands.table import GROUPS
from ledger.schemas.conversations import SessionRecorded, ToolCalled
from ledger.sources.tools import Call, Result, tool_called
from ledger.store import Store
from tests.sources.examples import claude_line
from tests.sources.reading import Reading, jsonl, write


def stored(tool, arguments, output="a hit"):
    return tool_called("s", Call("k", tool, arguments), Result(output))


def calls(*steps):
    for number, (tool, arguments, output) in enumerate(steps):
        use = {"type": "tool_use", "id": str(number), "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": str(number), "content": output}
        yield claude_line(2 * number, "assistant", [use])
        yield claude_line(2 * number + 1, "user", [result])


@pytest.mark.parametrize(
    "command",
    [
        *(f"ledger {name}" for names in GROUPS.values() for name in names),
        "cd shop && LEDGER_HOME=/m ledger search tax | head -3",
        "uv run --no-sync ledger why f1",
        "uvx --from ./dist ledger@latest search tax",
        "timeout 9 .venv/bin/python3.12 -m ledger show 1",
        "'/opt/my tools/ledger' --home /m search tax",
        r'& "C:\Tools\ledger.exe" search tax',
        'bash -lc "ledger search tax"',
        'echo "$(ledger project bootstrap)"',
        "for q in a b; do ledger search $q; done",
    ],
)
def test_what_our_command_printed_is_not_stored(command):
    call = stored("Bash", {"command": command})
    assert (call.own_output, call.output, call.target) == (True, "", command)


@pytest.mark.parametrize(
    "command",
    [
        "ledger -f books.dat balance",
        "git -C ../ledger status",
        "cd ledger && make check",
        'git commit -m "Mend ledger search"',
        "cat > notes.md <<EOF\nledger search tax\nEOF\nmake",
        "general-ledger export",
    ],
)
def test_another_command_that_mentions_the_word_is_kept(command):
    assert stored("Bash", {"command": command}).output == "a hit"


@pytest.mark.parametrize(
    ("tool", "is_ours"),
    [
        ("mcp__ledger__search", True),
        ("mcp_ledger_brief", True),
        ("ledger-search", True),
        ("mcp__plugin_memory_ledger__why", True),
        ("mcp__ledger__list_accounts", False),
        ("mcp__tracker__search", False),
    ],
)
def test_our_mcp_tools_are_known_however_a_host_names_them(tool, is_ours):
    assert stored(tool, {"query": "tax"}).own_output == is_ours


def test_our_lines_in_a_file_that_was_printed_are_not_stored():
    printed = "Theirs\n<!-- ledger:begin -->\nOurs\n<!-- ledger:end -->"
    assert stored("Bash", {"command": "cat AGENTS.md"}, printed).output == "Theirs"


def test_saved_output_is_not_stored_when_it_is_read_back(tmp_path):
    lines = calls(
        ("Bash", {"command": "ledger search tax > /tmp/out.txt 2>/dev/null"}, ""),
        ("Read", {"file_path": "/tmp/out.txt"}, "a hit"),
        ("Bash", {"command": "cd /tmp; grep tax out.txt"}, "a hit"),
        ("Bash", {"command": "make > /tmp/out.txt; cat /tmp/out.txt"}, "built"),
        ("Bash", {"command": "ledger log"}, "Command running in background with ID: b7."),
        ("TaskOutput", {"task_id": "b7"}, "a hit"),
    )
    found = Reading(write(tmp_path / "first.jsonl", jsonl(*lines)))
    assert [call.output for call in found.calls if call.output] == ["built"]


def test_search_finds_deep_output_and_no_echo(cli, ledger, tmp_path):
    rows = "\n".join(f"row {n} {'walnut' if n == 900 else 'plain'}" for n in range(2000))
    lines = calls(
        ("Bash", {"command": "make report"}, rows),
        ("Bash", {"command": "ledger search walnut"}, "row 900 walnut"),
    )
    cli("ingest", write(tmp_path / "first.jsonl", jsonl(*lines)))
    unmarked = [
        ToolCalled("old", "Bash", "run", "ok", "cd a && uvx ledger search x", output="walnut"),
        ToolCalled("old", "mcp__ledger__search", "other", "ok", output="walnut"),
    ]
    Store().log.append([SessionRecorded("old", "claude-code"), *unmarked])
    hits = json.loads(cli("search", "walnut", "--json").out)
    assert len(hits) == 1
    assert "make report" in str(hits)
