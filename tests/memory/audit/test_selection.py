"""Erasing by repo and by date, and the words that an erased fact leaves elsewhere."""

from datetime import UTC, datetime, timedelta

import pytest

from ledger import Ledger, LedgerError
from ledger.schemas.conversations import MessageRecorded, SessionRecorded
from ledger.schemas.facts import FactStated
from ledger.schemas.findings import FindingReported
from ledger.schemas.observations import ObservationRecorded
from tests.memory.audit.test_erase import CANARY, traces
from tests.transcripts import Transcript

RULE = "From now on, always deploy with the {} profile in this repo."


def texts(ledger, view="messages"):
    return sorted(row["text"] for row in ledger.sql(f"SELECT text FROM {view}"))


def test_a_repo_goes_with_all_that_names_it_and_new_work_in_it_comes_in(ledger, git, tmp_path, cli):
    root, history = tmp_path.resolve() / CANARY, tmp_path / "history"
    git(root, "init")
    git(root, "remote", "add", "origin", f"https://example.com/acme/{CANARY}.git")
    (root / "notes.md").write_text("# Plans\n\nShip the second version in spring.\n")
    git(root, "add", ".")
    git(root, "commit", "-m", "Write down the plans")
    Transcript("11111111", cwd=str(root)).user(RULE.format("blue")).save(history / CANARY)
    Transcript("22222222").user("A question about the shop").save(history / "shop")
    ledger.ingest(history)
    ledger.ingest(root / "notes.md")
    ledger.mine(root)
    ledger.approve(ledger.remember("Releases need two reviews.", repo=root))
    repo = f"example.com/acme/{CANARY}"
    finding = FindingReported("f", "perf", "slow", "Slow", "Fix", "low", repo)
    ledger.append([ObservationRecorded("A note", repo), finding])
    ledger.apply(root, target="codex")
    ledger.remember("I like short answers.")

    assert "commit.recorded" in cli("erase", "--repo", CANARY, "--dry-run").out
    cli("erase", "--repo", root, "--yes")

    ledger.ingest(history)
    assert (
        traces(ledger) <= {"applied.json"} and "two reviews" not in (root / "AGENTS.md").read_text()
    )
    assert texts(ledger) == ["A question about the shop"]
    assert texts(ledger, "facts") == ["I like short answers."]
    ledger.ingest(root / "notes.md")
    ledger.mine(root)
    assert not ledger.sql("FROM commits") and not ledger.sql("FROM live.document_recorded")
    ledger.ingest(Transcript("33333333", 5, str(root)).user(RULE.format("green")).save(history))
    assert "green" in str(ledger.brief(repo=root)) and ledger.verify().whole


def test_a_conversation_that_spans_the_date_keeps_its_later_turns_and_grows(ledger, tmp_path):
    Transcript("11111111", 1).user(f"An old {CANARY} question").assistant("Yes.").save(tmp_path)
    spanning = Transcript("22222222", 2).user(RULE.format(CANARY)).assistant("Noted.")
    spanning.time += timedelta(days=7)
    spanning.user("A later request").save(tmp_path)
    ledger.ingest(tmp_path)
    ledger.remember("Releases need two reviews.")

    ledger.erase(until="2026-03-05")

    assert ledger.erase(until="2026-03-05").erased == {}
    ledger.ingest(spanning.user("One more").save(tmp_path), tmp_path)
    assert traces(ledger) == set() and texts(ledger) == ["A later request", "One more"]
    assert ledger.sql("SELECT id, output_tokens FROM sessions") == [
        {"id": "22222222", "output_tokens": 0}
    ]
    assert texts(ledger, "facts") == ["Releases need two reviews."]


def test_selectors_narrow_each_other(ledger, tmp_path):
    for number, (name, day) in enumerate([("shop", 1), ("shop", 9), ("blog", 1), ("blog", 9)]):
        talk = Transcript(f"{number}" * 8, day, f"/work/{name}")
        talk.user(f"{name} on day {day}").save(tmp_path)
    ledger.ingest(tmp_path)
    ledger.erase(repo="shop", until="2026-03-05")
    ledger.erase(repo="blog", matching="day 9")
    assert ledger.erase("claude-code", until="2020-01-01").erased == {}
    assert texts(ledger) == ["blog on day 1", "shop on day 9"]


@pytest.mark.parametrize("wrong", [{"repo": ""}, {"repo": "."}, {"repo": "typo"}, {"until": ""}])
def test_a_selector_that_names_nothing_is_refused_and_never_widens_an_erasure(ledger, wrong):
    ledger.append("A note")
    with pytest.raises(LedgerError):
        ledger.erase(matching="note", **wrong)
    assert texts(ledger, "observations") == ["A note"]


