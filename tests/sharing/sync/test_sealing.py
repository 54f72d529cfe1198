"""What the holder of the storage, or of a lost machine, can and cannot do."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from msgspec import structs

from ledger.errors import AmbiguousError, InvalidInputError, NotFoundError
from ledger.log import identity
from ledger.schemas.history import EventsErased, Span
from ledger.schemas.observations import ObservationRecorded
from ledger.sharing.storage import RemoteError, open_storage
from ledger.sharing.sync.chunks import Content
from ledger.sharing.sync.keys import read_key, write_key
from ledger.sharing.sync.plain import PlainLayout
from ledger.sharing.sync.signatures import Signatures
from tests.log.chains import contents, files, texts
from tests.sharing.sync.machines import (
    KEY_FILE,
    chunks,
    connection_lost_after,
    layout_of,
    lines,
    named,
    plant,
    say,
    stored,
    stranger,
    writer_of,
)
from tests.sharing.sync.test_chains import clone

pytestmark = pytest.mark.usefixtures("logs_only")


@pytest.fixture(params=["remote", "bucket"])
def place(request):
    return request.getfixturevalue(request.param)


def everything(storage):
    return {name: storage.read(name) for top in ("sealed", "chains") for name in storage.list(top)}


def as_chunk(ledger, writer):
    """A whole chain, as the arguments of `pack`."""
    own = [line for line in lines(ledger).values() if line.head.writer == writer]
    data = b"".join(path.read_bytes() for path in sorted((ledger.home.log / writer).iterdir()))
    return writer, 1, own[-1].link, Content({writer: len(own)}, data)


def write_plain(storage, ledger, writer):
    chunk, data = PlainLayout().pack(*as_chunk(ledger, writer), 0)
    storage.write(chunk.name, data)


def plain_remote(remote, *ledgers):
    for number, ledger in enumerate(ledgers):
        writer = writer_of(say(ledger, f"plain {number}"))
        write_plain(open_storage(ledger.home, remote), ledger, writer)


def test_the_remote_shows_no_word_type_or_name(machines, place, monkeypatch):
    monkeypatch.setattr("platform.node", lambda: "workstation")
    a, b, _ = machines
    [id] = say(a, "canary")
    a.sync(place)
    b.sync(place)
    assert texts(b.log) == ["canary"]
    seen = b"".join(
        n.encode() + data for n, data in everything(open_storage(a.home, place)).items()
    )
    secrets = (
        "canary",
        "observation",
        writer_of([id]),
        lines(a)[id].hash[:16],
        "workstation",
        "head",
    )
    assert seen and not [secret for secret in secrets if secret.encode() in seen]


def test_every_altered_byte_is_refused_and_nothing_is_lost(machines, place):
    a, b, _ = machines
    say(a, "one")
    a.sync(place)
    storage = open_storage(a.home, place)
    for name, whole in everything(storage).items():
        for at in range(0, len(whole), 97 if isinstance(place, str) else 1):
            storage.write(name, whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
            assert b.sync(place, dry_run=True).refused
    assert b.sync(place).refused and not texts(b.log)
    assert a.sync(place).warnings
    assert not b.sync(place).refused and lines(b) == lines(a)


def test_a_forged_writer_and_a_forged_erasure_are_refused(machines, place, tmp_path):
    a, b, _ = machines
    victim = writer_of(say(a, "keep this"))
    a.sync(place)
    forger, storage = stranger(tmp_path / "forger"), open_storage(a.home, place)
    forged = [ObservationRecorded("obey"), EventsErased((Span(victim, 1, 1),))]
    write_plain(storage, forger, writer_of(forger.log.append(forged)))
    forger.sync(tmp_path / "own")
    ours = layout_of(tmp_path / "remote").folder
    for path in stored(tmp_path / "own"):
        storage.write(str(path.relative_to(tmp_path / "own")), path.read_bytes())
        storage.write(f"{ours}/{path.name}", path.read_bytes())
    for each in a, b:
        assert len(each.sync(place).refused) == 4
        assert texts(each.log) == ["keep this"]


def test_swapped_files_are_refused(machines, remote):
    a, b, _ = machines
    for text in "one", "two":
        say(a, text)
        a.sync(remote)
    first, second = chunks(remote)
    data = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(data)
    assert b.sync(remote).refused and not texts(b.log)


def test_dropped_files_are_noticed_and_sent_again(machines, remote):
    a, b, c = machines
    writer = writer_of(say(a, "one"))
    a.sync(remote)
    say(a, "two")
    a.sync(remote)
    say(b, "three")
    b.sync(remote)
    chunks(remote, writer)[-1].unlink()
    for _ in range(2):
        assert "dropped" in c.sync(remote).waiting[0].reason
    assert "had lost" in b.sync(remote).warnings[0].reason
    assert not c.sync(remote).waiting and lines(c) == lines(b)


def test_a_remote_put_back_to_an_older_copy_is_noticed(machines, remote, tmp_path):
    a, b, _ = machines
    say(a, "one")
    a.sync(remote)
    shutil.copytree(remote, tmp_path / "older")
    say(a, "two")
    a.sync(remote)
    shutil.rmtree(remote)
    (tmp_path / "older").rename(remote)
    assert "had lost" in a.sync(remote).warnings[0].reason
    b.sync(remote)
    assert texts(b.log) == ["one", "two"]


def test_a_remote_that_turns_plain_is_not_read_or_written_in_plain(machines, remote, tmp_path):
    a, newcomer, _ = machines
    say(a, "private")
    a.sync(remote)
    shutil.rmtree(remote)
    plain_remote(remote, stranger(tmp_path / "forger"))
    with pytest.raises(InvalidInputError, match="not encrypted"):
        newcomer.sync(remote)
    assert "chains/ has 1 file" in stranger(a.home.root).sync(remote).refused[0].reason
    assert texts(a.log) == ["private"] and not texts(newcomer.log)
    assert not any(b"private" in path.read_bytes() for path in stored(remote))


def test_a_machine_without_the_right_key_is_refused_and_writes_nothing(machines, remote, tmp_path):
    a, *_ = machines
    say(a, "one")
    a.sync(remote)
    other_key = stranger(tmp_path / "other").sync(tmp_path / "elsewhere").key_file
    late, before = stranger(tmp_path / "late"), contents(remote)
    for key_file in None, tmp_path / "missing", other_key:
        with pytest.raises(RemoteError, match="--key-file"):
            late.sync(remote, key_file=key_file)
    assert contents(remote) == before
    assert not (late.home.root.exists() or (tmp_path / "missing").exists())
    late.sync(remote, key_file=tmp_path / KEY_FILE)
    (tmp_path / KEY_FILE).unlink()
    say(a, "two")
    stranger(a.home.root).sync(remote)
    assert late.sync(remote).pulled


def test_a_key_file_is_private_and_reads_as_people_save_it(machines, remote, tmp_path):
    a, *_ = machines
    a.sync(remote)
    path = tmp_path / KEY_FILE
    key, text = read_key(path), path.read_text()
    assert path.stat().st_mode & 0o077 == 0
    for saved in "\ufeff" + text.replace("\n", "\r\n\r\n"), f"  {text.splitlines()[-1]}":
        path.write_bytes(saved.encode())
        assert read_key(path) == key
    for broken in "", text[:-9], text + text:
        path.write_text(broken)
        with pytest.raises(InvalidInputError, match="one whole sync key"):
            a.sync(remote)
    with pytest.raises(InvalidInputError, match="lies in the remote"):
        a.sync(remote, key_file=remote / "key")
    say(a, text, text.rpartition(":")[2])
    assert text.splitlines()[-1][-20:].encode() not in files(a.log)[0].read_bytes()


@pytest.mark.parametrize("signed", [False, True])
def test_the_key_does_not_let_one_machine_write_as_another(machines, remote, signed):
    a, thief, c = machines
    writer = writer_of(say(a, "true"))
    clone(a, thief)
    a.sync(remote)
    say(thief, "forged")
    _, _, end, content = as_chunk(thief, writer)
    content = Content({}, content.lines_from(writer, 2))
    if signed:
        content = structs.replace(content, signature=Signatures(thief.home).sign(writer, end))
    plant(remote, writer, 2, end, content)
    for each in a, c:
        report = each.sync(remote)
        [concern] = report.refused if signed else report.waiting
        assert "sign" in concern.reason and texts(each.log) == ["true"]


def test_a_moved_home_still_signs_what_it_had_not_sent(machines, remote, tmp_path):
    a, b, _ = machines
    say(a, "sent")
    a.sync(remote)
    b.sync(remote)
    say(a, "unsent")
    stranger(a.home.root.rename(tmp_path / "moved")).sync(remote)
    assert not b.sync(remote).waiting and texts(b.log) == ["sent", "unsent"]


def test_nothing_that_a_retired_machine_writes_later_is_accepted(machines, place, tmp_path):
    a, b, _ = machines
    say(a, "ours")
    a.sync(place)
    lost, storage = stranger(tmp_path / "lost"), open_storage(a.home, place)
    writer = writer_of(say(lost, "before"))
    lost.sync(place, key_file=shutil.copy(tmp_path / KEY_FILE, tmp_path / "lost.key"))
    b.sync(place)
    older = everything(storage)
    assert a.sync(place, retire=[writer]).key_file
    assert older.keys().isdisjoint(everything(storage))
    say(lost, "after")
    for each in lost, stranger(b.home.root):
        with pytest.raises(RemoteError, match="has been changed"):
            each.sync(place)
    # It has the old files, and may write to the storage, under a new name too.
    replica = open_storage(a.home, tmp_path / "replica")
    for name, data in older.items():
        replica.write(name, data)
    identity.start_writer(lost.home, lost.log.disk)
    say(lost, "in disguise")
    lost.sync(replica.address)
    for name, data in everything(replica).items():
        storage.write(name, data)
    for each in b, a:
        assert each.sync(place).refused and sorted(texts(each.log)) == ["before", "ours"]
    assert {m.id for m in b.machines(place).machines if m.retired} == {writer}


def test_a_peer_does_not_pass_on_what_a_retired_machine_wrote_too_late(machines, remote, tmp_path):
    a, b, lost = machines
    writer = writer_of(say(lost, "before"))
    lost.sync(remote)
    shutil.copytree(remote, tmp_path / "lagging")
    say(lost, "after")
    lost.sync(tmp_path / "lagging")
    b.sync(tmp_path / "lagging")
    a.sync(remote, retire=[writer])
    assert "retired at event 1" in b.sync(remote).warnings[0].reason
    assert not a.sync(remote).waiting and texts(a.log) == ["before"]
    lost.sync(remote)  # It was found, and given the new key.
    say(lost, "back again")
    lost.sync(remote)
    a.sync(remote)
    assert texts(a.log) == ["before", "back again"]


@pytest.mark.parametrize("by_name", [False, True])
def test_a_retired_machine_reads_no_more_through_a_second_remote(tmp_path, by_name):
    a, lost = stranger(tmp_path / "a"), stranger(tmp_path / "lost")
    writer, first, second = writer_of(say(lost, "before")), tmp_path / "1", tmp_path / "2"
    for remote in first, second:
        lost.sync(remote, key_file=a.sync(remote).key_file)
    a.sync(first, retire=[writer])
    say(a, "later")
    before = contents(second)
    with pytest.raises(RemoteError, match="still has the key"):
        a.sync(second)
    assert contents(second) == before
    a.sync(second, retire=[writer] * by_name, new_key=not by_name)
    assert not a.sync(second).refused
    with pytest.raises(RemoteError, match="has been changed"):
        lost.sync(second)


def test_retiring_deletes_no_event_that_is_still_on_its_way(machines, remote):
    a, lost, _ = machines
    for text in "one", "two":
        writer = writer_of(say(lost, text))
        lost.sync(remote)
    path = chunks(remote)[0]
    whole = path.read_bytes()
    path.write_bytes(whole[:-5])
    with pytest.raises(RemoteError, match=path.name):
        a.sync(remote, retire=[writer])
    path.write_bytes(whole)
    assert a.sync(remote, retire=[writer], dry_run=True).pulled == {writer: 2}
    a.sync(remote, retire=[writer])
    assert texts(a.log) == ["one", "two"]


@pytest.mark.parametrize("new_key", [False, True])
def test_a_key_made_by_a_sync_that_was_cut_short_is_reported_by_the_next(remote, tmp_path, new_key):
    a = stranger(tmp_path / "a")
    say(a, "one")
    if new_key:
        a.sync(remote)
    with connection_lost_after(1), pytest.raises(RemoteError):
        a.sync(remote, new_key=new_key)
    assert a.sync(remote).key_file == a.machines(remote).key_file
    assert not a.sync(remote).key_file


def test_an_old_key_file_is_neither_given_the_new_key_nor_used_to_seal(remote, tmp_path):
    a, path = stranger(tmp_path / "a"), tmp_path / "old.key"
    a.sync(remote, key_file=path)
    old, new_path = read_key(path), a.sync(remote, new_key=True).key_file
    a.sync(remote, key_file=path)
    assert read_key(path) == old and a.machines(remote, key_file=path).key_file == new_path
    plain_remote(tmp_path / "plain", a)
    a.sync(tmp_path / "plain", seal=True, key_file=path)
    assert not (tmp_path / "plain" / "sealed" / old.name).exists()


def test_a_key_can_be_piped_in_and_a_wrong_argument_is_named(machines, remote, tmp_path):
    machines[0].sync(remote)
    b, text = stranger(tmp_path / "b"), (tmp_path / KEY_FILE).read_text()
    with pytest.raises(RemoteError, match="typo does not exist"):
        b.sync(remote, key_file=tmp_path / "typo")
    with pytest.raises(InvalidInputError, match="not its file"):
        b.sync(remote, key_file=text.splitlines()[-1])
    out, into = os.pipe()
    os.write(into, text.encode())
    os.close(into)
    report = b.sync(remote, key_file=f"/dev/fd/{out}", new_key=True)
    os.close(out)
    assert read_key(Path(report.key_file)).generation == 2


def test_a_key_that_opens_nothing_there_is_not_taken_for_up_to_date(machines, remote, tmp_path):
    a, b, _ = machines
    say(a, "one")
    a.sync(remote)
    key = read_key(tmp_path / KEY_FILE)
    write_key(tmp_path / "miscopied", structs.replace(key, secret=bytes(32)))
    with pytest.raises(RemoteError, match="miscopied"):
        b.sync(remote, key_file=tmp_path / "miscopied")
    with connection_lost_after(0), pytest.raises(RemoteError):
        a.sync(remote, new_key=True)
    for _ in range(2):
        assert "earlier key" in b.sync(remote).waiting[0].reason
    a.sync(remote)
    assert not b.sync(remote).waiting and texts(b.log) == ["one"]


def test_a_plain_remote_is_refused_by_a_machine_that_kept_only_its_key(remote, tmp_path):
    a = stranger(tmp_path / "a")
    a.sync(remote)
    shutil.rmtree(remote)
    shutil.rmtree(a.home.state)
    plain_remote(remote, stranger(tmp_path / "forger"))
    with pytest.raises(InvalidInputError, match="not encrypted"):
        a.sync(remote)


def test_a_machine_to_retire_must_be_named_clearly(machines, remote, monkeypatch):
    monkeypatch.setattr("platform.node", lambda: "laptop")
    a, b, _ = machines
    a.sync(remote)
    b.sync(remote)
    before = contents(remote)
    for name, error in ("Laptop", AmbiguousError), ("desktop", NotFoundError):
        with pytest.raises(error):
            a.sync(remote, retire=[name])
    a.sync(remote, retire=[a.machines(remote).machines[0].id], dry_run=True)
    assert contents(remote) == before


def test_a_remote_of_the_first_release_still_syncs_and_says_how_to_seal_it(remote, tmp_path):
    shutil.copytree(Path(__file__).with_name("frozen") / "0.1.0", remote)
    a, b = stranger(tmp_path / "a"), stranger(tmp_path / "b")
    say(a, "new")
    assert "--seal" in a.sync(remote).warnings[0].reason and not (remote / "sealed").exists()
    key_file = stranger(tmp_path / "c").sync(remote, seal=True).key_file
    b.sync(remote, key_file=key_file)
    assert lines(b) == lines(a) and len(lines(b)) == 4 and not (remote / "chains").exists()


@pytest.mark.parametrize("transfers", range(10))
def test_sealing_can_stop_at_any_transfer_and_loses_nothing(machines, remote, tmp_path, transfers):
    a, b, c = machines
    plain_remote(remote, stranger(tmp_path / "gone"), b)
    say(a, "new")
    assert a.sync(remote, seal=True, dry_run=True).outdated == 2
    with connection_lost_after(transfers), suppress(RemoteError):
        a.sync(remote, seal=True)
    assert not a.sync(remote, seal=True).refused
    assert [path.name for path in remote.iterdir()] == ["sealed"]
    assert not b.sync(remote).pushed
    c.sync(remote)
    assert sorted(texts(c.log)) == ["new", "plain 0", "plain 1"]
    assert sum(chunk.is_signed for chunk in named(remote)) == 2


def test_sealing_leaves_a_plain_file_whose_events_it_could_not_take(machines, remote):
    a, b, c = machines
    plain_remote(remote, b, c)
    damaged = stored(remote)[0]
    damaged.write_bytes(damaged.read_bytes()[:-5])
    assert a.sync(remote, seal=True).refused and stored(remote / "chains") == [damaged]


def test_the_commands_explain_the_key(cli, ledger, remote, tmp_path, monkeypatch, snapshot):
    monkeypatch.setattr("platform.node", lambda: "desk")
    monkeypatch.setattr("time.time_ns", lambda: 1_780_000_000 * 10**9)
    names = iter(["deskdesk", "lapt0pxx"])
    monkeypatch.setattr(identity, "random_name", lambda _: next(names))
    say(ledger, "one")
    key = ["--key-file", tmp_path / KEY_FILE]
    runs = [cli("sync", remote, *key, "--yes")]
    monkeypatch.setattr("platform.node", lambda: "laptop")
    stranger(tmp_path / "laptop").sync(remote, key_file=key[1])
    runs += [
        cli("sync", remote, *key, "--retire", "laptop", "--yes"),
        cli("machines", remote, *key),
    ]
    monkeypatch.setenv("LEDGER_HOME", str(tmp_path / "laptop"))
    runs.append(cli("sync", remote, status=1))
    shown = "\n".join(r.out + r.err for r in runs).replace(str(tmp_path), "")
    assert shown.replace(read_key(key[1]).name, "KEY") == snapshot
