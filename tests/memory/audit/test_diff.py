from ledger.memory.audit.diff import compare
from ledger.projectors.engine.view import Item
from ledger.schemas.facts import FactsMerged, FactStated, fact_id


def test_a_line_whose_id_was_merged_away_has_not_changed(ledger):
    text = "Deploys need a ticket."
    ledger.log.append([FactStated("said:old", "Get a ticket for deploys.", "fact", "agent")])
    [start] = ledger.log.append([FactStated("said:new", text, "fact", "person")])
    old, new = (fact_id(None, None, subject) for subject in ("said:old", "said:new"))
    ledger.log.append([FactsMerged(new, old, "the same")])
    assert [line.id for line in ledger.project("bootstrap", at=start).data.lines] == [new]
    assert [line.id for line in ledger.project("bootstrap").data.lines] == [old]
    assert ledger.diff("bootstrap", start) == []


def test_a_fact_that_joins_one_in_other_words_is_merged_and_not_retired():
    kept = Item("a", "Use tabs.")
    [change] = compare([kept, Item("b", "Indent with tabs.")], [kept], {"b": "a"})
    assert (change.change, change.id, change.after.state) == ("changed", "b", "merged")


def test_a_new_category_is_a_change(ledger, cli):
    id = ledger.remember("Deploys need a ticket.")
    ledger.mark("before")
    ledger.edit(id, category="pitfall")
    for view in ("facts", "bootstrap"):
        assert "(fact -> pitfall) Deploys" in cli("diff", view, "--from", "before").out
