"""The log against the `eventsourcing` package on SQLite.

Both store the same texts in durable batches. `eventsourcing` gets its best case: events built in
advance, one transaction a batch, and the quicker of its two ways to replay.
"""

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event

from ledger import Ledger
from ledger.schemas.observations import ObservationRecorded
from tests.benchmarks.measuring import Cost, ratio, table, timed, total

BATCH_EVENTS = 1000
MOST_SHARED_EVENTS = 200_000


class Notebook(Aggregate):
    @event("Noted")
    def note(self, text: str) -> None:
        self.last = text


def text(number):
    return f"Run {number} of the build passed after the cache in src/module_{number % 97} was reset"


def fill(ledger, rival, events):
    """What each cost. They take turns, so that a busy machine slows both alike."""
    ours, theirs, notebooks = [], [], []
    for first in range(0, events, BATCH_EVENTS):
        texts = [text(number) for number in range(first, first + BATCH_EVENTS)]
        notebook = Notebook()
        for each in texts:
            notebook.note(each)
        ours.append(timed(ledger.append, [ObservationRecorded(each) for each in texts]))
        theirs.append(timed(rival.save, notebook))
        notebooks.append(notebook.id)
    return total(ours), total(theirs), notebooks


def replay_aggregates(rival, notebooks):
    for notebook in notebooks:
        rival.repository.get(notebook)


def replay_notifications(rival):
    start = 1
    while page := rival.recorder.select_notifications(start, BATCH_EVENTS):
        for notification in page:
            rival.mapper.to_domain_event(notification)
        start = page[-1].id + 1


def verify(ledger, events):
    found = ledger.verify()
    assert (found.whole, found.events) == (True, events)


def read(ledger, events):
    assert sum(map(len, ledger.log.batches())) == events


def row(name, events, ours, theirs):
    """`theirs` is the cost of one event."""
    each = per_event(ours, events)
    rates = (f"{1 / cost.wall:,.0f}" for cost in (each, theirs))
    return [name, f"{events:,}", *rates, ratio(theirs, each)]


def per_event(cost, events):
    return Cost(cost.wall / events, cost.cpu / events)


def report(bench):
    events = min(MOST_SHARED_EVENTS, bench.options.events) // BATCH_EVENTS * BATCH_EVENTS
    ledger, database = Ledger(bench.folder / "notes"), str(bench.folder / "rival.db")
    rival = Application({"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": database})
    ours, theirs, notebooks = fill(ledger, rival, events)
    quicker = min(timed(replay_aggregates, rival, notebooks), timed(replay_notifications, rival))
    replay = per_event(quicker, events)
    rows = [
        row("batch append", events, ours, per_event(theirs, events)),
        row("`verify`", events, timed(verify, ledger, events), replay),
        row("verified reading", events, timed(read, ledger, events), replay),
    ]
    header = ["Work", "Events", "Events a second", "`eventsourcing`", "Times as fast"]
    table("The log against `eventsourcing`", header, rows)
