import json
import shutil
import tarfile

import pytest

from ledger import LedgerError
from ledger.memory.intake import sink, workers
from tests.shared_data import DATA, needs_shared_data
from tests.transcripts import Transcript


def session(number, **options):
    return (
        Transcript(f"{number}0000000-0000-4000-8000-000000000000", day=number, **options)
        .user(f"Please look into the failing checkout test number {number}")
        .run("make test", "12 passed")
        .assistant("It passes now.")
    )


def count(ledger, view):
    return ledger.sql(f"SELECT count(*) AS n FROM {view}")[0]["n"]


def test_repeating_an_ingest_writes_nothing_even_from_a_copy(ledger, tmp_path):
    session(1).save(tmp_path / "a")
    ledger.ingest(tmp_path / "a")
    frontier = ledger.log.frontier()
    shutil.copytree(tmp_path / "a", tmp_path / "b")

    assert ledger.ingest(tmp_path / "a").unchanged_files == 1
    assert ledger.ingest(tmp_path / "b").added == {}
    assert ledger.log.frontier() == frontier


def test_a_grown_file_adds_only_its_tail(ledger, tmp_path):
    transcript = session(1)
    ledger.ingest(transcript.save(tmp_path))

    report = ledger.ingest(transcript.user("One more thing").save(tmp_path))

    assert report.added == {"message.recorded": 1, "session.recorded": 1}
    assert (count(ledger, "sessions"), count(ledger, "messages")) == (1, 3)


def test_a_call_whose_result_arrives_later_counts_once(ledger, tmp_path):
    transcript = session(1).call("Bash", command="make deploy")
    ledger.ingest(transcript.save(tmp_path))
    ledger.ingest(transcript.result("no such target", failed=True).save(tmp_path))

    rows = ledger.sql("SELECT failed FROM tool_calls WHERE target = 'make deploy'")
    assert rows == [{"failed": True}]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(sink, "BATCH_EVENTS", 1)


def test_a_copy_adds_nothing_even_once_its_keys_have_left_memory(
    ledger, tmp_path, small_batches, monkeypatch
):
    monkeypatch.setattr(sink, "MAX_REMEMBERED_KEYS", 0)
    for folder in ("original", "copy"):
        (tmp_path / folder).mkdir()
        session(1).save(tmp_path / folder)
    report = ledger.ingest(tmp_path / "original", tmp_path / "copy")
    assert (report.files, report.added["session.recorded"]) == (2, 1)
    assert count(ledger, "history.message_recorded") == 2


def test_an_interrupted_ingest_resumes_without_repeats(ledger, tmp_path, small_batches):
    for number in (1, 2, 3):
        session(number).save(tmp_path)

    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ledger.ingest(tmp_path, progress=interrupt)

    assert ledger.ingest(tmp_path).added["session.recorded"] == 1
    assert count(ledger, "history.message_recorded") == 6


def worktrees(folder):
    """Two folders that only their shared commit shows to be one repo."""
    for number, cwd in enumerate(("/work/zebra", "/work/zebra-fix"), 1):
        transcript = session(number, cwd=cwd).run("git log --oneline", "1a2b3c4 Add the cart")
        transcript.save(folder / cwd.replace("/", "-"))
    return folder


def test_an_ingest_that_was_stopped_still_links_its_repos_when_repeated(ledger, tmp_path):
    (tmp_path / "data.bin").write_bytes(b"\x00\x01\x02")
    with pytest.raises(LedgerError):
        ledger.ingest(worktrees(tmp_path / "history"), tmp_path / "data.bin")
    ledger.ingest(tmp_path / "history")
    assert count(ledger, "(SELECT DISTINCT repo FROM sessions)") == 1
    assert ledger.ingest(tmp_path / "history").unchanged_files == 2


def test_ingesting_a_few_at_a_time_still_links_the_repos(ledger, tmp_path):
    session(3, cwd="/work/zebra").save(worktrees(tmp_path) / "-work-zebra")
    for _ in range(2):
        ledger.ingest(tmp_path, limit=2)
    assert count(ledger, "(SELECT DISTINCT repo FROM sessions)") == 1


def test_an_erased_folder_name_does_not_return_with_the_next_ingest(ledger, tmp_path):
    ledger.ingest(worktrees(tmp_path))
    ledger.erase(matching="zebra")
    session(3).save(tmp_path)
    ledger.ingest(tmp_path)
    files = [path for path in ledger.home.root.rglob("*") if path.is_file()]
    assert [path for path in files if b"zebra" in path.read_bytes()] == []


def test_a_reverted_link_stays_out_when_its_files_are_read_again(ledger, tmp_path):
    ledger.ingest(worktrees(tmp_path / "a"))
    [link] = ledger.sql("SELECT id FROM live.repo_linked")
    ledger.revert(link["id"])
    session(3).save(worktrees(tmp_path / "b"))
    ledger.ingest(tmp_path / "b")
    assert count(ledger, "live.repo_linked") == 0


def test_a_file_is_read_again_only_for_a_repo_that_it_was_not_read_for(ledger, tmp_path):
    (tmp_path / "chat.jsonl").write_text('{"role": "user", "content": "Hello"}\n')
    unchanged = [ledger.ingest(tmp_path, repo=r).unchanged_files for r in (None, "a", "a", None)]
    assert unchanged == [0, 0, 1, 1]
    assert ledger.sql("SELECT repo FROM sessions") == [{"repo": "a"}]


def test_a_limit_takes_the_next_new_conversations_each_time(ledger, tmp_path):
    for number in (1, 2, 3):
        session(number).save(tmp_path)
    totals = []
    for _ in range(2):
        ledger.ingest(tmp_path, limit=2)
        totals.append(count(ledger, "sessions"))
    assert totals == [2, 3]


