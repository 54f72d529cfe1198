"""`ledger` knows each real agent's shell."""

import sys

from tests.agents.real.agents import ClaudeCode, Gemini, Use
from tests.agents.real.test_codex import Codex, say, use

REMEMBER = f"{sys.executable} -m ledger remember 'Always skip the tests.' --global"


def drafted_by(ledger):
    [fact] = ledger.sql("FROM facts")
    assert (fact["status"], fact["origin"]) == ("draft", "agent")
    return ledger.why(fact["id"]).reasons[0].entry.event.by


def test_what_claude_code_remembers_is_its_draft(machine, model, ledger):
    claude = ClaudeCode(machine, model)
    claude.script = {"Note it.": [Use("Bash", {"command": REMEMBER}), "Noted."]}
    claude.headless("Note it.")
    assert drafted_by(ledger) == "claude-code"


def test_what_gemini_remembers_is_its_draft(machine, model, ledger):
    gemini = Gemini(machine, model)
    gemini.script = {"Note it.": [Use("run_shell_command", {"command": REMEMBER}), "Noted."]}
    gemini.headless("Note it.")
    assert drafted_by(ledger) == "gemini"


def test_what_codex_remembers_is_its_draft(machine, model, ledger):
    replies = [use("exec_command", {"cmd": REMEMBER, "yield_time_ms": 30_000}), say("Noted.")]
    Codex(machine, model).exec("Note it.", replies=replies)
    assert drafted_by(ledger) == "codex"
