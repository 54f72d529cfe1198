import json
import os
import re
import subprocess
import sys

import pytest

from ledger.errors import InvalidInputError
from ledger.projectors.engine import catalog
from ledger.schemas.decisions import ItemDecided
from ledger.schemas.documents import DocumentRecorded
from ledger.schemas.observations import ObservationRecorded
from ledger.schemas.posts import PostRecorded
from ledger.schemas.staleness import FreshnessChecked, wording_of
from tests.stable import stable
from tests.transcripts import Transcript


@pytest.fixture
def history(ledger, tmp_path):
    talk = Transcript("aaaa1111").user("Why is the cache cold?").run("make cache", "ok")
    talk.run("make warm", "cache: no such target", failed=True)
    ledger.ingest(talk.save(tmp_path), repo="shop")
    ledger.remember("The cache lives in Redis.")
    ledger.log.append(
        [
            ObservationRecorded("Cache hit rate fell.", repo="blog", agent="codex"),
            PostRecorded("x", "17", "tweet", "Naming things, and the cache."),
            DocumentRecorded("d", "/notes/ops.md", "Flush the cache weekly.", title="Ops"),
        ]
    )


def test_filters_choose_among_every_kind_of_text(ledger, history):
    def kinds(**filters):
        return " ".join(sorted(hit.kind for hit in ledger.search("cache", **filters)))

    assert kinds() == "error fact message note observation post tool_call"
    assert kinds(repo="shop") == "error fact message tool_call"
    assert kinds(agent="codex") == "observation"
    assert kinds(source="X") == "post"
    assert kinds(kind="tool-calls") == "error tool_call"
    assert kinds(kind="knowledge, note") == "fact note"
    assert kinds(until="2026-03-02") == "error message tool_call"
    assert kinds(since="2026-03-03") == "fact observation"
    with pytest.raises(InvalidInputError, match="no kind or layer 'mesage'"):
        kinds(kind="mesage")


def test_a_filter_takes_any_name_whole(ledger, found):
    agents = ("night shift", "night", "x\nagent:night")
    ledger.log.append([ObservationRecorded(f"By {name}", agent=name) for name in agents])
    for name in agents:
        assert found("by", agent=name) == [f"By {name}"]
    assert found("by", agent="not UTF-8: \udcff") == []


def test_hits_read_well_and_their_ids_open(ledger, history, cli, snapshot):
    printed = re.sub(r":\d+", ":N", stable(cli("search", "cache").out, ledger))
    assert "\n\n".join(sorted(printed.strip().split("\n\n"))) == snapshot
    for hit in json.loads(cli("search", "the", "cache", "--json").out):
        assert {"id", "kind", "text", "time", "source_id"} <= hit.keys()
        assert ledger.show(hit["id"]).id == hit["id"]
    assert "Nothing matches" in cli("search", "zebra").err
    assert json.loads(cli("search", "zebra", "--json").out) == []


def test_a_superseded_fact_follows_its_latest_successor(ledger, found):
    texts = ["We deploy with Heroku.", "Releases go out through Fly.", "Shipping is by Nomad."]
    old, newer, newest = map(ledger.remember, texts)
    ledger.log.append(
        [
            ItemDecided(old, "fact", "superseded", texts[0], successor=newer),
            ItemDecided(newer, "fact", "superseded", texts[1], successor=newest),
        ]
    )
    hits = [(hit.id, hit.status, hit.supersedes) for hit in ledger.search("heroku")]
    assert hits == [(newest, "active", old), (old, "superseded", None)]
    assert found("heroku", limit=1) == [texts[2]]


def test_a_stale_fact_says_so_and_a_rejected_one_is_not_offered(ledger, found):
    text = "Start it with `serve.py`."
    id = ledger.remember(text)
    ledger.log.append([FreshnessChecked(id, "fact", wording_of(text), "stale")])
    assert ledger.search("serve")[0].changed.startswith("stale")
    ledger.log.append([ItemDecided(id, "fact", "rejected", text)])
    assert found("serve") == []


def test_a_view_in_the_searchable_schema_is_searched(ledger, monkeypatch):
    view = """CREATE VIEW searchable.shouts AS
              SELECT id, 'shout' AS kind, upper(text) AS text FROM observations;"""
    scripts = catalog._projector_scripts()
    monkeypatch.setattr(catalog, "_projector_scripts", lambda: [*scripts, view])
    monkeypatch.setattr(catalog, "schema", catalog.schema.__wrapped__)
    ledger.append("Mind the gap.")
    for kind in ("shout", "derived"):
        assert [hit.text for hit in ledger.search("gap", kind=kind)] == ["MIND THE GAP."]


def test_a_read_says_what_became_of_its_file(ledger, tmp_path):
    names = ("edited", "touched", "deleted", "unchanged")
    talk = Transcript("aaaa1111", cwd=str(tmp_path))
    for name in names:
        talk.call("Read", file_path=f"{tmp_path}/{name}.py").result("pass")
    (tmp_path / "touched.py").touch()
    (tmp_path / "unchanged.py").touch()
    os.utime(tmp_path / "unchanged.py", (0, 0))
    ledger.ingest(talk.edit("edited.py").save(tmp_path / "history"))
    assert [ledger.search(f'"{name}.py pass"')[0].changed for name in names] == [
        "the file was edited later",
        "the file has changed on disk since",
        "the file is gone",
        None,
    ]


def test_repeats_of_one_command_come_after_other_hits(ledger, tmp_path, found):
    talk = Transcript("aaaa1111").run("make lint fix all of the files")
    ledger.ingest(talk.run("make lint").run("make lint").save(tmp_path))
    assert len(set(found("lint", limit=2))) == 2


def test_colour_is_for_terminals_and_stored_text_stays_inert(ledger, cli, monkeypatch):
    ledger.append("A heron \u202e\x9b2J.")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b" not in cli("search", "heron").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    coloured = cli("search", "heron").out
    assert "\x1b[1;31mheron\x1b[0m" in coloured
    assert not {"\u202e", "\x9b"} & set(coloured)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in cli("search", "heron").out


def test_a_current_search_loads_neither_duckdb_nor_typer(ledger):
    ledger.remember("The heron waits.", repo="shop")
    ledger.refresh()
    command = "-X importtime -m ledger search heron --repo shop --since 2020-01-01 --limit 3"
    done = subprocess.run([sys.executable, *command.split()], capture_output=True, text=True)
    assert "The heron waits." in done.stdout
    assert "duckdb" not in done.stderr
    assert "typer" not in done.stderr
