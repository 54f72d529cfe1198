"""After `apply`, the real agents read all that they read before, and the block."""

import pytest

from tests.agents.real.agents import ClaudeCode
from tests.agents.real.test_codex import Codex

FACT, PROMPT = "The kiln is fired on Mondays.", "Say hello."


def assert_nothing_is_hidden(machine, names, target, read, padding=""):
    marks = [f"Written by hand in {name}." for name in names]
    for name, mark in zip(names, marks, strict=True):
        machine.write(machine.project / name, f"{padding}\n{mark}\n")
    before = read()
    machine.ledger.remember(FACT, repo=machine.project)
    machine.ledger.apply(machine.project, target=target)
    after = read()
    assert FACT in after and FACT not in before
    assert [mark for mark in marks if mark in before and mark not in after] == []
    return before


@pytest.mark.parametrize("name", ["AGENTS.md", "../AGENTS.md", ".claude/CLAUDE.md", "CLAUDE.md"])
def test_claude_code(machine, model, name):
    claude = ClaudeCode(machine, model)
    machine.ledger.uninstall_hooks("claude-code")
    claude.script = {PROMPT: ["Hello."]}

    def read():
        claude.headless(PROMPT)
        return claude.seen(PROMPT)

    target = "all" if name == "CLAUDE.md" else "claude"
    assert name in assert_nothing_is_hidden(machine, [name], target, read)


@pytest.mark.parametrize(
    ("names", "padding"),
    [(["AGENTS.md", "AGENTS.override.md"], 0), (["CLAUDE.md"], 0), (["AGENTS.md"], 32_300)],
)
def test_codex(machine, model, names, padding):
    codex = Codex(machine, model)

    def read():
        machine.run(codex.program, "exec", PROMPT)
        return codex.requests["main"][-1]

    assert_nothing_is_hidden(machine, names, "codex", read, "x" * padding)
