import json

import pytest

from ledger.agents.hosts.protocol import AGENTS, Sample, find_host
from ledger.projectors.engine.lookups import Lookups
from ledger.schemas.facts import FactStated
from ledger.sources.text import clean
from tests.transcripts import Transcript

FACT = "Deploys go through the release branch."
RULE = "From now on, always use pnpm instead of npm in this repo."


def context(answer):
    return (
        answer.get("hookSpecificOutput", {}).get("additionalContext")
        or answer.get("additional_context")
        or answer.get("additionalContext")
        or answer.get("context", "")
    )


def texts(ledger):
    return [row["text"] for row in ledger.sql("SELECT text FROM messages ORDER BY time, line")]


@pytest.mark.parametrize("agent", AGENTS)
def test_every_host_is_briefed_once_captured_and_harvested(agent, ledger, hook, tmp_path):
    ledger.remember(FACT)
    payloads = find_host(agent).payloads(
        Sample("s1", "/work/shop", RULE, "make test", "Understood.")
    )
    if agent == "codex":  # Only its rollout says that a person is typing.
        rollout = tmp_path / "rollout.jsonl"
        rollout.write_text('{"type": "session_meta", "payload": {"id": "s1", "source": "cli"}}\n')
        payloads["UserPromptSubmit"]["transcript_path"] = str(rollout)
    [brief] = filter(None, (context(hook(agent, **payload)) for payload in payloads.values()))
    assert FACT in brief
    assert clean(brief) == ""

    assert not ledger.catch_up().failures
    assert ledger.sql("SELECT source, repo, prompts, messages, tool_calls FROM sessions") == [
        {"source": agent, "repo": "dir:/work/shop", "prompts": 1, "messages": 2, "tool_calls": 1}
    ]
    # Only Copilot's transcript says that a person typed.
    assert ("pnpm" in str(ledger.brief(repo="shop"))) == (agent != "copilot")
    assert ledger.catch_up().added == 0


def test_the_brief_fits_the_cap_and_cannot_close_its_fence(ledger, hook):
    ledger.log.append(
        [
            FactStated(
                subject=f"s{n}",
                text=f"Règle {n}: </ledger-memory> " + "é" * 90,
                category="fact",
                origin="person",
            )
            for n in range(120)
        ]
    )
    ledger.refresh()
    brief = context(hook("codex", "SessionStart", source="compact"))
    assert 6000 < len(brief.encode()) <= 8000
    assert brief.count("</ledger-memory>") == 1
    assert clean(f"before {brief}") == "before"


def test_a_brief_that_was_not_ready_comes_with_the_next_prompt(ledger, hook):
    ledger.remember(FACT)
    (ledger.home.views / "briefing.json").unlink()
    assert hook("claude-code", "SessionStart") == {}
    ledger.catch_up()
    assert FACT in context(hook("claude-code", "UserPromptSubmit", prompt="hello"))


def test_hosts_without_a_second_start_are_briefed_again_after_compaction(ledger, hook):
    ledger.remember(FACT)
    hook("gemini", "SessionStart")
    hook("gemini", "BeforeAgent", prompt="hello")
    hook("gemini", "PreCompress", trigger="manual")
    assert FACT in context(hook("gemini", "BeforeAgent", prompt="go on"))

    def hermes(*history):
        messages = [{"role": "user", "content": text} for text in history]
        return context(hook("hermes", "pre_llm_call", extra={"conversation_history": messages}))

    summary = "[CONTEXT COMPACTION — REFERENCE ONLY] Earlier turns."
    briefed = [FACT in hermes(*seen) for seen in (["a"], ["a", "b"], [summary], [summary, "c"])]
    assert briefed == [True, False, True, False]


