from datetime import UTC, datetime, timedelta

import pytest

from ledger import LedgerError
from ledger.memory.intake.example import EXAMPLE_HISTORY
from ledger.projectors.engine.moments import moment
from ledger.projectors.engine.view import all_views
from tests.stable import stable


def notes(ledger, at=None):
    return [row["text"] for row in ledger.sql("SELECT text FROM observations ORDER BY id", at=at)]


def test_a_mark_an_event_a_run_and_a_time_each_name_a_point(ledger):
    [first] = ledger.append("one")
    run = ledger.ingest(EXAMPLE_HISTORY).run
    ledger.mark("imported")
    then = datetime.now(UTC).isoformat()
    ledger.append("two")

    for point in (first, first[:3] + ":1", run, run[:5], "imported", then):
        assert notes(ledger, point) == ["one"]
    assert ledger.sql("FROM sessions", at=first) == []
    assert len(ledger.sql("FROM sessions", at=run)) == 3
    assert notes(ledger, "today") == notes(ledger, "now") == ["one", "two"]


def test_a_time_before_the_first_event_points_to_until(ledger):
    ledger.ingest(EXAMPLE_HISTORY)
    with pytest.raises(LedgerError, match="--until"):
        ledger.project("sessions", at="2026-03-06")
    assert len(ledger.project("sessions", until="2026-03-06").data) == 2
    assert len(ledger.project("sessions", since="March 4, 2026", until="2026-03-06").data) == 1


@pytest.mark.parametrize(
    ("phrase", "ago"),
    [
        ("2 days ago", timedelta(days=2)),
        ("An Hour Ago", timedelta(hours=1)),
        ("90 min ago", timedelta(minutes=90)),
        ("last week", timedelta(weeks=1)),
        ("3d", timedelta(days=3)),
    ],
)
def test_phrases_count_back_from_now(phrase, ago):
    assert abs(datetime.now(UTC) - ago - moment(phrase)) < timedelta(minutes=5)


@pytest.mark.parametrize("phrase", ["01/02/2026", "2 m ago"])
def test_an_ambiguous_time_is_refused(phrase):
    with pytest.raises(LedgerError, match=r"ambiguous|could be"):
        moment(phrase)


def test_a_mark_moves_only_when_asked(ledger):
    ledger.mark("here")
    ledger.append("one")
    with pytest.raises(LedgerError, match="--move"):
        ledger.mark("here")
    assert notes(ledger, "here") == []
    ledger.mark("here", move=True)
    assert notes(ledger, "here") == ["one"]


def test_every_view_can_be_read_in_the_past_and_compared(ledger):
    ledger.ingest(EXAMPLE_HISTORY)
    then = ledger.log.frontier()
    before = {name: str(ledger.project(name, repo="shop")) for name in all_views()}
    ledger.remember("Something new.", repo="shop")
    for name, text in before.items():
        assert str(ledger.project(name, repo="shop", at=then)) == text
        assert ledger.diff(name, then, then, repo="shop") == []


def test_a_diff_names_the_event_behind_each_change(ledger, cli, snapshot):
    gone = ledger.remember("Releases are cut on Fridays.")
    ledger.mark("then")
    ledger.revert(gone)
    ledger.remember("The search index is rebuilt hourly.")
    assert stable(cli("diff", "facts", "--from", "then").out, ledger) == snapshot
