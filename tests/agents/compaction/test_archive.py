import json
import shutil

import pytest

from ledger.commands import mcp_server, read_text
from ledger.sources.keys import captured_call_key
from ledger.sources.tools import Call, Result, tool_called
from tests.agents.compaction.chats import Chat, assert_valid, ids_in, source
from tests.transcripts import Transcript


def log_of(ledger):
    return "".join(path.read_text() for path in ledger.home.log.rglob("*.jsonl"))


def test_a_result_of_any_size_comes_back_whole_less_its_secrets(ledger):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    output = f"\x1b[1m{source('big', 32_000)}\r\n{token}\n" + "\x1b[0m" * 9000
    chat = Chat().call("terminal", output, command="cat big").close()
    [id] = ids_in(ledger.compact(chat, budget=1000).messages)
    shown = ledger.show(id).details
    assert len(output) > 2**20 and token not in log_of(ledger)
    arguments, _, text = shown["text"].partition("\n")
    assert json.loads(arguments) == {"command": "cat big"}
    assert text.split("\n")[:-2] == output.split("\n")[:-2] and text.endswith("\x1b[0m" * 9000)
    last = int(shown["pages"].rpartition("-")[2])
    for page in (1, last - 1):
        answer = read_text.shown(ledger.show(f"{id}-{page}"))
        assert mcp_server._bounded(answer) == mcp_server.inert(answer)


def test_the_summarys_id_shows_and_lists_all_that_left(ledger):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo"}}
    chat = Chat().say("user", [{"type": "text", "text": "See this."}, image]).work(50).close()
    chat[3]["reasoning"] = "Perhaps the tax."
    result = ledger.compact(chat, budget=2000)
    shown = ledger.show(ids_in(result.messages)[0]).details
    assert all(source(f"part{step}") in shown["text"] for step in range(50))
    assert "iVBORw0KGgo" in shown["text"] and "Perhaps the tax." in shown["text"]
    assert shown["contents"] == f"{result.id}-1 to {result.id}-2"
    line = ledger.show(f"{result.id}-2").details["text"].splitlines()[-2]
    assert "part49.py" in line and source("part49") in ledger.show(line[1:13]).details["text"]


def test_compacting_again_records_nothing_twice_even_with_the_index_lost(ledger):
    chat = Chat().work(20).close()
    first = ledger.compact(chat, budget=2000)
    before = log_of(ledger)
    assert ledger.compact(chat, budget=2000) == first
    (ledger.home.views / "lookups.sqlite").write_bytes(b"not a database" * 100)
    assert ledger.compact(chat, budget=2000) == first
    shutil.rmtree(ledger.home.views)
    assert ledger.compact(chat, budget=2000) == first and log_of(ledger) == before
    ledger.compact(chat.work(5, first=20).close(), budget=2000)
    assert [log_of(ledger).count(f"def part{step}_0(") for step in range(25)] == [1] * 25


@pytest.mark.parametrize("first_budget", [500, 9000])
def test_compacting_its_own_output_builds_on_the_events(ledger, first_budget):
    chat = Chat().work(20).close()
    first = ledger.compact(chat, budget=first_budget)
    more = Chat().work(20).close().work(10, first=20).close()[len(chat) :]
    second = ledger.compact(first.messages + more, budget=3000)
    text = json.dumps(second.messages)
    kept = text + ledger.show(second.id).details["text"]
    assert all(f"shop/part{step}.py" in kept for step in range(30))
    assert text.count("Earlier in this conversation") == 1 and "left out" not in log_of(ledger)
    assert [log_of(ledger).count(f"def part{step}_0(") for step in range(30)] == [1] * 30
    assert log_of(ledger).count('"source":"chat"') == 1
    assert_valid(second.messages)


