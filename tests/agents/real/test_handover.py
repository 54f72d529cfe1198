"""One real agent takes over a branch from another."""

import shlex

from tests.agents.real.agents import ClaudeCode, Use
from tests.agents.real.codex import Codex, say, use

REQUEST = "Send refunds back to the gift card."
OPEN_END = "Partial refunds are not handled yet."


def test_codex_takes_over_from_claude_code_and_either_can_be_reopened(machine, model, ledger, git):
    git(machine.project, "switch", "--create", "refunds")
    claude = ClaudeCode(machine, model)
    ledger.install_hooks("codex", mcp=False)
    write = Use("Write", {"file_path": str(machine.project / "refunds.py"), "content": "rate = 1"})
    claude.script = {REQUEST: [write, f"Full refunds work. {OPEN_END}"], "Anything new?": ["No."]}
    claude.headless(REQUEST)
    machine.caught_up()
    first = ledger.resume(repo=machine.project)
    assert first.goal.text == REQUEST

    answer_as_claude, codex = model.answer, Codex(machine, model)
    edit = use("apply_patch", "*** Begin Patch\n*** Add File: partial.py\n+pass\n*** End Patch")
    codex.exec("Carry on.", replies=[edit, say("I began with the partial refunds.")])
    told = codex.requests["main"][0]
    assert "on this branch" in told
    assert f"It left open: “{OPEN_END}”" in told

    second = ledger.resume(repo=machine.project)
    assert [each.source for each in second.sessions] == ["codex", "claude-code"]
    codex.exec(*shlex.split(second.reopen.partition("&& codex ")[2]), "Go on.")
    assert "I began with the partial refunds." in codex.requests["main"][-1]

    model.answer = answer_as_claude
    claude.headless("Anything new?", *shlex.split(first.reopen.partition("&& claude ")[2]))
    assert REQUEST in claude.seen("Anything new?")
