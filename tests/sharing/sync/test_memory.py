"""What people and agents see after a sync."""

import shutil
import threading

import pytest
from msgspec import Struct

from ledger.agents import watcher
from ledger.models.calling import Caller
from ledger.models.protocol import Message
from tests.models.scripted import Scripted
from tests.sharing.sync.machines import KEY_FILE, chunks, holds, lines, say, writer_of
from tests.transcripts import Transcript


def in_turn(remote, *machines):
    return [each.sync(remote) for each in machines]


def test_one_transcript_counts_once_and_an_erasure_reaches_its_unsynced_copy(
    machines, remote, tmp_path
):
    a, b, c = machines
    path = Transcript("s1").user("hello").user("the canary sings").save(tmp_path / "history")
    for each in machines:
        each.ingest(path)
    in_turn(remote, a, b)
    assert b.sql("SELECT count(*) AS n FROM messages") == [{"n": 2}]
    assert holds(remote, "canary") and holds(a.home.root, "canary")
    b.erase(matching="canary")
    assert in_turn(remote, b, c, a)[1].erased == 1
    assert c.sql("SELECT text FROM messages") == [{"text": "hello"}]
    for folder in remote, a.home.root, b.home.root, c.home.root:
        assert not holds(folder, "canary")
    assert all(each.verify().whole for each in machines)


def test_decisions_made_apart_are_contested_until_someone_decides(machines, remote):
    a, b, _ = machines
    a.remember("Releases are cut on Fridays.")
    [id] = [row["id"] for row in a.sql("SELECT id FROM facts")]
    in_turn(remote, a, b)
    a.edit(id, text="Releases are cut on Fridays at noon.")
    b.reject(id)
    in_turn(remote, a, b, a)
    for each in a, b:
        assert each.sql("SELECT status FROM facts") == [{"status": "contested"}]
        assert "Fridays" not in each.brief().markdown
    b.approve(id)
    in_turn(remote, b, a)
    assert "Fridays" in a.brief().markdown


@pytest.mark.usefixtures("logs_only")
def test_a_model_s_reply_is_reused_by_a_peer(machines, remote):
    class Reply(Struct):
        text: str

    def ask(ledger, model):
        question = [Message("user", "question")]
        return Caller(ledger, model).ask(question, Reply, evidence=(), max_tokens=20)

    a, b, _ = machines
    ask(a, Scripted({"text": "fine"}))
    in_turn(remote, a, b)
    answer = ask(b, Scripted([]))
    assert (answer.value, answer.reused) == (Reply("fine"), True)


@pytest.mark.usefixtures("logs_only")
def test_the_command_asks_first_and_names_what_it_refuses(cli, ledger, machines, remote, snapshot):
    a, *_ = machines
    say(ledger, "private")
    asked = cli("sync", remote, status=1)
    assert not remote.exists()
    writer = writer_of(say(a, "one", "two"))
    a.sync(remote)
    key = ["--key-file", remote.parent / KEY_FILE]
    runs = [asked, *(cli("sync", remote, *key, *more) for more in (["--dry-run"], ["--yes"], []))]
    assert "".join(run.err + run.out for run in runs).replace(str(remote), "REMOTE") == snapshot
    say(a, "three")
    a.sync(remote)
    path = chunks(remote, writer)[-1]
    path.write_bytes(path.read_bytes()[::-1])
    assert f"Refused: writer {writer}" in cli("sync", remote, status=1).err
    shutil.rmtree(remote)
    assert "Is it mounted?" in cli("sync", remote, status=1).err


def test_the_only_remote_need_not_be_named_again(cli, ledger, remote, tmp_path):
    ledger.append("A note")
    assert "No remote is known" in cli("sync", status=1).err
    cli("sync", str(remote), "--yes")
    ledger.append("Another note")
    assert cli("sync").out == "Pushed 1 event.\n"
    assert "this machine" in cli("machines").out
    cli("sync", str(tmp_path / "second"), "--yes")
    assert f"Name one: {remote}, {tmp_path / 'second'}" in cli("sync", status=1).err


def test_an_empty_machine_is_told_that_joining_brings_the_others_events(
    cli, machines, remote, snapshot
):
    machines[0].append("A note")
    machines[0].sync(remote)
    key = str(remote.parent / KEY_FILE)
    said = cli("sync", str(remote), "--key-file", key, "--yes")
    assert (said.err + said.out).replace(str(remote), "REMOTE") == snapshot


def test_watch_syncs_on_an_interval_and_outlasts_an_absent_remote(machines, remote, monkeypatch):
    monkeypatch.setattr(watcher, "TICK_MS", 20)
    monkeypatch.setattr(watcher, "QUIET_MS", 10)
    monkeypatch.setattr("ledger.sharing.sync.run._after_pull", lambda *_: None)
    a, b, _ = machines
    [early] = say(a, "early")
    stop, asked = threading.Event(), []
    key_file = remote.parent / KEY_FILE
    passes = a.watch(
        stop=stop, remote=remote, key_file=key_file, every_seconds=0, confirm=asked.append
    )
    assert next(passes).synced.pushed and len(asked) == 1
    away = remote.rename(remote.with_name("away"))
    assert "none of its files" in next(passes).failures[0].reason and not remote.exists()
    away.rename(remote)
    [late] = say(b, "late")
    b.sync(remote)
    assert next(passes).synced.pulled and {early, late} <= lines(a).keys()
    passes.close()
