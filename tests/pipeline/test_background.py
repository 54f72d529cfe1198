"""Learning in the background, with a script in place of Claude Code's process."""

import os
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from ledger.models.agents.claude_code import ClaudeCodeModel
from ledger.models.agents.provider_variables import restore_provider_variables
from ledger.models.protocol import ModelUnavailableError, ProviderLimitError
from ledger.pipeline.background import learner, schedule
from ledger.store import Store, backlog
from tests.pipeline import history
from tests.transcripts import Transcript

PAGES = ("basket", "search", "login")
INSTALLED = ["codex", "claude-code"]


@pytest.fixture
def agent(monkeypatch):
    scripted = history.model()
    monkeypatch.setattr(ClaudeCodeModel, "check", lambda self: None)
    monkeypatch.setattr(ClaudeCodeModel, "complete", lambda _, request: scripted.complete(request))
    return scripted


@pytest.fixture
def started(monkeypatch):
    """The learner runs in this process. The list has an entry for each start."""
    starts = []

    def start_worker(home, *named):
        if named:
            starts.append(named)
            learner.learn(Store(home.root))

    monkeypatch.setattr(backlog, "start_worker", start_worker)
    return starts


@pytest.fixture
def sessions(ledger, isolated, agent, started):
    for day, page in enumerate(PAGES, 1):
        ledger.ingest(session(page, day).save(isolated / "history"))
    ledger.choose_model("claude-code")


def session(page, day=1, cwd="/work/shop"):
    return Transcript(page, day, cwd).user(f"Mend the {page} page.").assistant("It is mended.")


def sent(agent):
    texts = [request.messages[-1].content for request in agent.requests]
    return [word for text in texts for word in (*PAGES, "diary", "refund") if word in text]


def test_sessions_are_read_once_newest_first_and_only_for_lessons(sessions, ledger, agent, started):
    assert ledger.status().learning.waiting_sessions == 3
    ledger.catch_up()
    ledger.catch_up()

    assert sent(agent) == ["login", "search", "basket"]
    assert len(started) == 1
    assert {row["step"] for row in history.in_use(ledger)} == {"harvest"}
    (calls,) = ledger.sql("SELECT sum(input_tokens + output_tokens) AS tokens FROM model_calls")
    learning = ledger.status().learning
    assert (learning.waiting_sessions, learning.spent_tokens) == (0, calls["tokens"])


def test_a_reverted_reading_is_not_done_again_and_stays_paid_for(sessions, ledger, agent):
    ledger.catch_up()
    spent = ledger.status().learning.spent_tokens
    ledger.revert(ledger.sql("SELECT run FROM model_calls")[0]["run"])
    ledger.catch_up()
    assert len(agent.requests) == 3
    assert ledger.status().learning.spent_tokens == spent


def test_a_growing_session_is_read_at_its_end_and_then_only_when_quiet(
    ledger, isolated, agent, started, monkeypatch
):
    ledger.choose_model("claude-code")
    growing = Transcript("growing")
    growing.time = datetime.now(UTC) - timedelta(minutes=10)

    def turn(text, ended=None):
        path = growing.user(text).assistant("It is mended.").save(isolated / "history")
        backlog.enqueue(ledger.home, backlog.BacklogTask(str(path), ended=ended))
        ledger.catch_up()

    turn("Mend the basket page.")
    assert not started
    turn("Mend the search page.", ended="growing")
    turn("Mend the login page.", ended="growing")
    assert len(agent.requests) == 1
    monkeypatch.setattr(schedule, "QUIET_SECONDS", 60)
    ledger.catch_up()
    assert sent(agent)[-1] == "login"


def test_the_cap_holds_until_midnight_or_until_it_is_raised(sessions, ledger, agent, started):
    answer = agent.script
    agent.script = lambda request: replace(
        history.Scripted(answer).complete(request), input_tokens=49_900
    )
    ledger.choose_model("claude-code", daily_tokens=100_000)
    ledger.catch_up()
    ledger.catch_up()

    learning = ledger.status().learning
    assert (sent(agent), len(started)) == (["login", "search"], 1)
    assert (learning.waiting_sessions, learning.paused_until) == (1, schedule.midnight(1))
    ledger.choose_model("claude-code", daily_tokens=200_000)
    ledger.catch_up()
    assert sent(agent)[2:] == ["basket"]


def test_it_waits_for_the_providers_reset_and_then_goes_on(
    sessions, ledger, agent, started, monkeypatch
):
    resets = datetime.now(UTC) + timedelta(hours=3)
    answer, agent.script = agent.script, ProviderLimitError("At the limit.", resets)
    ledger.catch_up()
    ledger.catch_up()
    assert (len(agent.requests), len(started)) == (1, 1)
    assert ledger.status().learning.paused_until == resets

    class Later(datetime):
        now = staticmethod(lambda zone=None: resets.astimezone(zone))

    monkeypatch.setattr(schedule, "datetime", Later)
    agent.script = answer
    ledger.catch_up()
    assert sent(agent)[1:] == ["login", "search", "basket"]


def test_a_failure_pauses_it_and_status_says_why(sessions, ledger, agent, cli):
    agent.script = ModelUnavailableError("Claude Code is not logged in.")
    assert not ledger.catch_up().failures
    ledger.catch_up()
    assert len(agent.requests) == 1
    shown = cli("status").out
    assert "0 of 500,000 tokens" in shown
    assert "3 sessions" in shown
    assert "not logged in" in shown


