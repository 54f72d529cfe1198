from ledger.log.segments import all_paths
from ledger.projectors.engine import lookups
from ledger.schemas.conversations import SessionRecorded
from ledger.store.log_index import LogIndex


def record(ledger, session):
    ledger.log.append([SessionRecorded(session, "chat")])


def test_a_batch_that_was_taken_back_is_forgotten_though_the_log_has_grown_again(ledger, tmp_path):
    record(ledger, "first")
    [segment] = all_paths(ledger.home)
    before = segment.read_bytes()
    record(ledger, "undone")
    assert LogIndex(ledger.home).has_session("undone")
    other = type(ledger)(tmp_path / "other")
    record(other, "a later and longer one")
    segment.write_bytes(before + all_paths(other.home)[0].read_bytes())

    index = LogIndex(ledger.home)

    assert index.has_session("first") and index.has_session("a later and longer one")
    assert not index.has_session("undone")


def test_it_answers_while_another_process_holds_the_file(ledger, monkeypatch):
    monkeypatch.setattr(lookups, "BUSY_SECONDS", 0)
    record(ledger, "first")
    with lookups.Lookups.open(ledger.home, create=True).transaction():
        assert LogIndex(ledger.home).has_session("first")
