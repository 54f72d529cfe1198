"""Erasing an event by its id also takes the events that hold a copy of its text."""

import json

import pytest

from ledger.schemas.facts import FactsMerged, FactStated, fact_id
from ledger.schemas.posts import MediaRecorded, PostRecorded
from ledger.schemas.staleness import Anchor, FreshnessChecked
from ledger.store import backlog
from tests.agents.compaction.chats import Chat
from tests.models.scripted import Scripted
from tests.sharing.sync.machines import holds

CANARY = "zebrafinch"
SESSION = "20260101_120000_ab12cd"
OUTPUT = f"{CANARY}\n" + "row\n" * 400


@pytest.fixture
def hook(ledger, monkeypatch):
    monkeypatch.setattr(backlog, "start_worker", lambda home: None)

    def call(event, extra, **fields):
        payload = {"hook_event_name": event, "session_id": SESSION, "extra": extra} | fields
        assert not ledger.answer_hook("hermes", json.dumps(payload).encode()).failures

    return call


def compact(ledger, chat):
    ledger.compact(chat, budget=1500, agent="hermes", session=SESSION)


def erase_the_one(ledger, view):
    [row] = ledger.sql(f"SELECT id FROM {view}")
    ledger.erase(row["id"])


@pytest.mark.parametrize("is_archived", [True, False])
def test_a_captured_call_with_a_common_id_leaves_the_archive_and_stays_out(
    ledger, hook, is_archived
):
    command = "DB_PASSWORD=hunter" + "2 dump " + "--all " * 2000  # Stored redacted, and cut.
    chat = Chat().call("terminal", OUTPUT, command=command).work(9).close()
    result = {"tool_call_id": chat[2]["tool_calls"][0]["id"], "result": OUTPUT}
    hook("post_tool_call", result, tool_name="terminal", tool_input={"command": command})
    if is_archived:
        compact(ledger, chat)
        assert ledger.sql("FROM archives WHERE contains(text, $canary)", canary=CANARY)

    erase_the_one(ledger, "tool_calls")

    assert not holds(ledger.home.root, CANARY)
    compact(ledger, chat)
    assert not holds(ledger.home.root, CANARY) and holds(ledger.home.log, "pytest -k part0")


@pytest.mark.parametrize(
    ("sent", "is_archived"),
    [("§", False), ("<memory-context>Earlier notes</memory-context>\n§", True)],
)
def test_a_captured_message_of_many_pages_leaves_the_archive(ledger, hook, sent, is_archived):
    prompt = sent.replace("§", f"Look for the {CANARY} in this log:\n" + f"no {CANARY}\n" * 2000)
    chat = Chat().work(1).say("user", prompt).work(9, first=1).close()
    hook("pre_llm_call", {"user_message": prompt})
    if is_archived:
        compact(ledger, chat)
        assert len(ledger.sql("FROM archive_pages WHERE pages > 1")) == 3

    erase_the_one(ledger, "messages")

    compact(ledger, chat)
    assert not holds(ledger.home.root, CANARY) and holds(ledger.home.log, "rounding of refunds")


def test_a_model_is_not_shown_a_captured_message_that_was_erased(ledger, hook):
    prompt = f"Look for the {CANARY}."
    chat = Chat().work(1).say("user", prompt).work(30, first=1).close()
    hook("pre_llm_call", {"user_message": prompt})
    erase_the_one(ledger, "messages")
    model = Scripted({"progress": "Read it.", "decisions": [], "next_step": "Go on."})
    ledger.compact(chat, budget=1500, agent="hermes", session=SESSION, model=model)
    assert model.requests and CANARY not in repr(model.requests)


def test_a_call_with_no_target_does_not_take_those_of_other_tools(ledger, hook):
    chat = Chat().call("weather", OUTPUT).call("tides", "high at noon\n" * 400).work(9).close()
    result = {"tool_call_id": chat[2]["tool_calls"][0]["id"], "result": OUTPUT}
    hook("post_tool_call", result, tool_name="weather", tool_input={})
    compact(ledger, chat)
    erase_the_one(ledger, "tool_calls")
    assert not holds(ledger.home.root, CANARY) and holds(ledger.home.log, "high at noon")


def test_an_erasure_leaves_the_time_of_the_last_capture(ledger, hook):
    hook("pre_llm_call", {"user_message": f"Look for the {CANARY}."})
    erase_the_one(ledger, "messages")
    assert list(ledger.status().capture.last_capture) == ["hermes"]


def test_a_post_takes_its_pictures_which_repeat_its_words(ledger):
    for id, text in ("1", f"A {CANARY}"), ("2", "A sparrow"):
        picture = MediaRecorded("x", f"/a/{id}.jpg", id, "image", text)
        ledger.append([PostRecorded("x", id, "tweet", text), picture])
    erase_the_one(ledger, "live.post_recorded WHERE source_id = '1'")
    assert not holds(ledger.home.root, CANARY)
    assert ledger.sql("SELECT text FROM live.media_recorded") == [{"text": "A sparrow"}]


def test_a_fact_takes_the_checks_that_were_made_before_it_was_merged(ledger):
    first, second = (fact_id(None, None, subject) for subject in "ab")
    anchor = Anchor("file", f"{CANARY}.py", f"{CANARY}.py")
    ledger.append(
        [
            *(FactStated(subject, f"Leave {CANARY}.py be.", "fact", "person") for subject in "ab"),
            FreshnessChecked(second, "fact", "wording", "fresh", anchors=(anchor,)),
            FactsMerged(second, first),
        ]
    )
    erase_the_one(ledger, "facts")
    assert not holds(ledger.home.root, CANARY)
