import json
import os
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest

from ledger.errors import ConflictError
from ledger.schemas.conversations import MessageRecorded, SessionRecorded, TokensUsed, ToolCalled
from ledger.schemas.observations import ObservationRecorded
from ledger.sharing.storage import FolderStorage, RemoteError
from tests.log.chains import contents
from tests.sharing.sync.machines import say

SPARK = os.environ.get("LEDGER_TEST_SPARK")
HERE = Path(__file__).parent


def column(export, table, name):
    query = f"SELECT {name} FROM '{export}/{table}/*/*.parquet' ORDER BY ALL"
    with duckdb.connect() as connection:
        return [row[0] for row in connection.execute(query).fetchall()]


def on_day(day, text):
    return ObservationRecorded(text, time=datetime(2026, 3, day, tzinfo=UTC))


def test_only_changed_partitions_are_written_and_reverts_and_erasures_carry_over(
    ledger, machines, tmp_path, monkeypatch
):
    export = tmp_path / "it's here"
    readable = str(export).replace("'", "''")
    _, wrong, secret = ledger.log.append(
        [on_day(1, "kept"), on_day(2, "wrong"), on_day(3, "canary")]
    )
    assert ledger.export_parquet(export, dry_run=True).written and not export.exists()
    ledger.export_parquet(export)
    assert "canary" in str(column(readable, "events", "body")) and not column(
        readable, "posts", "id"
    )
    untouched = export / "observations/day=2026-03-01/data.parquet"
    inode = untouched.stat().st_ino
    assert ledger.export_parquet(export).written == 0

    ledger.revert(wrong)
    ledger.erase(secret)
    with monkeypatch.context() as patch, pytest.raises(RemoteError):
        patch.setattr(
            FolderStorage, "remove", lambda *_: (_ for _ in ()).throw(RemoteError("Offline."))
        )
        ledger.export_parquet(export)
    assert ledger.export_parquet(export).removed == 2
    assert column(readable, "observations", "text") == ["kept"] and untouched.stat().st_ino == inode
    assert column(readable, "events", "id") == sorted(r["id"] for r in ledger.sql("FROM events"))
    assert not re.search("canary|wrong", str(column(readable, "events", "body")))

    other, before = machines[0], contents(export)
    say(other, "knows less")
    with pytest.raises(ConflictError, match="Sync first"):
        other.export_parquet(export)
    assert contents(export) == before


def a_day_of_work(number):
    session, time = f"s{number}", datetime(2026, 2 + number % 2, 1 + number, 23, 30, tzinfo=UTC)
    yield SessionRecorded(session=session, source=["codex", "cursor"][number % 2], time=time)
    yield MessageRecorded(session=session, role="user", text=f"Tâche {number}", time=time)
    yield TokensUsed(
        session=session, model=f"m{number % 3}", output_tokens=2**40 + number, time=time
    )
    for call in range(number):
        outcome = "failed" if call % 3 == 0 else "ok"
        yield ToolCalled(
            session=session, tool=f"t{call % 2}", action="other", outcome=outcome, time=time
        )


@pytest.mark.skipif(not SPARK, reason="LEDGER_TEST_SPARK is not set")
def test_the_manual_s_fleet_queries_give_the_same_answers_on_spark(ledger, tmp_path):
    manual = (HERE.parents[2] / "docs" / "sync.md").read_text()
    queries = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    ids = [ledger.log.append(list(a_day_of_work(number))) for number in range(6)]
    ledger.remember("Releases are cut on Fridays.")
    ledger.export_parquet(tmp_path / "export")
    ledger.revert(ids[4][-1])
    ledger.export_parquet(tmp_path / "export")
    environment = {
        "PATH": f"{SPARK}/bin:{os.environ['PATH']}",
        "JAVA_HOME": f"{SPARK}/lib/jvm",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "HOME": str(tmp_path),
    }
    command = [f"{SPARK}/bin/python", HERE / "on_spark.py", tmp_path / "export", tmp_path / "out"]
    subprocess.run(
        command, input=json.dumps(queries), text=True, env=environment, check=True, timeout=600
    )
    expected = json.loads(json.dumps([ledger.sql(query) for query in queries], default=str))
    assert len(expected) >= 4 and all(expected)
    assert json.loads((tmp_path / "out").read_text()) == expected


def test_the_first_export_to_a_place_says_that_it_is_plain_before_it_writes(ledger, cli, tmp_path):
    export = tmp_path / "tables"
    say(ledger, "one")

    def decline(address):
        raise KeyboardInterrupt(address)

    with pytest.raises(KeyboardInterrupt, match="tables"):
        ledger.export_parquet(export, confirm=decline)
    assert not export.exists()
    assert "not encrypted" in cli("export", "parquet", export).err
    say(ledger, "two")
    assert not cli("export", "parquet", export).err
