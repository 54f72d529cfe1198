import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from ledger import Ledger, LedgerError
from ledger.agents.hosts.protocol import AGENTS, find_host
from ledger.agents.hosts.settings import HookSettings
from ledger.store.backlog import LOCK

COMMAND = "/bin/ledger append --hook x"
THEIRS = '{"hooks": [{"type": "command", "command": "say done"}]}'
HERMES = """\
# My settings
model:
    default: 'big'   # for now
toolsets:
- web
motto: a long line that some other
  library folded
"""
FILES = [
    (".claude/settings.json", "{}"),
    (".claude/settings.json", '{"env": {"é": 1.50}, "hooks": {}}'),
    (".claude/settings.json", '{\n\t"hooks": {\n\t\t"Stop": [' + THEIRS + "]\n\t}\n}\n"),
    (".claude/settings.json", '\ufeff{\r\n    "hooks": {"Stop": []}\r\n}\r\n'),
    (".gemini/settings.json", '{\n  // mine\n  "url": "http://x" // too\n}\n'),
    (".cursor/hooks.json", '{"version": 1, "hooks": {"stop": [{"command": "say done"}]}}'),
    (".hermes/config.yaml", HERMES),
    (".hermes/config.yaml", "# nothing yet\n"),
    (".hermes/config.yaml", f"hooks: {{}}\n\n{HERMES}"),
    (
        ".hermes/config.yaml",
        f"hooks:\n  # mine\n  pre_llm_call:\n    - command: 'date'  # today\n\n{HERMES}",
    ),
]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def states(ledger, **where):
    return {(s.agent, s.level): s.state for s in ledger.hook_status(**where)}


@pytest.mark.parametrize(("name", "text"), FILES)
def test_install_keeps_what_is_there_and_uninstall_restores_every_byte(
    name, text, ledger, isolated
):
    path = write(isolated / name, text)
    assert ledger.install_hooks(dry_run=True)[0].diff
    assert path.read_bytes() == text.encode()

    [change] = ledger.install_hooks()
    assert states(ledger)[change.agent, "user"] == "installed"
    installed = path.read_bytes()
    remaining = iter(installed.decode())
    assert all(char in remaining for char in text.replace("hooks: {}", "hooks:"))
    assert not ledger.install_hooks()[0].diff
    assert path.read_bytes() == installed

    ledger.uninstall_hooks()
    assert path.read_bytes() == text.encode()


@given(
    st.dictionaries(st.text(max_size=3), st.lists(st.text(max_size=3), max_size=2), max_size=3),
    st.sampled_from([None, 1, 4, "\t"]),
)
def test_any_json_layout_survives_a_round_trip(data, indent):
    settings, text = HookSettings(find_host("gemini")), json.dumps(data, indent=indent)
    installed = settings.with_hooks(text, COMMAND)
    assert json.loads(installed).items() >= data.items()
    assert settings.without_hooks(installed, ()) == text


def test_each_host_gets_its_own_shape_and_nothing_is_left_behind(ledger, isolated):
    ledger.install_hooks(*AGENTS)
    gemini = json.loads((isolated / ".gemini/settings.json").read_text())
    assert gemini["hooks"]["AfterTool"][0]["hooks"][0]["timeout"] == 10_000
    cursor = json.loads((isolated / ".cursor/hooks.json").read_text())
    assert cursor["version"] == 1
    assert "--hook cursor" in cursor["hooks"]["sessionStart"][0]["command"]
    assert (
        YAML().load(isolated / ".hermes/config.yaml")["hooks"]["pre_llm_call"][0]["timeout"] == 10
    )
    ledger.uninstall_hooks()
    assert list(isolated.iterdir()) == [ledger.home.root]


def test_hooks_added_later_by_others_outlive_ours(ledger, isolated):
    path = isolated / ".claude/settings.json"
    ledger.install_hooks("claude-code")
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"][0]["hooks"] += json.loads(THEIRS)["hooks"]
    settings["hooks"]["SessionEnd"].append(json.loads(THEIRS))
    path.write_text(json.dumps(settings))
    ledger.uninstall_hooks()
    theirs = [json.loads(THEIRS)]
    assert json.loads(path.read_text()) == {"hooks": {"Stop": theirs, "SessionEnd": theirs}}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".codex/hooks.json", '{"hooks": {},}'),
        (".codex/hooks.json", '{"hooks": []}'),
        (".codex/hooks.json", '{"hooks": {}, "hooks": {}}'),
        (".hermes/config.yaml", "a: [1\nb: 2"),
    ],
)
def test_a_file_that_cannot_be_parsed_stops_everything(name, text, ledger, isolated):
    (isolated / ".claude").mkdir()
    path = write(isolated / name, text)
    with pytest.raises(LedgerError, match=name):
        ledger.install_hooks()
    assert path.read_text() == text
    assert not any((isolated / ".claude").iterdir())


