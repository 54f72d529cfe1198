"""A copy of the examples' world for each test, and servers to stand at the addresses they name."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.analysis.forges.conftest import gitea_server, github, no_tokens  # noqa: F401
from tests.docs import world
from tests.docs.terminal import Terminal
from tests.models import real
from tests.sharing.sync.seaweed import bucket, server  # noqa: F401

CONTEXT_TOKENS = 4096


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    home = tmp_path_factory.mktemp("world")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("LEDGER_HOME", str(home / "memory"))
        patch.chdir(home)
        world.build(home)
    return home


@pytest.fixture
def terminal(original, isolated, monkeypatch, capfd, request):
    """Open in the shop's checkout."""
    shutil.copytree(original, isolated, symlinks=True, dirs_exist_ok=True)
    monkeypatch.chdir(isolated / world.SHOP)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("EDITOR", "perl -pi -e s/Lint/Check/")
    monkeypatch.setenv("BROWSER", "true")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return Terminal(monkeypatch, capfd, request.getfixturevalue)


@pytest.fixture(scope="module")
def llama():
    """Without the penalty, so small a model repeats itself until its reply is cut."""
    with real.llama_server("--frequency-penalty", 1, context_tokens=CONTEXT_TOKENS) as running:
        yield running.url


@pytest.fixture
def second_llama():
    with real.llama_server(context_tokens=CONTEXT_TOKENS) as running:
        yield running.url


@pytest.fixture
def ollama(tmp_path):
    with real.ollama(tmp_path) as running:
        yield f"{running.url}#tiny"


@pytest.fixture
def gguf():
    return real.gguf()


@pytest.fixture
def port():
    return real.free_port()


@pytest.fixture
def gitea(request, monkeypatch):
    """The shop lives on a Gitea, with an issue that deserves a higher priority."""
    forge = request.getfixturevalue("gitea_server")
    world.git(".", "remote", "set-url", "origin", forge.repo("acme/shop"))
    label = forge("POST", "/repos/acme/shop/labels", name="security", color="#cc0000")
    forge("POST", "/repos/acme/shop/issues", title="Card numbers are logged", labels=[label["id"]])
    monkeypatch.setenv("GITEA_URL", forge.url)
    monkeypatch.setenv("GITEA_TOKEN", forge.token)
    yield forge
    forge("DELETE", "/repos/acme/shop")
