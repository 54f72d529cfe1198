import subprocess
import sys

import pytest

from ledger.codebase.shell import split
from ledger.memory.harvest.cues import matches
from ledger.schemas.facts import Cue


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        (
            "cd web && CI=1 timeout 60 npm test 2>&1 | tail -5",
            ["cd web", "CI=1 npm test", "tail -5"],
        ),
        ("echo 'a && b' > \"out file\"; ls", ["echo 'a && b'", "ls"]),
        ("cat <<'EOF' > x\nmake test\nEOF\nls", ["cat", "ls"]),
        ("(cd a; make) &>log # make lint", ["cd a", "make"]),
        ("bash -lc 'cargo test | head'", ["cargo test", "head"]),
        ("make \\\n  test", ["make test"]),
        ("echo $(date; ls) done", ["echo $(date; ls) done"]),
        ("if command make; then command -v go; fi", ["make", "command -v go"]),
        ("echo 'never closed; ls", ["echo 'never closed; ls"]),
    ],
)
def test_a_line_splits_into_the_commands_that_run(line, commands):
    assert [str(command) for command in split(line)] == commands


def test_words_are_unquoted():
    assert split(r"""grep -e 'a b' "c\"d" e\ f ''""")[0].words[2:] == ["a b", 'c"d', "e f", ""]


@pytest.mark.parametrize(
    ("on", "words", "fitting", "other"),
    [
        ("command", ("git", "show", "--x"), "cd a && git show --x=1 HEAD", "git show; ls --x"),
        ("command", ("git", "show", "--x"), "git show --x", "echo 'git show --x'"),
        ("command", ("pytest",), "timeout 9 pytest -q", "uv run pytest"),
        ("command", ("make", "!DB_URL"), "make test", "DB_URL=x make test"),
        ("command", ("*", "* != *"), "jq 'select(.a != 1)'", "jq 'select(.a == 1)'"),
        ("path", ("src/util",), "/r/src/util/a.py", "/r/src/utils/a.py"),
        ("path", ("ci.yml",), "C:\\r\\ci.yml", "/r/old-ci.yml"),
        ("error", ("connection refused", "5432"), "5432: Connection refused", "connection refused"),
    ],
)
def test_a_cue_fits_the_mistake_and_not_its_neighbour(on, words, fitting, other):
    assert matches(Cue(on, words), on, fitting)
    assert not matches(Cue(on, words), on, other)


def test_a_cue_fits_only_its_own_kind_of_moment():
    assert not matches(Cue("error", ("make",)), "command", "make")


def test_hooks_can_match_cues_without_loading_the_rules():
    code = "import sys, ledger.memory.harvest.cues; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ledger.memory.harvest.rules", "msgspec"} & set(loaded)
