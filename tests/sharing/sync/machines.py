"""Ledgers that stand for machines, and ways to look at them and at a remote."""

from ledger import Ledger
from ledger.schemas.observations import ObservationRecorded
from tests.log.faults import QuickDisk


def machine(folder):
    ledger = Ledger(folder)
    ledger.log.disk = QuickDisk()
    return ledger


def say(ledger, *texts):
    return ledger.log.append([ObservationRecorded(text) for text in texts])


def writer_of(ids):
    return ids[0].partition(":")[0]


def lines(ledger):
    return {line.head.id: line for batch in ledger.log.batches() for line in batch}


def chunks(remote, writer="*"):
    return sorted(remote.glob(f"chains/{writer}/*.jsonl"))


def holds(folder, text):
    return any(text.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())
