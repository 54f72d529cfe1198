"""Verification finds all damage, and repair loses only what cannot be read."""

import json
import shutil
from contextlib import suppress
from hashlib import sha256
from itertools import combinations, count
from pathlib import Path
from random import Random

import pytest

from ledger import Ledger
from ledger.errors import DamagedLogError, LedgerError
from ledger.log import scanner
from ledger.log.format import parse, placeholder, without_body
from ledger.schemas.base import Event
from ledger.schemas.history import EventsErased, Span
from tests.log.chains import contents, files, notes, put_back, rotate_at, texts
from tests.log.damage import (
    ALL,
    BATCHES,
    WithoutViews,
    forged,
    line,
    lines,
    replace_lines,
    swap,
    writer,
)
from tests.log.faults import Crash, QuickDisk, VolatileDisk

FROZEN = Path(__file__).parents[2] / "log/frozen"


class Dreamt(Event, frozen=True, tag="future.dreamt"):
    text: str


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Makes logs of nine events, in segments that start at 1, 5 and 8."""
    rotate_at(monkeypatch, 1000)
    numbers = count()

    def make(kind=WithoutViews, batches=BATCHES):
        store = kind(tmp_path / f"home{next(numbers)}")
        store.log.disk = QuickDisk()
        for batch in batches:
            store.append(batch)
        return store

    return make


def seqs(spans):
    return [seq for span in spans for seq in range(span.first, span.last + 1)]


def hashes(store):
    return {each.head.id: each.hash for batch in store.log.batches() for each in batch if each.salt}


def assert_repair_loses(store, lost, before=None):
    found = store.verify()
    assert not found.whole
    assert seqs(found.would_lose) == lost
    done = store.repair()
    assert done.after.whole, done.after.problems
    assert seqs(done.after.lost) == lost
    assert bool(done.recorded) == bool(lost)
    assert texts(store.log) == [text for text in ALL if int(text) not in lost]
    if before:
        survivors = {id: hash for id, hash in before.items() if int(id.split(":")[1]) not in lost}
        assert survivors.items() <= hashes(store).items()
    store.append("later")
    assert store.verify().whole
    return done


def test_every_flipped_bit_is_found_at_its_line(fresh):
    store = fresh(batches=[["1"]])
    store.log.append([*notes("2"), EventsErased((Span(writer(store), 1, 1),))])
    replace_lines(store, {1: without_body(line(store, 1))})
    assert store.verify().whole
    [path] = files(store.log)
    data = path.read_bytes()
    with path.open("r+b", buffering=0) as file:
        for at, byte in enumerate(data):
            place = (str(path), data.rfind(b"\n", 0, at) + 1)
            for bit in range(8):
                file.seek(at)
                file.write(bytes([byte ^ 1 << bit]))
                assert place in [(p.path, p.offset) for p in store.verify().problems], (at, bit)
            file.seek(at)
            file.write(bytes([byte]))


@pytest.mark.parametrize("heads", ["saved", "lost"])
@pytest.mark.parametrize("seq", [1, 3, 4, 9])
def test_a_changed_byte_costs_at_most_its_line(fresh, seq, heads):
    size = len(line(fresh(), seq))
    for at in (0, 30, 120, 280, 350, size - 5, size - 2, size - 1):
        for new in (b"~", b"\n"):
            store = fresh()
            before, raw = hashes(store), line(store, seq)
            spoiled = raw[:at] + new + raw[at + 1 :]
            if spoiled == raw:
                continue
            replace_lines(store, {seq: spoiled})
            if heads == "lost":
                shutil.rmtree(store.home.state)
            done = assert_repair_loses(store, [] if at == size - 1 else [seq], before)
            assert spoiled in b"".join(Path(path).read_bytes() for path in done.quarantined)


@pytest.mark.parametrize("seq", range(1, 10))
def test_a_removed_line_is_named_by_its_place(fresh, seq):
    store = fresh()
    before, (path, offset, _) = hashes(store), lines(store)[seq - 1]
    replace_lines(store, {seq: b""})
    [problem] = store.verify().problems
    assert (problem.path, problem.offset) == (str(path), offset)
    assert f":{seq} is missing" in problem.reason
    assert_repair_loses(store, [seq], before)


@pytest.mark.parametrize("seq", range(1, 10))
def test_a_line_with_new_content_and_new_hashes_is_disowned(fresh, seq):
    store = fresh()
    replace_lines(store, {seq: forged(store, seq)})
    [problem] = store.verify().problems
    assert (Path(problem.path), problem.offset) == lines(store)[seq - 1][:2]
    assert_repair_loses(store, [seq])


def test_swapped_and_repeated_lines_lose_nothing(fresh):
    for a, b in combinations(range(1, 10), 2):
        store = fresh()
        replace_lines(store, {a: line(store, b), b: line(store, a)})
        assert_repair_loses(store, [])
    for a in range(1, 10):
        for b in {1, a, 6, 9}:
            store = fresh()
            replace_lines(store, {b: line(store, b) + line(store, a)})
            assert_repair_loses(store, [])


SEGMENT_DAMAGE = {
    "first removed": (lambda f: f[0].unlink(), [1, 2, 3, 4]),
    "middle removed": (lambda f: f[1].unlink(), [5, 6, 7]),
    "last removed": (lambda f: f[2].unlink(), [8, 9]),
    "emptied": (lambda f: f[1].write_bytes(b""), [5, 6, 7]),
    "cut in a line": (lambda f: f[2].write_bytes(f[2].read_bytes()[:-200]), [9]),
    "writer removed": (lambda f: shutil.rmtree(f[0].parent), list(range(1, 10))),
    "log removed": (lambda f: shutil.rmtree(f[0].parents[1]), list(range(1, 10))),
    "writer renamed": (lambda f: f[0].parent.rename(f[0].parent.with_name("other")), []),
    "swapped": (lambda f: swap(f[0], f[2]), []),
    "repeated": (lambda f: shutil.copy(f[1], f[1].with_stem("000000000010")), []),
    "last repeated": (lambda f: shutil.copy(f[2], f[1].with_stem("000000000010")), []),
    "renamed": (lambda f: f[1].rename(f[1].with_stem("000000000006")), []),
    "stray empty one": (lambda f: f[1].with_stem("000000000099").touch(), []),
    "BOM": (lambda f: f[0].write_bytes(b"\xef\xbb\xbf" + f[0].read_bytes()), []),
    "blank lines": (lambda f: f[1].write_bytes(f[1].read_bytes().replace(b"\n", b"\n\n")), []),
    "no last line feed": (lambda f: f[2].write_bytes(f[2].read_bytes()[:-1]), []),
    "junk at the end": (lambda f: f[2].write_bytes(f[2].read_bytes() + b"junk\n"), []),
}


@pytest.mark.parametrize("name", SEGMENT_DAMAGE)
def test_damage_to_segments_is_found_and_repaired(fresh, name):
    store = fresh()
    before, (damage, lost) = hashes(store), SEGMENT_DAMAGE[name]
    damage(files(store.log))
    assert_repair_loses(store, lost, before)


def test_random_damage_in_several_places_costs_only_the_lines_it_touched(fresh):
    random = Random(0)
    for _ in range(60):
        store, changes, lost = fresh(), {}, []
        for seq in sorted(random.sample(range(1, 10), 4)):
            raw = line(store, seq)
            harm = [b"", raw[:100] + raw[101:], raw[:-9] + b"\n", raw * 2, raw[:-1] + b"\r\n"]
            changes[seq] = random.choice(harm)
            lost += [seq] * (changes[seq] in harm[:3])
        replace_lines(store, changes)
        assert_repair_loses(store, lost)


def test_an_older_backup_gives_back_a_damaged_line_and_newer_events_stay(fresh):
    store = fresh(batches=BATCHES[:3])
    backup = files(store.log)[1].read_bytes()
    for batch in BATCHES[3:]:
        store.append(batch)
    replace_lines(store, {5: b"junk\n", 6: line(store, 6).replace(b'"6"', b'"X"')})
    files(store.log)[1].with_name("backup.spare").write_bytes(backup)
    assert_repair_loses(store, [])


def test_crlf_is_named_and_undone(fresh):
    store = fresh()
    original = contents(store.home.log)
    put_back({path: data.replace(b"\n", b"\r\n") for path, data in original.items()})
    with pytest.raises(DamagedLogError, match="CRLF"):
        texts(store.log)
    assert ["CRLF" in problem.reason for problem in store.verify().problems] == [True] * 3
    store.repair()
    assert contents(store.home.log) == original


def test_a_cut_tail_is_still_found_after_the_views_rebuilt_and_the_log_grew(fresh):
    store = fresh(Ledger)
    store.refresh()
    files(store.log)[2].unlink()
    store.refresh()
    store.append("new")
    store.refresh()
    assert seqs(store.verify().would_lose) == [8, 9]


def test_a_write_that_was_never_acknowledged_is_not_damage(fresh):
    store = fresh()
    heads = contents(store.home.state / "heads")
    store.append(["10", "11"])
    last = files(store.log)[-1]
    put_back(heads | {last: last.read_bytes()[:-50]})
    found = store.verify()
    assert (found.whole, found.events, len(found.unfinished_writes)) == (True, 9, 1)
    assert not store.repair().after.unfinished_writes
    assert texts(store.log) == ALL


def test_the_views_work_after_a_repair_and_agree_with_the_log(fresh):
    store = fresh(Ledger)
    store.refresh()
    replace_lines(store, {3: b"???\n", 6: line(store, 6).replace(b'"6"', b'"X"')})
    [recorded] = store.repair().recorded
    assert recorded == f"{writer(store)}:10"
    with store.read() as reading:
        shown = reading.column("SELECT text FROM live.observation_recorded ORDER BY seq")
    assert shown == ["1", "2", "4", "5", "7", "8", "9"]
    assert store.log.get(writer(store), 3).salt is None


def test_a_placeholder_or_blank_that_no_event_accounts_for_is_damage(fresh):
    store = fresh()
    third = parse(line(store, 3))
    stand_in = placeholder(writer(store), 3, third.head.clock, third.head.prev, third.hash)
    replace_lines(store, {3: stand_in, 5: without_body(line(store, 5))})
    first, second = store.verify().problems
    assert "no loss recorded" in first.reason
    assert "no erasure recorded" in second.reason
    assert_repair_loses(store, [3, 5])


def test_an_erasure_must_be_finished_and_may_itself_be_lost(fresh):
    store = fresh()
    store.log.append([EventsErased((Span(writer(store), 2, 3),))])
    replace_lines(store, {2: without_body(line(store, 2))})
    [problem] = store.verify().problems
    assert "the erasure is unfinished" in problem.reason
    assert problem.offset == lines(store)[2][1]
    replace_lines(store, {3: without_body(line(store, 3))})
    assert (store.verify().whole, store.verify().erased) == (True, 2)
    replace_lines(store, {10: b""})
    assert_repair_loses(store, [2, 3, 10])


def test_a_lost_loss_event_is_recorded_again(fresh):
    store = fresh()
    replace_lines(store, {3: b""})
    store.repair()
    replace_lines(store, {10: b""})
    assert_repair_loses(store, [3, 10])


@pytest.mark.parametrize("how", ["once", "crash"])
def test_a_repair_that_fails_at_any_call_is_finished_by_the_next(fresh, tmp_path, how):
    for at in count():
        store = fresh()
        replace_lines(store, {6: b"precious\n"})
        swap(files(store.log)[0], files(store.log)[2])
        disk = store.log.disk = VolatileDisk(tmp_path, at, how)
        with suppress(LedgerError, Crash):
            store.repair()
        reached = disk.failed
        disk.lose_power(Random(at))
        after = store.repair().after
        assert after.whole
        assert 6 in seqs(after.lost)
        assert texts(store.log) == [text for text in ALL if text != "6"]
        assert b"precious\n" in b"".join(contents(store.home.quarantine).values())
        if not reached:
            break
    assert at > 20


def test_a_kept_head_finds_what_a_forger_with_the_whole_home_hid(fresh):
    store = fresh()
    head = store.verify().head
    original = contents(store.home.log)
    store.append("growth is fine")
    assert store.verify(against=head).whole
    shutil.rmtree(store.home.state)
    for changes in ({9: forged(store, 9)}, {8: b"", 9: b""}):
        put_back(original)
        replace_lines(store, changes)
        assert store.verify().whole
        assert not store.verify(against=head).whole


def test_a_repair_cannot_hide_a_forgery_from_a_kept_head(fresh):
    store = fresh()
    head = store.verify().head
    replace_lines(store, {1: forged(store, 1), 2: b""})
    after = store.repair().after
    assert after.whole
    assert "cannot vouch" in store.verify(against=head).departures[0].reason
    assert store.verify(against=after.head).whole


def test_unknown_types_are_kept_and_reported(fresh):
    store = fresh()
    store.log.append([Dreamt("of sheep")])
    replace_lines(store, {1: b""})
    assert store.repair().after.unknown_types == {"future.dreamt": 1}
    assert texts(store.log)[-1] == "of sheep"


def test_a_newer_format_is_never_taken_for_damage(fresh):
    store = fresh()
    head = b'{"v":2,"shape":"new"}'
    newer = b'{"head":%b,"hash":"%b"}\n' % (head, sha256(head).hexdigest().encode())
    replace_lines(store, {9: line(store, 9) + newer})
    before = contents(store.home.log)
    for call in (store.verify, store.repair, lambda: texts(store.log)):
        with pytest.raises(LedgerError, match="Upgrade"):
            call()
    assert contents(store.home.log) == before


def test_a_log_checked_in_pieces_on_several_cores_gives_the_same_answer(fresh, monkeypatch):
    store = fresh()
    replace_lines(store, {2: b"junk\n" * 3, 6: line(store, 6) * 2})
    in_one_piece = store.verify()
    monkeypatch.setattr(scanner, "CHUNK_BYTES", 1)
    monkeypatch.setattr(scanner, "WORTH_FORKING_BYTES", 0)
    assert store.verify() == in_one_piece


@pytest.mark.parametrize("release", sorted(path.name for path in FROZEN.iterdir()))
def test_a_frozen_log_verifies_and_projects(ledger, release):
    shutil.copytree(FROZEN / release / "log", ledger.home.log)
    found = ledger.verify(against=(FROZEN / release / "head.txt").read_text())
    assert found.whole
    assert (found.erased, seqs(found.lost), found.unknown_types) == (1, [2], {"future.dreamt": 1})
    with ledger.read() as reading:
        assert reading.column("SELECT text FROM live.observation_recorded") == ["Kept."]
        assert reading.column("SELECT text FROM facts") == ["Run the tests with `make check`."]


def test_the_command_names_the_damage_asks_and_repairs(cli, ledger, snapshot):
    def shown(*arguments, status=0):
        result = cli("verify", *arguments, status=status)
        text = result.err + result.out
        for path in ledger.home.quarantine.glob("*"):
            text = text.replace(path.name, "FILE")
        return text.replace(str(ledger.home.root), "HOME").replace(writer(ledger), "W")

    ledger.append(["one", "two", "three"])
    said = [shown()]
    replace_lines(ledger, {2: line(ledger, 2).replace(b'"two', b'"too')})
    damaged = contents(ledger.home.log)
    said += [shown(status=1), shown("--repair", status=1)]
    assert contents(ledger.home.log) == damaged
    assert cli("verify", "--head", status=1).out == ""
    assert json.loads(cli("verify", "--json", status=1).out)["whole"] is False
    said += [shown("--repair", "--yes"), shown("--repair")]
    assert "\n".join(said) == snapshot
    assert "three" in cli("log").out


def test_the_command_checks_a_head_given_as_text_or_as_a_file(cli, ledger, tmp_path):
    ledger.append("one")
    head = cli("verify", "--head").out
    saved = tmp_path / "head.txt"
    saved.write_bytes(b"\xef\xbb\xbf" + head.upper().encode().replace(b"\n", b"\r\n\r\n"))
    cli("verify", "--against", head)
    cli("verify", "--against", saved)
    assert "WRITER:SEQ:HASH" in cli("verify", "--against", head[:-5], status=1).err
    assert "empty" in cli("verify", "--against", "", status=1).err
    assert "No such file" in cli("verify", "--against", "absent.txt", status=1).err
    shutil.rmtree(ledger.home.root)
    assert "but not in the log" in cli("verify", "--against", saved, status=1).out
