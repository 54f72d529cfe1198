"""The manual's Python and TOML examples do what their pages say, put where their pages say."""

import json
import os
import shutil
from pathlib import Path

import pytest

import ledger as package
from ledger import Ledger
from tests.commands.test_mcp import converse
from tests.docs.examples import PAGES, blocks
from tests.docs.reference import DOCS
from tests.transcripts import Transcript

TESTED = []


def example(page, word):
    """Gives a test the page's Python or TOML example that has the word, as `code`."""
    found = [block for block in blocks(DOCS / page, "python|toml") if word in block]
    TESTED.extend(found)
    return pytest.mark.parametrize("code", found or [None], ids=[page], indirect=True)


@pytest.fixture
def code(request, terminal):
    return terminal.with_real_addresses(request.param)


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A copy of the package to extend, which new processes use."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return shutil.copytree(Path(package.__file__).parent, tmp_path / "ledger")


def test_every_example_has_a_test():
    for page in PAGES:
        assert set(blocks(page, "py|python|toml")) <= set(TESTED), page.name


@example("scripting.md", "rollback")
def test_the_script_remembers_and_rolls_back(code, ledger, capfd):
    exec(code, {})
    assert "- Run the tests with `make check`." in capfd.readouterr().out
    assert "make check" not in str(ledger.brief(repo="shop"))


@example("privacy.md", "PERSON")
def test_a_program_in_an_agents_shell_decides_in_its_own_home(code, monkeypatch):
    monkeypatch.setenv("CODEX_THREAD_ID", "1")
    exec(code, names := {})
    assert names["ledger"].reject(names["ledger"].remember("Tea is at four.")).items


@example("privacy.md", "[agents]")
def test_the_setting_opens_another_repo(code, ledger, monkeypatch):
    ledger.remember("The wombat queue is durable.", repo="github.com/acme/api")
    monkeypatch.setenv("CODEX_THREAD_ID", "1")
    assert not Ledger().search("wombat")
    ledger.home.config.write_text(code)
    assert Ledger().search("wombat")


@example("agents.md", ".compact(")
def test_messages_are_compacted(code):
    chat = json.loads(Path("chat.json").read_text())
    names = {"Ledger": Ledger, "messages": chat}
    exec(code, names)
    assert len(names["messages"]) < len(chat)
    assert names["messages"][-1] == chat[-1]


@example("architecture.md", "Caller")
def test_a_model_gives_titles(code, terminal, ledger):
    names, text = {}, "The cart's total was off by a cent."
    exec(code, names)
    [title] = names["titles"](ledger, text, terminal.type(f'ledger append "{text}"').out.strip())
    [call] = ledger.sql("SELECT response FROM model_calls")
    assert json.loads(call["response"]) == {"title": title}


@example("architecture.md", "ANALYZER")
def test_the_analyzer_finds_a_crowded_file(code, terminal, source):
    (source / "analysis/analyzers/crowding.py").write_text(code)
    Path("shop/helpers.py").write_text("".join(f"def help_{n}(): ...\n" for n in range(101)))
    found = terminal.type("python -m ledger analyze crowding").out
    assert "`shop/helpers.py` is crowded" in found
    assert found.count("is crowded") == 1


@example("architecture.md", "Transcript")
def test_the_source_is_imported(code, terminal, source, ledger):
    (source / "sources/rooms.py").write_text(code)
    registry = source / "sources/registry.py"
    registry.write_text(registry.read_text().replace("SOURCES = (", 'SOURCES = ("rooms",'))
    Path("ops.jsonl").write_text('{"room": "ops", "prompt": "Hi"}\n')
    terminal.type("python -m ledger ingest ops.jsonl")
    said = "SELECT text FROM messages JOIN sessions ON sessions.id = session_id"
    assert ledger.sql(f"{said} WHERE source = 'rooms'") == [{"text": "Hi"}]


@example("architecture.md", "TOOLS")
def test_an_agent_can_call_the_tool(code, source):
    (source / "commands/mcp_tools_sessions.py").write_text(code)

    async def talk(call, client):
        latest = await call("sessions", limit=1)
        assert "Refunds" in latest
        assert "gift cards" not in latest

    converse(talk)


@example("models.md", "PIPELINE")
def test_the_pipeline_replaces_the_built_in_one(code, terminal, ledger):
    (ledger.home.root / "pipeline.py").write_text(code)
    terminal.type("ledger derive")
    assert "make test" in terminal.type("ledger project artifacts commands").out


@example("models.md", "PIPELINE")
def test_with_a_model_the_pipeline_folds_weeks_into_the_core(code, llama, tmp_path):
    ledger = Ledger(tmp_path / "small")
    ledger.ingest(Transcript("0001", day=2).user("Add gift cards.").save(tmp_path), repo="shop")
    (ledger.home.root / "pipeline.py").write_text(code)
    derived = ledger.derive("core", model=llama)
    assert [step.step for step in derived.steps if step.built] == ["episodes", "weekly", "core"]
    [week] = ledger.sql("SELECT grouped_as FROM artifacts WHERE step = 'weekly'")
    assert "2026-W10" in week["grouped_as"]


@example("models.md", "[pipeline]")
def test_the_settings_choose_the_rollup(code, ledger):
    (ledger.home.root / "config.toml").write_text(code)
    steps = [step.step for step in ledger.derive().steps if step.built]
    assert steps == ["episodes", "topical", "core"]


@example("models.md", "[model]")
def test_the_settings_choose_two_servers(code, ledger):
    (ledger.home.root / "config.toml").write_text(code)
    status = ledger.model_status()
    assert (len(status.use), status.parallelism, list(status.problems)) == (2, 2, [])
