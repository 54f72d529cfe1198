"""What moves between logs, and what is waited for or refused."""

import shutil
import time
from contextlib import nullcontext

import pytest

from ledger.errors import InvalidInputError
from ledger.log import identity, reader, segments
from ledger.log.erasure import blank, without_bodies
from ledger.log.format import Link
from ledger.schemas.base import Evidence
from ledger.schemas.facts import FactStated
from ledger.schemas.history import EventsErased, Span
from ledger.sharing.storage import FolderStorage, RemoteError
from ledger.sharing.sync import chunks as chunk_files
from ledger.sharing.sync import fetch, push
from tests.log.chains import contents, files, texts
from tests.log.faults import QuickDisk
from tests.sharing.sync.machines import (
    chunks,
    holds,
    lines,
    machine,
    plant,
    say,
    stay_plain,
    writer_of,
)

pytestmark = pytest.mark.usefixtures("logs_only")


@pytest.fixture(autouse=True, params=["sealed", "plain"])
def is_plain(request):
    with stay_plain() if request.param == "plain" else nullcontext():
        yield request.param == "plain"


def erase(ledger, id):
    writer, seq = id.split(":")
    spans = (Span(writer, int(seq), int(seq)),)
    ledger.log.append([EventsErased(spans)])
    blank(ledger.log, spans)


def clone(original, twin):
    """As a disk image does: the same log, and the same belief about whose it is."""
    say(twin, "makes the home")
    shutil.rmtree(twin.home.log)
    shutil.rmtree(twin.home.state / "heads")
    shutil.copytree(original.home.log, twin.home.log)
    shutil.copytree(original.home.state / "heads", twin.home.state / "heads")
    [name] = twin.home.state.glob("writer-*")
    name.write_text(identity.own_writer(original.home))


def test_only_new_events_move_and_an_idle_sync_reads_no_segment(machines, remote, monkeypatch):
    a, b, _ = machines
    writer = writer_of(say(a, "one", "two"))
    assert a.sync(remote).pushed == b.sync(remote).pulled == {writer: 2}
    say(a, "three")
    assert a.sync(remote).pushed == b.sync(remote).pulled == {writer: 1}
    assert [path.read_bytes() for path in files(a.log)] == [p.read_bytes() for p in files(b.log)]
    before = contents(remote)
    for owner, name in (FolderStorage, "read"), (reader, "batches"), (segments, "read_back_to"):
        monkeypatch.setattr(owner, name, None)
    for idle in a.sync(remote), b.sync(remote):
        assert not (idle.pulled or idle.pushed)
    assert contents(remote) == before


def test_a_dry_run_counts_and_changes_nothing(machines, remote):
    a, b, c = machines
    theirs, ours = writer_of(say(a, "one")), writer_of(say(b, "two", "three"))
    a.sync(remote)
    before = contents(remote), contents(b.home.log)
    report = b.sync(remote, dry_run=True)
    assert (report.pulled, report.pushed) == ({theirs: 1}, {ours: 2})
    assert (contents(remote), contents(b.home.log)) == before
    assert c.sync(remote, dry_run=True).pulled and not c.home.root.exists()


def test_a_machine_relays_chains_between_remotes(machines, tmp_path):
    a, b, c = machines
    say(a, "from afar")
    a.sync(tmp_path / "one")
    b.sync(tmp_path / "one")
    b.sync(tmp_path / "two")
    c.sync(tmp_path / "two")
    assert texts(c.log) == ["from afar"]


