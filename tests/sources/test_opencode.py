import json
import sqlite3
import time
from contextlib import closing

from ledger.memory.intake.ingest import ingest_unasked
from ledger.schemas.conversations import SessionRecorded, TokensUsed
from ledger.sources.opencode import stores
from tests.sources.agent_examples import AGENT_EXAMPLES, NOON_MS, opencode_db, text
from tests.sources.agent_examples import opencode_message as message
from tests.sources.agent_examples import opencode_session as session
from tests.sources.agent_examples import opencode_tool as tool
from tests.sources.reading import Reading, write


def exported(tmp_path, *messages, **fields):
    return Reading(write(tmp_path / "export", json.dumps(session(*messages, **fields), indent=2)))


def exchange(number, prompt):
    return message(number, "user", text(prompt)), message(number + 1, "assistant", text("Done."))


def test_the_database_the_older_files_and_an_export_give_the_same_turns(tmp_path):
    export = json.loads(AGENT_EXAMPLES["opencode.json"])
    storage = tmp_path / "storage"
    write(storage / "session/shop/ses_kiln.json", json.dumps(export["info"], indent=2))
    for each in export["messages"]:
        id = each["info"]["id"]
        write(storage / f"message/ses_kiln/{id}.json", json.dumps(each["info"]))
        for part in each["parts"]:
            write(storage / f"part/{id}/{part['id']}.json", json.dumps(part))
    paths = (
        storage,
        opencode_db(tmp_path / "a.db", export),
        write(tmp_path / "a", json.dumps(export)),
    )
    files, *others = map(Reading, paths)
    assert files.said == [("user", "Café?"), ("assistant", "Looking.")]
    assert [(call.target, call.outcome, call.exit_code) for call in files.calls] == [
        ("ls", "failed", 2)
    ]
    assert (files.unknown, files.problems) == ([], [])
    for other in others:
        assert other.messages + other.calls == files.messages + files.calls
        assert other.of(TokensUsed) == files.of(TokensUsed)


def test_a_running_opencodes_newest_rows_are_read_and_nothing_is_written(tmp_path):
    path = opencode_db(tmp_path / "opencode.db", session(*exchange(1, "Fire it")))
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("UPDATE part SET data = replace(data, 'Fire', 'Cool')")
        db.commit()
        db.execute("DELETE FROM part")  # It is in the middle of a write.
        files = {file: file.read_bytes() for file in tmp_path.glob("*") if "shm" not in file.name}
        assert Reading(path).said[0] == ("user", "Cool it")
        assert files == {file: file.read_bytes() for file in files}
    assert Reading(path).said[0] == ("user", "Cool it")
    assert list(tmp_path.glob("*")) == [path]


def test_only_the_persons_words_are_theirs(tmp_path):
    write(
        tmp_path / ".opencode/commands/tidy.md", "---\nagent: x\n---\nAlways tidy $ARGUMENTS now."
    )
    skill = (
        "Never rest.\n\nBase directory for this skill: /s\nRelative paths in this skill go there."
    )
    found = exported(
        tmp_path,
        message(1, "user", text("Never glaze.", synthetic=True), text("See @notes")),
        message(2, "user", text(f"{skill}\n\nthe top shelf")),
        message(3, "user", text("Always tidy the shelves now.")),
        message(4, "user", text("The following tool was executed by the user", synthetic=True)),
        message(5, "assistant", tool("bash", {"command": "ls"}, output="")),
        message(6, "user", {"type": "compaction"}),
        message(7, "assistant", text("So far."), summary=True),
        message(8, "assistant", text("I was say"), time={"created": NOON_MS + 8000}),
        directory=str(tmp_path),
    )
    assert [(m.name or m.role, m.text, m.scripted) for m in found.messages] == [
        ("user", "See @notes", False),
        ("user", "the top shelf", False),
        ("user", "Always tidy the shelves now.", True),
        ("summary", "So far.", False),
    ]
    assert not found.calls


