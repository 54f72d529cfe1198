import pytest

from tests.sources.examples import said
from tests.sources.reading import jsonl, write

OPENING = ["You are my travel planner for today", "Gladly, where shall we go?"]


def chat(path, *texts):
    lines = (said(("user", "assistant")[n % 2], text) for n, text in enumerate(texts))
    return write(path, jsonl(*lines))


def conversations(ledger):
    query = "SELECT list(text ORDER BY line) AS texts FROM messages GROUP BY session_id"
    return sorted(list(row["texts"]) for row in ledger.sql(query))


@pytest.mark.parametrize("at_once", [True, False])
def test_chats_that_open_alike_are_separate_and_their_copies_add_nothing(ledger, tmp_path, at_once):
    folder = tmp_path / "chats"
    trips = [[*OPENING, "Oslo"], [*OPENING, "Rome", "By air"], [*OPENING, "Rome", "By rail"]]
    for name, trip in zip("abc", trips, strict=True):
        path = chat(folder / f"{name}.jsonl", *trip)
        if not at_once:
            ledger.ingest(path)
    chat(folder / "copy.jsonl", *trips[1])
    ledger.ingest(folder)
    assert conversations(ledger) == trips

    trips[1].append("Book it")
    chat(folder / "b.jsonl", *trips[1])
    ledger.ingest(folder)
    assert conversations(ledger) == trips


def test_a_chat_that_grows_from_one_message_stays_one(ledger, tmp_path):
    for texts in (OPENING[:1], OPENING, [*OPENING, "Oslo"]):
        ledger.ingest(chat(tmp_path / "a.jsonl", *texts))
        assert conversations(ledger) == [texts]
