"""Whole conversations with the real Claude Code."""

import json
import sys
from pathlib import Path

import pytest

from ledger import Ledger
from tests.agents.real.agents import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, ClaudeCode, Use
from tests.agents.real.memory import BRIEF, FACT, PITFALL, RULE, SKILL, instructions, turns


@pytest.fixture
def claude(machine, model, ledger):
    agent = ClaudeCode(machine, model)
    ledger.remember(FACT, repo=machine.project)
    return agent


def test_a_headless_run_is_briefed_and_stored_and_gives_no_instruction(
    claude, machine, ledger, tmp_path
):
    ledger.remember(PITFALL, category="pitfall", repo=machine.project)
    claude.connect_mcp()
    task = {"description": "Count", "prompt": "Count the shelves.", "subagent_type": "Explore"}
    claude.script = {
        RULE: [
            Use("Bash", {"command": "kilnctl fire"}),
            Use("Bash", {"command": "kilnctl fire --again || true"}),
            Use("Bash", {"command": "exit 3", "run_in_background": True}),
            Use("mcp__ledger__search", {"query": "glazes"}),
            Use("Agent", task),
            "Fired.",
        ],
        "Count the shelves.": [Use("Bash", {"command": "echo 12"}), "Twelve."],
    }
    report = claude.headless(RULE)
    machine.caught_up()

    # The brief has each fact once. The note repeats one, and the search finds the other.
    first, *_, last = (request.text for prompt, request in claude.requests if prompt == RULE)
    assert [first.count(text) for text in (BRIEF, FACT, PITFALL, SKILL)] == [1, 1, 1, 1]
    assert [last.count(text) for text in (BRIEF, FACT, PITFALL)] == [1, 2, 2]
    assert claude.seen("Count the shelves.").count(FACT) == 1

    stored = turns(ledger, report["session_id"])
    assert [turn for turn in stored if turn[0] == "user"] == [("user", RULE, True)]
    assert stored.count(("assistant", "Fired.", False)) == 1
    [subagent] = ledger.sql("SELECT id, parent FROM sessions WHERE parent IS NOT NULL")
    assert subagent["parent"] == report["session_id"]
    assert turns(ledger, subagent["id"]) == [
        ("delegator", "Count the shelves.", False),
        ("assistant", "Twelve.", False),
    ]
    assert not instructions(ledger)

    # The transcripts alone give the same calls, and the tokens that Claude Code itself counted.
    imported = Ledger(tmp_path / "imported")
    result = imported.ingest(machine.user / ".claude/projects")
    assert not result.ignored
    [usage] = report["modelUsage"].values()
    replies = usage["inputTokens"] // INPUT_TOKENS
    for memory in (ledger, imported):
        calls = memory.sql("SELECT tool, outcome, exit_code FROM tool_calls ORDER BY time")
        assert [tuple(call.values()) for call in calls] == [
            ("Bash", "failed", 127),
            ("Bash", "ok", 0),
            ("Bash", "failed", 3),
            ("mcp__ledger__search", "ok", None),
            ("Agent", "ok", None),
            ("Bash", "ok", 0),
        ]
    [tokens] = imported.sql("SELECT sum(COLUMNS('(put|read)_tokens')) FROM token_usage")
    assert [*tokens.values()] == [n * replies for n in (INPUT_TOKENS, OUTPUT_TOKENS, CACHED_TOKENS)]


def test_a_resumed_or_forked_conversation_gets_only_what_is_new(claude, machine, ledger):
    claude.script = {f"Load kiln {n}.": [f"Loaded {n}."] for n in range(3)}
    session = claude.headless("Load kiln 0.")["session_id"]
    ledger.remember(PITFALL, repo=machine.project)
    claude.headless("Load kiln 1.", "--resume", session)
    claude.headless("Load kiln 2.", "--resume", session, "--fork-session")
    machine.caught_up()

    for prompt in ("Load kiln 1.", "Load kiln 2."):
        assert [claude.seen(prompt).count(text) for text in (BRIEF, FACT, PITFALL)] == [1, 1, 1]
    stored = sorted(row["text"] for row in ledger.sql("SELECT text FROM messages"))
    assert stored == sorted([*claude.script, *(steps[0] for steps in claude.script.values())])


def test_what_is_typed_is_the_users_and_each_new_context_is_briefed(claude, machine, ledger):
    machine.write(".claude/commands/tidy.md", "Always indent with tabs. Tidy $ARGUMENTS")
    claude.script = {
        RULE: ["Understood."],
        "Tidy the shelves": ["Tidied."],
        "Load the kiln.": ["Loaded."],
        "Unload it.": ["Unloaded."],
    }
    terminal = claude.open()
    claude.converse(terminal, RULE)
    claude.converse(terminal, "Tidy the shelves", "/tidy the shelves")
    claude.enter(terminal, "/compact", lambda: "Compacted" in terminal.screen)
    claude.converse(terminal, "Load the kiln.")
    claude.enter(terminal, "/clear", lambda: "Loaded." not in terminal.screen)
    claude.converse(terminal, "Unload it.")
    claude.quit(terminal)
    machine.caught_up()

    assert [claude.seen(prompt).count(BRIEF) for prompt in claude.script] == [1, 1, 1, 1]
    assert "pnpm" in instructions(ledger)
    assert "tabs" not in instructions(ledger)
    first, second = (row["id"] for row in ledger.sql("SELECT id FROM sessions ORDER BY started"))
    said = turns(ledger, first)
    role, summary, _ = said.pop(4)
    assert role == "other" and summary.startswith("This session is being continued")
    assert said == [
        ("user", RULE, False),
        ("assistant", "Understood.", False),
        ("user", "/tidy the shelves", False),
        ("assistant", "Tidied.", False),
        ("user", "Load the kiln.", False),
        ("assistant", "Loaded.", False),
    ]
    assert turns(ledger, second) == [
        ("user", "Unload it.", False),
        ("assistant", "Unloaded.", False),
    ]


def test_the_repository_is_a_plugin_that_gives_way_to_installed_hooks(claude, machine, ledger):
    ledger.uninstall_hooks()
    for command in (
        ("marketplace", "add", Path(__file__).parents[3]),
        ("install", "ledger@ledger"),
    ):
        machine.run(claude.command[0], "plugin", *command)
    assert [s.state for s in ledger.hook_status() if s.agent == "claude-code"] == ["plugin"]
    claude.script = {
        "Load the kiln.": [Use("Bash", {"command": "echo loaded"}), "Loaded."],
        "Fire it.": ["Fired."],
        "Cool it.": ["Cooled."],
    }
    options = ("--output-format=stream-json", "--verbose", "--include-hook-events")
    assert "uv tool install" in machine.run(*claude.command, "-p", "Cool it.", *options)

    machine.environment["PATH"] += f":{Path(sys.executable).parent}"
    assert "Connected" in machine.run(claude.command[0], "mcp", "list")
    claude.headless("Load the kiln.")
    ledger.install_hooks("claude-code", mcp=False)
    printed = machine.run(*claude.command, "-p", "Fire it.", *options)
    machine.caught_up()

    for prompt in ("Load the kiln.", "Fire it."):
        assert [claude.seen(prompt).count(text) for text in (BRIEF, SKILL)] == [1, 1]
    answers = [json.loads(line) for line in printed.splitlines() if '"hook_response"' in line]
    assert sorted(a["stdout"] for a in answers if a["hook_event"] == "Stop") == ["", "{}\n"]
    counts = "SELECT messages, tool_calls FROM sessions ORDER BY started"
    assert [tuple(row.values()) for row in ledger.sql(counts)] == [(2, 1), (2, 0)]
