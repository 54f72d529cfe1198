"""The hook as hosts meet it: a process."""

import json
import os
import subprocess
import sys
import time
from codecs import BOM_UTF8
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger.agents.hooks import catch_up
from ledger.store import backlog
from tests.transcripts import Transcript

PROMPT = {"session_id": "s1", "hook_event_name": "UserPromptSubmit", "prompt": "héllo"}
START = {"session_id": "s1", "hook_event_name": "SessionStart"}
CLAUDE = ("--hook", "claude-code")


def prompts(ledger):
    return [row["text"] for row in ledger.sql("SELECT text FROM messages ORDER BY text")]


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        (["--hook"], b""),
        (["--hook=nobody", "--bogus"], b"{}"),
        (CLAUDE, b""),
        (CLAUDE, b"[1, 2]"),
        (CLAUDE, b"\xff\xfe{"),
        pytest.param(CLAUDE, b"[" * 100_000, id="nested"),
        ([*CLAUDE, "--home", "/dev/null/home"], PROMPT),
    ],
)
def test_bad_arguments_and_input_get_an_empty_answer(arguments, stdin, spawn):
    assert spawn(*arguments, stdin=stdin) == {}


def test_a_payload_past_the_limit_is_refused_and_reported(spawn, ledger):
    assert spawn(*CLAUDE, stdin=b" " * (65 << 20)) == {}
    assert "over 64 MB" in str(ledger.status().capture.failures[0])


def test_a_bom_and_a_stdin_that_never_closes_lose_nothing(program, ledger):
    command = [*program, "append", *CLAUDE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(BOM_UTF8 + json.dumps(PROMPT).encode())
        process.stdin.flush()
        assert process.wait(30) == 0
    assert prompts(ledger) == ["héllo"]


def test_a_turn_that_meets_a_locked_log_is_recorded_later(spawn, ledger):
    ledger.append("first")
    with ledger.home.lock("log"):
        assert spawn(*CLAUDE, stdin=PROMPT) == {}
    assert ledger.status().capture.backlog == 1
    ledger.catch_up()
    assert prompts(ledger) == ["héllo"]
    assert not ledger.status().capture.failures


def test_a_home_that_cannot_be_written_still_briefs_and_says_so(spawn, ledger):
    ledger.remember("Deploys go through the release branch.")
    ledger.home.state.rename(ledger.home.root / "elsewhere")
    ledger.home.state.touch()
    brief = spawn(*CLAUDE, stdin=START)["hookSpecificOutput"]["additionalContext"]
    assert "release branch" in brief
    assert "ledger doctor" in brief


def test_the_hook_imports_neither_duckdb_nor_typer(ledger):
    ledger.remember("Say héllo back.")
    for payload in (START, PROMPT):
        with ledger.home.lock(backlog.LOCK):
            imported = subprocess.run(
                [sys.executable, "-X", "importtime", "-m", "ledger", "append", *CLAUDE],
                input=json.dumps(payload),
                capture_output=True,
                text=True,
            ).stderr
        assert "ledger.agents.hooks.handler" in imported
        assert "duckdb" not in imported
        assert "typer" not in imported


def test_agents_at_once_lose_nothing_and_leave_no_work(spawn, ledger, tmp_path):
    def talk(number):
        session = f"agent{number}"
        path = Transcript(session).user(f"task {number}").assistant("ok").save(tmp_path)
        spawn(*CLAUDE, stdin=PROMPT | {"session_id": session, "prompt": f"task {number}"})
        stop = {"hook_event_name": "Stop", "session_id": session, "transcript_path": str(path)}
        spawn(*CLAUDE, stdin=stop)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(talk, range(8)))
    give_up_at = time.monotonic() + 120
    while backlog.REQUESTS.names(ledger.home) and time.monotonic() < give_up_at:
        time.sleep(0.05)
    assert prompts(ledger) == ["ok"] * 8 + [f"task {number}" for number in range(8)]
    assert not ledger.status().capture.failures


def test_the_worker_holds_no_pipe_of_the_host_and_tool_calls_start_none(spawn, ledger):
    call = {"hook_event_name": "PostToolUse", "tool_name": "Read"}
    spawn(*CLAUDE, stdin=START | call)
    with ledger.home.lock(backlog.LOCK, wait=False):
        assert not backlog.REQUESTS.names(ledger.home)
    with ledger.home.lock("update"):  # The worker cannot finish, yet the hook's pipes close.
        spawn(*CLAUDE, stdin=START)
        with pytest.raises(BlockingIOError), ledger.home.lock(backlog.LOCK, wait=False):
            pass


def test_a_request_that_arrives_during_a_pass_is_not_lost(hook, ledger, tmp_path, monkeypatch):
    ledger.append("first")
    late = [Transcript("s2").user("late").save(tmp_path)]

    ingest = catch_up.ingest_unasked

    def meanwhile(*arguments):
        while late:
            hook("claude-code", "Stop", transcript_path=str(late.pop()))
        return ingest(*arguments)

    monkeypatch.setattr(catch_up, "ingest_unasked", meanwhile)
    ledger.catch_up()
    assert prompts(ledger) == ["late"]


def test_the_worker_gives_way_to_the_agent_and_is_not_stopped_with_the_hook(ledger, monkeypatch):
    started, spawn = [], os.posix_spawn
    monkeypatch.setattr(
        os, "posix_spawn", lambda *a, **k: started.append(spawn(*a, **k)) or started[0]
    )
    ledger.append("first")
    with ledger.home.lock("update"):
        backlog.start_worker(ledger.home)
        [worker] = started
        assert os.getpriority(os.PRIO_PROCESS, worker) >= backlog.NICENESS
        assert os.getpgid(worker) == worker
    os.waitpid(worker, 0)
