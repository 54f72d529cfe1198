from datetime import UTC, datetime

import pytest

from ledger.schemas.recall import FactsServed
from tests.transcripts import Transcript

SERVED_AT = datetime(2026, 3, 4, tzinfo=UTC)


@pytest.fixture
def used(ledger, tmp_path):
    """Three conversations before a brief and three after. Two, and then one, make the mistake."""
    for day in range(1, 7):
        talk = Transcript(f"talk-{day}", day=day).run("ls")
        if day in (1, 2, 5):
            talk.run("git show --brief", "fatal: unrecognized argument: --brief", failed=True)
        if day == 3:
            talk.run("./sync", "Error: ECONNRESET", failed=True)
        talk.save(tmp_path / "history")
    ledger.ingest(tmp_path / "history", repo="shop")
    (row,) = ledger.sql("SELECT id FROM facts")
    ledger.mark("unserved")
    ledger.log.append(
        [
            FactsServed("talk-4", "brief", (row["id"],), 3000, repo="shop", time=SERVED_AT),
            FactsServed("talk-5", "command", (row["id"],), 60, repo="shop"),
        ]
    )
    return ledger


def test_the_report_gives_each_count_with_its_denominator(used, cli, snapshot):
    assert cli("project", "impact", "--repo", "shop").out == snapshot
    (pitfall,) = used.project("impact").data.recurrence
    assert (pitfall.before, pitfall.conversations_before) == (2, 3)
    assert (pitfall.after, pitfall.conversations_after) == (1, 3)
    (earlier,) = used.project("impact", at="unserved").data.recurrence
    assert (earlier.first_served, earlier.before, earlier.conversations_before) == (None, 3, 6)


def test_a_persons_pitfall_is_measured_only_if_it_names_an_error(used):
    named = used.remember("On ECONNRESET, reconnect the VPN.", category="pitfall", repo="shop")
    used.remember("The cache is easy to get wrong.", category="pitfall", repo="shop")
    impact = used.project("impact").data
    assert [(r.before, r.conversations_before) for r in impact.recurrence if r.id == named] == [
        (1, 6)
    ]
    assert impact.unmeasured == 1


def test_an_empty_ledger_says_how_to_begin(cli):
    assert "ledger init" in cli("project", "impact").out
