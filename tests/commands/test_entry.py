import os
import stat
import subprocess
import sys

import pytest

from ledger import Ledger
from tests.transcripts import Transcript

HEAVY = {"duckdb", "typer", "rich", "llama_cpp"}


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("words", [("append", "a note"), ("project", "bootstrap")], ids=" ".join)
def test_everyday_commands_load_nothing_heavy(ledger, words):
    ledger.remember("Something.")
    modules = imported_by("-m", "ledger", *words)
    assert "msgspec" in modules
    assert not modules & HEAVY


def test_importing_the_package_loads_nothing_else():
    assert "msgspec" not in imported_by("-c", "import ledger")


def test_home_is_taken_before_or_after_the_command_and_is_private(tmp_path):
    home = tmp_path / "deep" / "home"
    for words in (["--home", home, "append", "one"], ["append", "two", f"--home={home}"]):
        subprocess.run([sys.executable, "-m", "ledger", *words], check=True)
    assert sum(Ledger(home).log.frontier().values()) == 2
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


def test_init_with_no_history_shows_the_example_and_stores_nothing(cli, ledger):
    assert "make test" in cli("init").out
    assert not ledger.home.root.exists()


def test_init_finds_an_agents_history(cli, isolated):
    for day in (1, 2):
        transcript = Transcript(f"{day}" * 8, day).user("Check it").run("cargo test", "ok")
        transcript.save(isolated / ".claude" / "projects" / "-work-shop")
    assert "cargo test" in cli("init").out


def test_a_closed_pipe_ends_quietly(ledger):
    ledger.append(["a note"] * 3000)
    done = subprocess.run(
        f"'{sys.executable}' -m ledger log --limit 3000 | head -1", shell=True, capture_output=True
    )
    assert done.stderr == b""


@pytest.mark.parametrize("command", ["remember", "show", "sql", "approve"])
def test_an_argument_in_another_encoding_is_refused_by_name(cli, command):
    latin = os.fsdecode("café".encode("latin-1"))
    assert "'caf?' is not UTF-8" in cli(command, latin, status=1).err
