"""A transcript that is imported as it grows gives what importing all of it at once does."""

import random
import subprocess
from datetime import timedelta

import pytest
from msgspec import json
from msgspec.structs import replace

from ledger import Ledger
from ledger.memory.harvest import call_sequence
from ledger.memory.intake import stored_harvest, units
from ledger.memory.intake.ingest import ingest_unasked
from ledger.memory.lessons import resumption
from ledger.memory.lessons.resumption import Learning, Settled, UnsettledError
from ledger.memory.lessons.sightings import learn
from ledger.projectors.engine.lookups import Lookups
from ledger.schemas.conversations import SessionRecorded, ToolCalled
from ledger.sources.bookmarks import Bookmark
from ledger.sources.inputs import find_inputs
from ledger.sources.records import Conversation, Problem
from ledger.sources.registry import read
from tests.long_session import LongSession

TABLES = ("live.session_recorded", "live.message_recorded", "live.tool_called", "live.tokens_used")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "session.jsonl"


@pytest.fixture
def starts(monkeypatch):
    """The line at which each reading began, and whether each harvest went on from another."""
    seen = {"read": [], "harvest": []}

    def find_clues(conversation, real=units.find_clues):
        seen["read"].append(conversation.first_line)
        return real(conversation)

    def learning(conversation, names, settled):
        seen["harvest"].append(bool(settled.until))
        return Learning(conversation, names, settled)

    monkeypatch.setattr(units, "find_clues", find_clues)
    monkeypatch.setattr(stored_harvest, "Learning", learning)
    return seen


def cuts(content, count, seed):
    """Also in the middle of a line, as while the host is writing it."""
    return [*sorted(random.Random(seed).sample(range(3000, len(content)), count)), len(content)]


def records(path, bookmark=None):
    conversation, *rest = read(replace(next(find_inputs([path])), bookmark=bookmark))
    return conversation, [each for each in rest if isinstance(each, Problem)]


def contents(ledger):
    """Which run stored a thing, and at which attempt, is bound to differ."""
    own = "* EXCLUDE (id, recorded, writer, seq, clock, run, revision)"
    with ledger.read() as reading:
        found = [reading.execute(f"SELECT {own} FROM {table} ORDER BY key") for table in TABLES]
        columns = "key, time, text, weight, evidence, lesson, cues"
        return [*found, reading.execute(f"SELECT {columns} FROM sightings ORDER BY key")]


def edit_rows(ledger):
    tables = ("edits", "edit_actions")
    return [Lookups.open(ledger.home).rows(f"SELECT * FROM {t} ORDER BY number") for t in tables]


def at_once(path, tmp_path):
    other = Ledger(tmp_path / "at-once")
    other.ingest(path)
    return contents(other)


def as_captured(turn):
    """A hook knows a call's id, but no line and no id of a message."""
    key = turn.key if isinstance(turn, ToolCalled) else f"hook:{turn.key}"
    return replace(turn, key=key, line=None, revision=0, time=turn.time + timedelta(seconds=1))


def marks_of(ledger):
    files = (ledger.home.views / "marks").rglob("*")
    return b"".join(file.read_bytes() for file in files if file.is_file())


def grow(ledger, session, path, *kinds):
    for kind in kinds:
        session.exchange(kind)
    path.write_bytes(session.grown(0))
    return ingest_unasked(ledger, path)


@pytest.fixture
def session(ledger, path):
    """One that has been imported twice, and so has its marks."""
    session = LongSession(0, is_tidy=True)
    session.grown(40)
    grow(ledger, session, path)
    grow(ledger, session, path, "chat")
    return session


@pytest.mark.parametrize("seed", range(8))
def test_reading_from_a_bookmark_gives_the_end_of_the_whole(path, seed):
    content, bookmark, resumed = LongSession(seed).grown(80), Bookmark(), 0
    held = {}
    for cut in cuts(content, 40, seed):
        path.write_bytes(content[:cut])
        (whole, problems), (end, own_problems) = records(path), records(path, bookmark)
        held |= {event.key: event for event in (*end.turns, *end.usage)}
        assert (end.session, own_problems) == (whole.session, problems)
        assert held == {event.key: event for event in (*whole.turns, *whole.usage)}
        bookmark = json.decode(json.encode(end.bookmark), type=Bookmark)
        resumed += bool(end.first_line)
    assert resumed > 20


@pytest.mark.parametrize("seed", range(8))
def test_learning_from_the_end_finds_what_learning_from_all_does(tmp_path, path, monkeypatch, seed):
    monkeypatch.setattr(call_sequence, "DOUBT_WINDOW_CALLS", 30)
    monkeypatch.setattr(resumption, "REACH_CALLS", call_sequence.REACH_CALLS - 370)
    for name in ("shop", "blog"):
        subprocess.run(["git", "init", "-q", tmp_path / name], check=True)
    content = LongSession(seed, tmp_path / "shop", elsewhere=tmp_path / "blog").grown(150)
    settled, fixed, held, resumed = Settled(), [], {}, 0
    for cut in cuts(content, 30, seed):
        path.write_bytes(content[:cut])
        whole, _ = records(path)
        whole.session = replace(whole.session, repo="shop")
        if whole.turns[: len(fixed)] != fixed:
            settled, held = Settled(), {}
        until = settled.until or whole.turns[0].time
        end = [turn for turn in whole.turns if turn.time >= until or turn.key in settled.kept]
        try:
            learning = Learning(Conversation(whole.session, end), {}, settled)
            resumed += len(end) < len(whole.turns)
        except UnsettledError:
            learning, held = Learning(whole, {}, Settled()), {}
        held = held if settled.until else {}
        held |= {sighting.key: sighting for sighting in learning.sightings}
        assert held == {sighting.key: sighting for sighting in learn(whole)}
        until = max(until, whole.turns[-5:][0].time)
        fixed = [turn for turn in whole.turns if turn.time < until]
        settled = json.decode(json.encode(learning.settle(until) or Settled()), type=Settled)
    assert resumed > 10


