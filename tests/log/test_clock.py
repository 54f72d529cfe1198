"""A wrong clock spoils neither the order of events nor the times of later ones."""

import time
from contextlib import contextmanager
from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from ledger import Ledger
from ledger.log import clock

DAY_NS = 86_400 * 10**9


@contextmanager
def off_by(days):
    with patch.object(time, "time_ns", lambda real=time.time_ns: real() + days * DAY_NS):
        yield


def times(ledger):
    return ledger.sql("SELECT id, recorded FROM known_events ORDER BY clock, writer, seq")


def assert_recovered(ledger, began):
    rows = times(ledger)
    recorded = [row["recorded"] for row in rows]
    assert recorded == sorted(recorded) and began <= recorded[0] <= recorded[-1] <= datetime.now(
        UTC
    )
    ledger.rebuild()
    assert times(ledger) == rows and ledger.verify().whole


@pytest.mark.parametrize("already_affected", [False, True])
def test_stamps_recover_and_the_latest_word_still_wins(ledger, already_affected):
    began = datetime.now(UTC)
    with off_by(400):
        old = ledger.remember("Always use npm.", repo="shop")
    if already_affected:
        with patch.object(clock, "FAR_OFF_SECONDS", 10**9):  # As release 0.1.0 went on.
            ledger.append("stamped ahead")
    assert "npm" in str(ledger.brief(repo="shop", at="now"))
    ledger.append("first")
    between = datetime.now(UTC)
    ledger.remember("Never use npm.", repo="shop")
    assert [fact["id"] for fact in ledger.sql("FROM facts WHERE status <> 'active'")] == [old]
    assert len(ledger.sql("FROM facts", at=between.isoformat())) == 1
    assert_recovered(ledger, began)


def test_a_peer_with_a_wrong_clock_converges_and_alone_is_blamed(tmp_path):
    began, remote = datetime.now(UTC), tmp_path / "remote"
    right, wrong = Ledger(tmp_path / "right"), Ledger(tmp_path / "wrong")
    with off_by(400):
        fact = wrong.remember("Deploy on Fridays.")
        wrong.approve(fact)
    wrong.sync(remote, key_file=tmp_path / "key")
    assert right.sync(remote, key_file=tmp_path / "key").warnings
    right.reject(fact)
    right.sync(remote, key_file=tmp_path / "key")
    assert not wrong.sync(remote, key_file=tmp_path / "key").warnings
    assert wrong.sql("SELECT status FROM facts") == [{"status": "rejected"}]
    assert times(wrong) == times(right)
    assert_recovered(wrong, began)


def test_a_clock_that_was_reset_does_not_backdate_history(ledger):
    began = datetime.now(UTC)
    ledger.append("first")
    with off_by(-7000):
        ledger.append("second")
    assert_recovered(ledger, began)
