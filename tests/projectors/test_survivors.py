"""The views that follow an erasure are copied from the former ones, less what was erased."""

import shutil
import subprocess
import sys
import time
from random import Random

import duckdb
import pytest

from ledger.projectors.engine import loader
from ledger.projectors.engine.materialized import MATERIALIZED_VIEWS
from ledger.schemas.base import Evidence
from ledger.schemas.facts import FactStated
from ledger.schemas.history import EventsErased
from ledger.schemas.observations import ObservationRecorded
from tests.projectors.test_database import NOTES, database, span_of
from tests.projectors.test_materialized import SOURCES, Writers, contents

CANARY = "zebrafinch"
_TABLES = """SELECT schema_name || '.' || table_name FROM duckdb_tables()
             WHERE database_name = 'store' AND table_name <> 'progress'"""


@pytest.fixture
def loaded(monkeypatch):
    """The lines that were read from the log into views."""
    lines, add = [], loader._Loader.add
    monkeypatch.setattr(loader._Loader, "add", lambda self, b: (lines.extend(b), add(self, b)))
    return lines


def record_erasure(ledger, ids):
    ledger.log.append([EventsErased(tuple(map(span_of, ids)))])


def holders(ledger):
    files = (path for path in ledger.home.root.rglob("*") if path.is_file())
    return [path.name for path in files if CANARY.encode() in path.read_bytes()]


def assert_equal_to_a_rebuild(ledger):
    def everything():
        with ledger.read(materialize=MATERIALIZED_VIEWS) as reading:
            return contents(reading, reading.column(_TABLES))

    copied = everything()
    ledger.rebuild()
    assert copied == everything()


@pytest.mark.parametrize("seed", [1, 2])
def test_views_after_erasures_equal_a_rebuild(ledger, tmp_path, monkeypatch, loaded, seed):
    random = Random(seed)
    writers = Writers(ledger, tmp_path, random, monkeypatch)
    for _ in range(6):
        writers.state(SOURCES)
    writers.switch()
    with ledger.read(materialize=MATERIALIZED_VIEWS):
        loaded.clear()
    for _ in range(2):
        writers.state(SOURCES)  # Some of these are erased before any view has had them.
        writers.write([EventsErased(tuple(random.sample(writers.spans, 50)))])
        writers.spans.pop()
        assert ledger.sql("FROM history.unread WHERE erased")
    assert len(loaded) < len(writers.spans)
    assert_equal_to_a_rebuild(ledger)


def test_the_time_in_an_erased_body_no_longer_dates_other_events(ledger, monkeypatch):
    later = time.time_ns() + 86_400 * 10**9
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: later)
        ledger.log.append([ObservationRecorded("By a wrong clock.")])
    ids = ledger.log.append([ObservationRecorded("By a right one.")])
    assert len(ledger.sql("FROM history.outlines WHERE stamp < clock")) == 2
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: later)
        record_erasure(ledger, ids)
    assert_equal_to_a_rebuild(ledger)


def test_no_byte_of_an_erased_row_reaches_the_new_file(ledger, loaded):
    """Not through statistics, nested values, long texts, or buffers that DuckDB uses again."""

    def fact(number):
        mark = CANARY if number % 2 else "stays"
        edge = f"{'!~'[number % 4 // 2] if number % 2 else ''}{mark}{number}"  # Least and greatest.
        text = f"{mark} " * (3 if number % 50 > 1 else 30_000)
        return FactStated(edge, text, "fact", "person", evidence=(Evidence(edge, edge),), key=edge)

    ids = ledger.log.append([fact(number) for number in range(3000)])
    ledger.home.config.write_text("[views]\nmemory_mb = 60")
    ledger.sql("SELECT 1")
    assert "views.duckdb" in holders(ledger)
    loaded.clear()

    record_erasure(ledger, ids[1::2])

    assert ledger.sql("SELECT count(*) AS n FROM history.fact_stated") == [{"n": 1500}]
    assert len(loaded) < 10
    assert holders(ledger) == []
    with ledger.read() as reading:  # Or a search for bytes would prove nothing.
        assert reading.column(
            """SELECT DISTINCT compression FROM pragma_storage_info('history.fact_stated')
               WHERE segment_type = 'VARCHAR' AND compression <> 'Constant'"""
        ) == ["Uncompressed"]


@pytest.mark.parametrize(
    "step", ["shutil.rmtree", "blank", "FormerViews.copy_survivors", "checkpoint"]
)
def test_an_erasure_killed_after_any_step_is_finished_by_the_next_read(ledger, step):
    [erased, kept] = ledger.append([CANARY, "kept"])
    ledger.refresh()
    record_erasure(ledger, [erased])
    dies = f"""
import os, ledger
from ledger.projectors.engine import database
step = database.{step}
database.{step} = lambda *arguments: (step(*arguments), os.kill(os.getpid(), 9))
ledger.Ledger().sql('SELECT 1')
"""
    assert subprocess.run([sys.executable, "-c", dies]).returncode == -9
    assert not any(CANARY.encode() in path.read_bytes() for path in ledger.home.views.glob("*"))
    assert ledger.sql(NOTES) == [{"id": kept, "text": "kept"}]
    assert holders(ledger) == []


def test_former_views_that_cannot_be_read_give_way_to_the_log(ledger):
    [erased, kept] = ledger.append([CANARY, "kept"])
    ledger.sql("SELECT 1")
    with duckdb.connect(database(ledger)) as connection:
        connection.execute("ALTER TABLE history.observation_recorded ADD COLUMN stray INTEGER")
    record_erasure(ledger, [erased])
    assert ledger.sql(NOTES) == [{"id": kept, "text": "kept"}]
    assert holders(ledger) == []


def test_a_folder_that_cannot_go_while_its_file_is_open_goes_once_it_is_closed(ledger, monkeypatch):
    [erased, kept] = ledger.append([CANARY, "kept"])
    ledger.sql("SELECT 1")
    record_erasure(ledger, [erased])

    def busy(folder):
        monkeypatch.setattr(shutil, "rmtree", rmtree)
        raise OSError("Device or resource busy")

    rmtree = shutil.rmtree
    monkeypatch.setattr(shutil, "rmtree", busy)
    assert ledger.sql(NOTES) == [{"id": kept, "text": "kept"}]
    assert holders(ledger) == []
