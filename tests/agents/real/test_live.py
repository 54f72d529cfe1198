"""One conversation with each agent, connected as `ledger init` does it."""

import sys
from typing import NamedTuple

import pytest

from ledger.agents.hooks.handler import RECORDS_HEADING
from tests.agents.real.agents import Use
from tests.agents.real.cline import Cline
from tests.agents.real.completions import Copilot, OpenCode, Pi, Qwen
from tests.agents.real.harness import wait_for
from tests.agents.real.memory import BRIEF, FACT, PITFALL, RULE, SKILL, instructions, turns

DRAFT = "The kiln hums when it is cold."
REMEMBER = f"{sys.executable} -m ledger remember '{DRAFT}'"
PUBLISHED = "Shelves are washed on Fridays."
QUERY = {"query": "glazes"}


class Ways(NamedTuple):
    """How an agent runs a command, searches, starts and continues a run, and lists our skill."""

    run: callable
    search: Use
    start: tuple = ()
    resume: tuple = ("--continue",)
    skill: str = SKILL


def bash(command):
    return Use("bash", {"command": command, "description": "Work"})


WAYS = {
    Cline: Ways(
        lambda command: Use("run_commands", {"commands": [command]}),
        Use("ledger__search", QUERY),
        start=("--act",),
        resume=(),  # Only its terminal interface continues a session.
        skill="Available skills: ledger",
    ),
    Copilot: Ways(bash, Use("ledger-search", QUERY)),
    OpenCode: Ways(bash, Use("ledger_search", QUERY)),
    Pi: Ways(
        lambda command: Use("bash", {"command": command}),
        Use("codemode", {"code": 'return await tools.mcp__ledger__search({query: "glazes"})'}),
    ),
    Qwen: Ways(
        lambda command: Use("run_shell_command", {"command": command}),
        Use("tool_call", {"name": "mcp__ledger__search", "arguments": QUERY}),
    ),
}


@pytest.mark.parametrize("kind", WAYS)
def test_an_agent_is_told_each_thing_once_and_each_turn_is_stored_once(
    kind, machine, model, ledger
):
    agent, ways = kind(machine, model), WAYS[kind]
    ledger.remember(FACT, repo=machine.project)
    ledger.remember(PITFALL, category="pitfall", repo=machine.project)
    ledger.remember(PUBLISHED, repo=machine.project)
    (machine.project / "AGENTS.md").write_text(f"- {PUBLISHED}\n")
    ledger.install_hooks(agent.name)
    commands = ["kilnctl fire", "kilnctl fire --again || true", REMEMBER]
    agent.script = {RULE: [*map(ways.run, commands), ways.search, "Fired."], "Go on.": ["Cooled."]}
    agent.headless(RULE, *ways.start)
    machine.caught_up()

    # The brief has each fact once. The note repeats one, and the search finds the other.
    first, second, *_, last = (request.text for _, request in agent.requests)
    assert [first.count(text) for text in (BRIEF, FACT, PITFALL, PUBLISHED, ways.skill)] == [1] * 5
    assert second.count(PITFALL) == 2
    assert [last.count(text) for text in (BRIEF, FACT, PITFALL)] == [1, 2, 2]
    [draft] = ledger.sql(f"SELECT id FROM facts WHERE text = '{DRAFT}' AND status = 'draft'")
    assert ledger.why(draft["id"]).reasons[0].entry.event.by == agent.name

    said = [("user", RULE), ("assistant", "Fired.")]
    if ways.resume:
        agent.headless("Go on.", *ways.resume)
        machine.caught_up()
        assert agent.seen("Go on.").count(BRIEF) == 1
        said += [("user", "Go on."), ("assistant", "Cooled.")]

    # OpenCode does not wait for the hook that records its last reply.
    wait_for(lambda: len(ledger.sql("FROM messages")) >= len(said))
    machine.caught_up()
    for histories in ([], [path for _, path in ledger.find_histories()]):
        assert bool(ledger.ingest(*histories).files) == bool(histories)
        [session] = ledger.sql("SELECT id, source FROM sessions")
        assert session["source"] == agent.name
        assert [turn[:2] for turn in turns(ledger, session["id"])] == said
        calls = ledger.sql("FROM tool_calls ORDER BY time")
        assert len(calls) == (5 if kind is Pi else 4)  # pi searches from a script.
        assert [(call["target"], call["outcome"]) for call in calls[:3]] == [
            *zip(commands, ("failed", "ok", "ok"), strict=True)
        ]
        assert calls[0]["exit_code"] == 127, "The note that followed it hid the code."
        outputs = " ".join(call["output"] for call in calls)
        assert not any(echo in outputs for echo in ("vent", "hooks", "succeeded", FACT))
        assert not instructions(ledger), "A program sent that prompt."
    assert not ledger.status().capture.failures


def test_what_one_agent_learned_reaches_the_next_request_of_another(machine, model, ledger):
    question = "Why do the glazed mugs crack in the kiln?"
    cause = (
        "The glazed mugs crack because `cool_down` opens the kiln vent above 200 degrees, "
        "so the controller must wait for the thermocouple instead of a timer."
    )
    ledger.install_hooks("pi", "copilot", mcp=False)
    pi = Pi(machine, model)
    pi.script = {RULE: ["Understood."], question: [cause]}
    terminal = machine.terminal(*pi.command)
    terminal.expect("kiln-1")
    for prompt, reply in ((RULE, "Understood."), (question, "instead of a timer")):
        terminal.submit(prompt)
        terminal.expect(reply)
    terminal.press("\x04")
    terminal.ended()
    machine.caught_up()

    copilot = Copilot(machine, model)
    prompt = "The glazed mugs crack again after `cool_down` opens the kiln vent. Fix it."
    copilot.script = {prompt: ["Fixed."]}
    copilot.headless(prompt)
    seen = copilot.seen(prompt)
    assert "always use pnpm" in instructions(ledger)
    assert "always use pnpm" in seen
    assert cause in seen.partition(RECORDS_HEADING)[2].partition("</ledger-memory>")[0]
