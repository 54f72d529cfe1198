"""What must cost the same at a million events as at ten, and reads of the past."""

from functools import partial

from ledger.projectors.search.snapshot import PAST
from tests.benchmarks import hooks
from tests.benchmarks.histories import HALFWAY
from tests.benchmarks.measuring import compare, floor, mb, ms, ratio, table

SECONDS = 1
SEARCH = ["search", "part"]
CONSTANT = [["project", "bootstrap"], SEARCH, ["append", "Noted."]]
TRAVELLING = [
    ["project", "bootstrap"],
    ["project", "facts"],
    ["project", "sessions"],
    ["log"],
    ["status"],
]


def report(bench):
    small, large = subjects = bench.extremes
    for subject in subjects:
        subject.ledger.refresh()
    _past(large)
    rows = []
    for words in CONSTANT:
        base, few, many = compare([floor, *(partial(s.run, *words) for s in subjects)], SECONDS)
        ratios = ratio(few, base), ratio(many, base), ratio(many, few)
        rows.append([f"`{' '.join(words)}`", *ratios, f"{mb(few)} / {mb(many)}"])
    header = ["Command", small.name, large.name, "Growth", "MB"]
    table(f"Commands at {large.name}", header, rows)
    hooks.report(bench, subjects, f"Hooks at {large.name}")
    _erasure(large)


def _erasure(subject):
    """Last, since it leaves the search index to be built again."""
    rebuild = subject.run("rebuild")
    [message] = subject.ledger.sql("SELECT id FROM messages ORDER BY ref LIMIT 1")
    erase = subject.run("erase", message["id"], "--yes")
    rows = [
        [name, ms(cost), ratio(cost, rebuild), mb(cost)]
        for name, cost in {"`rebuild`": rebuild, "`erase` of one message": erase}.items()
    ]
    table(f"Erasure at {subject.name}", ["Command", "ms", "Against `rebuild`", "MB"], rows)


def _past(subject):
    def first_visit(*words):
        PAST.discard(subject.ledger.home)
        return subject.run(*words)

    def row(words, run, label=""):
        pair = partial(subject.run, *words), partial(run, *words, "--at", HALFWAY)
        head, past = compare(pair, SECONDS)
        return [f"`{' '.join(words)}`{label}", ms(head), ms(past), ratio(past, head), mb(past)]

    rows = [row(words, subject.run) for words in TRAVELLING]
    rows += [
        row(SEARCH, first_visit, ", at a new point"),
        row(SEARCH, subject.run, ", there again"),
    ]
    header = ["Command", "ms at the head", "ms halfway", "Ratio", "MB halfway"]
    table(f"`--at` against the head, at {subject.name}", header, rows)
