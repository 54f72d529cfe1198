import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

import pytest

from ledger import Ledger
from ledger.projectors.search import SNAPSHOT, words
from ledger.schemas.conversations import MessageRecorded, SessionRecorded
from ledger.schemas.documents import DocumentRecorded
from ledger.store import Store
from tests.transcripts import Transcript


def overwrite(path, data):
    """In place: truncating a file that a thread of the index has mapped would kill the process."""
    with path.open("r+b") as file:
        file.write(data)


@pytest.fixture
def indexed(monkeypatch):
    """The texts that are given to the index from now on."""
    texts = []
    monkeypatch.setattr(words, "spellings", texts.append)
    return texts


def test_only_what_changed_is_indexed_again(ledger, tmp_path, indexed):
    talk = Transcript("aaaa1111").user("Fix the login.").assistant("Done.")
    ledger.ingest(talk.save(tmp_path))
    ledger.remember("Logins need a cookie.")
    ledger.refresh()
    indexed.clear()
    ledger.mark("before")
    ledger.refresh()
    assert indexed == []
    ledger.ingest(talk.user("And the logout.").save(tmp_path))
    assert indexed == []
    ledger.search("logout")
    assert indexed == ["And the logout."]


def test_an_import_indexes_once_many_events_wait(ledger, tmp_path, indexed, monkeypatch):
    talk = Transcript("aaaa1111").user("Fix the login.")
    ledger.ingest(talk.save(tmp_path))
    indexed.clear()
    monkeypatch.setattr("ledger.memory.intake.ingest.FEW_EVENTS", 7)
    ledger.ingest(talk.user("And the logout.").save(tmp_path))
    assert indexed == []
    ledger.ingest(talk.user("And the signup.").save(tmp_path))
    assert sorted(indexed) == ["And the logout.", "And the signup."]


def test_reverted_events_vanish_return_and_are_found_in_the_past(ledger, found):
    ledger.append("The heron waits.")
    ledger.mark("one")
    [second] = ledger.append("The heron flies.")
    ledger.mark("two")
    then = ledger.search("heron")
    ledger.revert(second)
    assert found("heron") == found("heron", at="one") == ["The heron waits."]
    assert ledger.search("heron", at="two") == then
    ledger.rollback("two")
    assert ledger.search("heron") == then


def test_the_past_is_searched_as_a_ledger_that_stopped_there_would_be(ledger, indexed):
    def said(session, text, line, **more):
        return MessageRecorded(session, "user", text, line, key=f"{session}{line}", **more)

    def hits(**options):
        return sorted(ledger.search("Where is the heron nest?", **options), key=lambda hit: hit.id)

    steps = [
        [said("a", "Where is the heron?", 1), said("a", "By the weir.", 3)],
        [said("a", "Which heron?", 2), said("b", "A heron nest.", 1)],
        [SessionRecorded("a", "chat", repo="pond"), said("b", "No nest.", 1, revision=1)],
        [said("c", "The last heron.", 1)],
    ]
    seen = [({}, [])]
    for events in steps:
        ledger.log.append(events)
        seen.append((ledger.log.frontier(), hits()))
    ledger.remember("The heron nests in May.")
    ledger.refresh()
    for frontier, then in seen:
        indexed.clear()
        assert hits(at=frontier) == then
    assert not [text for text in indexed if text.endswith(".")], "nothing is indexed again"


def test_a_point_is_looked_up_again_only_if_it_can_have_moved(ledger, found, monkeypatch):
    ledger.append("The heron waits.")
    ledger.mark("here")
    assert len(found("heron", at="here")) == 1
    ledger.append("The heron flies.")
    frontier = ledger.log.frontier()
    ledger.mark("here", move=True)
    readings, read = [], Store.read
    monkeypatch.setattr(Store, "read", lambda store, at: readings.append(at) or read(store, at))
    for point in ("here", "here", frontier, "now", "now"):
        assert len(found("heron", at=point)) == 2
    assert readings == ["here", "now", "now"]


def test_a_revision_hides_its_twin_in_another_conversation(ledger, found):
    ledger.log.append([MessageRecorded("one", "user", "heron draft", key="k")])
    assert found("heron") == ["heron draft"]
    ledger.mark("draft")
    ledger.log.append([MessageRecorded("two", "user", "heron final", key="k", revision=1)])
    assert found("heron") == ["heron final"]
    ledger.rollback("draft")
    assert found("heron") == ["heron draft"]