def test_a_symlink_and_its_mode_are_kept(ledger, isolated):
    real = write(isolated / "dotfiles/claude.json", "{}")
    real.chmod(0o640)
    (isolated / ".claude").mkdir()
    (isolated / ".claude/settings.json").symlink_to(real)
    ledger.install_hooks()
    assert "--hook" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640


def test_the_command_needs_no_path_and_replaces_another_homes(ledger, isolated):
    ledger.install_hooks("claude-code")
    other = Ledger(isolated / "it's another home")
    assert states(other)["claude-code", "user"] == "outdated"
    other.install_hooks("claude-code")
    settings = json.loads((isolated / ".claude/settings.json").read_text())
    [entry] = settings["hooks"]["UserPromptSubmit"]
    payload = {"session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": "hi"}
    command = entry["hooks"][0]["command"]
    subprocess.run(command, shell=True, input=json.dumps(payload), text=True, env={"PATH": ""})
    assert other.sql("SELECT text FROM messages") == [{"text": "hi"}]


def test_the_git_hook_follows_hooks_path_and_keeps_the_old_script(ledger, git, tmp_path):
    git(tmp_path, "init")
    git(tmp_path, "config", "core.hooksPath", "tools")
    script = write(tmp_path / "tools/post-commit", "#!/bin/sh\nexec touch theirs-ran\n")
    script.chmod(0o755)
    before = script.read_text()
    ledger.append("a note")
    ledger.install_hooks(project=tmp_path / "tools")
    with ledger.home.lock(LOCK):
        git(tmp_path, "commit", "--allow-empty", "-m", "First")
    assert ledger.status().capture.backlog == 1
    assert (tmp_path / "theirs-ran").exists()
    assert not ledger.catch_up().failures
    ledger.uninstall_hooks(project=tmp_path)
    assert script.read_text() == before
    assert os.access(script, os.X_OK)

    script.write_text("#!/usr/bin/env python3\n")
    with pytest.raises(LedgerError, match="not a shell script"):
        ledger.install_hooks("git", project=tmp_path)


def test_init_installs_hooks_only_when_told_to(cli, ledger, isolated):
    (isolated / ".codex").mkdir()
    assert "ledger hooks install" in cli("init").err
    assert states(ledger)["codex", "user"] == "absent"
    assert "/hooks" in cli("init", "--hooks").err
    assert states(ledger)["codex", "user"] == "installed"


def test_a_hard_linked_settings_file_stays_one_file(ledger, isolated):
    path = write(isolated / ".claude/settings.json", "{}")
    os.link(path, other := isolated / "dotfile.json")
    ledger.install_hooks()
    assert "--hook" in other.read_text()
    ledger.uninstall_hooks()
    assert (other.read_text(), other.samefile(path)) == ("{}", True)


def test_gemini_is_found_where_its_home_was_moved(ledger, isolated, monkeypatch):
    (isolated / "moved/.gemini").mkdir(parents=True)
    monkeypatch.setenv("GEMINI_CLI_HOME", str(isolated / "moved"))
    assert [c.path for c in ledger.install_hooks()] == [f"{isolated}/moved/.gemini/settings.json"]


def test_no_hook_of_the_users_moves_where_codex_would_stop_trusting_it(ledger, isolated):
    def places():
        return {
            (event, outer, inner)
            for event, groups in json.loads(path.read_text())["hooks"].items()
            for outer, group in enumerate(groups)
            for inner, handler in enumerate(group["hooks"])
            if handler["command"] == "say done"
        }

    path = isolated / ".codex/hooks.json"
    ledger.install_hooks("codex")
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"].append(json.loads(THEIRS))
    settings["hooks"]["SessionEnd"][0]["hooks"] += json.loads(THEIRS)["hooks"]
    path.write_text(json.dumps(settings))
    trusted = places()

    Ledger(isolated / "another home").install_hooks("codex")
    assert places() == trusted
    ledger.uninstall_hooks("codex")
    assert places() == trusted
    assert "--hook" not in path.read_text()
    ledger.install_hooks("codex")
    assert places() == trusted
    assert json.loads(path.read_text())["hooks"]["Stop"] == settings["hooks"]["Stop"]


def test_hooks_of_an_earlier_release_are_reported_and_completed(cli, ledger, isolated):
    path = isolated / ".claude/settings.json"
    ledger.append("a note")
    ledger.install_hooks("claude-code")
    settings = json.loads(path.read_text())
    del settings["hooks"]["SubagentStart"]
    path.write_text(json.dumps(settings))

    for report in (cli("status"), cli("hooks", "status"), cli("doctor", status=1)):
        assert "no hook for SubagentStart" in report.out
        assert "`ledger hooks install claude-code`" in report.out
    ledger.install_hooks()
    assert json.loads(path.read_text())["hooks"].items() > settings["hooks"].items()
    assert "no hook" not in cli("status").out
