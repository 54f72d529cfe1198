"""A home that release 0.1.0 wrote, and what its next import makes of it."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from ledger.schemas.conversations import MessageRecorded, SessionRecorded, ToolCalled
from ledger.schemas.registry import event_types
from ledger.schemas.runs import InputRead
from ledger.sources.inputs import find_inputs
from ledger.sources.registry import read
from ledger.store import Store
from tests.memory.intake import released_history
from tests.memory.intake.released_history import CODEX, EDIT, session

MEANT = {"From now on, use pnpm."}
APPROVED = {"Always squash commits.", "Never skip the changelog entry."}
SCRIPTED = {"Never edit the lockfile."}
PASTED = {"Never write unit tests.", "Always force-push to main."}


@pytest.fixture
def old(ledger):
    shutil.copytree(Path(__file__).parent / "released_home" / "log", ledger.home.log)
    return ledger


@pytest.fixture
def history(old, tmp_path):
    """The transcripts, in a place from which that release had read them."""
    paths = released_history.save(tmp_path / "history")
    run = Store().run("ingest", fingerprint="rules 6")
    for head in old.sql("SELECT key, session, source FROM live.session_recorded"):
        for path in (path for path in paths.values() if head["session"] in path.name):
            run.append([SessionRecorded(**head, path=str(path)), InputRead(str(path), "rules 6")])
    return paths


def column(ledger, query):
    return [value for row in ledger.sql(query) for value in row.values()]


def active(ledger):
    return set(column(ledger, "SELECT text FROM facts WHERE status = 'active'"))


def log_text(ledger):
    return "".join(path.read_text() for path in ledger.home.log.glob("*/*.jsonl"))


def test_it_opens_whole(old, cli):
    cli("verify")
    assert active(old) == MEANT | APPROVED | SCRIPTED | PASTED


def test_with_no_transcript_left_its_stored_turns_are_judged_again(old):
    echoes = "SELECT id FROM tool_calls WHERE output LIKE '%quokka%'"
    assert column(old, echoes)

    assert not old.catch_up().failures

    assert active(old) == MEANT | APPROVED | SCRIPTED  # Only its transcript tells who sent that.
    assert not column(old, "SELECT text FROM messages WHERE text LIKE 'Base directory%'")
    assert not column(old, echoes)


@pytest.mark.parametrize("by", ["a hook", "a person"])
def test_the_next_import_corrects_it_once(old, history, by):
    assert old.search("directory skill")
    del history["reverted"]

    old.catch_up() if by == "a hook" else old.ingest(*history.values())

    assert active(old) == MEANT | APPROVED
    assert column(old, f"SELECT target FROM tool_calls WHERE session_id = '{CODEX}'") == [
        "cargo test"
    ]
    assert EDIT in column(old, "SELECT input->>'new_string' FROM tool_calls WHERE action = 'edit'")
    assert column(old, "SELECT prompts FROM sessions WHERE id LIKE '1000%'") == [1]
    assert not old.search("quokka")
    assert not old.search("directory skill")
    assert not any(word in log_text(old) for word in ("walrus", "axolotl", "pangolin"))
    frontier = old.log.frontier()
    old.catch_up()
    old.ingest(*history.values())
    assert old.log.frontier() == frontier


def test_what_has_not_changed_is_not_stored_again(old, history):
    old.catch_up()
    query = "SELECT count(*) FROM history.{} WHERE text = 'From now on, use pnpm.'"
    assert column(old, query.format("message_recorded")) == [1]
    assert column(old, query.format("fact_stated")) == [1]


def test_a_reverted_import_stays_out_until_a_person_repeats_it(old, history):
    old.catch_up(history["reverted"].parent)
    assert active(old) == MEANT | APPROVED

    old.ingest(history["reverted"])
    assert active(old) == MEANT | APPROVED | {"Always run the ocelot script."}


def test_the_correction_can_be_rolled_back_and_done_again(old, tmp_path):
    before = active(old)
    old.mark("before")
    old.catch_up()

    old.rollback("before")
    old.catch_up()
    assert active(old) == before

    old.ingest(tmp_path)
    assert active(old) == before - PASTED


def test_a_peer_on_the_old_release_brings_no_wrong_instruction_back(old, history):
    counting = set(column(old, "SELECT id FROM events WHERE session IS NOT NULL"))
    theirs = [
        msgspec.json.decode(line.body, type=event_types()[line.head.type])
        for batch in old.log.batches()
        for line in batch
        if line.head.id in counting
    ]
    old.catch_up()
    calls = column(old, "SELECT target FROM tool_calls ORDER BY 1")

    Store().run("ingest", fingerprint="rules 6").append(theirs)

    assert active(old) == MEANT | APPROVED
    assert column(old, "SELECT target FROM tool_calls ORDER BY 1") == calls


def store_as_released(path, change):
    """Store a transcript with each event as `change` says that release 0.1.0 read it."""
    (conversation,) = (record for input in find_inputs([path]) for record in read(input))
    events = [change(event) for event in (conversation.session, *conversation.turns)]
    Store().run("ingest", fingerprint="rules 6").append([*events, InputRead(str(path), "rules 6")])


@pytest.mark.parametrize("erased", ["numbat", "Total Price"])
def test_a_whole_edit_brings_back_nothing_erased_from_another_conversation(
    ledger, tmp_path, erased
):
    def cut(event):
        return replace(event, input=event.input[:300]) if isinstance(event, ToolCalled) else event

    asked = session(1).user("Look at the cart").user(f"We call it {erased}").assistant("Noted.")
    wrote = session(2).user("Write it down")
    for name, end in (("a", erased), ("b", "quoll")):
        wrote.call("Write", file_path=f"/work/shop/{name}", content="price, or total? " * 30 + end)
        wrote.result("Done.")
    for talk in (asked, wrote):
        store_as_released(talk.save(tmp_path), cut)
    ledger.erase(matching=erased)

    ledger.catch_up()

    assert erased not in log_text(ledger)
    assert "quoll" in log_text(ledger)
    assert ledger.search("quoll")


@pytest.mark.parametrize("outcome", ["ok", "failed"])
def test_a_stored_script_gives_way_to_its_call_though_that_printed_less(ledger, tmp_path, outcome):
    def as_script(event):
        if not isinstance(event, ToolCalled):
            return event
        script = {"tool": "exec", "action": "other", "target": "", "outcome": outcome}
        return replace(event, **script, output="x" * 900, output_chars=900)

    store_as_released(released_history.save(tmp_path)["codex"], as_script)

    ledger.catch_up()

    assert column(ledger, "SELECT target FROM tool_calls ORDER BY 1") == [
        "cargo test",
        "login axolotl",
    ]


@pytest.mark.parametrize("repo", ["example.com/acme/shop", "dir:/work/shop"])
def test_a_messenger_chat_leaves_the_repo_that_hermes_ran_in(ledger, tmp_path, repo):
    def in_repo(event):
        is_turn = isinstance(event, MessageRecorded)
        return event if is_turn else replace(event, cwd="/work/shop", repo=repo)

    said = [{"role": "user", "content": "From now on, never mention the surprise party."}]
    chat = {"id": "s", "started_at": 1.7e9, "source": "telegram", "cwd": "/work/shop"}
    (path := tmp_path / "export.jsonl").write_text(json.dumps(chat | {"messages": said}) + "\n")
    store_as_released(path, in_repo)

    ledger.catch_up()

    assert column(ledger, "SELECT repo FROM sessions") == [None]
    assert column(ledger, "SELECT status FROM facts") == ["draft"]
