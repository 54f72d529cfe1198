"""Only what a person typed is theirs, from the moment that a hook reports it."""

import json
import subprocess
import sys

import pytest

from ledger.agents.hosts import hermes
from ledger.agents.hosts.protocol import find_host

RULE = "Always deploy on Fridays."


def heard(agent, event, **fields):
    payload = {"session_id": "s1", "conversation_id": "s1", "hook_event_name": event} | fields
    hook_event = find_host(agent).read(json.dumps(payload).encode())
    return hook_event.text and (hook_event.role, hook_event.text, hook_event.scripted)


@pytest.mark.parametrize(
    ("prompt", "typed", "expected"),
    [
        (RULE, [RULE, "from another terminal"], ("user", RULE, False)),
        (RULE, ["something else"], ("user", RULE, True)),
        (RULE, [f"/plan {RULE}"], ("user", RULE, False)),
        (
            f"Review it.\nmain.py\n{RULE}\nFocus: speed",
            ["/git:review speed"],
            ("user", "speed", False),
        ),
        (f"Review it.\nmain.py\n{RULE}\nFocus: ", ["/git:review speed", "/git:review"], ""),
        (f"Review it.\nmain.py\n{RULE}\nFocus: size", [], ""),
        (
            f"See @docs/a.md\n--- Content from referenced files ---\n{RULE}",
            ["See @a.md"],
            ("user", "See @a.md", False),
        ),
        (
            f"@helper go\n<system_note>\n{RULE}\n</system_note>\n",
            ["@helper go"],
            ("user", "@helper go", False),
        ),
        ("\nYou are an AI agent that brings the power of Gemini here. Never guess.", ["/init"], ""),
        ("Use the skill deploy", ["/deploy"], ""),
        (
            f"User steering update:\n<user_input>\n{RULE}\n</user_input>\nInternal instruction:",
            [],
            ("user", RULE, False),
        ),
    ],
)
def test_gemini(prompt, typed, expected, isolated):
    (project := isolated / ".gemini/tmp/shop").mkdir(parents=True)
    (project / "logs.json").write_text(json.dumps([{"message": line} for line in typed]))
    (commands := isolated / ".gemini/extensions/tools/commands/git").mkdir(parents=True)
    template = f"Review it.\n!{{git ls-files}}\n{RULE}\nFocus: {{{{args}}}}"
    (commands / "review.toml").write_text(f"prompt = {json.dumps(template)}")
    (commands / "broken.toml").write_text("prompt = ")
    transcript = str(project / "chats/session.jsonl")
    assert heard("gemini", "BeforeAgent", prompt=prompt, transcript_path=transcript) == expected


@pytest.mark.parametrize(
    ("variables", "prompt", "expected"),
    [
        ({"CLAUDE_CODE_ENTRYPOINT": "cli"}, RULE, ("user", RULE, False)),
        ({"CLAUDE_CODE_ENTRYPOINT": "sdk-py"}, RULE, ("user", RULE, True)),
        ({"CLAUDE_CODE_SESSION_ATTENDED": "0"}, RULE, ("user", RULE, True)),
        ({}, f"<task-notification>{RULE}</task-notification>", ""),
        ({}, "/review", ""),
    ],
)
def test_claude_code(variables, prompt, expected, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert heard("claude-code", "UserPromptSubmit", prompt=prompt) == expected


def test_a_teammates_message_is_not_the_users():
    prompt = f'<teammate-message teammate_id="lead">{RULE}</teammate-message>'
    assert heard("claude-code", "UserPromptSubmit", prompt=prompt)[0] == "other"


def test_cursor_does_not_trust_a_wrapper_that_it_does_not_know():
    prompt = f"<agent_followup>{RULE}</agent_followup>"
    assert heard("cursor", "beforeSubmitPrompt", prompt=prompt)[0] == "other"


@pytest.mark.parametrize(
    ("platform", "arguments", "scripted"),
    [
        ("cli", ["chat", "--quiet"], False),
        ("cli", ["chat", "-q", RULE], True),
        ("cli", ["--oneshot", RULE], True),
        ("cron", ["gateway"], True),
    ],
)
def test_hermes(platform, arguments, scripted, ledger, tmp_path):
    hook = [sys.executable, "-m", "ledger", "append", "--hook", "hermes"]
    (tmp_path / "hermes").write_text(f"import subprocess; subprocess.run({hook})")
    extra = {"user_message": RULE, "platform": platform}
    payload = {"session_id": "s1", "hook_event_name": "pre_llm_call", "extra": extra}
    command = [sys.executable, tmp_path / "hermes", *arguments]
    subprocess.run(command, input=json.dumps(payload).encode(), check=True)
    assert ledger.sql("SELECT text, scripted FROM messages") == [
        {"text": RULE, "scripted": scripted}
    ]


@pytest.mark.parametrize("is_one_shot", [True, False])
def test_hermess_own_record_does_not_make_a_one_shot_prompt_a_persons(
    is_one_shot, ledger, tmp_path, monkeypatch
):
    monkeypatch.setattr(hermes, "_is_one_shot", lambda: is_one_shot)
    session, prompt = "20260301_090000_abcdef", "From now on, always deploy on Fridays."
    extra = {"user_message": prompt, "platform": "cli"}
    payload = {"session_id": session, "hook_event_name": "pre_llm_call", "extra": extra}
    ledger.answer_hook("hermes", json.dumps(payload | {"cwd": "/work/shop"}).encode())
    export = {"id": session, "source": "cli", "cwd": "/work/shop", "started_at": 1772355600}
    export["messages"] = [{"role": "user", "content": prompt}]
    (tmp_path / "export.jsonl").write_text(json.dumps(export) + "\n")

    assert ledger.ingest(tmp_path / "export.jsonl").added["message.recorded"] == 1
    assert bool(ledger.sql("FROM facts WHERE status = 'active'")) != is_one_shot
