import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger import Ledger, LedgerError
from ledger.memory.intake.example import EXAMPLE_HISTORY
from ledger.projectors.engine import catalog, loader, materialized
from ledger.projectors.search import documents
from ledger.schemas.base import Event
from ledger.schemas.facts import FactStated
from ledger.schemas.history import EventsSwitched, Span
from ledger.schemas.observations import ObservationRecorded

NOTES = "SELECT id, text FROM observations ORDER BY id"


def database(ledger):
    return ledger.home.views / "views.duckdb"


notes = st.builds(
    ObservationRecorded,
    st.text("ab", min_size=1, max_size=2),
    key=st.none() | st.sampled_from("xyz"),
    revision=st.integers(0, 2),
)


@settings(max_examples=8)
@given(st.lists(st.lists(notes, min_size=1, max_size=4), min_size=2, max_size=4))
def test_catching_up_in_any_steps_equals_a_rebuild(tmp_path_factory, batches):
    ledger = Ledger(tmp_path_factory.mktemp("home"))
    for batch in batches:
        ledger.append(batch)
        stepwise = ledger.sql(NOTES)
    ledger.rebuild()
    assert ledger.sql(NOTES) == stepwise


@pytest.mark.parametrize(
    "spoil",
    [
        lambda ledger: shutil.rmtree(ledger.home.views),
        lambda ledger: database(ledger).write_bytes(b"not a database"),
        lambda ledger: database(ledger).write_bytes(database(ledger).read_bytes()[:20_000]),
        lambda ledger: database(ledger).with_suffix(".duckdb.wal").write_bytes(b"left over" * 9),
        lambda ledger: [path.write_text("{") for path in ledger.home.views.glob("*.json")],
    ],
    ids=[
        "deleted",
        "overwritten",
        "cut short",
        "stray journal",
        "snapshots garbled",
    ],
)
def test_spoiled_views_are_rebuilt(ledger, spoil):
    ledger.remember("The queue is drained at midnight.")
    spoil(ledger)
    assert "midnight" in str(ledger.brief())
    assert len(ledger.sql("FROM facts")) == 1


def materialized_views(ledger):
    return set(ledger.sql("SELECT materialized FROM progress")[0]["materialized"])


def test_kept_rows_outlast_other_events_and_give_way_to_their_own(ledger):
    ledger.ingest(EXAMPLE_HISTORY)
    ledger.append("A note is no part of any fact.")
    assert "facts" in materialized_views(ledger)
    [id] = ledger.append(FactStated("new", "Something new.", "fact", "person"))
    assert ledger.sql("FROM facts WHERE subject = 'new'")
    ledger.refresh()
    assert materialized_views(ledger) == set(materialized.MATERIALIZED_VIEWS)
    ledger.log.append([EventsSwitched(off=(span_of(id),))])
    assert not ledger.sql("FROM facts WHERE subject = 'new'")


def span_of(id):
    writer, _, seq = id.partition(":")
    return Span(writer, int(seq), int(seq))


@pytest.mark.parametrize("view", materialized.MATERIALIZED_VIEWS)
def test_a_materialized_view_knows_every_table_that_duckdb_reads_for_it(ledger, view):
    with ledger.read() as reading:
        reading.suppose(reverted="FROM reverted")  # The head, with nothing saved in use.
        # The loader tells when these change, so they count as tables.
        for own in (catalog.RECORDED_REPOS, catalog.SESSION_TRAITS):
            reading.execute(f"CREATE TEMPORARY TABLE {own} AS FROM {own}")
        reading.execute("PRAGMA disable_optimizer")  # It would drop the empty tables.
        [(_, plan)] = reading.connection.execute(f"EXPLAIN (FORMAT json) FROM {view}").fetchall()
    read = set(re.findall(r"store\.(history\.\w+)", plan))
    assert read
    assert read <= catalog.sources(view)


def test_a_reading_leaves_nothing_behind_for_the_next(ledger):
    ledger.append(["first", "second"])
    with ledger.read(at=":1") as reading:
        reading.execute("CREATE TEMPORARY TABLE observations AS SELECT 'left over' AS text")
    with ledger.read() as reading:
        assert reading.column("SELECT text FROM observations ORDER BY 1") == ["first", "second"]
    ledger.sql("SELECT 1")  # This locks its instance away from all files.
    ledger.append("third")
    assert len(ledger.sql(NOTES)) == 3


