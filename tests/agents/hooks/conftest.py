import json
import subprocess
import sys

import pytest

from ledger.store import backlog


@pytest.fixture
def hook(ledger, monkeypatch):
    """Answers a hook in this process, and leaves catching up to the test."""
    monkeypatch.setattr(backlog, "start_worker", lambda home: None)

    def call(agent, event=None, **fields):
        payload = {"session_id": "s1", "cwd": "/work/shop", "hook_event_name": event} | fields
        answer = ledger.answer_hook(agent, json.dumps(payload).encode())
        assert not answer.failures
        return answer.output

    return call


@pytest.fixture
def program():
    return [sys.executable, "-m", "ledger"]


@pytest.fixture
def spawn(program, ledger):
    """Runs the real hook, which must exit 0 with one JSON object."""

    def call(*arguments, stdin=b""):
        data = stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode()
        done = subprocess.run(
            [*program, "append", *arguments], input=data, capture_output=True, timeout=30
        )
        assert done.returncode == 0
        answer = json.loads(done.stdout)
        assert isinstance(answer, dict)
        return answer

    yield call
    if ledger.home.state.is_dir():
        with ledger.home.lock(backlog.LOCK):
            pass
