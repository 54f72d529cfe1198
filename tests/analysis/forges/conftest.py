import os

import pytest

from tests.analysis.forges.servers import FakeGitHub, Gitea


@pytest.fixture(autouse=True)
def no_tokens(monkeypatch):
    for name in ("GITEA_URL", "GITEA_TOKEN", "GITHUB_TOKEN", "GH_TOKEN", "GH_HOST"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("GH_ENTERPRISE_TOKEN", raising=False)


@pytest.fixture(scope="session")
def gitea_server():
    program = os.environ.get("LEDGER_TEST_GITEA")
    if not program:
        pytest.skip("LEDGER_TEST_GITEA does not name a gitea program")
    with Gitea.running(program) as server:
        yield server


@pytest.fixture
def gitea(gitea_server, no_tokens, monkeypatch):
    monkeypatch.setenv("GITEA_URL", gitea_server.url)
    monkeypatch.setenv("GITEA_TOKEN", gitea_server.token)
    return gitea_server


@pytest.fixture
def github(no_tokens, monkeypatch):
    with FakeGitHub.running() as server:
        monkeypatch.setenv("GH_HOST", server.url)
        monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "a-test-token")
        yield server
