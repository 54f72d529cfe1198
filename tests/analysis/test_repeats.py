"""A later run does only the work that is new, and finds what a first run would."""

import pytest

from ledger.analysis.cache import analysis_cache
from ledger.analysis.code import project
from ledger.analysis.history import survey
from ledger.schemas.conversations import MessageRecorded, ToolCalled
from ledger.store import Store
from tests.analysis.repos import commit, titles, write
from tests.transcripts import Transcript


@pytest.fixture
def shop(ledger, tmp_path, git):
    shop = commit(git, tmp_path / "shop", {"app.py": "x = 1\n", "other.py": "y = 1\n"})
    for day in (1, 2, 3):
        talk = Transcript(f"session-{day}", day).user("Seed it")
        talk.run("./seed", "Error: zebra is down", failed=True).save(tmp_path / "history")
    ledger.ingest(tmp_path / "history", repo=shop)
    return shop


def calls_of(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or real(*given))
    return calls


def test_only_changed_files_and_sessions_are_read_again(ledger, shop, monkeypatch):
    monkeypatch.setattr(survey, "BATCH_EVENTS", 1)
    ledger.analyze(None, shop)
    parsed = calls_of(monkeypatch, project, "read_source")
    read = calls_of(monkeypatch, survey, "SessionTurns")
    write(shop, {"other.py": "y = 2\n"})
    again = ToolCalled(
        "session-2", "Bash", "run", "failed", "./seed", output="Error: zebra is down"
    )
    [event] = ledger.log.append([again])
    assert "failed 4 times in 3" in titles(ledger.analyze(None, shop), "repeated-error")[0]
    assert [path for path, _ in parsed] == ["other.py"]
    assert [head.session for head, _, _ in read] == ["session-2"]

    ledger.revert(event)
    assert "failed 3 times in 3" in titles(ledger.analyze(None, shop), "repeated-error")[0]
    analysis_cache(ledger.home).clear()
    assert ledger.analyze(None, shop).run is None


def test_the_views_stay_shut_until_an_event_may_matter(ledger, shop, monkeypatch):
    first = ledger.analyze(None, shop)
    ledger.append("Something else happened.")
    ledger.log.append([MessageRecorded("in another repo", "user", "Hello")])
    opened = calls_of(monkeypatch, Store, "read")
    assert ledger.analyze(None, shop).findings == first.findings
    assert not opened

    ledger.log.append([MessageRecorded("session-1", "user", "Hello")])
    assert ledger.analyze(None, shop).findings == first.findings
    assert opened


def test_what_is_erased_during_a_run_is_neither_reported_nor_cached(ledger, shop, monkeypatch):
    sessions = survey._sessions

    def read_then_erase(*given):
        monkeypatch.setattr(survey, "_sessions", sessions)
        yield from sessions(*given)
        for day in (1, 2, 3):
            ledger.erase(f"session-{day}")

    monkeypatch.setattr(survey, "_sessions", read_then_erase)
    assert ledger.analyze(None, shop).findings == []
    kept = (path.read_bytes() for path in ledger.home.root.rglob("*") if path.is_file())
    assert not any(b"zebra" in content for content in kept)
