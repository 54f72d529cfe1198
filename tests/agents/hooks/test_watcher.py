import shutil
import threading

import pytest

from ledger.agents import watcher
from tests.transcripts import Transcript


@pytest.fixture
def follow(ledger, monkeypatch):
    """Starts a watch, and gives a function that advances it until a prompt has arrived."""
    monkeypatch.setattr(watcher, "TICK_MS", 50)
    monkeypatch.setattr(watcher, "QUIET_MS", 20)
    stop = threading.Event()
    watchdog = threading.Timer(60, stop.set)
    watchdog.start()

    def start(*paths):
        passes = ledger.watch(*paths, stop=stop)
        return lambda text: any(
            {"text": text} in ledger.sql("SELECT text FROM messages") for _ in passes
        )

    yield start
    watchdog.cancel()


def test_watch_survives_growth_truncation_rotation_and_restart(follow, ledger, tmp_path):
    folder = tmp_path / "projects"
    transcript = Transcript("s1").user("before")
    transcript.save(folder)
    arrives = follow(folder)
    assert arrives("before")
    path = transcript.user("grown").save(folder)
    assert arrives("grown")
    path.write_bytes(Transcript("s2").user("truncated").save(tmp_path).read_bytes())
    assert arrives("truncated")
    shutil.move(folder, tmp_path / "old")
    Transcript("s3").user("rotated").save(folder)
    assert arrives("rotated")
    Transcript("s4").user("while stopped").save(folder)
    assert follow(folder)("while stopped")
    assert ledger.sql("SELECT count(*) AS n FROM messages") == [{"n": 5}]


def test_watch_finds_an_agent_that_appears_later_and_then_idles(ledger, isolated, monkeypatch):
    monkeypatch.setattr(watcher, "TICK_MS", 50)
    stop = threading.Event()
    passes = ledger.watch(stop=stop)
    assert next(passes).added == 0
    Transcript("s1").user("hello").save(isolated / ".claude/projects/shop")
    assert next(passes).added
    threading.Timer(1.5, stop.set).start()
    assert len(list(passes)) <= 1  # One more pass finds that the log's growth was its own.
