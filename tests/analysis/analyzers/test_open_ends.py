from tests.analysis.repos import commit
from tests.transcripts import Transcript

PAY = "def charge_card(card):\n    return 1\n\n\ndef refund_order(order):\n    return 2\n"
REVIEW = """I read the change.

## Critical issues

- `charge_card` silently drops the error when the gateway times out on a retry.
- Refunds of gift cards are wrong in `shop/pay.py:6`, which ignores their balance.
- Nitpick: the name of `charge_card` is wrong for what is really an authorisation.
"""


def test_a_fault_that_was_left_open_leads_until_its_code_changes(
    ledger, tmp_path, git, monkeypatch
):
    def commit_on(day, text):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T00:00:00Z")
        return commit(git, tmp_path / "shop", {"shop/pay.py": text}, f"--date={day}T00:00:00Z")

    shop = commit_on("2026-02-01", PAY)
    talk = Transcript("1" * 8, cwd=str(shop)).user("Review the payment code").assistant(REVIEW)
    ledger.ingest(talk.save(tmp_path / "talks"))
    found = ledger.analyze("open-ends", shop).findings
    assert sorted((f.line, f.severity) for f in found) == [(1, "high"), (5, "high")]
    assert ledger.project("priority", repo=shop).data.entries[0].title.startswith("Left open: ")

    commit_on("2026-04-01", PAY.replace("return 1", "raise Timeout"))
    [left] = ledger.analyze("open-ends", shop).findings
    assert "gift cards" in left.title
    ledger.erase("11111111")
    assert ledger.sql("FROM findings") == []
