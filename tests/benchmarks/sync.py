"""What a sync costs on a large ledger against a small one: `python -m tests.benchmarks.sync`.

Both have 50 writers. A pull is timed with and without bringing the views up to date.
"""

import argparse
import sys
import tempfile
from functools import partial
from operator import sub
from pathlib import Path
from unittest.mock import patch

from ledger import Ledger
from ledger.schemas.observations import ObservationRecorded
from ledger.sharing.sync import run
from tests.benchmarks.measuring import Cost, ms, ratio, table, timed, total, typical

BATCH_EVENTS = 1000
NEW_EVENTS = 100
opened, read_in_vain = [], []


def write(ledger, count):
    for start in range(0, count, BATCH_EVENTS):
        numbers = range(start, min(count, start + BATCH_EVENTS))
        ledger.log.append([ObservationRecorded(f"Build {n} passed in {n % 97} s") for n in numbers])


def fleet(folder, writers, events):
    """Two machines that hold everything, and what that cost. Only the first has no views."""
    sender, receiver = Ledger(folder / "sender"), Ledger(folder / "receiver")
    for _ in range(writers):
        for stale in sender.home.state.glob("writer-*"):
            stale.unlink()  # The next append starts another writer.
        write(sender, events // writers)
    remote = folder / "remote"
    key = {"key_file": folder / "key"}
    first = {"first push": timed(partial(sender.sync, **key), remote)}
    first["first pull"] = timed(partial(receiver.sync, **key), remote)
    return (sender, receiver, remote), first


def one_round(sender, receiver, remote):
    opened.clear()
    costs = {"nothing new": timed(receiver.sync, remote)}
    read_in_vain.extend(opened)
    write(sender, NEW_EVENTS)
    costs["push"] = timed(sender.sync, remote)
    views, draw = [Cost(0, 0)], run._after_pull
    with patch.object(run, "_after_pull", lambda *a: views.append(timed(draw, *a))):
        costs["pull"] = timed(receiver.sync, remote)
    return costs | {"pull, less the views": Cost(*map(sub, costs["pull"], total(views)))}


def note_segments(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".jsonl"):
        opened.append(arguments[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--writers", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small, small_first = fleet(Path(folder, "small"), options.writers, 1000)
        large, large_first = fleet(Path(folder, "large"), options.writers, options.events)
        sys.addaudithook(note_segments)
        rounds = [(one_round(*small), one_round(*large)) for _ in range(options.rounds)]
    costs = {name: (cost, large_first[name]) for name, cost in small_first.items()}
    for name in rounds[0][0]:
        costs[name] = [typical([pair[side][name] for pair in rounds]) for side in (0, 1)]
    rows = [[name, ms(few), ms(many), ratio(many, few)] for name, (few, many) in costs.items()]
    header = ["Work", "ms at 1,000 events", f"ms at {options.events:,}", "Growth"]
    table("Sync", header, rows, f"With nothing new, {len(read_in_vain)} segments were read.")


if __name__ == "__main__":
    main()
