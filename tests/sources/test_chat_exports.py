import json
import tracemalloc

import pytest

from ledger.errors import InvalidInputError
from ledger.sources import arrays
from ledger.sources.inputs import find_inputs
from ledger.sources.registry import read
from tests.sources.examples import NOON, gpt_chat, gpt_node
from tests.sources.reading import Reading, write

BRANCHED = {
    "q": gpt_node(None, "user", "Joke?", time=1),
    "new": gpt_node("q", "assistant", "New", time=3),
    "old": gpt_node("q", "assistant", "Old", time=2),
}


def reading(folder, export):
    return Reading(write(folder / "conversations.json", json.dumps(export)))


@pytest.mark.parametrize(("current", "reply"), [("old", "Old"), ("gone", "New"), (None, "New")])
def test_chatgpt_gives_the_visible_thread(tmp_path, current, reply):
    found = reading(tmp_path, [gpt_chat(current=current, **BRANCHED)])
    assert found.said == [("user", "Joke?"), ("assistant", reply)]
    assert found.ignored == {"message on an abandoned branch": 1}


def test_a_cycle_ends(tmp_path):
    chat = gpt_chat(a=gpt_node("b", "user", "A"), b=gpt_node("a", "assistant", "B"))
    assert reading(tmp_path, [chat]).said == [("user", "A"), ("assistant", "B")]


def test_chatgpt_tools_voice_and_citations(tmp_path):
    chat = gpt_chat(
        a=gpt_node(None, "user", {"content_type": "audio_transcription", "text": "Rain?"}),
        call=gpt_node("a", "assistant", "search('rain')", recipient="browser"),
        result=gpt_node("call", "tool", "Wet"),
        b=gpt_node("result", "assistant", "\ue203Yes\ue204\ue200cite\ue202t1\ue201【1†source】."),
    )
    found = reading(tmp_path, [chat])
    assert found.said == [("user", "Rain?"), ("assistant", "Yes.")]
    assert [(call.tool, call.output) for call in found.calls] == [("browser", "Wet")]


@pytest.mark.parametrize("wrap", [lambda c: [c], lambda c: c, lambda c: {"conversations": [c]}])
def test_each_top_level_shape_is_read(tmp_path, wrap):
    assert len(reading(tmp_path, wrap(gpt_chat())).messages) == 2


def test_a_bad_or_private_conversation_costs_no_other(tmp_path):
    private = gpt_chat("p") | {"is_do_not_remember": True}
    found = reading(tmp_path, [gpt_chat("a"), {"mapping": 3}, private, gpt_chat("b")])
    assert [message.session for message in found.messages] == ["a", "a", "b", "b"]
    assert [problem.reason[:6] for problem in found.problems] == ["item 2"]


def test_a_cut_download_keeps_its_start_and_says_so(tmp_path):
    text = json.dumps([gpt_chat("a"), gpt_chat("b")])[:-40]
    found = Reading(write(tmp_path / "conversations.json", text))
    assert len(found.messages) == 2
    assert [p.reason for p in found.problems] == ["unreadable from item 2 on: damaged or cut short"]


@pytest.mark.parametrize("chunk_chars", range(1, 40, 3))
def test_items_may_straddle_reads(tmp_path, monkeypatch, chunk_chars):
    monkeypatch.setattr(arrays, "_CHUNK_CHARS", chunk_chars)
    chats = [gpt_chat(str(n), "a", a=gpt_node(None, "user", '😀 "]' * n)) for n in range(1, 9)]
    found = reading(tmp_path, chats)
    assert ([t for _, t in found.said], found.problems) == (['😀 "]' * n for n in range(1, 9)], [])


def test_an_export_is_never_in_memory_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_CHUNK_CHARS", 2**16)
    chats = [gpt_chat(str(n), "a", a=gpt_node(None, "user", "word " * 4000)) for n in range(400)]
    (input,) = find_inputs([write(tmp_path / "conversations.json", json.dumps(chats))])
    next(read(input))
    tracemalloc.start()
    count = sum(1 for _ in read(input))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 400
    assert peak_bytes < input.size_bytes / 4


def test_claude_ai_orders_by_time_and_prefers_blocks(tmp_path):
    blocks = [
        {"type": "thinking", "thinking": "Hm"},
        {"type": "tool_use", "id": None, "name": "web_search", "input": {"query": "tea"}},
        {"type": "tool_result", "content": [{"type": "text", "text": "Down"}], "is_error": True},
        {"type": "text", "text": "No luck"},
    ]
    paste = [{"file_name": "paste.txt", "extracted_content": "Long paste"}]
    messages = [
        {"uuid": "b", "sender": "assistant", "created_at": NOON, "text": "x", "content": blocks},
        {"uuid": "a", "sender": "human", "created_at": NOON, "text": "Tea?", "attachments": paste},
    ]
    found = reading(tmp_path, [{"uuid": "c", "chat_messages": messages}])
    assert found.said == [("user", "Tea?"), ("other", "Long paste"), ("assistant", "No luck")]
    assert [(call.target, call.outcome) for call in found.calls] == [("tea", "failed")]


def test_a_claude_ai_manifest_is_refused_with_the_next_step(tmp_path):
    with pytest.raises(InvalidInputError, match="Download the zips"):
        reading(tmp_path, {"data_files": [{"export_url": "https://example.invalid/a.zip"}]})


def test_a_deep_research_report_is_imported(tmp_path):
    state = json.dumps({"report_message": {"content": {"parts": ["# Tea\nOolong keeps."]}}})
    widget = gpt_node("a", "tool", "Shown.", metadata={"chatgpt_sdk": {"widget_state": state}})
    chat = gpt_chat(a=gpt_node(None, "user", "Research tea"), b=widget)
    found = Reading(write(tmp_path / "conversations.json", json.dumps([chat])))
    assert found.said == [("user", "Research tea"), ("assistant", "# Tea\nOolong keeps.")]
