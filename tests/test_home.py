import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger.home import PRIVATE_FILE, replace_file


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


def test_a_file_keeps_its_mode_only_when_asked(tmp_path):
    replace_file(path := tmp_path / "file", b"1", mode=PRIVATE_FILE, keep_mode=True)
    assert mode_of(path) == PRIVATE_FILE

    path.chmod(0o666)
    replace_file(path, b"2", mode=PRIVATE_FILE, keep_mode=True)
    assert mode_of(path) == 0o666

    replace_file(path, b"3", mode=PRIVATE_FILE)
    assert mode_of(path) == PRIVATE_FILE
