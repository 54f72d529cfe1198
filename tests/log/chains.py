"""Small logs, and plain ways to look at them."""

import json

from ledger.home import Home
from ledger.log import segments
from ledger.log.log import Log
from ledger.log.survey import survey
from ledger.schemas.observations import ObservationRecorded
from tests.log.faults import QuickDisk


def new_log(folder, disk=None):
    return Log(Home(folder), disk or QuickDisk())


def notes(*texts):
    return [ObservationRecorded(text) for text in texts]


def texts(log):
    """What a reader sees, in the order of the clock."""
    lines = [line for batch in log.batches() for line in batch if line.salt]
    lines.sort(key=lambda line: (line.head.clock, line.head.seq))
    return [body["text"] for line in lines if "text" in (body := json.loads(bytes(line.body)))]


def files(log):
    return sorted(log.home.log.glob("*/*.jsonl"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put_back(saved):
    for path, content in saved.items():
        path.write_bytes(content)


def problems(log):
    return survey(log.home).problems


def rotate_at(monkeypatch, size_bytes):
    monkeypatch.setattr(segments, "ROTATE_AT_BYTES", size_bytes)
