"""What each real agent writes of one conversation is imported as it happened."""

import json
from dataclasses import dataclass, field

import pytest

from tests.agents.real.agents import CACHED_TOKENS, OUTPUT_TOKENS, Gemini, Use
from tests.agents.real.completions import MODEL, Copilot, OpenCode, Pi, Qwen
from tests.agents.real.memory import RULE, instructions

TASK, FOLLOW_UP = "Count the shelves.", "Now let it cool."
INPUT_TOKENS = 20_000
"""Enough to be worth compacting."""
RECIPE = "".join(f"Step {number}: cone 6\n" for number in range(300))


@dataclass
class Habits:
    """An agent's names for things. `edit` has the tool's, and those of its three arguments."""

    agent: type
    shell: str
    write: tuple
    edit: tuple
    read: str
    delegate: Use | None = None
    report: Use | str = "Four."
    resume: tuple = ("--continue",)
    compact: str | None = None
    branch: str | None = None
    model: str = MODEL
    cached: int = CACHED_TOKENS
    described: dict = field(default_factory=lambda: {"description": "Tend the kiln"})
    unrecorded_requests: int = 0

    def run(self, command):
        return Use(self.shell, {"command": command, **self.described})

    def steps(self, file):
        (write, path, content), (edit, old, new) = self.write, self.edit
        change = {old: "Step 7:", new: "Step seven:"}
        extras = {Pi: {"edits": [change]}, Gemini: change | {"instruction": "Spell it"}}
        return [
            self.run("echo warm"),
            self.run("echo cracked >&2; exit 3"),
            Use(write, {path: file, content: RECIPE}),
            Use(edit, {path: file, **extras.get(self.agent, change)}),
            Use(self.read, {path: f"{file}.gone"}),
            *filter(None, [self.delegate]),
            "Fired.",
        ]


BRIEFING = {"description": "Count", "prompt": TASK}
AGENTS = {
    "opencode": Habits(
        OpenCode,
        "bash",
        ("write", "filePath", "content"),
        ("edit", "oldString", "newString"),
        "read",
        Use("task", BRIEFING | {"subagent_type": "general"}),
        unrecorded_requests=1,  # For the title.
    ),
    "copilot": Habits(
        Copilot,
        "bash",
        ("create", "path", "file_text"),
        ("edit", "old_str", "new_str"),
        "view",
        Use("task", BRIEFING | {"agent_type": "general-purpose", "name": "count", "mode": "sync"}),
        compact="/compact",
        branch="main",
    ),
    "pi": Habits(
        Pi,
        "bash",
        ("write", "path", "content"),
        ("edit", "oldText", "newText"),
        "read",
        described={},
    ),
    "qwen": Habits(
        Qwen,
        "run_shell_command",
        ("write_file", "file_path", "content"),
        ("edit", "old_string", "new_string"),
        "read_file",
        Use("agent", BRIEFING | {"subagent_type": "general-purpose", "run_in_background": False}),
        compact="/compress",
        branch="main",
    ),
    # Its hooks are installed, so each turn has been captured before it is imported.
    "gemini": Habits(
        Gemini,
        "run_shell_command",
        ("write_file", "file_path", "content"),
        ("replace", "old_string", "new_string"),
        "read_file",
        Use("invoke_agent", {"agent_name": "generalist", "prompt": TASK}),
        report=Use("complete_task", {"result": {"response": "Four."}}),
        resume=("--resume", "latest"),
        model="gemini-2.5-pro",
        cached=0,
    ),
}


@pytest.mark.parametrize("name", AGENTS)
def test_init_finds_a_history_and_imports_it_with_true_counts(name, machine, model, ledger, cli):
    habits = AGENTS[name]
    agent, file = habits.agent(machine, model), str(machine.project / "recipe.txt")
    agent.input_tokens = INPUT_TOKENS
    agent.script = {
        RULE: habits.steps(file),
        TASK: [habits.run("echo four"), habits.report],
        FOLLOW_UP: ["Cooled."],
    }
    agent.headless(RULE)
    for prompt in filter(None, (habits.compact, FOLLOW_UP)):
        agent.headless(prompt, *habits.resume)
    machine.caught_up()

    assert f"Found {name} history" in cli("init", "--no-hooks").err

    def rows(query):
        return [tuple(row.values()) for row in ledger.sql(query)]

    def shown(word):
        """On a busy machine, Qwen Code and Gemini CLI can miss what a quick command printed."""
        seen = "".join(request.text for request in model.requests)
        return word if name not in ("qwen", "gemini") or f"Output: {word}" in seen else "(empty)"

    [main] = ledger.sql("FROM sessions WHERE parent IS NULL")
    details = [main[column] for column in ("source", "cwd", "branch", "model")]
    assert details == [name, str(machine.project), habits.branch, habits.model]
    own = f"session_id = '{main['id']}' ORDER BY time, line"
    assert rows(f"SELECT role, coalesce(name, text) FROM messages WHERE {own}") == [
        ("user", RULE),
        ("assistant", "Fired."),
        *[("other", "summary")] * bool(habits.compact),
        ("user", FOLLOW_UP),
        ("assistant", "Cooled."),
    ]
    assert rows(f"SELECT action, outcome, exit_code FROM tool_calls WHERE {own}") == [
        ("run", "ok", 0),
        ("run", "failed", 3),
        ("edit", "ok", None),
        ("edit", "ok", None),
        ("read", "failed", None),
        *[("delegate", "ok", None)] * bool(habits.delegate),
    ]
    calls = ledger.sql(f"FROM tool_calls WHERE {own}")
    assert [call["output"] for call in calls[:2]] == [shown(word) for word in ("warm", "cracked")]
    assert [call["target"] for call in calls[2:4]] == [file, file]
    assert RECIPE in json.loads(calls[2]["input"]).values()
    assert "Step seven:" in calls[3]["input"]

    if habits.delegate:
        [(subagent, cwd)] = rows(f"SELECT id, cwd FROM sessions WHERE parent = '{main['id']}'")
        own = f"session_id = '{subagent}' ORDER BY time, line"
        assert cwd == main["cwd"]
        assert rows(f"SELECT role, text FROM messages WHERE {own}")[0] == ("delegator", TASK)
        call = rows(f"SELECT target, output FROM tool_calls WHERE {own}")[0]
        assert call == ("echo four", shown("four"))

    requests = len(model.requests) - habits.unrecorded_requests
    assert rows(
        "SELECT sum(input_tokens), sum(output_tokens), sum(cache_read_tokens) FROM token_usage"
    ) == [(requests * INPUT_TOKENS, requests * OUTPUT_TOKENS, requests * habits.cached)]
    if name != "pi":  # Without hooks, only the time that it took to start tells.
        assert not instructions(ledger), "A program sent that prompt."
    again = ledger.ingest(*(path for _, path in ledger.find_histories()))
    assert (again.added, again.broken, again.ignored, again.unknown_files) == ({}, 0, {}, 0)
