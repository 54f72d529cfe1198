"""A whole `ledger search` process against the import floor, and what indexing costs.

python -m tests.benchmarks.search_speed HISTORY [--messages 1000000]

With `--messages`, the history's messages are dealt into new sessions until there are that many.
Compile the bytecode first.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from ledger import Ledger
from ledger.projectors.search import SNAPSHOT
from ledger.schemas.conversations import MessageRecorded
from tests.benchmarks.histories import deal
from tests.benchmarks.measuring import (
    compare,
    floor,
    mb,
    ms,
    peak_mb,
    ratio,
    run_ledger,
    table,
    timed,
)

SECONDS_PER_QUERY = 2
QUERIES = [
    "ValidateSessionID",
    "shadow branch",
    '"imported and not used" session_state.go',
    "Why did older checkpoints disappear after merging main into the feature branch?",
]


def indexing(ledger):
    with ledger.read():  # The views catch up before the clock starts.
        pass
    cost = timed(ledger.current, SNAPSHOT)
    return [ms(cost), f"{1000 * cost.cpu:,.0f}", f"{peak_mb():.0f}"]


def measure(ledger):
    SNAPSHOT.discard(ledger.home)
    rows = [["everything", *indexing(ledger)]]
    ledger.log.append([MessageRecorded("dealt-0", "user", "One more message.")])
    rows.append(["one more message", *indexing(ledger)])
    table("Indexing for search", ["Of", "ms", "ms of CPU", "MB so far"], rows)
    rows = []
    for query in QUERIES:
        search = partial(run_ledger, ledger.home.root, "search", query)
        base, cost = compare([floor, search], SECONDS_PER_QUERY)
        rows.append([f"`{query}`", ratio(cost, base), mb(cost)])
    table("A whole search", ["Query", "Floors", "MB"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=Path)
    parser.add_argument("--messages", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ledger = Ledger(scratch)
        ledger.ingest(options.history)
        deal(ledger, options.messages)
        measure(ledger)


if __name__ == "__main__":
    main()
