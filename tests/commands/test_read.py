import json
import re

import pytest

from ledger.memory.intake.example import EXAMPLE_HISTORY
from tests.stable import stable

READS = [
    ("project", "bootstrap"),
    ("project", "facts"),
    ("project", "sessions"),
    ("log",),
    ("show", ":1"),
    ("why", ":1"),
    ("status",),
    ("sql", "FROM events"),
]


def test_what_people_read_about_the_example(ledger, cli, snapshot):
    ledger.ingest(EXAMPLE_HISTORY)
    [fact] = ledger.sql("SELECT id FROM facts WHERE text LIKE 'There is no%'")
    commands = [
        ("project", "facts", "--repo", "shop"),
        ("project", "sessions"),
        ("why", fact["id"][:8]),
        ("show", "e2a6f918"),
        ("show", ":4", "--context", "1"),
        ("log", "--type", "message", "--limit", "3"),
    ]
    transcript = "\n".join(f"$ ledger {' '.join(words)}\n{cli(*words).out}" for words in commands)
    assert stable(transcript, ledger, EXAMPLE_HISTORY) == snapshot


@pytest.mark.parametrize("words", READS, ids=" ".join)
def test_every_read_takes_json_and_at(ledger, cli, words):
    ledger.remember("Known early.")
    ledger.mark("early")
    ledger.remember("Learned afterwards.")
    output = cli(*words, "--json", "--at", "early").out
    assert json.loads(output) is not None
    assert "afterwards" not in output


def test_stored_text_cannot_drive_the_terminal(cli):
    id = cli("append", "red\x1b[31m \x9b2J \x1b]0;title\x07 \u202edesrever").out.strip()
    for words in (("show", id), ("log",), ("sql", "FROM observations")):
        assert not set(cli(*words).out) & set("\x1b\x9b\x07\u202e")
    stored = json.loads(cli("sql", "SELECT text FROM observations", "--json").out)
    assert "\x9b2J" in stored[0]["text"]


def test_an_unknown_id_view_or_repo_says_what_to_try(cli, ledger):
    ledger.remember("Something.", repo="shop")
    assert "ledger log" in cli("show", "ffffffff", status=1).err
    assert "bootstrap" in cli("project", "nonsense", status=1).err
    assert "shop" in cli("project", "bootstrap", "--repo", "shoe", status=1).err
    assert "draft" in cli("project", "facts", "--status", "drat", status=1).err


def test_status_lists_the_layers_of_the_pipeline(ledger, cli):
    ledger.ingest(EXAMPLE_HISTORY)
    assert "LAYER" not in cli("status").out
    cli("derive", "episodes")
    assert re.search(r"^episodes +3 +extracted +\d{4}-", cli("status").out, re.MULTILINE)


@pytest.mark.parametrize(
    ("words", "refused"),
    [
        ("project facts active", "name"),
        ("project sessions --status done", "--status"),
        ("diff skills --from now --since 2026-01-01", "--since"),
    ],
)
def test_a_filter_that_a_view_would_ignore_is_refused(cli, words, refused):
    assert f"This view takes no {refused}." in cli(*words.split(), status=1).err


def test_a_dash_appends_what_is_piped_in(cli, ledger):
    cli("append", "-", stdin='{"type": "observation.recorded", "text": "Piped."}')
    assert ledger.sql("SELECT text FROM observations") == [{"text": "Piped."}]


def test_a_home_that_is_a_file_is_named(cli, isolated):
    (isolated / "memory").touch()
    assert "memory is a file" in cli("status", status=1).err


def test_show_tables_names_each_view_once(ledger):
    ledger.remember("The queue is drained at midnight.")
    assert [row["name"] for row in ledger.sql("show tables;")].count("facts") == 1
