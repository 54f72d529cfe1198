import pytest

from ledger.codebase.instruction_files import instruction_files
from ledger.text.coverage import Coverage

FILES = {
    "AGENTS.md": "For all. @docs/ignored.md",
    "CLAUDE.md": "\ufeffSee @docs/style.md. Not `@docs/ignored.md`, nor @../outside.md\r\n",
    "GEMINI.md": "@./AGENTS.md",
    "docs/style.md": "Tabs. @../CLAUDE.md",
    "docs/ignored.md": "Long.",
    ".claude/rules/all.md": "Always.",
    ".claude/rules/some.md": "---\r\npaths:\r\n  - src/**\r\n---\r\nSometimes.",
    ".cursor/rules/all.mdc": "---\nalwaysApply: true\n---\nAlways.",
    ".cursor/rules/some.mdc": "---\nalwaysApply: false\n---\nSometimes.",
    "../outside.md": "Elsewhere.",
}


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("claude-code", ["CLAUDE.md", "docs/style.md", ".claude/rules/all.md"]),
        ("codex", ["AGENTS.md"]),
        ("gemini", ["GEMINI.md", "AGENTS.md", "docs/ignored.md"]),
        ("cursor", ["AGENTS.md", ".cursor/rules/all.mdc"]),
        ("unheard-of", []),
    ],
)
def test_each_agent_has_only_the_files_that_it_always_loads(agent, expected, tmp_path):
    for name, text in FILES.items():
        path = tmp_path / "shop" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    assert list(instruction_files(tmp_path / "shop", agent)) == expected


@pytest.mark.parametrize(
    ("document", "is_said"),
    [
        ("- **Do not** squash commits on release branches", True),
        ("Always squash commits on release branches.", False),
        ("Never rebase. Squash commits on release branches.", False),
        ("Never squash commits.\n\nRelease branches are protected.", False),
        ("<!-- Never squash commits on release branches. -->", False),
    ],
)
def test_a_rule_is_covered_only_by_the_same_rule(document, is_said):
    assert Coverage([document]).states("Never squash commits on a release branch.") is is_said


def test_a_command_is_covered_only_when_it_is_given_whole():
    coverage = Coverage(["Use `make test-all`.\n```\nmake lint  # quick\npytest tests/a.py\n```"])
    commands = ["make test", "make test-all", "make lint", "pytest <path>", "pytest"]
    assert list(filter(coverage.has_command, commands)) == commands[1:4]
