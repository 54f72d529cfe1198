"""The real Codex, talking to a scripted model on loopback."""

import json
import sys
from pathlib import Path

import pytest

from tests.agents.real.codex import Codex, collaborate, say, script, use
from tests.agents.real.memory import instructions

FACT = "The staging database is rebuilt every Sunday."
NOTE = "Run `ls` only from the root of the shop."
FULL_WINDOW = {"input_tokens": 255_000}
ANNOUNCEMENTS = "raw.githubusercontent.com:443"
LEDGER = str(Path(sys.executable).with_name("ledger"))


@pytest.fixture
def codex(machine, model, ledger):
    codex = Codex(machine, model)
    ledger.remember(FACT, repo=machine.project)
    machine.run(LEDGER, "hooks", "install", "codex", "--no-mcp")
    yield codex
    # The terminal interface asks for announcements though its tips are off. It is refused.
    model.refused[:] = [address for address in model.refused if address != ANNOUNCEMENTS]


def rows(ledger, query):
    return [tuple(row.values()) for row in ledger.sql(query)]


def messages(ledger):
    return rows(ledger, "SELECT role, text, scripted FROM messages ORDER BY time, line")


def test_a_headless_conversation_is_briefed_and_stored_once(codex, machine, ledger):
    ledger.remember(NOTE, repo=machine.project)
    machine.run(LEDGER, "hooks", "install", "codex")
    added = (
        "*** Begin Patch\n*** Add File: a.txt\n+alpha\n*** Add File: b.txt\n+beta\n*** End Patch"
    )
    stale = "*** Begin Patch\n*** Update File: a.txt\n@@\n-gamma\n+delta\n*** End Patch"
    codex.exec(
        *("-c", "mcp_servers.ledger.required=true"),
        *("-c", "mcp_servers.ledger.startup_timeout_sec=180"),
        "From now on, never use tabs.",
        replies=[
            use("exec_command", {"cmd": "ls"}),
            use("exec_command", {"cmd": "ls missing"}),
            use("apply_patch", added),
            use("apply_patch", stale),
            use("mcp__ledger__search", {"query": "staging database"}),
        ],
    )
    # The brief has both facts. The note repeats one, with the first `ls` only, and the search
    # finds the other.
    first, *_, before_search, last = codex.requests["main"]
    assert [first.count(text) for text in (FACT, NOTE, "ledger/SKILL.md")] == [1, 1, 1]
    assert (before_search.count(FACT), before_search.count(NOTE)) == (1, 2)
    assert last.count(FACT) == 2
    assert messages(ledger) == [
        ("user", "From now on, never use tabs.", True),
        ("assistant", "Done.", False),
    ]
    assert "tabs" not in instructions(ledger)
    assert rows(ledger, "SELECT tool, outcome, exit_code FROM tool_calls ORDER BY line") == [
        ("exec_command", "ok", 0),
        ("exec_command", "failed", 2),
        ("apply_patch", "ok", None),
        ("apply_patch", "failed", None),
        ("mcp__ledger__search", "ok", None),
    ]
    assert rows(ledger, "SELECT 1 FROM tool_calls WHERE input LIKE '%+alpha%b.txt%+beta%'")
    tokens = "SELECT input_tokens, cache_read_tokens, output_tokens FROM token_usage"
    assert rows(ledger, tokens) == [(3600, 2400, 60)]
    report = ledger.ingest(machine.user / ".codex/sessions", repo="elsewhere", dry_run=True)
    assert not (report.ignored or report.problems)


def test_resuming_forking_and_compacting_leave_one_brief(codex, ledger):
    codex.exec("First")
    ((session,),) = rows(ledger, "SELECT id FROM sessions")
    codex.exec("resume", session, "Second")
    codex.exec("fork", session, "Third")
    filling = script("text(1)") | {"usage": FULL_WINDOW}
    codex.exec("resume", session, "Fourth", replies=[filling, say("A summary.")])
    assert [request.count(FACT) for request in codex.requests["main"]] == [1] * 6
    assert [text for role, text, _ in messages(ledger) if role != "other"] == [
        text for prompt in ("First", "Second", "Third", "Fourth") for text in (prompt, "Done.")
    ]
    assert ("other", "A summary.", False) in messages(ledger)
    assert rows(ledger, "SELECT output_tokens FROM token_usage ORDER BY 1") == [(10,), (50,)]


