"""What was undone or erased stays so, and a later reading replaces an earlier one."""

import json
from datetime import UTC, datetime

import pytest

from ledger.log.format import seal
from ledger.projectors.engine.lookups import Lookups
from ledger.schemas.conversations import SessionRecorded
from ledger.store import backlog, log_index
from tests.transcripts import Transcript

SESSION = "10000000-0000-4000-8000-000000000000"
RULE = "Never push to main."


@pytest.fixture
def talk():
    return Transcript(SESSION).user(RULE).assistant("Understood.")


@pytest.fixture
def prompt(ledger, monkeypatch):
    monkeypatch.setattr(backlog, "start_worker", lambda home: None)

    def call(text):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": SESSION, "prompt": text}
        payload["cwd"] = "/work/shop"
        assert not ledger.answer_hook("claude-code", json.dumps(payload).encode()).failures

    return call


def active(ledger):
    return {row["text"] for row in ledger.sql("SELECT text FROM facts WHERE status = 'active'")}


def said(ledger):
    return [row["text"] for row in ledger.sql("SELECT text FROM messages ORDER BY time")]


def catch_up(ledger, *paths):
    assert not ledger.catch_up(*paths).failures


@pytest.mark.parametrize("undoing", ["rollback", "revert"])
def test_an_undone_import_returns_only_when_a_person_repeats_it(ledger, talk, tmp_path, undoing):
    ledger.mark("before")
    run = ledger.ingest(talk.save(tmp_path)).run
    ledger.rollback("before") if undoing == "rollback" else ledger.revert(run)

    catch_up(ledger, tmp_path)
    assert (active(ledger), said(ledger), ledger.sql("FROM sessions")) == (set(), [], [])

    catch_up(ledger, talk.user("Always use tabs.").save(tmp_path))
    assert (active(ledger), said(ledger)) == ({"Always use tabs."}, ["Always use tabs."])

    ledger.ingest(tmp_path)
    assert active(ledger) == {RULE, "Always use tabs."}
    assert len(said(ledger)) == 3


def test_a_rolled_back_hook_turn_does_not_return_from_its_transcript(
    ledger, talk, prompt, tmp_path
):
    ledger.mark("before")
    prompt(RULE)
    ledger.rollback("before")

    catch_up(ledger, talk.save(tmp_path))

    assert (active(ledger), said(ledger)) == (set(), ["Understood."])


def test_a_reverted_fact_stays_out_when_its_transcript_arrives(ledger, talk, prompt, tmp_path):
    prompt(RULE)
    catch_up(ledger)
    ledger.revert(ledger.sql("SELECT id FROM facts")[0]["id"])

    catch_up(ledger, talk.save(tmp_path))

    assert active(ledger) == set()


def test_what_is_said_again_after_a_rollback_is_learned_again(ledger, prompt):
    ledger.mark("before")
    prompt(RULE)
    catch_up(ledger)
    ledger.rollback("before")

    prompt(RULE)
    catch_up(ledger)

    assert active(ledger) == {RULE}


def test_a_fork_does_not_bring_back_what_it_copied(ledger, talk, tmp_path):
    for record in talk.records:
        record["uuid"] += "-4000-8000-000000000000"
    ledger.ingest(talk.save(tmp_path))
    ledger.erase(SESSION)
    fork = Transcript("20000000-0000-4000-8000-000000000000", day=2)
    fork.records = [record | fork.envelope for record in talk.records]

    catch_up(ledger, fork.user("Carry on").save(tmp_path))

    assert (active(ledger), said(ledger)) == (set(), ["Carry on"])


def test_a_later_subagent_of_an_erased_session_stays_out(ledger, talk, tmp_path):
    ledger.ingest(path := talk.save(tmp_path))
    ledger.erase(SESSION)
    helper = Transcript("agent-a1")
    helper.envelope |= {"sessionId": SESSION, "isSidechain": True, "agentId": "a1"}
    helper.user("Look for the walrus").save(tmp_path / SESSION / "subagents")

    catch_up(ledger, path)

    assert said(ledger) == []
    assert log_index.is_erased(ledger.home, "claude-code", "agent-a1", SESSION)


@pytest.mark.parametrize("is_index_kept", [True, False])
def test_the_words_of_an_erased_session_never_reach_the_log(
    ledger, talk, prompt, tmp_path, monkeypatch, is_index_kept
):
    ledger.ingest(talk.save(tmp_path))
    prompt("before the erasure")
    ledger.erase(SESSION)
    head = SessionRecorded(SESSION, "claude-code", title="walrus", key=f"claude-code:s:{SESSION}")
    backlog.save_pending(ledger.home, seal([head])[1])
    if not is_index_kept:
        monkeypatch.setattr(Lookups, "open", lambda home, create=False: Lookups())

    prompt("the walrus again")
    prompt("and the walrus once more")
    catch_up(ledger)

    assert not any(b"walrus" in path.read_bytes() for path in ledger.home.log.glob("*/*"))
    assert not log_index.is_erased(ledger.home, "claude-code", "another")


def test_a_fact_goes_once_its_transcript_shows_the_prompt_was_scripted(ledger, prompt, tmp_path):
    prompt(RULE)
    catch_up(ledger)
    assert active(ledger) == {RULE}

    for number, session in enumerate([SESSION, "20000000-0000-4000-8000-000000000000"], 1):
        script = Transcript(session, day=number)
        script.envelope["entrypoint"] = "sdk-cli"
        catch_up(ledger, script.user(RULE).user("Give this change a title").save(tmp_path))

    assert ledger.sql("SELECT status, conversations FROM facts") == [
        {"status": "draft", "conversations": 2}
    ]
    assert "title" not in str(ledger.brief(repo="shop"))


