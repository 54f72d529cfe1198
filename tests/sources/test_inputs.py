import pickle
import shutil
import zipfile

import pytest

from ledger.errors import InvalidInputError, NotFoundError
from ledger.sources import archives, decoding
from ledger.sources.archives import zstd
from ledger.sources.inputs import find_inputs
from ledger.sources.locations import default_locations
from ledger.sources.registry import UnknownFormatError, read
from tests.sources.examples import EXAMPLES, said
from tests.sources.reading import Reading, jsonl, write


def test_a_folder_gives_each_file_once_in_order(tmp_path):
    for name in ("b/c.txt", "a.txt", ".git/config", "node_modules/a.md"):
        write(tmp_path / name, "text")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    (tmp_path / "b/dangling").symlink_to(tmp_path / "gone")
    found = find_inputs([tmp_path / "b/c.txt", tmp_path, tmp_path])
    assert [(i.place.name, i.explicit) for i in found] == [("c.txt", True), ("a.txt", False)]


def test_a_missing_path_is_refused_before_any_input(tmp_path):
    with pytest.raises(NotFoundError, match="gone does not exist"):
        next(find_inputs([write(tmp_path / "a.md", "text"), tmp_path / "gone"]))


@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar"])
def test_members_survive_pickling_and_reach_their_siblings(tmp_path, kind):
    write(tmp_path / "in/data/a.txt", "A")
    write(tmp_path / "in/z.txt", "Z")
    archive = shutil.make_archive(tmp_path / "all", kind, tmp_path / "in")
    first, _ = pickle.loads(pickle.dumps(list(find_inputs([archive]))))
    assert (first.name, first.size_bytes) == (f"{archive}!data/a.txt", 1)
    assert (first.listing(".."), first.sibling("b.txt")) == (["data", "z.txt"], None)
    with first.open() as own, first.sibling("../z.txt").open() as other:
        assert (own.read(), other.read()) == (b"A", b"Z")


def test_what_expands_absurdly_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "HARMLESS_BYTES", 2**20)
    padded = EXAMPLES["chat.jsonl"].encode() + b" " * 2**22
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("chat.jsonl", padded)
    for path in (tmp_path / "a.zip", write(tmp_path / "a.zst", zstd.compress(padded))):
        with pytest.raises(InvalidInputError, match="expands to over 400 times"):
            Reading(path)


def test_a_damaged_archive_does_not_stop_its_folder(tmp_path):
    write(tmp_path / "a.zip", b"PK\x03\x04 cut short")
    write(tmp_path / "b.jsonl", EXAMPLES["chat.jsonl"])
    found = Reading(tmp_path)
    assert len(found.messages) == 2
    assert ["damaged" in problem.reason for problem in found.problems] == [True]


def test_a_cut_zstandard_file_is_reported(tmp_path):
    lines = jsonl(*(said("user", str(n**9)) for n in range(20_000)))
    found = Reading(write(tmp_path / "a.zst", zstd.compress(lines.encode())[:-100]))
    assert found.problems


def test_an_overlong_line_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_LINE_BYTES", 100)
    lines = jsonl(said("user", "a"), said("user", "b" * 500), said("user", "c"))
    found = Reading(write(tmp_path / "a.jsonl", lines))
    assert [(message.line, message.text) for message in found.messages] == [(1, "a"), (3, "c")]
    assert [problem.line for problem in found.problems] == [2]


@pytest.mark.parametrize("content", ["", "a,b\n1,2\n", '{"name": "shop"}\n', "\x89PNG\0"])
def test_an_unknown_format_is_named(tmp_path, content):
    (input,) = find_inputs([write(tmp_path / "thing", content)])
    with pytest.raises(UnknownFormatError, match="thing is"):
        list(read(input))


def test_histories_are_found_under_home_and_where_variables_point(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    monkeypatch.delenv("HERMES_HOME", raising=False)
    expected = [
        ("claude-code", tmp_path / ".claude/projects"),
        ("codex", tmp_path / "elsewhere/archived_sessions"),
        ("hermes", tmp_path / ".hermes/profiles/work/sessions"),
    ]
    for _, path in expected:
        path.mkdir(parents=True)
    assert default_locations() == expected
