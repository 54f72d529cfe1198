"""The same lessons, from the files that other agents write."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from ledger.memory import intake
from ledger.memory.harvest.rules import harvest
from ledger.sources.records import Conversation
from tests.memory.harvest.talk import facts, ran, texts
from tests.memory.harvest.test_toolchains import LESSONS
from tests.sources.examples import NOON, codex_call, codex_line, codex_message, said
from tests.sources.reading import Reading, jsonl, write

ORDER = "From now on, never skip a failing test."


def codex(folder, calls):
    lines = [codex_line("session_meta", id="one", cwd="/srv/shop"), codex_message("user", ORDER)]
    for n, (command, code, output) in enumerate(calls):
        arguments = {"command": ["bash", "-lc", command], "workdir": "/srv/shop"}
        result = f"Exit code: {code}\nWall time: 1 seconds\nOutput:\n{output}"
        lines += codex_call(f"c{n}", "shell", arguments, result)
    return write(folder / "rollout.jsonl", jsonl(*lines))


def hermes(folder, calls):
    turns = [said("user", ORDER)]
    for n, (command, code, output) in enumerate(calls):
        function = {"name": "terminal", "arguments": json.dumps({"command": command})}
        result = json.dumps({"output": output, "exit_code": code, "error": None})
        turns.append(said("assistant", "", tool_calls=[{"id": f"c{n}", "function": function}]))
        turns.append(said("tool", result, tool_call_id=f"c{n}"))
    session = {"session_id": "20260314_120000_abc123", "session_start": NOON, "messages": turns}
    return write(folder / "session.json", json.dumps(session))


@pytest.mark.parametrize("agent", [codex, hermes])
def test_every_lesson_is_learned_whichever_agent_met_it(agent, tmp_path):
    for wrong, right, output, text in LESSONS:
        (read,) = Reading(agent(tmp_path, [(wrong, 1, output), (right, 0, "")])).records
        found = harvest(Conversation(replace(read.session, repo="shop"), read.turns))
        assert [fact.text for fact in found if fact.by != "project-command"] == [ORDER, text]


def test_without_a_starting_folder_the_usual_one_is_the_top_of_the_repo():
    lines = ["cd /srv/shop && make test", "cd /srv/shop && ls", "cd /srv/shop/web && npm test"]
    assert texts(facts(*map(ran, lines), root=None)) == [
        "Run the tests with `make test`.",
        "Run the tests with `npm test` in `web/`.",
    ]


def test_the_bundled_example_gives_its_instructions_and_its_lessons(ledger):
    ledger.ingest(Path(intake.__file__).parent / "example_history", repo="shop")
    brief = str(ledger.brief(repo="shop"))
    assert "always store money as integer cents, never as floats." in brief
    assert "already on main. Add a new one instead." in brief
    assert "has no `--dry-run` flag; `./manage.py migrate --plan` worked instead." in brief
