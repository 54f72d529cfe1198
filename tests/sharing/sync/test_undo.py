"""An undo reaches what a peer recorded of the same things, and nothing else of theirs."""

from tests.transcripts import Transcript

RULE = "From now on, always deploy on Fridays in this repo."


def said(ledger):
    return sorted(row["text"] for row in ledger.sql("FROM messages"))


def test_a_peers_copy_goes_its_later_turns_stay_and_a_person_can_restore(
    machines, remote, tmp_path
):
    a, b, _ = machines
    talk, history = Transcript("11111111").user(RULE), tmp_path / "history"
    run = a.ingest(talk.save(history)).run
    a.revert(run)
    b.catch_up(talk.user("A later request").save(history))

    for each in (a, b, a):
        each.sync(remote)

    for each in (a, b):
        assert said(each) == ["A later request"] and not each.sql("FROM facts")
        assert len(each.sql("FROM sessions")) == 1
    b.ingest(talk.user("One more").save(history))
    for each in (b, a):
        each.sync(remote)
    assert RULE in said(a) and len(a.sql("FROM facts")) == 1
