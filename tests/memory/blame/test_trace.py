from tests.memory.blame.conftest import START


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