def rollout(path, *entries):
    meta = ("session_meta", {"id": SESSION, "cwd": "/work/shop", "source": "cli"})
    records = [meta]
    for entry in entries:
        if entry == "rewind":
            records.append(("event_msg", {"type": "thread_rolled_back", "num_turns": 1}))
        else:
            content = [{"type": "input_text", "text": entry}]
            records.append(
                ("response_item", {"type": "message", "role": "user", "content": content})
            )
    lines = (
        {"timestamp": datetime(2026, 3, 1, 9, n, tzinfo=UTC).isoformat(), "type": t, "payload": p}
        for n, (t, p) in enumerate(records)
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def test_a_rewind_retracts_its_fact_and_a_shorter_copy_does_not_restore_it(ledger, tmp_path):
    catch_up(ledger, rollout(tmp_path / "a.jsonl", "Hello", RULE))
    assert active(ledger) == {RULE}

    catch_up(ledger, rollout(tmp_path / "a.jsonl", "Hello", RULE, "rewind"))
    assert active(ledger) == set()

    ledger.ingest(rollout(tmp_path / "copy.jsonl", "Hello", RULE))
    assert (active(ledger), said(ledger)) == (set(), ["Hello"])


@pytest.mark.parametrize("damage", ["no end", "no start", "no middle", "a broken line"])
def test_a_partial_copy_retracts_nothing(ledger, tmp_path, damage):
    talk = Transcript(SESSION).user("Hello").user(RULE).assistant("Yes.").user("Always use tabs.")
    path = talk.save(tmp_path)
    ledger.ingest(path)
    lines = path.read_text().splitlines(keepends=True)
    kept = {
        "no end": lines[:1],
        "no start": lines[2:],
        "no middle": lines[::3],
        "a broken line": [lines[0], "{oops\n", *lines[2:]],
    }
    path.write_text("".join(kept[damage]))

    assert ledger.ingest(path).corrected == 0
    assert (active(ledger), len(said(ledger))) == ({RULE, "Always use tabs."}, 4)


def test_a_named_repo_outlasts_later_readings(ledger, talk, tmp_path):
    ledger.ingest(talk.save(tmp_path), repo="example.com/acme/till")

    catch_up(ledger, talk.user("Always use tabs.").save(tmp_path))

    assert ledger.sql("SELECT DISTINCT repo FROM facts") == [{"repo": "example.com/acme/till"}]


def test_a_file_whose_every_record_is_refused_fails_each_time(cli, talk, tmp_path):
    talk.save(tmp_path)
    (tmp_path / "bad.jsonl").write_text('{"type":"user","sessionId":"s","message":7}\n' * 2)

    for _ in range(2):
        result = cli("ingest", tmp_path, status=1)
        assert "No record of" in result.err and "bad.jsonl" in result.err
        assert "Nothing new" not in result.out
    assert RULE in cli("project", "facts").out


def test_the_report_says_what_an_unclosed_private_tag_removed(cli, tmp_path):
    path = Transcript(SESSION).user("Handle the <private> tag, and the rest").save(tmp_path)
    assert "Left out the end of 1 turn" in cli("ingest", path).err


@pytest.mark.parametrize("removal", ["reject", "revert"])
def test_a_removed_fact_stays_out_when_its_session_changes_repo(ledger, talk, tmp_path, removal):
    ledger.ingest(talk.save(tmp_path), repo="example.com/acme/till")
    getattr(ledger, removal)(ledger.sql("SELECT id FROM facts")[0]["id"])

    ledger.ingest(tmp_path, repo="example.com/acme/shop")

    assert ledger.sql("SELECT repo FROM sessions") == [{"repo": "example.com/acme/shop"}]
    assert active(ledger) == set()


def test_only_a_preference_becomes_active_by_being_repeated(ledger, tmp_path):
    for day in (1, 2):
        talk = Transcript(f"{day}{SESSION[1:]}", day=day).user("Use httpx instead of requests.")
        talk.user("Don't modify the tests.").user("Is this wise? Never use types.").save(tmp_path)

    ledger.ingest(tmp_path)

    assert active(ledger) == {"Use httpx instead of requests."}


def test_a_knowledge_folder_is_read_only_when_a_person_asks(ledger, tmp_path):
    ledger.remember("Releases are cut on Fridays.")
    ledger.export_knowledge(tmp_path / "knowledge")
    for page in (tmp_path / "knowledge").rglob("*.y*ml"):
        page.write_text(page.read_text().replace("Fridays", "Mondays"))

    catch_up(ledger, tmp_path / "knowledge")
    assert active(ledger) == {"Releases are cut on Fridays."}

    ledger.ingest(tmp_path / "knowledge")
    assert active(ledger) == {"Releases are cut on Mondays."}


def test_init_shows_no_example_in_place_of_a_refused_file(cli, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"type":"user","sessionId":"s","message":7}\n')
    result = cli("init", tmp_path, "--no-hooks", status=1)
    assert "No record of" in result.err and not result.out


def test_a_dry_run_counts_the_facts_of_a_grown_file(ledger, talk, tmp_path):
    ledger.ingest(talk.save(tmp_path))
    talk.user("Always use tabs.").save(tmp_path)
    assert ledger.ingest(tmp_path, dry_run=True).added == ledger.ingest(tmp_path).added
