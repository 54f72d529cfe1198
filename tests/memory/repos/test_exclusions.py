import shlex

import pytest

from ledger.errors import LedgerError
from ledger.memory.intake.ingest import ingest_unasked
from tests.memory.repos.test_identity import ONE, work
from tests.transcripts import Transcript


def traces(ledger, word):
    files = (path for path in ledger.home.root.rglob("*") if path.is_file())
    return [f.name for f in files if word.encode() in f.read_bytes() and f.name != "ignored.json"]


@pytest.mark.parametrize("remote", ["acme/vault", None])
def test_every_way_into_an_ignored_checkout_is_left_out(
    ledger, cli, make, git, hook, tmp_path, remote
):
    vault = make("vault", remote)
    (vault / "src").mkdir()
    (tmp_path / "link").symlink_to(vault / "src")
    git(vault, "worktree", "add", "../tree")
    git(tmp_path, "clone", "vault", "clone")
    ledger.ignore(vault)
    for name in ("vault", "vault/src", "vault/gone", "link", "tree", "clone"):
        work(tmp_path / "history", tmp_path / name, "make zebra", days=[1])
        hook("UserPromptSubmit", tmp_path / name, session=name, prompt="About the zebra")
    work(tmp_path / "history", make("vault-front"), days=[1])
    assert "6 sessions" in cli("ingest", tmp_path / "history").err
    ledger.catch_up(tmp_path / "history")
    assert ledger.sql("SELECT cwd FROM sessions") == [{"cwd": str(tmp_path / "vault-front")}]
    assert traces(ledger, "zebra") == traces(ledger, f"{vault}/") == []


@pytest.mark.parametrize("part", ["", "hr"])
def test_an_ignored_checkout_stays_out_when_it_moves_and_gains_a_remote(
    ledger, make, git, hook, tmp_path, part
):
    (make("vault") / "hr").mkdir()
    ledger.ignore(tmp_path / "vault" / part)
    moved = (tmp_path / "vault").rename(tmp_path / "safe")
    hook("UserPromptSubmit", moved / "hr", session="first", prompt="About the zebra")
    git(moved, "remote", "add", "origin", "https://example.com/acme/safe.git")
    hook("UserPromptSubmit", moved / "hr", session="second", prompt="More on the zebra")
    assert traces(ledger, "zebra") == []


def test_a_part_of_a_checkout_is_ignored_in_its_clones_too(ledger, make, tmp_path):
    mono, other = make("mono", "acme/mono"), make("other", "acme/mono")
    (mono / "hr").mkdir()
    ledger.ignore(mono / "hr")
    for cwd in (mono, mono / "hr", other / "hr/pay"):
        work(tmp_path / "history", cwd, days=[1])
    assert ledger.ingest(tmp_path / "history").left_out_sessions == 2


@pytest.mark.parametrize(
    "call",
    [
        ("cd vault && cat notes", "zebra"),
        ("git -C vault log", "zebra"),
        ("cat ./vault/notes", "zebra"),
        ("grep -r stripes .", "./vault/notes: zebra stripes"),
    ],
)
def test_a_session_from_above_loses_only_the_exchanges_in_it(ledger, make, hook, tmp_path, call):
    ledger.ignore(make("code/vault"))
    above = tmp_path / "code"
    session = Transcript("session1", cwd=str(above)).user("Look").run(*call).assistant("A zebra.")
    report = ledger.ingest(
        session.user("Now the blog").assistant("Done.").save(tmp_path / "history")
    )
    assert report.left_out_turns == 3
    tool = {"tool_name": "Bash", "tool_input": {"command": call[0]}, "tool_use_id": "toolu_1"}
    hook("PostToolUse", above, **tool, tool_response={"stdout": call[1]})
    hook("Stop", above, last_assistant_message="A zebra.")
    hook("UserPromptSubmit", above, prompt="And the shop")
    texts = {row["text"] for row in ledger.sql("SELECT text FROM messages")}
    assert texts == {"Now the blog", "Done.", "And the shop"}
    assert traces(ledger, "zebra") == []


def test_a_session_that_began_in_it_stays_out_and_gets_no_brief(ledger, make, hook, tmp_path):
    vault = make("vault")
    ledger.remember(ONE)
    ledger.ignore(vault)
    frontier = ledger.log.frontier()
    assert hook("SessionStart", vault) == "{}"
    hook("UserPromptSubmit", tmp_path, prompt="About the zebra")
    assert ledger.log.frontier() == frontier


def test_it_says_what_is_held_and_the_command_erases_that(ledger, cli, make, tmp_path):
    vault = make("vault", "acme/vault")
    work(tmp_path / "history", "/work/blog")
    ledger.ingest(work(tmp_path / "history", vault, "make test"))
    said = cli("ignore", vault).out
    assert "2 sessions and 1 fact" in said
    cli(*shlex.split(said.partition("them: ledger ")[2]), "--yes")
    assert cli("ignore").out == f"{vault}\n"
    assert ledger.sql("SELECT DISTINCT cwd FROM sessions") == [{"cwd": "/work/blog"}]


def test_undoing_it_lets_the_next_import_catch_up(ledger, cli, make, tmp_path):
    vault = make("vault")
    ledger.ignore(vault)
    work(tmp_path / "history", "/work/blog")
    ledger.ingest(work(tmp_path / "history", vault))
    with pytest.raises(LedgerError, match="as part of"):
        ledger.unignore(vault / "src")
    cli("ignore", "--undo", vault)
    assert ledger.ingest(tmp_path / "history").added["session.recorded"] == 2
    assert ledger.ignored() == []


@pytest.mark.parametrize("content", [b"[{", b"", b'[{"folder": "vault"}]', b"\xff"])
def test_a_broken_list_stops_all_recording(ledger, hook, tmp_path, content):
    ledger.ignore(tmp_path / "vault")
    (ledger.home.root / "ignored.json").write_bytes(content)
    hook("UserPromptSubmit", tmp_path, prompt="About the zebra")
    with pytest.raises(LedgerError, match=r"ignored\.json cannot be read"):
        ledger.ingest(work(tmp_path / "history", "/work/blog"))
    assert ledger.log.frontier() == {}


def test_a_hosts_compaction_in_it_archives_nothing(ledger, make, monkeypatch):
    vault = make("vault")
    ledger.ignore(vault)
    monkeypatch.chdir(vault)
    chat = [
        {"role": role, "content": f"Zebra {n} " * 300}
        for n in range(9)
        for role in ("user", "assistant")
    ]
    assert ledger.compact(chat, budget=4000, session="s1", agent="hermes").folded
    assert ledger.log.frontier() == {}


def test_watching_reads_an_ignored_transcript_once(ledger, make, tmp_path):
    vault = make("vault")
    ledger.ignore(vault)
    history = work(tmp_path / "history", vault)
    assert [ingest_unasked(ledger, history).left_out_sessions for _ in range(2)] == [2, 0]
    ledger.unignore(vault)
    assert ingest_unasked(ledger, history).added["session.recorded"] == 2


def test_a_subagent_that_works_elsewhere_is_left_out_with_its_parent(ledger, make, tmp_path):
    vault = make("vault")
    ledger.ignore(vault)
    Transcript("session1", cwd=str(vault)).user("About the zebra").save(tmp_path / "history")
    helper = Transcript("session1", cwd="/work/elsewhere")
    helper.envelope |= {"isSidechain": True, "agentId": "a1"}
    saved = helper.user("Find the zebra").save(tmp_path / "history/session1/subagents")
    saved.rename(saved.with_name("agent-a1.jsonl"))
    assert ledger.ingest(tmp_path / "history").left_out_sessions == 2
