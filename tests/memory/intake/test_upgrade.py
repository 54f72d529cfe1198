"""A home that release 0.1.0 wrote, and what its next import makes of it."""

import shutil
from pathlib import Path

import msgspec
import pytest

from ledger.schemas.conversations import SessionRecorded
from ledger.schemas.registry import event_types
from ledger.schemas.runs import InputRead
from ledger.store import Store
from tests.memory.intake import released_history
from tests.memory.intake.released_history import CODEX, EDIT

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
