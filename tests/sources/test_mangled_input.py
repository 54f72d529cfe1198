import json
import sqlite3
from contextlib import closing, suppress
from itertools import product

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.errors import LedgerError
from tests.sources import examples
from tests.sources.agent_examples import AGENT_EXAMPLES
from tests.sources.editor_examples import DATABASES, EDITOR_EXAMPLES
from tests.sources.reading import Reading, write

EXAMPLES = examples.EXAMPLES | AGENT_EXAMPLES | EDITOR_EXAMPLES
QUICK = settings(max_examples=400)
NAMES = st.sampled_from(sorted(EXAMPLES))
ODD_VALUES = st.sampled_from(
    [
        *(None, True, -1, 2**70, 1e300, "", " ", "\ud83d", "\0", "9" * 30, "{", [], [None], [[]]),
        *({}, {"text": 1}, [{"type": [], "text": {}}], "0001-01-01T00:00:00+23:00"),
    ]
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mangled")


def assert_readable(path):
    """It may be refused, but whatever is read must be a valid event."""
    with suppress(LedgerError):
        for event in Reading(path).events.values():
            assert event.key
            assert msgspec.json.decode(msgspec.json.encode(event), type=type(event)) == event


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@pytest.mark.parametrize("name", sorted(EXAMPLES))
def test_a_bom_crlf_and_blank_lines_change_nothing(tmp_path, name):
    clean = Reading(write(tmp_path / name, EXAMPLES[name]))
    gap = "\r\n" if name.endswith(".md") else "\r\n \r\n"
    saved = Reading(write(tmp_path / name, "\ufeff\r\n" + EXAMPLES[name].replace("\n", gap)))

    def texts(found):
        return {key: getattr(event, "text", None) for key, event in found.events.items()}

    assert clean.events
    assert (texts(saved), saved.problems) == (texts(clean), [])


@pytest.mark.parametrize("name", ["aider.md", "specstory.md"])
def test_a_history_in_markdown_with_no_break_spaces_is_not_taken_for_a_note(tmp_path, name):
    clean = Reading(write(tmp_path / name, EXAMPLES[name]))
    copied = Reading(write(tmp_path / name, EXAMPLES[name].replace(" ", "\N{NO-BREAK SPACE}")))

    assert clean.said
    assert copied.events == clean.events


@QUICK
@given(NAMES.filter(lambda name: not name.endswith(".md")), st.data())
def test_no_field_of_any_value_crashes_a_reader(folder, name, data):
    text = EXAMPLES[name]
    prefix, _, text = text.partition("=") if name.endswith(".js") else ("", "", text)
    records = [json.loads(line) for line in (text.splitlines() if ".jsonl" in name else [text])]
    for _ in range(2):
        container, key = data.draw(st.sampled_from(list(slots(records))))
        if isinstance(container, dict) and data.draw(st.booleans()):
            del container[key]
        else:
            container[key] = json.loads(json.dumps(data.draw(ODD_VALUES)))
    lines = "".join(json.dumps(record) + "\n" for record in records)
    assert_readable(write(folder / name, f"{prefix}={lines}" if prefix else lines))


@QUICK
@given(NAMES, st.floats(0, 1), st.integers(0, 40), st.binary(max_size=8) | st.just(b"[" * 9999))
def test_no_damage_to_the_bytes_crashes_a_reader(folder, name, where, lost_bytes, junk):
    data = EXAMPLES[name].encode()
    at = int(len(data) * where)
    assert_readable(write(folder / name, data[:at] + junk + data[at + lost_bytes :]))


def test_no_damage_to_a_database_crashes_its_reader(tmp_path):
    path = examples.hermes_db(
        tmp_path / "a.db", [("s", None, "cli")], [("s", "user", "hi", 1, 0)] * 300
    )
    data = path.read_bytes()
    for at in range(0, len(data), 499):
        assert_readable(write(path, data[:at] + b"\xff" * 64 + data[at + 64 :]))


@pytest.mark.parametrize("name", DATABASES)
def test_no_cell_of_any_value_crashes_a_reader(tmp_path, name):
    with closing(sqlite3.connect(DATABASES[name](tmp_path / name))) as db:
        cells = db.execute(
            "SELECT t.name, c.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c"
        ).fetchall()
    for (table, column), value in product(cells, (None, -1, 1e300, "", "{", "[1]", b"\xff")):
        path = DATABASES[name](tmp_path / name)
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(f"UPDATE {table} SET {column} = ?", (value,))
        assert_readable(path)