@pytest.mark.parametrize("seed", range(2))
def test_importing_in_pieces_equals_importing_at_once(ledger, tmp_path, path, starts, seed):
    content = LongSession(seed).grown(70)
    for cut in cuts(content, 10, seed):
        path.write_bytes(content[:cut])
        ingest_unasked(ledger, path)
    assert any(starts["read"]) and any(starts["harvest"])
    assert contents(ledger) == at_once(path, tmp_path)
    assert Lookups.open(ledger.home).rows("SELECT 1 FROM edit_marks")
    followed = edit_rows(ledger)
    ledger.refresh(afresh=True)
    assert followed[0] and followed == edit_rows(ledger)


def test_what_hooks_captured_first_changes_nothing(ledger, tmp_path, session, path, starts):
    for kinds in (["objection"], ["work"] * 8, ["lesson", "mistake"]):
        known = len(records(path)[0].turns)
        for kind in kinds:
            session.exchange(kind)
        path.write_bytes(session.grown(0))
        ledger.log.append([as_captured(turn) for turn in records(path)[0].turns[known:]])
        ingest_unasked(ledger, path)
    assert all(starts["read"]) and starts["harvest"] == [True] * 3
    [head, said, *rest], whole = contents(ledger), at_once(path, tmp_path)
    assert [head, [row for row in said if not row[0].startswith("hook:")], *rest] == whole


def test_a_subagent_that_works_on_past_a_mark_is_indexed_whole(ledger, session, path):
    def subagent_edits(time):
        change = json.encode({"file_path": "a.py", "new_string": f"x = '{time}'"}).decode()
        ledger.log.append([ToolCalled("sub", "Edit", "edit", "ok", "a.py", change, time=time)])

    ledger.log.append([SessionRecorded("sub", "claude-code", parent=session.session)])
    for _ in range(2):
        subagent_edits(session.time)
        grow(ledger, session, path, *["work"] * 4)
    followed = edit_rows(ledger)
    ledger.refresh(afresh=True)
    assert sum("a.py" in row for row in followed[0]) == 2 and followed == edit_rows(ledger)


def test_a_file_that_was_rewritten_is_read_whole(ledger, tmp_path, session, path, starts):
    grow(ledger, session, path, "lesson")
    assert starts["read"][0] and starts["harvest"] == [True]
    session.lines[:] = [line.replace(b"hangs", b"stops") for line in session.lines]
    assert grow(ledger, session, path, "chat").corrected
    assert contents(ledger) == at_once(path, tmp_path)


def test_what_was_rolled_back_stays_out_until_a_person_imports(ledger, tmp_path, session, path):
    ledger.mark("before")
    grow(ledger, session, path, "lesson", "work", "work")
    ledger.rollback("before")
    for _ in range(2):
        grow(ledger, session, path, "work")
    assert session.lessons[-1] not in str(contents(ledger))
    session.exchange("chat")
    path.write_bytes(session.grown(0))
    ledger.ingest(path)
    assert contents(ledger) == at_once(path, tmp_path)


def test_erased_words_leave_the_marks_and_do_not_return(ledger, session, path):
    def is_in_home():
        files = (file for file in ledger.home.root.rglob("*") if file.is_file())
        return [file.parts[-3] for file in files if table in file.read_bytes()]

    grow(ledger, session, path, "lesson")
    table = session.lessons[-1].split("`")[1].encode()
    assert "marks" in is_in_home()
    [said] = ledger.sql(f"SELECT id FROM messages WHERE contains(text, '{table.decode()}')")
    ledger.erase(said["id"])
    for _ in range(2):
        grow(ledger, session, path, "chat")
        assert not is_in_home()


def test_no_bookmark_brings_back_an_erased_title(ledger, session, path):
    session.lines.append(json.encode({"type": "ai-title", "aiTitle": "Acme merger"}) + b"\n")
    grow(ledger, session, path, "chat", "chat")
    assert b"Acme" in marks_of(ledger)
    ledger.erase(ledger.sql("SELECT event FROM session_heads")[0]["event"])
    grow(ledger, session, path, "chat", "chat")
    assert b"Acme" not in marks_of(ledger)


def test_no_bookmark_keeps_a_secret(ledger, session, path):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "k1L2m3N4o5P6q7R8"
    session.lines.append(json.encode({"type": "ai-title", "aiTitle": f"Rotate {secret}"}) + b"\n")
    grow(ledger, session, path, "chat", "chat")
    assert marks_of(ledger) and secret.encode() not in marks_of(ledger)
