"""What a hook was told is kept, however long it is and whatever holds the log."""

import json
import shutil

import pytest

from ledger.log.format import MAX_BODY_BYTES
from ledger.store import backlog
from tests.transcripts import Transcript


def texts(ledger):
    return [row["text"] for row in ledger.sql("FROM live.message_recorded ORDER BY seq")]


@pytest.fixture
def waiting(ledger, hook, monkeypatch):
    """Two prompts that the log could not take."""

    def refuse(*_):
        raise OSError("The log is held.")

    ledger.append("a note")
    with monkeypatch.context() as patch:
        patch.setattr(type(ledger.log), "append_sealed", refuse)
        for text in ("about the kiln", "about my neighbour"):
            payload = {"session_id": text[-4:], "hook_event_name": "UserPromptSubmit"}
            ledger.answer_hook("claude-code", json.dumps(payload | {"prompt": text}).encode())
    assert ledger.status().capture.backlog == 2


def test_waiting_turns_outlive_the_views(waiting, ledger):
    shutil.rmtree(ledger.home.views)
    ledger.catch_up()
    assert texts(ledger) == ["about the kiln", "about my neighbour"]


def test_turns_that_the_first_release_left_waiting_are_picked_up(waiting, ledger):
    backlog.UNWRITTEN.folder(ledger.home).rename(ledger.home.views / "capture/unwritten")
    ledger.catch_up()
    assert texts(ledger) == ["about the kiln", "about my neighbour"]
    assert ledger.status().capture.backlog == 0


def test_erasure_reaches_a_waiting_turn_and_spares_the_others(waiting, ledger):
    ledger.erase(matching="neighbour")
    files = (path for path in ledger.home.root.rglob("*") if path.is_file())
    assert not any(b"neighbour" in path.read_bytes() for path in files)
    ledger.catch_up()
    assert texts(ledger) == ["about the kiln"]


def test_a_long_message_is_kept_whole_and_counts_once_with_its_transcript(ledger, hook, tmp_path):
    prompt = "\n".join(f"ligne n° {n}" for n in range(MAX_BODY_BYTES // 12))
    hook("claude-code", "UserPromptSubmit", prompt=prompt)
    assert "".join(texts(ledger)) == prompt
    ledger.ingest(Transcript("s1").user(prompt).save(tmp_path))
    assert ledger.sql("SELECT sum(length(text)) AS n FROM messages") == [{"n": len(prompt)}]
