import re
import shutil
from datetime import timedelta

from ledger.memory.blame import trace
from ledger.store.backlog import BacklogTask, enqueue
from tests.memory.blame.conftest import CHARGE, REASON, START

TAX = "def tax(amount, region):\n    return round(amount * RATES[region].standard, 2)\n"


def fate(shop):
    shop.ledger.trace_work(shop.root)
    (row,) = shop.ledger.sql("SELECT fate FROM session_fates")
    return row["fate"]


def commits(shop, **options):
    return [row["sha"] for row in shop.ledger.sql("SELECT sha FROM session_commits", **options)]


def test_work_is_followed_from_the_work_tree_to_its_revert(shop):
    shop.add_charge()
    assert (fate(shop), commits(shop)) == ("uncommitted", [])
    sha = shop.commit("Charge once", day=2)
    assert (fate(shop), commits(shop)) == ("landed", [sha])
    assert shop.ledger.trace_work(shop.root).run is None

    shop.git("revert", "--no-edit", "HEAD", day=3)
    assert fate(shop) == "reverted"
    shop.git("revert", "--no-edit", "HEAD", day=4)
    assert fate(shop) == "landed"
    shop.write("cart.py", f"{START}\n\ncharge = payments.charge\n")
    shop.commit("Use the library", day=5)
    assert fate(shop) == "rewritten"


def test_links_follow_an_amended_commit_and_keep_their_history(shop):
    shop.add_charge()
    former = shop.commit("Charge once", day=2)
    shop.ledger.trace_work(shop.root)
    shop.ledger.mark("before")
    shop.git("commit", "--amend", "--message", "Charge a card once", day=3)
    shop.ledger.trace_work(shop.root)
    assert commits(shop) == [shop.git("rev-parse", "HEAD")]
    assert commits(shop, at="before") == [former]


def test_a_growing_session_has_only_the_commits_after_its_new_calls_compared(shop, monkeypatch):
    compared, linked = [], trace.linked
    monkeypatch.setattr(trace, "linked", lambda *a: compared.append(a[1].sha) or linked(*a))
    talk = shop.edit(shop.session("aaaaaaaa-1", 2, "Add a charge"), "pay.py", "", CHARGE)
    shop.ingest(talk)
    first = shop.commit("Charge once", day=2)
    shop.write("tax.py", TAX)
    second = shop.commit("Add the tax", day=4)
    shop.ledger.trace_work(shop.root)
    assert commits(shop) == [first]

    compared.clear()
    talk.time += timedelta(days=1)
    shop.ingest(shop.edit(talk.user("And the tax"), "tax.py", "", TAX))
    shop.ledger.trace_work(shop.root)
    assert (compared, set(commits(shop))) == ([second], {first, second})


def test_an_erased_link_stays_away_and_so_does_an_erased_session(shop):
    session = shop.add_charge()
    shop.commit("Charge once", day=2)
    shop.ledger.trace_work(shop.root)
    shop.ledger.erase(shop.ledger.sql("SELECT event FROM session_commits")[0]["event"])
    shop.ledger.trace_work(shop.root)
    assert (commits(shop), shop.authors()) == ([], {})

    shop.ledger.erase(session)
    assert shop.ledger.sql("FROM session_fates") == []
    stored = (path.read_bytes() for path in shop.ledger.home.root.rglob("*") if path.is_file())
    assert not any(b"idempotency" in content for content in stored)


def test_a_commit_a_path_and_a_session_lead_to_each_other(shop, cli, snapshot):
    session = shop.add_charge()
    sha = shop.commit("Charge once", day=2)
    work = f"Work: its edits were committed and mostly stand\n  commit       {sha[:8]} Charge once"
    untraced = cli("show", sha[:8]).out
    assert re.sub(r"\[\w+:", "[w:", untraced) == snapshot
    assert cli("why", "HEAD").out == untraced
    assert cli("why", "cart.py:9").out == cli("show", "cart.py:9").out
    assert REASON in shop.ledger.why("cart.py:9").origin.stretches[0].reason.text
    assert work in cli("show", session).out
    assert "No recorded session" in cli("why", shop.first).out
    assert "Nothing has the id" in cli("why", "nope.py", status=1).err
    assert commits(shop) == []

    assert "Traced the work of 1 session" in cli("check").err
    assert cli("show", sha[:8]).out == untraced
    shutil.rmtree(shop.root / ".git")
    assert work in cli("show", session).out
    (link,) = shop.ledger.why(sha[:8]).reasons
    assert link.cites[0].entry.event.tool == "Edit"


def test_catching_up_traces_only_the_repos_own_sessions_and_restores_no_reverted_link(
    shop, git, tmp_path
):
    shop.add_charge()
    sha = shop.commit("Charge once", day=2)
    git(tmp_path / "copy", "init")
    shutil.copy(shop.root / "cart.py", tmp_path / "copy")
    git(tmp_path / "copy", "add", ".")
    git(tmp_path / "copy", "commit", "--message", "Copy the cart")
    assert shop.ledger.trace_work(tmp_path / "copy").run is None

    def catch_up():
        enqueue(shop.ledger.home, BacklogTask(folder=str(shop.root)))
        assert shop.ledger.catch_up().failures == []
        return commits(shop)

    assert catch_up() == [sha]
    shop.ledger.revert(shop.ledger.events(sha)[0].run)
    assert catch_up() == []


def test_work_that_stands_outranks_work_that_was_reverted(shop, cli):
    said = (
        "The root cause is that the `exporter` reads the stale price cache, because nothing "
        "clears that cache after a refund. The fix is to {}."
    )
    for day, name, fix in ((2, "kept", "drop each entry"), (3, "lost", "poll the table")):
        talk = shop.session(f"{name}-0000", day, "Why does the export show old prices?")
        code = "".join(f"{name}_setting_number_{number} = {number}\n" for number in range(4))
        shop.ingest(shop.edit(talk, f"{name}.py", "", code).assistant(said.format(fix)))
        shop.commit(f"Add {name}", day=day)
    shop.git("revert", "--no-edit", "HEAD", day=4)

    def hits():
        found = shop.ledger.search("exporter stale cache", kind="message")
        return [(hit.session_id[:4], hit.fate) for hit in found if hit.role == "assistant"]

    assert hits() == [("lost", None), ("kept", None)]
    shop.ledger.read_checkouts(shop.root)
    assert hits() == [("kept", None), ("lost", "reverted")]
    assert "[session: its edits were reverted]" in cli("search", "poll table").out
    asked = "the exporter reads the stale price cache after a refund; poll the table"
    notes = shop.ledger.recall(session="new", on="prompt", text=asked, repo=shop.root)
    assert "poll the table.” (That session: its edits were reverted.)" in notes[0].text
    shop.ledger.derive("episodes")
    assert "its edits were reverted" in str(shop.ledger.project("episodes", name="lost"))


def test_work_from_another_machine_is_not_called_dropped_before_it_could_have_arrived(shop):
    shop.add_charge()
    shop.git("restore", "cart.py")
    shop.ledger.trace_work(shop.root)
    assert shop.ledger.sql("FROM dropped_work") == []
    shop.write("notes.txt", "Later work")
    shop.commit("Take notes", day=9)
    assert fate(shop) == "uncommitted"
    assert len(shop.ledger.sql("FROM dropped_work")) == 1
