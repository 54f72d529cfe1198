import pytest
from msgspec import defstruct

from ledger import Ledger, LedgerError
from ledger.memory.audit import targets
from ledger.memory.intake.example import EXAMPLE_HISTORY
from ledger.schemas import history
from ledger.schemas.base import Event
from ledger.schemas.observations import ObservationRecorded
from tests.stable import stable


def test_the_next_brief_reflects_a_revert_and_its_undoing(ledger):
    fact = ledger.remember("Ship on Fridays.")
    switch = ledger.revert(fact)
    assert "Fridays" not in str(ledger.brief())
    undone = ledger.revert(switch.id)
    assert "Fridays" in str(ledger.brief())
    ledger.revert(undone.id)
    assert "Fridays" not in str(ledger.brief())
    assert "Fridays" in str(ledger.brief(at=undone.id))


def test_reverting_evidence_takes_what_was_derived_from_it_and_ingest_respects_that(ledger):
    ledger.ingest(EXAMPLE_HISTORY)
    [message] = ledger.sql("SELECT id FROM messages WHERE text LIKE 'Never edit%'")
    ledger.revert(message["id"])
    ledger.revert(ledger.sql("SELECT id FROM live.input_read ORDER BY name DESC")[0]["id"])
    assert ledger.ingest(EXAMPLE_HISTORY).added == {}
    assert "Never edit" not in str(ledger.brief(repo="shop"))


def test_a_reverted_import_can_be_done_again(ledger):
    run = ledger.ingest(EXAMPLE_HISTORY).run
    brief = str(ledger.brief(repo="shop"))
    ledger.revert(run)
    assert ledger.sql("FROM messages") == []
    ledger.ingest(EXAMPLE_HISTORY)
    assert str(ledger.brief(repo="shop")) == brief


def test_a_repeat_does_not_take_the_place_of_a_reverted_event(ledger):
    first, _ = ledger.append([ObservationRecorded("twice", key="k")] * 2)
    ledger.revert(first)
    assert ledger.sql("FROM observations") == []


def test_a_rollback_also_undoes_later_reverts(ledger):
    kept = ledger.remember("Kept.")
    ledger.mark("good")
    ledger.revert(kept)
    ledger.remember("A mistake.")
    ledger.rollback("good")
    assert [line.text for line in ledger.brief().lines] == ["Kept."]
    assert [mark.name for mark in ledger.marks()] == ["good"]


def test_a_rollback_leaves_what_arrived_while_it_was_asking(ledger):
    ledger.mark("start")
    ledger.append("seen")
    ledger.rollback("start", confirm=lambda _: ledger.append("unseen"))
    assert ledger.sql("SELECT text FROM observations") == [{"text": "unseen"}]


def test_without_a_yes_it_previews_and_changes_nothing(ledger, cli, snapshot):
    ledger.mark("start")
    ledger.remember("Ship on Fridays.")
    frontier = ledger.log.frontier()
    assert stable(cli("rollback", "start", status=1).err, ledger) == snapshot
    assert "Fridays" in cli("rollback", "start", "--dry-run").out
    assert ledger.log.frontier() == frontier


def test_the_story_of_an_item_includes_its_undoing(ledger):
    fact = ledger.remember("Ship on Fridays.")
    ledger.revert(fact, reason="wrong repo")
    story = [(entry.type, entry.state) for entry in ledger.events(fact)]
    assert story[0] == ("fact.stated", "reverted")
    assert story[-2:] == [("events.switched", ""), ("reason.given", "")]


def test_an_erasure_cannot_be_reverted(ledger):
    [note] = ledger.append("gone for good")
    with pytest.raises(LedgerError, match="nothing to revert"):
        ledger.revert(ledger.erase(note).id)


def test_a_rollback_of_more_than_one_switch_may_name_is_made_and_undone_whole(ledger, monkeypatch):
    for module in (history, targets):
        monkeypatch.setattr(module, "MAX_NAMED_EVENTS", 3)
    ledger.mark("start")
    ledger.append(list("abcdefg"))
    switch = ledger.rollback("start")
    assert (len(ledger.sql("FROM live.events_switched")), ledger.sql("FROM observations")) == (
        3,
        [],
    )
    ledger.revert(switch.id)
    assert len(ledger.sql("FROM observations")) == 7


@pytest.mark.parametrize(("type", "field"), [("switched", "off"), ("erased", "erased")])
def test_a_peers_event_that_names_billions_counts_for_nothing(ledger, tmp_path, type, field):
    peer = Ledger(tmp_path / "peer")
    [id] = peer.append("kept")
    span = {"writer": id.partition(":")[0], "first": 1, "last": 10**11}
    kind = defstruct("Boundless", [(field, list)], bases=(Event,), tag=f"events.{type}")
    peer.log.append([kind([span])])
    peer.sync(tmp_path / "remote", key_file=tmp_path / "key")

    assert not ledger.sync(tmp_path / "remote", key_file=tmp_path / "key").refused
    assert ledger.sql("SELECT text FROM observations") == [{"text": "kept"}]
    assert ledger.verify().whole
