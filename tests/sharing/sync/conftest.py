import pytest

from ledger.sharing.sync import run
from tests.sharing.sync.machines import machine
from tests.sharing.sync.seaweed import bucket, server  # noqa: F401


@pytest.fixture
def machines(tmp_path):
    return [machine(tmp_path / name) for name in "abc"]


@pytest.fixture
def remote(tmp_path):
    return tmp_path / "remote"


@pytest.fixture
def logs_only(monkeypatch):
    """Spares building the views, for tests that compare logs."""
    monkeypatch.setattr(run, "_after_pull", lambda *_: None)
