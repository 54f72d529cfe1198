import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from ledger import Ledger, LedgerError
from ledger.agents.hosts.own_files import PLUGINS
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
    (".claude/settings.json", ""),
    (".claude/settings.json", '{ "hooks": null,\r\n"a": 1\n}'),
    (".claude.json", '{"mcpServers": {"mine": {"command": "x"}}, "projects": {}}'),
    (".codex/config.toml", 'model = "big"\n[mcp_servers.mine]\ncommand = "x" # no line end'),
    (".cursor/mcp.json", '{"mcpServers": { }}'),
    (".qwen/settings.json", '{\r\n  // mine\r\n  "mcpServers": {}\r\n}'),
    (".copilot/mcp-config.json", '{"mcpServers": {"mine": {"command": "x"}}}'),
    (".pi/agent/mcp.json", "{}\n"),
    (".cline/data/settings/cline_mcp_settings.json", '{\n  "mcpServers": {}\n}'),
    (".config/opencode/plugins/mine.js", "export const Mine = async () => ({});"),
    (".hermes/config.yaml", HERMES.rstrip()),
    (".hermes/config.yaml", "mcp_servers:\n  mine:   {command: x}\nplugins:\n"),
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


def tree(user, ledger):
    paths = (path for path in user.rglob("*") if not path.is_relative_to(ledger.home.root))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def states(ledger, **where):
    return {(s.agent, s.level): s.state for s in ledger.hook_status(**where)}


@pytest.mark.parametrize(("name", "text"), FILES)
def test_install_keeps_what_is_there_and_uninstall_restores_every_byte(
    name, text, ledger, isolated
):
    path = write(isolated / name, text)
    (isolated / Path(name.split("/")[0]).stem).mkdir(exist_ok=True)
    before = tree(isolated, ledger)
    assert ledger.install_hooks(dry_run=True)[0].diff
    assert path.read_bytes() == text.encode()

    [change] = ledger.install_hooks()
    assert states(ledger)[change.agent, "user"] == "installed"
    installed = path.read_bytes()
    remaining = iter(installed.decode())
    assert all(word in remaining for word in re.sub(r"null|[\s{}]", "", text))
    assert [s.agent for s in ledger.hook_status() if s.mcp] == [change.agent]
    assert not ledger.install_hooks()[0].diff
    assert path.read_bytes() == installed

    ledger.uninstall_hooks()
    assert tree(isolated, ledger) == before


@given(
    st.dictionaries(st.text(max_size=3), st.lists(st.text(max_size=3), max_size=2), max_size=3),
    st.sampled_from([None, 1, 4, "\t"]),
)
def test_any_json_layout_survives_a_round_trip(data, indent):
    settings, text = HookSettings(find_host("gemini")), json.dumps(data, indent=indent)
    installed = settings.with_ours(text, COMMAND)
    assert json.loads(installed).items() >= data.items()
    assert settings.without_ours(installed, ()) == text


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


def test_a_server_or_skill_that_the_user_set_up_stays_theirs(ledger, isolated):
    server = {"command": "ledger", "args": ["mcp", "--allow", "all-repos"]}
    write(isolated / ".claude.json", json.dumps({"mcpServers": {"ledger": server}}))
    write(isolated / ".claude/skills/ledger/SKILL.md", "Balance the books.")
    before = tree(isolated, ledger)
    assert [list(change.files) for change in ledger.install_hooks()] == [["hooks"]]
    ledger.uninstall_hooks()
    assert tree(isolated, ledger) == before


def test_the_shared_skill_goes_with_the_last_agent_that_reads_it(ledger, isolated):
    ledger.install_hooks("codex", "gemini")
    ledger.install_hooks("cursor", mcp=False)
    assert not (isolated / ".cursor/mcp.json").exists()
    ledger.uninstall_hooks("codex", "cursor")
    assert "ledger blame" in (isolated / ".agents/skills/ledger/SKILL.md").read_text()
    ledger.uninstall_hooks("gemini")
    assert not tree(isolated, ledger)


def test_what_codex_adds_to_our_server_follows_it_and_the_rest_stays(ledger, isolated):
    path = write(isolated / ".codex/config.toml", 'model = "big"\n')
    Ledger(isolated / "another home").install_hooks()
    later = '\n# Mine\n[projects."/shop"]\ntrust_level = "trusted"\n'
    approval = '\n[mcp_servers.ledger.tools.search]\napproval_mode = "approve"\n'
    path.write_text(path.read_text() + approval + later)
    ledger.install_hooks()
    server = tomllib.loads(path.read_text())["mcp_servers"]["ledger"]
    assert (server["args"][-1], list(server["tools"])) == (str(ledger.home.root), ["search"])
    ledger.uninstall_hooks()
    assert path.read_text() == 'model = "big"\n' + later


def test_no_key_from_a_settings_file_is_copied_to_the_home(ledger, isolated):
    write(isolated / ".claude/settings.json", '{"key": "hunter2"\r\n, "hooks": null\n}')
    ledger.install_hooks()
    assert not any(b"hunter2" in p.read_bytes() for p in ledger.home.state.glob("hooks/*"))


def test_init_follows_a_moved_program_and_gets_past_a_broken_agent(cli, ledger, isolated):
    write(isolated / ".claude/settings.json", "{")
    write(isolated / ".cursor/mcp.json", "{")
    ledger.install_hooks("codex")
    Ledger(isolated / "another home").install_hooks("gemini")
    for path in (isolated / ".codex").iterdir():
        path.write_text(re.sub(r'"command": "[^ "]+/', '"command": "/gone/', path.read_text()))
    assert "cursor is not connected" in cli("init", "--hooks").err
    found = states(ledger)
    assert (found["codex", "user"], found["gemini", "user"]) == ("installed", "outdated")


def test_the_plugin_has_the_same_hooks_and_init_adds_none_beside_it(cli, ledger, isolated):
    host = find_host("claude-code")
    plugin = json.loads((PLUGINS / "claude-code/.claude-plugin/plugin.json").read_text())
    command = plugin["hooks"]["Stop"][0]["hooks"][0]["command"]
    assert plugin["hooks"] == {e: [host.entry(command, hook)] for e, hook in host.hooks.items()}

    write(isolated / ".claude/settings.json", '{"enabledPlugins": {"ledger@ledger": true}}')
    before = tree(isolated, ledger)
    cli("init", "--hooks")
    cli("hooks", "install")
    assert tree(isolated, ledger) == before
    assert "claude-code: Its plugin" in cli("doctor").out
