import shutil

import pytest

from ledger import Ledger, LedgerError
from ledger.memory.audit.erase import erase_returned_copies
from ledger.projectors.engine.catalog import tables
from ledger.schemas.conversations import MessageRecorded
from ledger.schemas.observations import ObservationRecorded
from tests.log.faults import Crash, every_failure
from tests.stable import stable
from tests.transcripts import Transcript

CANARY = "zebrafinch"
SESSION = "5a5a5a5a-0000-4000-8000-000000000000"


def traces(ledger):
    """Every file and table that holds the canary. SQL too, in case a file is compressed."""
    everything = " UNION ALL ".join(
        f"SELECT '{table.name}' AS place FROM history.{table.name} t WHERE t::VARCHAR ILIKE $like"
        for table in tables().values()
    )
    places = {row["place"] for row in ledger.sql(everything, like=f"%{CANARY}%")}
    places |= {"search" for _ in ledger.search(CANARY)}
    files = (path for path in ledger.home.root.rglob("*") if path.is_file())
    return places | {path.name for path in files if CANARY.encode() in path.read_bytes().lower()}


@pytest.fixture
def history(ledger, tmp_path):
    transcript = (
        Transcript(SESSION)
        .user("Please tidy the deploy script for the shop")
        .user(f"From now on, always deploy with the {CANARY} profile in this repo.")
        .assistant("Understood.")
    )
    transcript.save(tmp_path / "history")
    Transcript("6b6b6b6b", 2).user("An unrelated question").save(tmp_path / "other")
    ledger.ingest(tmp_path / "history", tmp_path / "other")
    [fact] = ledger.sql("SELECT id FROM facts")
    ledger.approve(fact["id"], reason="right")
    ledger.mark("before")
    assert {"fact_stated", "item_decided", "search", "briefing.json"} <= traces(ledger)
    return transcript


@pytest.mark.parametrize("how", ["event", "session", "folder", "text"])
def test_erased_content_is_gone_everywhere_and_does_not_come_back(ledger, history, tmp_path, how):
    [message] = ledger.sql(f"SELECT id FROM messages WHERE text LIKE '%{CANARY}%'")
    target = {"event": message["id"], "session": SESSION[:8], "folder": str(tmp_path / "history")}

    ledger.erase(target.get(how), matching=CANARY.upper() if how == "text" else None)

    assert traces(ledger) == set()
    assert CANARY not in str(ledger.brief(repo="shop", at="before"))
    assert ledger.verify().whole
    ledger.ingest(history.user("And one more thing").save(tmp_path / "copy"))
    assert traces(ledger) == set()
    stays = how in ("event", "text")
    assert len(ledger.sql("FROM messages")) == (4 if stays else 1)


def test_an_erased_instruction_takes_its_decisions_and_the_words_that_gave_it(ledger, history):
    [fact] = ledger.sql("SELECT id FROM facts")
    ledger.erase(fact["id"])
    assert traces(ledger) == set()


def test_an_erased_lesson_takes_the_turns_that_it_quoted_and_is_not_harvested_again(
    ledger, tmp_path
):
    transcript = Transcript(SESSION).user("Check it").run("cargo test", "ok")
    ledger.ingest(transcript.save(tmp_path))
    [fact] = ledger.sql("SELECT id FROM facts")
    assert ledger.erase(fact["id"]).erased["tool.called"] == 1
    ledger.ingest(transcript.run("cargo test", "ok").save(tmp_path))
    assert (len(ledger.sql("FROM facts")), len(ledger.sql("FROM tool_calls"))) == (0, 1)


def test_repeats_reverted_events_and_torn_tails_are_erased_too(ledger):
    note = ObservationRecorded(f"the {CANARY}", key="k")
    first, *_ = ledger.append([note, note, note.text])
    ledger.revert(first, reason="unwanted")
    [segment] = ledger.home.log.glob("*/*.jsonl")
    with segment.open("ab") as file:
        file.write(b'{"head":{"v":1, torn ' + CANARY.encode())

    assert ledger.erase(first).erased == {"observation.recorded": 3}
    assert traces(ledger) == set()


def test_a_turn_erased_as_captured_does_not_return_with_its_transcript(ledger, tmp_path):
    prompt = f"From now on, always deploy with the {CANARY} profile in this repo."
    ledger.append(MessageRecorded(SESSION, "user", prompt, key="hook:claude-code:1"))
    ledger.erase(matching=CANARY)
    ledger.ingest(Transcript(SESSION).user(prompt).assistant("Understood.").save(tmp_path))
    assert traces(ledger) == set()
    assert ledger.sql("SELECT text FROM messages") == [{"text": "Understood."}]


def test_a_session_outlives_a_title_or_branch_that_matched(ledger, tmp_path):
    path = Transcript(SESSION, branch=f"fix-{CANARY}").user("A harmless request").save(tmp_path)
    ledger.ingest(path)
    ledger.erase(matching=CANARY)
    assert traces(ledger) == set()
    assert ledger.sql("SELECT branch, prompts FROM sessions") == [{"branch": None, "prompts": 1}]
    assert erase_returned_copies(ledger) == 0


def test_matching_looks_at_values_and_not_at_field_names(ledger):
    ledger.append(["nothing here", 'say "größe"\nnow'])
    assert ledger.erase(matching="text", dry_run=True).erased == {}
    assert ledger.erase(matching='"GRÖSSE"\n', dry_run=True).erased == {"observation.recorded": 1}


def test_an_erasure_cut_short_at_any_step_is_finished_or_never_began(tmp_path):
    original = Ledger(tmp_path / "original")
    [id, _] = original.append([f"the {CANARY}", "kept"])
    original.refresh()
    for number, disk in enumerate(every_failure("crash")):
        ledger = Ledger(shutil.copytree(original.home.root, tmp_path / str(number)))
        ledger.log.disk = disk
        try:
            ledger.erase(id)
            acknowledged = True
        except (Crash, LedgerError, OSError):
            acknowledged = False

        restarted = Ledger(ledger.home.root)
        began = bool(restarted.sql("FROM history.events_erased"))
        assert began or not acknowledged
        assert bool(traces(restarted)) != began
        assert {"text": "kept"} in restarted.sql("SELECT text FROM observations")


def test_an_old_segment_copied_back_by_hand_is_reported_and_erased_again(ledger, tmp_path):
    peer = Ledger(tmp_path / "peer")
    [id] = peer.append(f"the {CANARY}")
    shutil.copytree(peer.home.log, ledger.home.log)
    ledger.erase(id)

    shutil.copytree(peer.home.log, ledger.home.log, dirs_exist_ok=True)

    assert not ledger.verify().whole
    ledger.rebuild()
    assert traces(ledger) == set()
    assert ledger.verify().whole


def test_the_preview_says_why_a_fact_goes_that_does_not_hold_the_text(
    ledger, cli, tmp_path, snapshot
):
    said = f"The {CANARY} is down. From now on, always squash commits in this repo."
    ledger.ingest(Transcript(SESSION).user("Hello there").user(said).save(tmp_path / "history"))
    preview = cli("erase", "--matching", CANARY, "--dry-run")
    assert stable(preview.out, ledger, tmp_path / "history") == snapshot


def test_the_preview_says_what_goes_and_what_is_out_of_reach(
    ledger, history, cli, tmp_path, snapshot
):
    refused = cli("erase", "--matching", CANARY, status=1)
    assert stable(refused.err, ledger, tmp_path / "history") == snapshot
    assert traces(ledger)