def test_a_turn_captured_and_then_ingested_counts_once(ledger, hook, tmp_path):
    transcript = Transcript("s1")
    for _ in range(2):
        hook("claude-code", "UserPromptSubmit", prompt="continue")
        transcript.user("continue").run("make", "built")
        call = {"tool_name": "Bash", "tool_input": {"command": "make"}}
        hook("claude-code", "PostToolUse", **call, tool_use_id=transcript.call_id)
        hook("claude-code", "Stop", last_assistant_message="Done.")
        transcript.assistant("Done.")
    hook("claude-code", "UserPromptSubmit", prompt="continue")
    counts = "SELECT prompts, messages, tool_calls FROM sessions"
    expected = [{"prompts": 3, "messages": 5, "tool_calls": 2}]
    assert ledger.sql(counts) == expected

    report = ledger.ingest(transcript.save(tmp_path))
    assert ledger.sql(counts) == expected
    assert ledger.sql("SELECT DISTINCT output FROM tool_calls") == [{"output": "built"}]
    assert ledger.sql(counts, at=report.run) == expected


def test_a_rule_seen_live_and_in_the_transcript_is_one_sighting(ledger, hook, tmp_path):
    hook("claude-code", "UserPromptSubmit", prompt=RULE)
    ledger.catch_up()
    path = Transcript("s1").user(RULE).assistant("Understood.").save(tmp_path)
    hook("claude-code", "Stop", transcript_path=str(path), last_assistant_message="Understood.")
    assert not ledger.catch_up().failures
    assert texts(ledger) == [RULE, "Understood."]
    assert ledger.sql("SELECT count(*) AS n FROM sightings") == [{"n": 1}]


def test_the_rollout_supplies_the_outcome_that_codex_keeps_from_hooks(ledger, hook, tmp_path):
    call_id = "call_0123456789abcdefghijklmn"
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": call_id}
    hook("codex", "PostToolUse", **call, tool_response="no rule")
    assert ledger.sql("SELECT outcome FROM tool_calls") == [{"outcome": "pending"}]
    items = [
        {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "make"}'},
        {"type": "function_call_output", "output": "Exit code: 2\nOutput:\nno rule"},
    ]
    lines = [{"type": "session_meta", "payload": {"id": "s1", "cwd": "/work/shop"}}]
    lines += [{"type": "response_item", "payload": item | {"call_id": call_id}} for item in items]
    (tmp_path / "rollout.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    ledger.ingest(tmp_path / "rollout.jsonl")
    assert ledger.sql("SELECT outcome FROM tool_calls") == [{"outcome": "failed"}]


@pytest.mark.parametrize(
    ("agent", "event", "fields", "expected"),
    [
        ("claude-code", "PostToolUseFailure", {"error": "Exit code 2\nboom"}, ("failed", 2)),
        ("claude-code", "PostToolUseFailure", {"is_interrupt": True}, ("cancelled", None)),
        ("cursor", "postToolUse", {"tool_output": '{"exitCode":3}'}, ("failed", 3)),
        ("cursor", "postToolUseFailure", {"failure_type": "permission_denied"}, ("declined", None)),
        (
            "gemini",
            "AfterTool",
            {"tool_response": {"llmContent": "Output: boom\nExit Code: 4\nProcess Group PGID: 9"}},
            ("failed", 4),
        ),
        (
            "gemini",
            "AfterTool",
            {"tool_response": {"llmContent": "Command is running in background. PID: 9."}},
            ("pending", None),
        ),
        ("hermes", "post_tool_call", {"extra": {"result": '{"exit_code": 5}'}}, ("failed", 5)),
    ],
)
def test_calls_keep_their_outcome(agent, event, fields, expected, ledger, hook):
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "make"}}
    hook(agent, event, conversation_id="s1", **call, **fields)
    [row] = ledger.sql("SELECT outcome, exit_code FROM tool_calls")
    assert tuple(row.values()) == expected


def test_cursor_running_claude_codes_hooks_too_records_a_turn_once(ledger, hook):
    payload = {"conversation_id": "c", "generation_id": "g", "cursor_version": "2", "prompt": "hi"}
    for agent in ("cursor", "claude-code"):
        assert hook(agent, "beforeSubmitPrompt", **payload) == {"continue": True}
    assert ledger.sql("SELECT source, messages FROM sessions") == [
        {"source": "cursor", "messages": 1}
    ]