def test_chunks_too_many_for_memory_are_read_again(machines, remote, monkeypatch):
    monkeypatch.setattr(fetch, "KEPT_IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(chunk_files, "FULL_BYTES", 1)
    monkeypatch.setattr(segments, "ROTATE_AT_BYTES", 900)
    a, b, _ = machines
    for text in "abcde":
        say(a, text)
    a.sync(remote)
    b.sync(remote)
    assert len(chunks(remote)) == 5 and texts(b.log) == list("abcde") and b.verify().whole


def test_small_chunks_are_merged_and_a_peer_goes_on_from_the_middle(machines, remote):
    a, b, _ = machines
    for number in range(push.MERGE_AT_CHUNKS):
        say(a, f"note {number}")
        a.sync(remote)
        if number == 3:
            b.sync(remote)
    assert len(chunks(remote)) == 1
    assert sum(b.sync(remote).pulled.values()) == push.MERGE_AT_CHUNKS - 4
    assert lines(b) == lines(a)


def test_a_file_cut_at_any_point_is_waited_for(machines, remote, is_plain):
    a, b, _ = machines
    writer = writer_of(say(a, "one", "two"))
    a.sync(remote)
    [path] = chunks(remote)
    whole = path.read_bytes()
    line_ends = [at + 1 for at, byte in enumerate(whole[:-1]) if byte == 10]
    for size in [*range(0, len(whole), 37), *line_ends, len(whole) - 1]:
        for rest in b"", b"\0" * (len(whole) - size):
            if 0 < len(rest) < 16 and not is_plain:
                continue  # So few zeros cannot be told from an alteration.
            path.write_bytes(whole[:size] + rest)
            report = b.sync(remote)
            assert [c.writer for c in report.waiting] == [writer]
            assert not (report.refused or report.pulled)
    path.write_bytes(whole)
    assert b.sync(remote).pulled == {writer: 2}


@pytest.mark.parametrize("new", [b"xyz", b"x", b"much longer"])
def test_an_altered_chain_is_refused_by_name_and_others_still_sync(machines, remote, new, is_plain):
    a, b, c = machines
    writer = writer_of(say(a, "one"))
    a.sync(remote)
    say(b, "two")
    b.sync(remote)
    [path] = chunks(remote, writer)
    data = path.read_bytes()
    path.write_bytes(data.replace(b'"one"', b'"%b"' % new) if is_plain else new + data)
    [refusal] = c.sync(remote).refused
    assert refusal.writer == writer and (f"{writer}:1" if is_plain else path.name) in refusal.reason
    assert texts(c.log) == ["two"]
    assert "altered" in a.sync(remote).warnings[-1].reason
    assert not c.sync(remote).refused and texts(c.log) == ["one", "two"]


def test_a_blank_body_is_held_back_until_its_erasure_arrives(machines, remote):
    a, b, _ = machines
    ids = say(a, "first") + say(a, "second")
    writer = writer_of(ids)
    a.sync(remote)
    [path] = chunks(remote)
    blanked = without_bodies(files(a.log)[0].read_bytes(), writer, [2])
    end = Link(2, lines(a)[ids[1]].hash)
    path.unlink()
    plant(remote, writer, 1, end, chunk_files.Content({writer: 2}, blanked))
    assert "no erasure names it" in b.sync(remote).refused[0].reason
    assert texts(b.log) == ["first"] and b.verify().whole
    erase(a, ids[1])
    a.sync(remote)
    assert not b.sync(remote).refused and lines(b) == lines(a)


def test_a_cloned_writer_is_refused_and_overwrites_nothing(machines, remote):
    a, twin, c = machines
    writer = writer_of(say(a, "common"))
    clone(a, twin)
    say(a, "left")
    say(twin, "right", "again")
    say(c, "bystander")
    a.sync(remote)
    c.sync(remote)
    report = twin.sync(remote)
    assert [(r.writer, "forked" in r.reason) for r in report.refused] == [(writer, True)]
    assert "bystander" in texts(twin.log) and "left" not in texts(twin.log)
    assert not holds(remote, "right")


@pytest.mark.parametrize("more", [(), ("again",)])
def test_of_a_fork_in_the_remote_only_the_common_part_is_taken(machines, remote, tmp_path, more):
    a, twin, c = machines
    writer = writer_of(say(a, "common"))
    a.sync(remote)
    shutil.copytree(remote, tmp_path / "replica")
    clone(a, twin)
    say(a, "left")
    say(twin, "right", *more)
    a.sync(remote)
    twin.sync(tmp_path / "replica")
    shutil.copytree(tmp_path / "replica", remote, dirs_exist_ok=True)
    for _ in range(2):
        assert [refusal.writer for refusal in c.sync(remote).refused] == [writer]
        assert texts(c.log) == ["common"]


def test_a_clone_that_has_not_written_yet_takes_a_new_name(machines, remote):
    a, twin, _ = machines
    writer = writer_of(say(a, "common"))
    clone(a, twin)
    say(a, "left")
    a.sync(remote)
    assert "cloned" in twin.sync(remote).warnings[-1].reason
    assert writer_of(say(twin, "right")) != writer
    assert not twin.sync(remote).refused and twin.verify().whole


def test_a_log_put_back_to_an_older_copy_gets_its_events_again(machines, remote):
    a, *_ = machines
    say(a, "old")
    [path] = files(a.log)
    older = path.read_bytes()
    say(a, "new")
    a.sync(remote)
    path.write_bytes(older)
    a.sync(remote)
    assert texts(a.log) == ["old", "new"] and a.verify().whole


def test_an_event_waits_for_what_it_cites(machines, remote):
    a, b, c = machines
    [cause] = say(a, "cause")
    a.sync(remote)
    b.sync(remote)
    say(b, "unrelated")
    b.log.append([FactStated("s", "effect", "fact", "person", evidence=(Evidence(cause),))])
    b.sync(remote)
    [path] = chunks(remote, writer_of([cause]))
    late = path.rename(remote / "late")
    *_, waiting = c.sync(remote).waiting
    assert writer_of([cause]) in waiting.reason and texts(c.log) == ["unrelated"]
    late.rename(path)
    c.sync(remote)
    assert texts(c.log) == ["cause", "unrelated", "effect"]


def test_a_far_off_clock_is_reported(machines, remote, monkeypatch):
    a, b, _ = machines
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: int((time.time() + 86_400) * 1e9))
        writer = writer_of(say(a, "tomorrow"))
    a.sync(remote)
    [warning] = (each for each in b.sync(remote).warnings if each.writer)
    assert warning.writer == writer and "clock" in warning.reason and texts(b.log) == ["tomorrow"]


