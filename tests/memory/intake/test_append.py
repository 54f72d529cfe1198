import json

import jsonschema
import msgspec
import pytest

from ledger.schemas.observations import ObservationRecorded
from ledger.schemas.registry import event_types, json_schema

GOOD = '{"type": "observation.recorded", "text": "fine"}'


def test_each_event_gets_an_id_on_its_own_line(cli, ledger):
    ids = cli("append", stdin=f"{GOOD}\n{GOOD}\n").out.split() + cli("append", "third").out.split()
    assert [row["id"] for row in ledger.sql("SELECT id FROM events ORDER BY seq")] == ids
    assert len(ids) == 3


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('{"type": "observation.recorded"}', "`text`"),
        ('{"type": "observation.recorded", "text": 5}', "$.text"),
        ('{"type": "observation.recorded", "txt": "x"}', "did you mean `text`"),
        ('{"type": "observation.recorded", "text": "x", "time": "01/02/2026"}', "ambiguous"),
        ('{"type": "observation.record", "text": "x"}', "`observation.recorded`"),
        ('{"text": "x"}', "`type`"),
        ('{"type": "events.erased", "erased": []}', "only its own command"),
        ('{"type": "observation.recorded", "text": NaN}', "malformed"),
        ('{"type": ' + "[" * 5000, "nested"),
        (json.dumps({"type": "observation.recorded", "text": "x " * 600_000}), "limit"),
    ],
    ids=lambda value: value[:40],
)
def test_an_invalid_line_is_named_and_nothing_of_its_batch_is_written(cli, ledger, line, named):
    error = cli("append", stdin=f"{GOOD}\n\n{line}\n{GOOD}\n", status=1).err
    assert "Line 3" in error
    assert named in error
    assert ledger.log.frontier() == {}


def test_a_batch_saved_on_windows_reads_like_a_clean_one(cli, ledger):
    dated = '{"type": "observation.recorded", "text": "fine", "time": "3 March 2026 10:00 UTC"}'
    cli("append", stdin=f"\ufeff{GOOD}\r\n\r\n{dated}\r\n")
    rows = ledger.sql("SELECT text, year(time) = 2026 AS dated FROM observations ORDER BY id")
    assert rows == [{"text": "fine", "dated": False}, {"text": "fine", "dated": True}]


def test_a_retried_key_counts_once_in_every_view(ledger):
    note = ObservationRecorded("once", key="job-7")
    first, _ = ledger.append([note, note])
    ledger.sql("SELECT 1")
    ledger.append(note)
    assert ledger.sql("SELECT id FROM events") == [{"id": first}]
    assert ledger.sql("SELECT id FROM observations") == [{"id": first}]
    assert [entry.state for entry in ledger.events()] == ["", "repeated", "repeated"]


def test_the_json_schema_accepts_what_is_stored_and_refuses_what_is_not_an_event(ledger):
    ledger.append("a note")
    ledger.remember("A fact.")
    ledger.mark("here")
    validator = jsonschema.Draft202012Validator(json_schema())
    for batch in ledger.log.batches():
        for line in batch:
            validator.validate(msgspec.json.decode(line.body))
    assert not validator.is_valid({"type": "observation.recorded"})
    assert len(json_schema()["oneOf"]) == len(event_types())
