import typer

from ledger.commands.review_queue import TerminalReview
from tests.pipeline.history import model


def test_review_points_to_a_runs_changes_and_offers_no_edit(ledger, chats, capfd, monkeypatch):
    run = ledger.replay("episodes", model=model(), sample=1).run
    monkeypatch.setattr(typer, "getchar", lambda: "q")
    TerminalReview(ledger, lambda: ledger.review(kind="run"), "").run()
    shown = capfd.readouterr().out
    assert f"`ledger diff {run}`" in shown
    assert "[a] adopt  [r] discard  [s] skip  [q] quit" in shown