def test_a_stale_remote_never_puts_an_erased_body_on_disk(machines, remote, tmp_path):
    class Watchful(QuickDisk):
        def write_some(self, path, offset, data):
            assert b"canary" not in bytes(data)
            return super().write_some(path, offset, data)

    a, b, c = machines
    [id] = say(a, "canary")
    a.sync(remote)
    b.sync(remote)
    stale = {path: path.read_bytes() for path in chunks(remote)}
    erase(b, id)
    assert holds(remote, "canary") and b.sync(remote).scrubbed == 1 and not holds(remote, "canary")
    for path in chunks(remote, writer_of([id])):
        path.unlink()
    for path, content in stale.items():
        path.write_bytes(content)
        path.with_name(f"{path.stem}.sync-conflict-20260101-1-X.jsonl").write_bytes(content)
        path.with_name(f".syncthing.{path.name}.tmp").write_bytes(content[:-2])
    c.log.disk = Watchful()
    assert c.sync(remote).scrubbed == 3 and not holds(remote, "canary")
    assert lines(c) == lines(b) and c.verify().whole


@pytest.mark.parametrize("sent", range(5))
def test_a_repair_s_losses_come_back_if_they_were_sent_and_else_sync_as_losses(
    machines, remote, sent
):
    a, b, c = machines
    words = ["w1", "w2", "w3", "w4"]
    for number, word in enumerate(words, 1):
        say(a, word)
        if number == sent:
            a.sync(remote)
            b.sync(remote)
    [path] = files(a.log)
    stored = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(stored[0] + stored[3])
    a.rebuild = a.refresh = lambda: None
    assert a.repair().after.lost
    assert a.sync(remote).restored == len(words[1 : min(sent, 3)])
    for each in b, c:
        report = each.sync(remote)
        assert not (report.refused or report.waiting)
        assert lines(each) == lines(a) and each.verify().whole
    assert a.verify().whole and texts(a.log) == sorted({"w1", "w4", *words[:sent]})


def test_strange_names_and_links_in_a_remote_are_left_alone(machines, remote, tmp_path, is_plain):
    a, b, _ = machines
    writer = writer_of(say(a, "one"))
    a.sync(remote)
    [path] = chunks(remote)
    for folder in "../two words", "../.hidden", "deeper":
        (path.parent / folder).mkdir()
        shutil.copy(path, path.parent / folder)
    assert b.sync(remote).pulled == {writer: 1} and segments.writers(b.home) == [writer]
    (tmp_path / "elsewhere").mkdir()
    ours = writer_of(say(b, "two"))
    link = remote / "chains" / ours if is_plain else path.parent
    shutil.rmtree(link, ignore_errors=True)
    link.symlink_to(tmp_path / "elsewhere")
    with pytest.raises(RemoteError, match="link"):
        b.sync(remote)
    assert not contents(tmp_path / "elsewhere")


def test_what_cannot_be_a_remote_is_refused(machines):
    a, b, _ = machines
    say(a, "one")
    say(b, "two")
    for address in "", "gs://x", "me@host:x", "s3://", a.home.log, b.home.root, files(b.log)[0]:
        with pytest.raises(InvalidInputError):
            machine(a.home.root).sync(address)