def test_a_process_that_has_read_can_fork_and_both_can_go_on(ledger):
    ledger.append("before")
    forks = """
import os, sys, ledger
memory = ledger.Ledger()
memory.status()
child = os.fork()
assert memory.status().events == 1
sys.exit(child and os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert subprocess.run([sys.executable, "-c", forks], timeout=60).returncode == 0


@pytest.mark.parametrize("too_little", [2, 20])
def test_a_rebuild_that_outgrows_its_memory_names_the_setting_that_lets_it_finish(
    ledger, too_little
):
    ledger.append([f"note {number} " + "word " * 100_000 for number in range(20)])
    ledger.home.config.write_text(f"[views]\nmemory_mb = {too_little}")
    with pytest.raises(LedgerError, match=f"more than {too_little} MB"):
        ledger.rebuild()
    ledger.home.config.unlink()
    ledger.rebuild()
    assert ledger.sql("SELECT count(*) AS n FROM observations") == [{"n": 20}]
    assert ledger.search("note")


def test_long_texts_are_indexed_a_slice_at_a_time_and_none_is_lost(ledger, monkeypatch):
    monkeypatch.setattr(loader, "FLUSH_EVERY_BYTES", 100_000)
    monkeypatch.setattr(documents, "SLICE_BYTES", 100_000)
    ids = [ledger.append(f"note {number} " + "word " * 8_000)[0] for number in range(8)]
    ledger.refresh()
    with ledger.read() as reading:
        slices = list(documents.raw(reading, reading.column("SELECT bucket FROM search_buckets")))
    assert len(slices) > 1
    assert sum(map(len, slices)) == len(ids)


def test_saved_repos_give_way_only_to_a_new_name(ledger):
    ledger.append(ObservationRecorded("First.", repo="example.com/a"))
    ledger.refresh()
    ledger.append(ObservationRecorded("Second.", repo="example.com/a"))
    assert "repo_names" in materialized_views(ledger)
    ledger.append(ObservationRecorded("Third.", repo="example.com/b"))
    assert len(ledger.sql("FROM repo_names")) == 2


def test_a_process_that_has_spilled_can_spill_again_once_the_views_were_emptied(ledger):
    def spill(connection):
        connection.execute("SET memory_limit = '20MB'")
        texts = "SELECT repeat('x', 1000) || n FROM range(40000) AS numbers(n)"
        connection.execute(f"CREATE TEMPORARY TABLE texts AS {texts}; RESET memory_limit")
        assert list(ledger.home.views.rglob("*.tmp"))

    ledger.append("a secret")
    for _ in range(2):
        with ledger.read() as reading:
            spill(reading.connection)
        shutil.rmtree(ledger.home.views)


def test_a_process_from_before_an_upgrade_leaves_nothing_that_later_ones_trust(tmp_path):
    package = Path(sys.modules["ledger"].__file__).parent
    shutil.copytree(package, tmp_path / "ledger")
    outlives = """
import pathlib, ledger
memory = ledger.Ledger()
memory.append("before")
with open("ledger/schemas/observations.py", "a") as file:
    file.write("    mood: str = 'calm'")
for path in pathlib.Path("ledger").rglob("*.py"):
    path.touch()
memory.status()
"""
    subprocess.run([sys.executable, "-c", outlives], cwd=tmp_path, check=True)
    query = [sys.executable, "-m", "ledger", "sql", "FROM live.observation_recorded"]
    assert "calm" in subprocess.check_output(query, cwd=tmp_path, text=True)


def test_views_from_another_release_are_rebuilt(ledger, monkeypatch):
    ledger.append("kept")
    ledger.sql("SELECT 1")
    newer = catalog.schema() + "CREATE VIEW added AS FROM observations;"
    monkeypatch.setattr(catalog, "schema", lambda: newer)
    monkeypatch.setattr(catalog, "fingerprint", lambda: "newer")
    assert ledger.sql("SELECT text FROM added") == [{"text": "kept"}]


def test_views_of_a_replaced_log_are_not_served(ledger, tmp_path):
    ledger.append("old")
    ledger.sql("SELECT 1")
    other = Ledger(tmp_path / "other")
    other.append("new")
    shutil.rmtree(ledger.home.log)
    shutil.rmtree(ledger.home.state)
    shutil.copytree(other.home.log, ledger.home.log)
    assert ledger.sql("SELECT text FROM observations") == [{"text": "new"}]


@pytest.mark.parametrize("call", ["rebuild()", "sql('SELECT 1')"])
def test_a_killed_projector_leaves_the_views_usable(ledger, call):
    ledger.append("before")
    ledger.sql("SELECT 1")
    ledger.append("after")
    dies_halfway = f"""
import os, ledger
from ledger.projectors.engine.loader import _Loader
_Loader.finish = lambda self: (self.flush(), os.kill(os.getpid(), 9))
ledger.Ledger().{call}
"""
    assert subprocess.run([sys.executable, "-c", dies_halfway]).returncode == -9
    assert [row["text"] for row in ledger.sql(NOTES)] == ["before", "after"]


def test_catching_up_reads_only_the_new_events(ledger, monkeypatch):
    ledger.append(["old"] * 50)
    ledger.sql("SELECT 1")
    ledger.append("new")
    seen, add = [], loader._Loader.add
    monkeypatch.setattr(loader._Loader, "add", lambda self, b: (seen.extend(b), add(self, b)))
    ledger.sql("SELECT 1")
    assert len(seen) == 1


def test_readers_writers_and_rebuilds_wait_their_turn(ledger):
    def work(number):
        [id] = ledger.append(f"note {number}")
        if number % 4 == 0:
            ledger.rebuild()
        return ledger.sql("SELECT count(*) AS n FROM events WHERE id = $id", id=id)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [[{"n": 1}]] * 8


def test_an_unknown_event_type_is_kept_and_reported(ledger):
    class Invented(Event, frozen=True, tag="future.invented"):
        size: int

    ledger.append([Invented(3), "known"])
    assert ledger.status().unknown_types == {"future.invented": 1}
    assert len(ledger.sql("FROM events")) == 2


def test_every_view_can_be_queried(ledger):
    with ledger.read() as reading:
        views = reading.column(
            "SELECT schema_name || '.' || view_name FROM duckdb_views() WHERE NOT internal"
        )
        assert "main.facts" in views
        for view in views:
            assert reading.execute(f"FROM {view}") == []


def test_reading_an_absent_home_creates_nothing(ledger):
    assert ledger.sql("FROM facts") == []
    assert "Nothing is recorded" in str(ledger.brief())
    assert not ledger.home.root.exists()


def test_times_are_utc_whatever_the_local_zone(ledger, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    ledger.append_lines([b'{"type":"observation.recorded","text":"x","time":"2026-03-01T10:00Z"}'])
    query = "SELECT hour(time) FROM observations"
    output = subprocess.check_output([sys.executable, "-m", "ledger", "sql", query], text=True)
    assert output.split()[-1] == "10"
