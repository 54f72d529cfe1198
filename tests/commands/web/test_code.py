from ledger.commands.web import code
from tests.memory.blame.conftest import Shop


def test_a_files_conversations_are_listed_whichever_page_holds_their_lines(
    ledger, call, git, tmp_path, monkeypatch
):
    monkeypatch.setattr(code, "PAGE_STRETCHES", 1)
    shop = Shop(ledger, git, tmp_path / "shop", monkeypatch)
    session = shop.add_charge()
    first = call("blame", id="cart.py")
    assert [row["session"] for row in first["page"]["rows"]] == [None]
    [author] = first["authors"]
    assert author["request"]["text"] == "Customers are billed twice when the gateway is slow"
    [[start, end]] = author["spans"]
    assert (end, author["count"]) == (10, end - start + 1)
    [found] = call("blame", id="cart.py", focus=str(start))["page"]["rows"]
    assert (found["first"], found["session"]) == (start, session)