def test_a_note_that_got_shorter_loses_its_end(ledger, found):
    def part(number, text, version):
        return DocumentRecorded("d", "/n.md", text, part=number, key=f"d{number}", revision=version)

    ledger.log.append([part(0, "heron start", 1), part(1, "heron end", 1)])
    assert len(found("heron")) == 2
    ledger.log.append([part(0, "heron only", 2)])
    assert found("heron") == ["heron only"]


def test_erased_text_is_in_no_index_present_or_past(ledger, found):
    [secret] = ledger.append("The zanzibar plan.")
    ledger.mark("then")
    assert found("zanzibar") == found("zanzibar", at="then") != []
    ledger.erase(secret)
    assert found("zanzibar") == found("zanzibar", at="then") == []
    files = (path for path in ledger.home.root.rglob("*") if path.is_file())
    assert not [path for path in files if b"zanzibar" in path.read_bytes()]


@pytest.mark.parametrize("behind", [False, True])
def test_a_damaged_index_is_built_again(ledger, found, behind):
    ledger.append("The heron waits.")
    folder = SNAPSHOT.folder(ledger.home)
    for pattern in ("meta.json", "../search.json", "*.store", "*.term"):
        assert found("heron") == ["The heron waits."]
        for path in folder.glob(pattern):
            overwrite(path, b"\xff" * path.stat().st_size)
        if behind:
            ledger.append("Something else.")
    assert found("heron") == ["The heron waits."]
    shutil.rmtree(folder)
    assert found("heron") == ["The heron waits."]


def test_damage_at_the_head_does_not_spoil_a_search_of_the_past(ledger, found):
    ledger.append("The heron waits.")
    ledger.mark("then")
    ledger.refresh()
    for path in SNAPSHOT.folder(ledger.home).glob("*.store"):
        overwrite(path, b"\xff" * 20)
    assert found("heron", at="then") == ["The heron waits."]


def test_an_index_of_another_log_is_not_used(ledger, found, tmp_path):
    ledger.append("The first heron.")
    shutil.copytree(ledger.home.root, tmp_path / "backup")
    ledger.append("The lost heron.")
    assert len(found("heron")) == 2
    for folder in ("log", "state"):
        shutil.rmtree(ledger.home.root / folder)
        shutil.copytree(tmp_path / "backup" / folder, ledger.home.root / folder)
    ledger.append("The new heron.")
    assert sorted(found("heron")) == ["The first heron.", "The new heron."]


@pytest.mark.parametrize("step", ["documents.document", "Home.publish"])
def test_an_update_that_is_killed_loses_and_repeats_nothing(ledger, found, step):
    ledger.append("The first heron.")
    ledger.refresh()
    ledger.append("The second heron.")
    script = f"""
import os
from ledger import Ledger
from ledger.home import Home
from ledger.projectors.search import documents
{step} = lambda *_: os.kill(os.getpid(), 9)
Ledger().search("heron")
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert sorted(found("heron")) == ["The first heron.", "The second heron."]


def test_searchers_and_writers_share_the_index():
    def write_and_find(number):
        Ledger().append(f"heron{number}")
        return [hit.text for hit in Ledger().search(f"heron{number}")]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(write_and_find, range(6))) == [[f"heron{n}"] for n in range(6)]


def test_searching_an_absent_home_does_not_create_it(ledger, found):
    assert found("heron") == []
    assert not ledger.home.root.exists()


def test_a_read_only_home_can_be_searched():
    script = """
import os, tempfile, pathlib, ledger
home = pathlib.Path(os.environ["LEDGER_HOME"])
memory = ledger.Ledger()
memory.append("The heron stands still.")
assert memory.search("heron")
for path in (home, *home.rglob("*")):
    path.chmod(0o555)
if os.getuid() == 0:
    os.setuid(65534)
assert [hit.text for hit in memory.search("heron")] == ["The heron stands still."]
"""
    with TemporaryDirectory() as home:  # Unlike tmp_path, another user can be let in.
        done = subprocess.run(
            [sys.executable, "-c", script], env=os.environ | {"LEDGER_HOME": home}
        )
    assert done.returncode == 0


def test_a_large_first_import_leaves_the_index_to_a_search(ledger, chat, found, monkeypatch):
    monkeypatch.setattr("ledger.memory.intake.ingest.INDEXED_LATER_FROM_BYTES", 0)
    chat("Ann: Where does the heron wait?", "Bob: By the weir.")
    assert not SNAPSHOT.folder(ledger.home).exists()
    assert found("heron")[0] == "Where does the heron wait?"