def test_a_rejected_fact_stays_rejected_when_its_first_wording_is_erased(ledger):
    def stated(text):
        return FactStated("deploys", text, "fact", "person", repo="shop")

    ledger.append(stated(f"Deploy with {CANARY}."))
    ledger.reject(ledger.sql("SELECT id FROM facts")[0]["id"])
    ledger.append(stated("Deploy by hand."))
    ledger.erase(matching=ledger.sql("FROM live.item_decided")[0]["text"], repo="shop")
    assert traces(ledger) == set()
    assert ledger.sql("SELECT status FROM facts") == [{"status": "rejected"}]


def test_a_facts_words_leave_the_titles_and_other_conversations_of_its_repo(ledger):
    words = f"The staging host is {CANARY}"
    fact = ledger.remember(f"{words}.", repo="shop")
    head = SessionRecorded("a", "codex", title=words, repo="shop", key="a")
    said = [MessageRecorded("a", "assistant", text) for text in (f"{words}, I see.", "Done.")]
    ledger.append([head, *said])
    ledger.erase(fact)
    assert traces(ledger) == set()
    assert ledger.sql("SELECT title, messages FROM sessions") == [{"title": None, "messages": 1}]


def test_a_title_goes_with_the_request_that_it_was_made_from(ledger):
    head = SessionRecorded("a", "codex", title=f"Renaming {CANARY}", key="a")
    turns = [("user", f"Give {CANARY} a new name"), ("assistant", "Done.")]
    _, request, _ = ledger.append([head, *(MessageRecorded("a", *turn) for turn in turns)])
    ledger.erase(request)
    assert traces(ledger) == set() and len(ledger.sql("FROM sessions")) == 1


def test_a_title_that_was_erased_stays_out_of_later_imports_and_of_peers(ledger, tmp_path):
    talk = Transcript("11111111").user(f"Give {CANARY} a new name").assistant("Done.")
    title = {"type": "custom-title", "customTitle": f"Renaming {CANARY}", "sessionId": "11111111"}
    talk.records.append(title)
    peer, path = Ledger(tmp_path / "peer"), talk.save(tmp_path / "history")
    for each in (ledger, peer):
        each.ingest(path)
    assert CANARY in ledger.sql("FROM sessions")[0]["title"]
    ledger.erase(ledger.sql("FROM messages WHERE role = 'user'")[0]["id"])
    ledger.ingest(talk.user("One more").save(path.parent), repo="other")
    assert traces(ledger) == set()
    for each in (ledger, peer, ledger):
        each.sync(tmp_path / "remote", key_file=tmp_path / "key")
    assert traces(ledger) == traces(peer) == set() and texts(peer) == ["Done.", "One more"]


def test_a_notes_other_parts_stay_without_the_heading_that_was_erased(ledger, tmp_path):
    note = tmp_path / "plans.md"
    note.write_text(f"# About {CANARY}\n\n" + "A paragraph of plans.\n\n" * 2_000)
    ledger.ingest(note)
    first, *rest = ledger.sql("SELECT id FROM live.document_recorded ORDER BY part")
    ledger.erase(first["id"])
    ledger.ingest(note)
    assert (
        traces(ledger) == set() and len(ledger.sql("FROM live.document_recorded")) == len(rest) > 0
    )


def test_a_captured_turn_that_was_erased_goes_from_a_peer_that_read_its_transcript(
    ledger, tmp_path
):
    talk, prompt = Transcript("11111111"), RULE.format(CANARY)
    talk.time = datetime.now(UTC)
    head = SessionRecorded(talk.session, "claude-code", key="claude-code:s:11111111")
    turns = [
        MessageRecorded(talk.session, "user", text, key=f"hook:{n}")
        for n, text in enumerate(["Hi", prompt])
    ]
    ledger.append([head, *turns])
    ledger.erase(matching=CANARY)
    peer = Ledger(tmp_path / "peer")
    peer.ingest(talk.user(prompt).save(tmp_path / "history"))
    for each in (ledger, peer, ledger):
        each.sync(tmp_path / "remote", key_file=tmp_path / "key")
    assert traces(ledger) == traces(peer) == set()


def test_reading_an_erased_repos_history_again_does_not_name_its_checkout(ledger, git, tmp_path):
    root, history = tmp_path.resolve() / "vault", tmp_path / "history"
    git(root, "init")
    git(root, "commit", "--allow-empty", "-m", "Begin")
    Transcript("11111111", cwd=str(root)).user("A private question").save(history)
    ledger.ingest(history)
    ledger.erase(repo=root)

    ledger.ingest(history)

    assert not ledger.sql("FROM history.checkout_seen")
