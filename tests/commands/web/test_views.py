from tests.transcripts import Transcript


def test_activity_counts_each_day_and_leaves_no_gaps(ledger, cli, tmp_path, snapshot):
    Transcript("a1", day=1).user("From now on, always use tabs.").assistant("Yes.").save(tmp_path)
    Transcript("a2", day=3).user("Build it.").run("make", "no rule", failed=True).save(tmp_path)
    ledger.ingest(tmp_path)
    assert cli("project", "activity", "--all").out == snapshot
    late = Transcript("a3")
    late.time = late.time.replace(month=12)
    ledger.ingest(late.user("Again.").save(tmp_path))
    activity = ledger.project("activity").data.work
    assert activity.unit == "week"
    assert sum(period.prompts for period in activity.periods) == 3


def test_milestones_are_points_in_order_and_a_mark_stands_where_it_points(ledger, tmp_path):
    run = ledger.ingest(Transcript("a1").user("Hello there.").save(tmp_path)).run
    ledger.remember("Deploys need a ticket.")
    ledger.mark("early", at=run)
    found = [m for m in ledger.project("milestones").data if m.kind != "step"]
    assert [(m.kind, m.label) for m in found][:3] == [
        ("run", "ingest"),
        ("mark", "early"),
        ("decision", "fact.stated"),
    ]
    assert [len(ledger.project("facts", at=m.point).data) for m in found[:3]] == [0, 0, 1]
    assert [m.learned for m in found[:3]] == [0, 0, 1]
