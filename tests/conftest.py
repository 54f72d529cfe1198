import gc
import io
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from ledger import Ledger
from ledger.callers import AGENT_VARIABLES
from ledger.commands.main import OBJECTS_BETWEEN_COLLECTIONS, run
from ledger.projectors.engine import catalog, connections, database, materialized
from ledger.projectors.engine.position import read_position

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

for variable in AGENT_VARIABLES:  # Tests act as a person, whoever runs them.
    os.environ.pop(variable, None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each process would compile all it imports.
gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)


def pytest_collection_finish():
    gc.freeze()  # Or each collection would walk all the modules and tests again.


@pytest.fixture(autouse=True, scope="session")
def copied_views(tmp_path_factory):
    """New views start as a copy of empty ones, since to plan them takes longer than most tests.

    Processes that a test starts make their own, and so does a test that changes the schema.
    """
    create, schema = database.create, catalog.schema()
    empty = tmp_path_factory.mktemp("views") / "empty.duckdb"
    with connections.connect(empty.parent, is_parallel=False) as connection:
        materialized.save(connection, materialized.MATERIALIZED_VIEWS, create(connection, empty))
        start = read_position(connection)
        connection.execute("USE memory; DETACH store")

    def copy(connection, path):
        if catalog.schema() != schema:
            return create(connection, path)
        if path is None:
            database.attach(connection, empty, "(READ_ONLY)")
        else:
            database.attach(connection, shutil.copy(empty, path))
        return start

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "create", copy)
        yield


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees this machine's home, agents or current repo."""
    user = tmp_path_factory.mktemp("user")
    homes = ("XDG_DATA_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "HERMES_HOME")
    homes += ("XDG_CONFIG_HOME", "QWEN_HOME", "COPILOT_HOME", "PI_CODING_AGENT_DIR", "CLINE_DIR")
    homes += ("APPDATA", "CURSOR_CONFIG_DIR")
    for name in (*homes, "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ATTENDED"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("LEDGER_HOME", str(user / "memory"))
    monkeypatch.setenv("LOGNAME", "tester")
    monkeypatch.setattr("ledger.pipeline.background.offer.installed_agents", list)
    monkeypatch.chdir(user)
    return user


@pytest.fixture
def ledger():
    return Ledger()


@pytest.fixture
def cli(capfd, monkeypatch):
    """Runs a command in this process, on the same home as the `ledger` fixture."""

    def call(*arguments, stdin="", status=0):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        code = run([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        assert code == status, err
        return SimpleNamespace(out=out, err=err)

    return call


@pytest.fixture
def git():
    """Runs git in a folder, which it makes if need be."""

    def call(folder, *arguments):
        folder.mkdir(parents=True, exist_ok=True)
        who = {"NAME": "Test", "EMAIL": "test@example.com"}
        identity = {
            f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in who.items()
        }
        return subprocess.run(
            ["git", "-c", "init.defaultBranch=main", *map(str, arguments)],
            cwd=folder,
            env=os.environ | identity,
            check=True,
            capture_output=True,
            text=True,
        ).stdout.strip()

    return call
