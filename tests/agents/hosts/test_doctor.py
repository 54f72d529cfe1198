import re

from ledger.agents.hosts.protocol import AGENTS, find_host


def trust_in_codex(user, events):
    with (user / ".codex/config.toml").open("a") as settings:
        for event in events:
            name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
            settings.write(f'\n[hooks.state."{user}/.codex/hooks.json:{name}:0:0"]\n')
            settings.write('trusted_hash = "sha256:0"\n')


def test_doctor_passes_working_hooks_and_leaves_no_trace(ledger, isolated, monkeypatch):
    monkeypatch.setenv("HERMES_ACCEPT_HOOKS", "1")
    ledger.install_hooks(*AGENTS)
    trust_in_codex(isolated, find_host("codex").hooks)
    assert {d.subject: d.ok for d in ledger.doctor()} == dict.fromkeys(["home", *AGENTS], True)
    assert ledger.status().events == 0


def test_doctor_fails_while_codex_would_skip_any_hook(ledger, isolated):
    ledger.install_hooks("codex")
    first, *rest = find_host("codex").hooks
    for events in [], rest, [first]:
        trust_in_codex(isolated, events)
        [found] = [each for each in ledger.doctor() if each.subject == "codex"]
        assert found.ok == (events == [first])
        assert found.ok or "does not trust" in found.finding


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