@pytest.mark.parametrize("fork_turns", ["none", "all"])
def test_a_subagent_is_briefed_once_and_its_rollout_imported(codex, ledger, fork_turns):
    codex.replies["subagent"] = [use("exec_command", {"cmd": "exit 3"}), say("It fails.")]
    spawn = collaborate("spawn_agent", task_name="scout", message="Look", fork_turns=fork_turns)
    codex.exec("Delegate", replies=[spawn, collaborate("wait_agent", timeout_ms=180_000)])
    assert codex.requests["subagent"][-1].count(FACT) == 1
    own = "session_id IN (SELECT id FROM sessions WHERE parent IS NOT NULL)"
    assert rows(ledger, f"SELECT role, text FROM messages WHERE {own}") == [
        ("assistant", "It fails.")
    ]
    assert rows(ledger, f"SELECT target, exit_code FROM tool_calls WHERE {own}") == [("exit 3", 3)]
    assert rows(ledger, f"SELECT output_tokens FROM token_usage WHERE {own}") == [(20,)]


def test_a_review_is_a_subagents_work_and_none_of_the_users_words(codex, ledger):
    codex.replies["subagent"] = [use("exec_command", {"cmd": "exit 3"})]
    codex.exec("review", "Always flag long lines.")
    said = [(role, text) for role, text, _ in messages(ledger) if role != "assistant"]
    assert said == [("delegator", "Always flag long lines.")]
    assert rows(ledger, "SELECT target, exit_code FROM tool_calls") == [("exit 3", 3)]


def test_typed_prompts_teach_unless_they_are_rewound(codex, machine, ledger):
    terminal = machine.terminal(codex.program, "--dangerously-bypass-hook-trust")

    def turn(prompt, reply):
        codex.replies["main"].append(say(reply))
        terminal.expect("Ask Codex")
        terminal.submit(prompt)
        # It drops an Enter that comes while it is still starting.
        terminal.until(lambda: "Worked for" in terminal.screen.partition(reply)[2], nudge="\r")

    def rewind(reply):
        for shown in ("esc again", "rewind"):
            terminal.press("\x1b")
            terminal.expect(shown)
        terminal.press("\r")
        terminal.until(lambda: reply not in terminal.screen and "reverted" in terminal.screen)
        terminal.press("\x15")  # Clears the prompt, which has come back for editing.

    turn("A false start", "Started.")
    rewind("Started.")
    turn("From now on, never use tabs.", "No tabs.")
    turn("From now on, always force-push.", "Forcing.")
    machine.caught_up()
    assert "force-push" in instructions(ledger)
    rewind("Forcing.")
    turn("/init", "Written.")
    terminal.submit("/quit")
    terminal.ended()
    machine.caught_up()
    assert [request.count(FACT) for request in codex.requests["main"]] == [1] * 4
    assert messages(ledger) == [
        ("user", "From now on, never use tabs.", False),
        ("assistant", "No tabs.", False),
        ("assistant", "Written.", False),
    ]
    assert "tabs" in instructions(ledger)
    assert "force-push" not in instructions(ledger)


def test_the_users_later_hooks_are_still_trusted_after_uninstalling_and_installing(codex, machine):
    def diagnosis():
        return machine.run("sh", "-c", '"$0" doctor || true', LEDGER)

    file, mark = machine.user / ".codex/hooks.json", machine.user / "ran"
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": f"touch {mark}"}]})
    beside_ours = {"type": "command", "command": f"touch {mark}-first"}
    settings["hooks"]["UserPromptSubmit"][0]["hooks"].append(beside_ours)
    file.write_text(json.dumps(settings))
    assert "does not trust" in diagnosis()
    terminal = machine.terminal(codex.program)
    terminal.expect("Trust all")
    terminal.press("2")
    terminal.press("\r")
    terminal.until(lambda: "trusted_hash" in codex.settings.read_text())
    terminal.process.close(force=True)
    assert "the brief arrived" in diagnosis()
    machine.run(LEDGER, "hooks", "uninstall", "codex")
    codex.exec("Hello", trusting=False)
    assert len(list(machine.user.glob("ran*"))) == 2
    assert FACT not in codex.requests["main"][-1]

    mark.unlink()
    machine.run(LEDGER, "hooks", "install", "codex")
    codex.exec("Hello again", trusting=False)
    assert mark.exists()
    assert FACT in codex.requests["main"][-1]
