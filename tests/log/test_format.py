"""What goes into a line, and what comes back."""

import json
import pickle
from datetime import UTC, datetime, timedelta, timezone
from hashlib import sha256
from pathlib import Path

import msgspec
import pytest
from msgspec import inspect

from ledger.log.format import InvalidEventError, Link, chain, parse, seal
from ledger.log.segments import BrokenChainError
from ledger.projectors.engine.reader import EventRow
from ledger.schemas.base import Event
from ledger.schemas.conversations import ToolCalled
from ledger.schemas.history import EventsSwitched, Span
from ledger.schemas.observations import ObservationRecorded
from ledger.schemas.registry import event_types
from tests.log.chains import files, new_log, notes, texts

EAST, WEST = timezone(timedelta(hours=14)), timezone(timedelta(hours=-12))


class Measured(Event, frozen=True, tag="test.measured"):
    value: float = 0.0
    codes: tuple[int, ...] = ()


def one_line(text="a"):
    return chain(seal(notes(text))[1], "w", Link(), 1, None)[0]


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def test_a_line_can_be_checked_with_json_and_sha256_alone(tmp_path):
    log = new_log(tmp_path)
    log.append(notes("a", "é"), run='100% "odd"')
    previous = "0" * 64
    for line in map(json.loads, files(log)[0].read_bytes().splitlines()):
        head, body = (
            json.dumps(line[part], separators=(",", ":"), ensure_ascii=False)
            for part in ("head", "body")
        )
        assert line["hash"] == sha256(head.encode()).hexdigest()
        assert line["head"]["digest"] == sha256((line["salt"] + body).encode()).hexdigest()
        assert (line["head"]["prev"], line["head"]["run"]) == (previous, '100% "odd"')
        previous = line["hash"]


def test_awkward_text_comes_back_from_the_log_and_the_views(ledger):
    awkward = ["a\0b", "a\u2028b\u2029c\x85", "a\r\nb\n", "2026-01-01", "\ufeffx", "%d %b"]
    awkward += [one_line().decode(), "x" * 1_000_000]
    ledger.append([*awkward, "lone \ud800"])
    assert texts(ledger.log) == [*awkward, "lone \ufffd"]
    with ledger.read() as reading:
        stored = reading.column("SELECT text FROM live.observation_recorded ORDER BY seq")
    assert stored == [*awkward, "lone \ufffd"]
    assert ledger.verify().whole


@pytest.mark.parametrize(
    "event",
    [
        ObservationRecorded("x" * (20 << 20)),
        ObservationRecorded(7),
        ObservationRecorded(object()),
        ObservationRecorded("a", tags=nested(5000)),
        ObservationRecorded("a", revision=2**63),
        ObservationRecorded("a", revision=1.7),
        ObservationRecorded("a", time=datetime(2026, 1, 1)),
        ObservationRecorded("a", time=datetime.min.replace(tzinfo=EAST)),
        ObservationRecorded("a", time=datetime.max.replace(tzinfo=WEST)),
        Measured(float("nan")),
        Measured(float("inf")),
        ToolCalled("s", "sh", "run", "failed", exit_code=-(2**63) - 1),
        EventsSwitched(off=(Span("w", 2**63 - 1, 2**63 - 1),)),
        Measured(codes=(10**5000,)),
    ],
    ids=range(14),
)
def test_an_event_that_could_not_be_read_back_is_refused_with_its_batch(tmp_path, event):
    log = new_log(tmp_path)
    with pytest.raises(InvalidEventError, match="Event 2 is invalid"):
        log.append([*notes("fine"), event])
    assert not files(log)


def extreme(shape, high):
    """The furthest value of a type, at one end or the other."""
    match shape:
        case inspect.Metadata():
            return extreme(shape.type, high)
        case inspect.UnionType():
            return extreme(shape.types[0], high)
        case inspect.StructType():
            return shape.cls(**{field.name: extreme(field.type, high) for field in shape.fields})
        case inspect.VarTupleType():
            return (extreme(shape.item_type, high),)
        case inspect.DictType():
            return {"\0": extreme(shape.value_type, high), "": extreme(shape.value_type, high)}
        case inspect.LiteralType():
            return shape.values[-high]
        case inspect.IntType():
            assert None not in (shape.ge, shape.le), "The views hold no integer past 64 bits."
            return shape.le if high else shape.ge
        case inspect.FloatType():
            bound = shape.le if high else shape.ge
            return bound if bound is not None else 2**63 - 1 if high else -(2**63)
        case inspect.DateTimeType():
            limit = (datetime.max if high else datetime.min).replace(tzinfo=UTC)
            return limit.astimezone(WEST if high else EAST)
        case inspect.BoolType():
            return high
    return "\0'\"\\\U0010ffff" if high else "\0"


def test_the_most_extreme_event_of_every_type_loads_and_reads_back(ledger):
    kinds = [kind for kind in event_types().values() if not kind.structural]
    events = [extreme(inspect.type_info(kind), high) for kind in kinds for high in (False, True)]
    ledger.log.append(events)
    ledger.refresh()
    with ledger.read() as reading:
        entries = reading.entries(EventRow, "FROM known_events ORDER BY seq")
    assert [entry.event for entry in entries] == seal(events)[0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda raw: raw[:-1],
        lambda raw: raw[:-1] + b"\r\n",
        lambda raw: raw[:-2] + b",}\n",
        lambda raw: raw[:-1] + b" \n",
        lambda raw: b"\xef\xbb\xbf" + raw,
        lambda raw: raw[:-20] + bytes(20),
        lambda raw: raw.replace(b'"a"', b'"\xff"'),
        lambda raw: raw.replace(b'"a"', b'"\\ud800"'),
        lambda raw: raw.replace(b'"a"', b"NaN"),
        lambda raw: raw.replace(b'"a"', b"[" * 5000 + b"]" * 5000),
        lambda raw: raw.replace(b'"a"', b'"%b"' % (b"x" * (20 << 20))),
        lambda raw: raw.replace(b'"body":', b'"body":{},"body":'),
        lambda raw: raw.replace(b'"salt"', b'"\\u0073alt"'),
        lambda raw: (
            msgspec.json.encode({k: json.loads(raw)[k] for k in ("head", "hash", "body", "salt")})
            + b"\n"
        ),
    ],
)
def test_a_line_has_one_exact_shape(spoil):
    assert parse(one_line()).head.id == "w:1"
    with pytest.raises(ValueError):
        parse(spoil(one_line()))


@pytest.mark.parametrize(
    "error", [InvalidEventError(3, "why"), BrokenChainError(Path("p"), 5, "why", torn=True)]
)
def test_errors_cross_from_a_worker_process(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), vars(copy)) == (type(error), vars(error))
