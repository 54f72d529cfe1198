"""Random histories against a naive fold that shares no code with the views."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ledger import Ledger, LedgerError
from ledger.schemas.observations import ObservationRecorded
from tests.log.faults import QuickDisk

TEXTS = ["Invoices are numbered by year.", "The logo is green.", "Staging sleeps at night."]
VERDICTS = {"approve": "active", "reject": "rejected", "deprecate": "deprecated"}

index = st.integers(0, 30)
steps = st.one_of(
    st.tuples(st.just("note"), st.sampled_from([None, "a", "b"]), st.integers(0, 1)),
    st.tuples(st.just("remember"), st.sampled_from(TEXTS)),
    st.tuples(st.just("decide"), st.sampled_from(list(VERDICTS)), index),
    st.tuples(st.just("revert"), index),
    st.tuples(st.just("rollback"), index),
    st.tuples(st.just("rebuild")),
)


class Model:
    """`on` holds the actions that count. A switch remembers what it turned off and on."""

    def __init__(self):
        self.actions, self.on, self.switches = {}, set(), {}

    def record(self, id, *action):
        self.actions[id] = action
        self.on.add(id)

    def switch(self, id, wanted):
        self.switches[id] = (self.on - wanted, wanted - self.on)
        self.on = set(wanted)

    def without(self, id):
        if id in self.switches:
            turned_off, turned_on = self.switches[id]
            return (self.on | turned_off) - turned_on
        kind, key, *_ = self.actions[id]
        repeats = {
            i for i, a in self.actions.items() if kind == "note" and key and a[:2] == (kind, key)
        }
        return self.on - {id} - repeats

    def views(self):
        notes, stated, verdicts = {}, set(), {}
        for id, (kind, key, value) in self.actions.items():
            if id not in self.on:
                continue
            if kind == "note" and value > notes.get(key or id, (None, -1))[1]:
                notes[key or id] = (id, value)
            elif kind == "remember":
                stated.add(key)
            elif kind == "decide":
                verdicts[key] = value
        facts = {text: verdicts.get(text, "active") for text in stated}
        brief = {text for text, status in facts.items() if status == "active"}
        return {id for id, _ in notes.values()}, facts, brief


def views(ledger, at=None):
    return (
        {row["id"] for row in ledger.sql("SELECT id FROM observations", at=at)},
        {fact.text: fact.status for fact in ledger.project("facts", at=at).data},
        {line.text for line in ledger.brief(at=at).lines},
    )


def last_id(ledger):
    [(writer, seq)] = ledger.log.frontier().items()
    return f"{writer}:{seq}"


def take(step, ledger, model, points, fact_ids):
    match step:
        case ("note", key, revision):
            [id] = ledger.append(ObservationRecorded("a note", key=key, revision=revision))
            model.record(id, "note", key, revision)
        case ("remember", text) if text not in fact_ids:
            fact_ids[text] = ledger.remember(text)
            model.record(last_id(ledger), "remember", text, None)
        case ("decide", verb, n) if facts := sorted(model.views()[1].items()):
            text, status = facts[n % len(facts)]
            # Two decisions a fact at most: undoing the middle of three leaves a contest.
            decided = [a for a in model.actions.values() if a[:2] == ("decide", text)]
            if len(decided) < 2 and status != VERDICTS[verb]:
                getattr(ledger, verb)(fact_ids[text])
                model.record(last_id(ledger), "decide", text, VERDICTS[verb])
        case ("revert", n):
            ids = [*model.actions, *model.switches]
            id = ids[-1 - n % len(ids)]
            wanted = model.without(id)
            try:
                model.switch(ledger.revert(id).id, wanted)
            except LedgerError:
                assert wanted == model.on
        case ("rollback", n):
            frontier, on, _ = points[n % len(points)]
            if id := ledger.rollback(frontier).id:
                model.switch(id, on)
            assert model.on == on
        case ("rebuild",):
            ledger.rebuild()


@settings(max_examples=5, phases=[Phase.generate])
@given(st.lists(steps, min_size=10, max_size=14))
def test_every_view_at_every_point_agrees_with_a_naive_fold(tmp_path_factory, history):
    ledger, model, points, fact_ids = Ledger(tmp_path_factory.mktemp("home")), Model(), [], {}
    ledger.log.disk = QuickDisk()
    for step in [("remember", TEXTS[0]), *history]:
        take(step, ledger, model, points, fact_ids)
        if not points or points[-1][0] != ledger.log.frontier():
            points.append((ledger.log.frontier(), set(model.on), model.views()))

    assert views(ledger) == model.views()
    for frontier, _, expected in points:
        assert views(ledger, at=frontier) == expected