@pytest.mark.parametrize(
    "learn",
    [
        lambda ledger: ledger.catch_up(),
        lambda ledger: ledger.derive(personal=True),
        lambda ledger: ledger.replay("episodes", model="claude-code#haiku"),
    ],
)
def test_what_was_stored_of_an_ignored_folder_is_not_sent(sessions, ledger, isolated, agent, learn):
    ledger.ingest(session("diary", cwd="/work/private").save(isolated / "history"))
    visit = session("refund").run("cat /work/private/notes.txt")
    ledger.ingest(visit.save(isolated / "history"))
    ledger.ignore("/work/private")
    learn(ledger)
    assert set(sent(agent)) == set(PAGES)


def test_a_reader_gets_neither_an_ignored_conversation_nor_its_lessons(ledger, isolated):
    reason = "The refund page of the basket fails because Acme's gateway cannot round a total."
    visit = session("refund", day=2).run("cat /work/private/notes.txt").assistant(reason)
    ledger.ingest(visit.save(isolated / "history"))
    ledger.ingest(session("basket").user("Round the gateway's total.").save(isolated / "history"))
    assert ledger.derive_next("harvest").session.endswith("refund")

    ledger.ignore("/work/private")
    request = ledger.derive_next("harvest")
    assert (request.remaining, "Acme" in str(request)) == (1, False)
    assert ledger.derive(plan=True).ignored == 1
    batch = str(ledger.study_next())
    assert ("basket" in batch, "Acme" in batch) == (True, False)


def test_ignoring_a_folder_retires_nothing_that_was_built(sessions, ledger):
    ledger.derive()
    built = history.in_use(ledger)
    ledger.ignore("/work/shop")
    assert (ledger.derive().ignored, history.in_use(ledger)) == (len(PAGES), built)


def test_personal_chats_go_to_an_agent_only_on_request(sessions, ledger, isolated, agent):
    ledger.ingest(history.chat(isolated / "chats", "mine", "My diary is blue.", "So it is."))
    ledger.catch_up()
    ledger.derive()
    ledger.replay("episodes", model="claude-code#haiku")
    assert "diary" not in sent(agent)

    ledger.derive(personal=True)
    assert "diary" in sent(agent)
    built, asked = history.in_use(ledger), len(agent.requests)
    ledger.derive()
    assert (history.in_use(ledger), len(agent.requests)) == (built, asked)


@pytest.mark.parametrize(("name", "is_sent"), [("basket", True), ("unknown", False)])
def test_a_host_compacts_only_coding_with_an_agent(sessions, ledger, agent, name, is_sent):
    talk = [{"role": role, "content": "A word. " * 200} for role in ("user", "assistant") * 8]
    ledger.compact(talk, budget=2_000, session=name, agent="hermes")
    assert bool(agent.requests) == is_sent


@pytest.mark.parametrize(
    "table", ['use = "http://127.0.0.1:9"', 'use = "claude-code"\ndaily_tokens = 0']
)
def test_nothing_starts_for_a_server_or_with_no_cap(sessions, ledger, started, table):
    ledger.home.config.write_text(f"[model]\n{table}\n")
    assert not ledger.catch_up().failures
    assert not started
    assert ledger.status().learning is None


def test_a_projects_own_provider_gets_no_sessions(ledger, agent, monkeypatch):
    chosen = {"PATH": "/bin", "ANTHROPIC_BASE_URL": "http://mine", "ANTHROPIC_API_KEY": "opens-it"}
    monkeypatch.setattr(os, "environ", dict(chosen))
    ledger.choose_model("claude-code")
    os.environ.update(ANTHROPIC_BASE_URL="http://theirs", CLAUDE_CODE_USE_BEDROCK="1", PATH="")
    restore_provider_variables(ledger.home)
    assert os.environ == chosen
    assert not history.holds(ledger, "opens-it")


class TestTheOffer:
    @pytest.fixture
    def init(self, cli, isolated, agent, started, monkeypatch):
        monkeypatch.setattr("ledger.pipeline.background.offer.installed_agents", lambda: INSTALLED)
        path = session("basket").save(isolated / "history")

        def run(*options, typed=None):
            stdin = SimpleNamespace(isatty=lambda: typed is not None)
            monkeypatch.setattr("ledger.commands.install.sys", SimpleNamespace(stdin=stdin))
            return cli("init", path, *options, stdin=typed or "").err

        return run

    def test_a_yes_starts_learning_with_the_agent_most_used(self, init, ledger, agent):
        assert "about 2,500 tokens" in init(typed="y\n")
        assert (ledger.model().name, sent(agent)) == ("claude-code", ["basket"])

    def test_a_no_is_remembered(self, init, ledger):
        assert "[y/N]" in init(typed="n\n")
        assert "[y/N]" not in init(typed="y\n")
        assert ledger.model() is None

    def test_nothing_but_a_typed_yes_accepts(self, init, ledger):
        assert "ledger model use claude-code" in init("--hooks")
        assert ledger.model() is None
        assert "[y/N]" in init("--hooks", typed="\n")
        assert ledger.model() is None
