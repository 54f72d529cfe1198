import re

from ledger.agents.hosts.protocol import AGENTS


def test_doctor_passes_working_hooks_and_leaves_no_trace(ledger, monkeypatch):
    monkeypatch.setenv("HERMES_ACCEPT_HOOKS", "1")
    ledger.install_hooks(*AGENTS)
    assert {d.subject: d.ok for d in ledger.doctor()} == dict.fromkeys(["home", *AGENTS], True)
    assert ledger.status().events == 0


def test_doctor_says_how_to_fix_each_fault(cli, ledger, isolated, snapshot, monkeypatch):
    monkeypatch.delenv("HERMES_ACCEPT_HOOKS", raising=False)
    assert "ledger hooks install" in cli("doctor", status=1).out
    ledger.install_hooks("claude-code", "codex", "cursor", "gemini", "hermes")
    for name, pattern, replacement in [
        (".claude/settings.json", "^{", '{"disableAllHooks": true,'),
        (".codex/hooks.json", r'"command": ".*? append', '"command": "/gone/ledger append'),
        (".cursor/hooks.json", "sessionStart", "other"),
        (".gemini/settings.json", "^{", "["),
    ]:
        path = isolated / name
        path.write_text(re.sub(pattern, replacement, path.read_text()))
    assert cli("doctor", status=1).out.replace(str(isolated), "~") == snapshot