def test_calls_end_as_they_did_and_what_was_typed_in_a_dialog_is_kept(tmp_path):
    refused = "The user rejected permission to use this specific tool call with the following "
    asked = [{"question": q, "options": [{"label": "Blue"}]} for q in ("Glaze?", "Cone?", "When?")]
    stopped = "<shell_metadata>\nUser aborted the command\n</shell_metadata>"
    parts = [
        tool(
            "bash",
            {"command": "rm x", "workdir": "a"},
            "error",
            error=f"{refused}feedback: Keep it",
        ),
        tool("bash", {"command": "make"}, output=stopped, metadata={"exit": None}),
        tool("question", {"questions": asked}, metadata={"answers": [["Blue"], ["Six"], []]}),
        tool("server_find", {"command": "x"}, output=""),
        tool("bash", {"command": "make"}, "running"),
        tool("bash", {}, "pending"),
    ]
    found = exported(tmp_path, message(1, "assistant", *parts))
    assert [call.outcome for call in found.calls] == [
        "declined",
        "cancelled",
        "ok",
        "ok",
        "pending",
    ]
    assert (found.calls[0].cwd, found.problems) == ("/srv/a", [])
    assert [(m.text, m.scripted) for m in found.messages if m.role == "user"] == [
        ("Keep it", False),
        ("Blue", True),
        ("Six", False),
    ]


def test_reasoning_is_counted_once_and_a_forks_copies_not_at_all(tmp_path):
    def step(number, total):
        tokens = {"input": 10, "output": 5, "reasoning": 3, "total": total}
        return message(number, "assistant", {"type": "step-finish", "tokens": tokens})

    found = exported(tmp_path, *exchange(-9, "Copied"), step(-1, 18), step(1, 18), step(2, 15))
    assert not found.records
    found = exported(tmp_path, step(-1, 18), *exchange(1, "Own"), step(3, 18), step(4, 15))
    assert [tokens.output_tokens for tokens in found.of(TokensUsed)] == [8, 5]


def test_what_undo_hides_is_withdrawn(tmp_path):
    kept, undone = exchange(1, "One"), exchange(3, "Two")
    found = exported(tmp_path, *kept, *undone, revert={"messageID": undone[0]["info"]["id"]})
    assert [turn.text for turn in found.withdrawn] == ["Two", "Done."]


def test_turns_that_were_undone_and_deleted_are_withdrawn_but_a_shorter_copy_loses_none(
    ledger, tmp_path
):
    def prompts_after(*exchanges):
        turns = (each for pair in exchanges for each in pair)
        ledger.ingest(opencode_db(tmp_path / "opencode.db", session(*turns)))
        return [
            row["text"] for row in ledger.sql("FROM messages WHERE role = 'user' ORDER BY time")
        ]

    first, rule, last = exchange(1, "One"), exchange(3, "Never use tabs here."), exchange(5, "Two")
    prompts_after(first, rule)
    assert prompts_after(first) == ["One", "Never use tabs here."]
    assert ledger.sql("FROM facts")
    assert prompts_after(first, last) == ["One", "Two"]
    assert not ledger.sql("FROM facts")
    assert prompts_after(first, rule) == ["One", "Two"]


def test_following_a_database_reads_only_sessions_that_changed_or_are_new(
    ledger, tmp_path, monkeypatch
):
    now = int(time.time()) - NOON_MS // 1000
    quiet, busy = session(*exchange(1, "A"), id="ses_a"), session(*exchange(3, "B"), id="ses_b")
    ingest_unasked(ledger, opencode_db(tmp_path / "opencode.db", quiet, busy))
    read, read_session = [], stores.read_session
    monkeypatch.setattr(stores, "read_session", lambda *a: read.append(a[1].id) or read_session(*a))
    busy["messages"] += exchange(now, "More")
    old_but_new_here = session(*exchange(5, "C"), id="ses_c")
    ingest_unasked(ledger, opencode_db(tmp_path / "opencode.db", quiet, busy, old_but_new_here))
    assert read == ["ses_b", "ses_c"]
    assert len(ledger.sql("FROM messages")) == 8


def test_a_newer_format_is_reported_and_a_broken_row_costs_only_itself(tmp_path):
    parts = {"type": "action", "tool": "bash"}, text("Fine"), text(["not", "text"])
    path = opencode_db(tmp_path / "a.db", session(message(1, "assistant", *parts)))
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE session_message AS SELECT 'ses_b' session_id, 'assistant' type")
    found = Reading(path)
    assert found.said == [("assistant", "Fine")]
    assert found.of(SessionRecorded)[0].unreadable_calls == 1
    assert [problem.reason.partition(":")[0] for problem in found.problems] == [
        "a call cannot be read",
        "part prt_00000000000010000000000002",
        "1 of its sessions are in a newer format",
    ]
