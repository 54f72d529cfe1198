import pytest


@pytest.fixture
def offered(cli, monkeypatch):
    """What bash is offered at the end of a line."""

    def complete(line):
        monkeypatch.setenv("_LEDGER_COMPLETE", "complete_bash")
        monkeypatch.setenv("COMP_WORDS", f"ledger {line}")
        monkeypatch.setenv("COMP_CWORD", str(len(line.split(" "))))
        return cli().out.split()

    return complete


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("project boo", ["bootstrap"]),
        ("diff fa", ["facts"]),
        ("analyze de", ["dead-code", "dependencies"]),
        ("hooks install g", ["gemini", "git"]),
        ("search --agent g", ["gemini"]),
        ("apply --target co", ["codex", "copilot"]),
        ("remember x --category pi", ["pitfall"]),
    ],
)
def test_the_shell_completes_values(offered, line, words):
    assert offered(line) == words


def test_the_shell_completes_marks(ledger, offered):
    assert offered("rollback mo") == []
    assert not ledger.home.exists()
    ledger.append("A note")
    ledger.mark("morning")
    for line in ("rollback mo", "status --at mo", "diff facts --from mo"):
        assert offered(line) == ["morning"]