def test_what_since_passed_over_can_be_ingested_later(ledger, tmp_path):
    session(1).save(tmp_path)
    session(9).save(tmp_path)
    ledger.ingest(tmp_path, since="2026-03-05")
    assert count(ledger, "sessions") == 1
    ledger.ingest(tmp_path)
    assert count(ledger, "sessions") == 2


def test_a_dry_run_counts_and_creates_nothing(ledger, tmp_path):
    report = ledger.ingest(session(1).save(tmp_path), dry_run=True)
    assert report.added["message.recorded"] == 2
    assert not ledger.home.root.exists()


def test_a_broken_line_is_named_and_the_rest_is_read(ledger, cli, tmp_path):
    path = session(1).save(tmp_path)
    first, *rest = path.read_text().splitlines(keepends=True)
    path.write_text("".join([first, "{broken\n", *rest]))

    assert f"{path}:2: not valid JSON" in cli("ingest", path).err
    assert count(ledger, "messages") == 2
    assert ledger.status().broken_source_lines == 1


def test_a_file_of_an_unknown_kind_is_refused_by_name(ledger, tmp_path):
    (tmp_path / "data.bin").write_bytes(b"\x00\x01\x02")
    with pytest.raises(LedgerError, match=r"data\.bin is in an unknown format"):
        ledger.ingest(tmp_path / "data.bin")
    with pytest.raises(LedgerError, match="known format"):
        ledger.ingest(tmp_path)


def test_a_message_larger_than_an_event_is_kept_whole(ledger, tmp_path):
    text = "word " * 400_000 + "end"
    ledger.ingest(session(1).user(text).save(tmp_path))
    parts = ledger.sql("SELECT text FROM live.message_recorded WHERE line = 5 ORDER BY seq")
    assert "".join(part["text"] for part in parts) == text


def test_no_file_in_the_home_holds_a_secret_from_a_transcript(ledger, tmp_path):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    ledger.ingest(session(1).user(f"Always use {token}").run(f"echo {token}", token).save(tmp_path))
    assert count(ledger, "messages WHERE text LIKE '%redacted%'") == 1
    files = [path for path in ledger.home.root.rglob("*") if path.is_file()]
    assert [path for path in files if token.encode() in path.read_bytes()] == []


def test_worker_processes_give_the_same_events_as_one(ledger, tmp_path, monkeypatch):
    for number in range(1, 6):
        session(number).save(tmp_path)
    alone = ledger.ingest(tmp_path, dry_run=True).added
    monkeypatch.setattr(workers, "WORTH_FORKING_BYTES", 0)
    monkeypatch.setattr(workers.threading, "active_count", lambda: 1)
    assert ledger.ingest(tmp_path).added == alone


def test_clones_are_one_repo_and_equal_folder_names_are_not(ledger, tmp_path, git):
    remotes = {"a/app": "git@h.example:one/app.git", "b/x": "https://h.example/one/app"}
    remotes["c/app"] = "https://h.example/two/app"
    for number, (folder, remote) in enumerate(remotes.items(), 1):
        git(tmp_path / folder, "init")
        git(tmp_path / folder, "remote", "add", "origin", remote)
        session(number, cwd=str(tmp_path / folder)).save(tmp_path / "history")
    ledger.ingest(tmp_path / "history")

    assert "make test" in str(ledger.brief(repo=tmp_path / "b/x"))
    assert "make test" not in str(ledger.brief(repo=tmp_path / "c/app"))
    with pytest.raises(LedgerError, match=r"h\.example/one/app or h\.example/two/app"):
        ledger.brief(repo="app")


def test_naming_the_repo_later_moves_what_was_imported(ledger, tmp_path):
    ledger.ingest(session(1).save(tmp_path))
    ledger.ingest(tmp_path, repo="acme/store")
    assert ledger.sql("SELECT repo FROM sessions") == [{"repo": "acme/store"}]
    frontier = ledger.log.frontier()
    ledger.ingest(tmp_path, repo="acme/store")
    assert ledger.log.frontier() == frontier


def test_naming_the_repo_later_also_moves_a_chat_that_names_no_folder(ledger, tmp_path):
    (tmp_path / "chat.jsonl").write_text('{"role": "user", "content": "Hello there"}\n')
    ledger.ingest(tmp_path)
    ledger.ingest(tmp_path, repo="blog")
    assert ledger.sql("SELECT repo FROM sessions") == [{"repo": "blog"}]


def test_a_repo_keeps_its_memory_when_it_gains_a_commit_and_a_remote(ledger, tmp_path, git):
    git(tmp_path, "init")
    ledger.remember("Deploys need a ticket.", repo=tmp_path)
    git(tmp_path, "commit", "--allow-empty", "-m", "first")
    ledger.remember("The cache lives in Redis.", repo=tmp_path)
    git(tmp_path, "remote", "add", "origin", "https://h.example/one/app")
    assert len(ledger.brief(repo=tmp_path).lines) == 2
    ledger.remember("Fixtures are generated nightly.", repo=tmp_path)
    assert len(ledger.brief(repo="one/app").lines) == 3


@needs_shared_data
def test_the_real_history_yields_its_commands_and_lessons(cli, tmp_path):
    with tarfile.open(DATA / "claude-code-history.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert json.loads(cli("ingest", tmp_path, "--json").out)["broken"] == 6

    brief = cli("project", "bootstrap", "--repo", "cli").out
    for expected in ("mise run fmt", "mise run lint", "mise run test", "git show", "gh pr diff"):
        assert expected in brief
    assert "/Users/" not in brief
    assert len(brief.encode()) <= 8_000
