import os

import pytest

from ledger.callers import AGENT_VARIABLES, PERSON, Actor, NotAllowedError, detect_caller


@pytest.mark.parametrize(("variable", "agent"), AGENT_VARIABLES.items())
def test_an_agents_shell_is_known_by_its_hosts_variable(monkeypatch, variable, agent):
    monkeypatch.setattr(os, "isatty", lambda _: False)
    monkeypatch.setenv(variable, "1")
    assert detect_caller().agent == agent


def test_a_terminal_inside_an_editor_is_a_persons(monkeypatch):
    monkeypatch.setattr(os, "isatty", lambda _: True)
    for name in ("CLAUDECODE", "CURSOR_TRACE_ID", "CODEX_HOME", "GEMINI_CLI_IDE_SERVER_PORT"):
        monkeypatch.setenv(name, "1")
    assert detect_caller() == PERSON
    monkeypatch.setenv("CLAUDE_CODE_CHILD_SESSION", "1")
    assert detect_caller().agent == "claude-code"


def test_a_refusal_says_what_to_ask_the_user_for():
    PERSON.require_person("approve 1234")
    with pytest.raises(NotAllowedError, match="run `ledger approve 1234`"):
        Actor("codex").require_person("approve 1234")