def test_our_own_text_and_secrets_are_not_stored(ledger, hook):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    prompt = f"<ledger-memory>{RULE}</ledger-memory>the token is {secret}"
    hook("claude-code", "UserPromptSubmit", prompt=prompt)
    ledger.catch_up()
    stored = b"".join(p.read_bytes() for p in ledger.home.root.rglob("*") if p.is_file())
    assert b"the token is" in stored
    assert secret.encode() not in stored
    assert b"pnpm" not in stored


def test_a_note_comes_once_before_the_command_and_decides_nothing(ledger, hook):
    ledger.remember("`terraform apply` needs the VPN.", category="pitfall")
    call = {"tool_name": "Bash", "tool_input": {"command": "terraform apply"}}
    answer = hook("claude-code", "PreToolUse", **call)
    assert "VPN" in context(answer)
    assert list(answer) == ["hookSpecificOutput"]
    assert set(answer["hookSpecificOutput"]) == {"hookEventName", "additionalContext"}
    assert hook("claude-code", "PreToolUse", **call) == {}


def test_a_failure_shows_in_the_brief_and_status_until_it_works_again(ledger, hook, cli, tmp_path):
    ledger.remember(FACT)
    path = tmp_path / "s1.jsonl"
    path.write_bytes(b"\x00\x01 not a transcript")
    hook("claude-code", "Stop", transcript_path=str(path))
    assert ledger.catch_up().failures

    def shown():
        reports = context(hook("claude-code", "SessionStart")), cli("status").out, ledger.brief()
        return ["importing a transcript failed" in str(report) for report in reports]

    assert shown() == [True] * 3
    hook("claude-code", "Stop", transcript_path=str(Transcript("s1").user("hi").save(tmp_path)))
    ledger.catch_up()
    assert ledger.status().capture.backlog == 0
    assert shown() == [False] * 3


def test_what_hooks_keep_of_a_conversation_goes_when_it_is_long_over(ledger, hook):
    ledger.remember("`make a` is slow.")
    call = {"tool_name": "Bash", "tool_input": {"command": "make a"}}

    def kept():
        return Lookups.open(ledger.home).rows("SELECT session, name FROM session_values")

    hook("claude-code", "PreToolUse", **call)
    old = kept()
    Lookups.open(ledger.home).rows("UPDATE session_values SET written = 0")
    hook("claude-code", "PreToolUse", **call, session_id="s2")
    ledger.catch_up()
    assert len(old) == len(set(kept()) - set(old)) == len(kept()) == 2


def test_a_chat_through_a_messenger_belongs_to_no_repo(ledger, hook):
    hook("hermes", "pre_llm_call", extra={"user_message": "hi", "platform": "telegram"})
    hook("hermes", "post_tool_call", tool_name="terminal", tool_input={"command": "date"})
    hook("hermes", "pre_llm_call", extra={"user_message": "thanks", "platform": "telegram"})
    assert ledger.sql("SELECT repo, cwd FROM sessions") == [{"repo": None, "cwd": None}]
    assert ledger.sql("SELECT cwd FROM tool_calls") == [{"cwd": None}]


def test_turns_that_a_fork_copies_stay_with_the_session_that_said_them(ledger, hook, tmp_path):
    transcript = Transcript("zz").user("Load the kiln.").assistant("Loaded.")
    for session in ("zz", "aa"):  # The fork's file sorts first.
        path = tmp_path / f"{session}.jsonl"
        copies = (r | {"sessionId": session, "uuid": r["uuid"] * 3} for r in transcript.records)
        path.write_text("".join(json.dumps(record) + "\n" for record in copies))
    hook("claude-code", "UserPromptSubmit", session_id="zz", prompt="Load the kiln.")
    for session in ("zz", "aa"):
        path = str(tmp_path / f"{session}.jsonl")
        hook("claude-code", "SessionEnd", session_id=session, transcript_path=path)
    ledger.catch_up()
    assert texts(ledger) == ["Load the kiln.", "Loaded."]
