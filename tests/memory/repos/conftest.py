import json

import pytest

from ledger.store import backlog


@pytest.fixture
def make(git, tmp_path):
    """Makes a checkout with a history of its own, or with that of another checkout."""

    def call(name, remote=None, clone_of=None):
        folder = tmp_path / name
        if clone_of:
            git(tmp_path, "clone", clone_of, folder)
            git(folder, "remote", "remove", "origin")
        else:
            git(folder, "init")
            git(folder, "commit", "--allow-empty", "-m", f"Start {name}")
        if remote:
            git(folder, "remote", "add", "origin", f"https://forge.example/{remote}.git")
        return folder

    return call


@pytest.fixture
def set_url(git):
    def call(folder, remote):
        git(folder, "config", "remote.origin.url", f"https://forge.example/{remote}.git")

    return call


@pytest.fixture
def known(ledger):
    """The texts of the facts in a repo's brief."""

    def call(repo, **options):
        lines = ledger.brief(repo=repo, **options).lines
        return {line.text for line in lines if line.section != "recent"}

    return call


@pytest.fixture
def hook(ledger, monkeypatch):
    """Sends Claude Code's payload, and returns the answer as text. No worker is started."""
    monkeypatch.setattr(backlog, "start_worker", lambda home: None)

    def call(event, cwd, session="s1", **fields):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(cwd), **fields}
        return json.dumps(ledger.answer_hook("claude-code", json.dumps(payload).encode()).output)

    return call