@pytest.mark.parametrize("what", ["file", "compaction", "stub", "turn", "words"])
def test_erasure_reaches_the_archive_and_what_was_erased_stays_out(ledger, tmp_path, what):
    chat = Chat().work(1).call("terminal", "row\n" * 400 + "Marlowe\nend", command="dump")
    (file := tmp_path / "chat.json").write_text(json.dumps(chat.work(9, first=1).close()))
    result = ledger.compact(file, budget=6000)
    if what == "turn":
        ledger.ingest(file)
        ledger.erase(ledger.sql("SELECT id FROM tool_calls WHERE target = 'dump'")[0]["id"])
    elif what == "words":
        ledger.erase(matching="Marlowe")
    else:
        stub = ids_in(result.messages[7])[0]
        ledger.erase({"file": str(file), "compaction": result.id, "stub": stub}[what])
    assert "Marlowe" not in log_of(ledger)
    ledger.compact(file, budget=2000)
    assert "Marlowe" not in log_of(ledger)


def test_a_transcript_is_archived_uncut_and_a_recorded_one_can_be_named(ledger, tmp_path, cli):
    talk = Transcript("7c1e52a0-3b6d").user("Why is it slow?").run("make", source("log", 400))
    for step in range(8):
        talk.run(f"make step{step}", source("step"))
    file = talk.assistant("It is the linker.").save(tmp_path)
    file.write_text(file.read_text() + "{broken\n")
    done = cli("compact", file, "--budget", 1500, "--json")
    assert ":21: not valid JSON" in done.err
    messages = json.loads(done.out)
    assert_valid(messages)
    assert source("log", 400) in cli("show", ids_in(messages)[0]).out
    ledger.ingest(file)
    assert ledger.sql("SELECT id, tool_calls FROM sessions") == [
        {"id": "7c1e52a0-3b6d", "tool_calls": 9}
    ]
    assert "make step3" in cli("compact", "7c1e52a0", "--budget", 1500, "--no-model").out


@pytest.mark.parametrize("shape", ["array", "lines", "request"])
def test_a_file_reads_the_same_however_it_was_saved(cli, tmp_path, shape):
    chat = Chat("Fix the café's\u202e till.\x7f").work(9).close()
    text = {
        "array": json.dumps(chat, indent=2),
        "lines": "\n\n".join(map(json.dumps, chat)),
        "request": json.dumps({"model": "small", "messages": chat}, indent=2),
    }[shape]
    (file := tmp_path / "chat.txt").write_text("\ufeff" + text.replace("\n", "\r\n"))
    assert json.loads(cli("compact", file, "--budget", 99_000, "--json").out) == chat
    piped = cli("compact", "-", "--budget", 1500, "--json", stdin=json.dumps(chat)).out
    assert cli("compact", file, "--budget", 1500, "--json").out == piped


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"role": "user", "content": "a"}\n{"role": \n', "line 2"),
        ('[{"role": "user", "content": "a"},', "not valid JSON"),
        ('[{"content": "a"}]', "no role"),
        ("[1]", "cannot be read"),
        ("", "is empty"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cli, tmp_path, text, cause):
    (file := tmp_path / "chat.json").write_text(text)
    assert cause in cli("compact", file, "--budget", 100, status=1).err


@pytest.mark.parametrize("way", ["captured", "imported"])
def test_erasing_a_hosts_call_erases_its_archived_copy(ledger, tmp_path, way):
    output, session = "Marlowe\n" + "row\n" * 400, "20260101_120000_ab12cd"
    chat = Chat().call("terminal", "none", command="dump").call("terminal", output, command="dump")
    chat[-1]["tool_call_id"] = chat[-2]["tool_calls"][0]["id"] = id = "call_Zk3v9QpL0aXw7TbN2mRc"
    chat.work(9).close()
    if way == "captured":
        call = Call(captured_call_key("hermes", session, id), "terminal", {"command": "dump"})
        ledger.log.append([tool_called(session, call, Result(output, "ok"))])
    else:
        lines = [{"role": "session_meta", "tools": [], "platform": "cli"}, *chat]
        (file := tmp_path / f"{session}.jsonl").write_text("\n".join(map(json.dumps, lines)))
        ledger.ingest(file)
    ledger.compact(chat, budget=2000, agent="hermes", session=session)
    ledger.erase(ledger.sql("SELECT id FROM tool_calls WHERE output ^@ 'Marlowe'")[0]["id"])
    assert "Marlowe" not in log_of(ledger)
    ledger.compact(chat, budget=1500, agent="hermes", session=session)
    assert "Marlowe" not in log_of(ledger)
