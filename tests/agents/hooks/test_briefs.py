"""A context holds the brief once."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger.projectors.engine.lookups import Lookups

FACT = "Deploys go through the release branch."
NEWS = "Staging is rebuilt every night."


@pytest.fixture(autouse=True)
def fact(ledger):
    ledger.remember(FACT)


def briefs_counted(ledger):
    return ledger.sql("SELECT count(*) AS n FROM live.facts_served WHERE via = 'brief'")[0]["n"]


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_resumed_conversation_gets_only_what_is_new(agent, ledger, hook):
    assert FACT in str(hook(agent, "SessionStart", source="startup"))
    assert hook(agent, "SessionStart", source="resume") == {}
    ledger.remember(NEWS)
    news = str(hook(agent, "SessionStart", source="resume"))
    assert (NEWS in news, FACT in news) == (True, False)
    assert hook(agent, "SessionStart", source="fork", session_id="s2") == {}
    assert FACT in str(hook(agent, "SessionStart", source="compact"))


def test_the_transcript_says_whether_an_unknown_conversation_has_a_brief(ledger, hook, tmp_path):
    path = tmp_path / "s1.jsonl"
    path.write_text('{"text": "from before the hooks were installed"}\n')
    resumed = {"source": "resume", "transcript_path": str(path)}
    answer = hook("claude-code", "SessionStart", **resumed)
    assert FACT in str(answer)

    path.write_text(json.dumps(answer))
    Lookups.open(ledger.home).rows("DELETE FROM session_values WHERE name = 'state'")
    ledger.remember(NEWS)
    assert hook("claude-code", "SessionStart", **resumed) == {}


def test_two_hooks_that_hear_one_start_give_one_brief(ledger, spawn):
    start = {"hook_event_name": "sessionStart", "conversation_id": "c", "cursor_version": "2"}
    with ThreadPoolExecutor() as threads:
        agents = ["cursor", "claude-code"]
        answers = list(threads.map(lambda agent: spawn("--hook", agent, stdin=start), agents))
    assert str(answers).count(FACT) == briefs_counted(ledger) == 1


def test_each_compaction_is_followed_by_the_brief_however_soon_it_comes(hook):
    for n in range(2):
        hook("claude-code", "UserPromptSubmit", prompt=f"Step {n}")
        assert FACT in str(hook("claude-code", "SessionStart", source="compact"))


def test_a_subagent_gets_the_facts_once_without_other_work(ledger, hook):
    hook("claude-code", "UserPromptSubmit", prompt="Make the checkout page load faster please")
    ledger.catch_up()
    assert "checkout page" in str(hook("claude-code", "SessionStart", session_id="s2"))

    subagent = {"session_id": "s2", "agent_id": "a1", "agent_type": "Explore"}
    answer = str(hook("claude-code", "SubagentStart", **subagent))
    assert (FACT in answer, "checkout page" in answer) == (True, False)
    assert hook("claude-code", "SubagentStart", **subagent, prompt_id="sent back to work") == {}
    assert hook("claude-code", "SubagentStart", agent_id="a2", agent_type="fork") == {}


@pytest.mark.parametrize(
    ("definition", "is_told"),
    [("kind: local", True), ("kind: remote\nagent_card_url: http://127.0.0.1/card", False)],
)
def test_only_a_subagent_on_this_machine_is_told(definition, is_told, hook, tmp_path):
    (folder := tmp_path / ".gemini/agents").mkdir(parents=True)
    (folder / "any.md").write_text(f"---\nname: helper\n{definition}\n---\n")

    def told(name):
        call = {"tool_name": "invoke_agent", "tool_input": {"agent_name": name, "prompt": "Go."}}
        return FACT in str(hook("gemini", "BeforeTool", cwd=str(tmp_path), **call))

    assert (told("helper"), told("unheard-of")) == (is_told, False)


def test_gemini_is_briefed_with_its_first_prompt_and_only_then_is_that_counted(ledger, hook):
    assert hook("gemini", "SessionStart", source="clear") == {}
    assert briefs_counted(ledger) == 0
    assert (
        str(hook("gemini", "BeforeAgent", prompt="Which release branch deploys?")).count(FACT) == 1
    )
    assert briefs_counted(ledger) == 1


def test_a_session_is_not_told_what_its_own_instruction_file_says(ledger, hook, tmp_path):
    (tmp_path / "CLAUDE.md").write_text(f"- {FACT}\n")
    ledger.remember(NEWS)
    answer = str(hook("claude-code", "SessionStart", cwd=str(tmp_path)))
    assert (FACT in answer, NEWS in answer) == (False, True)
