import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger.home import PRIVATE_FILE, replace_file, rewrite_file


def mode_of(path):
    return path.stat().st_mode & 0o777


def test_a_write_that_fails_leaves_the_old_content_and_nothing_else(tmp_path):
    def failing():
        yield b"half"
        raise OSError("full")

    (path := tmp_path / "folder" / "file").parent.mkdir()
    path.write_bytes(b"old")

    with pytest.raises(OSError, match="full"):
        replace_file(path, failing())

    assert (path.read_bytes(), os.listdir(path.parent)) == (b"old", ["file"])


def test_writers_at_once_never_mix_their_content(tmp_path):
    def write(byte):
        replace_file(tmp_path / "file", [bytes([byte]) * 10_000] * 10)
        return (tmp_path / "file").read_bytes()

    with ThreadPoolExecutor(4) as threads:
        seen = list(threads.map(write, range(40)))

    assert {(len(content), len(set(content))) for content in seen} == {(100_000, 1)}


def test_someone_elses_file_keeps_its_mode_and_a_new_one_gets_ours(tmp_path):
    rewrite_file(path := tmp_path / "new" / "file", b"1", mode=PRIVATE_FILE)
    assert mode_of(path) == PRIVATE_FILE

    path.chmod(0o666)
    os.utime(path, (0, 0))
    rewrite_file(path, b"2", mode=PRIVATE_FILE)
    assert (path.read_bytes(), mode_of(path), os.listdir(path.parent)) == (b"2", 0o666, ["file"])
    assert path.stat().st_mtime > 0


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_every_name_of_someone_elses_file_sees_the_change(link, tmp_path):
    (first := tmp_path / "first").write_bytes(b"a longer text")
    link(first, second := tmp_path / "second")
    rewrite_file(second, b"short")
    assert first.read_bytes() == second.read_bytes() == b"short"
    assert first.samefile(second)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_someone_elses_file_keeps_its_owner(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    os.chown(path, 1234, 5678)
    rewrite_file(path, b"new")
    assert (path.read_bytes(), path.stat().st_uid, path.stat().st_gid) == (b"new", 1234, 5678)
