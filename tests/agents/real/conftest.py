from threading import Thread

import pytest

from tests.agents.real.harness import Machine, ModelServer


@pytest.fixture
def model():
    with ModelServer() as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
    assert not server.refused, "The agent tried to reach another machine."


@pytest.fixture
def machine(isolated, ledger, model, git):
    project = isolated / "shop"
    git(project, "init")
    git(project, "commit", "--allow-empty", "--message", "Start")
    machine = Machine(isolated, project, ledger, model)
    yield machine
    machine.close()
