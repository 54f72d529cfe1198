"""The rules against the words that installed programs really use."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.memory.harvest.talk import lessons, ran, texts, warns

CASES = [
    ("git", "git show --no-stat", "git show", "`git show` has no `--no-stat` flag; leave it out."),
    ("git", "git status --brief 2>&1 | head", "git status --short",
     "`git status` has no `--brief` flag; `git status --short` worked instead."),
    ("git", "git stauts", "git status",
     "There is no `git stauts` here; `git status` worked instead."),
    ("git", "git log Makefile --oneline", "git log --oneline Makefile",
     "`git log <arg> --oneline` had its arguments in the wrong order; "
     "`git log --oneline <arg>` worked."),
    ("git", "git add Makefile out/a.js", "git add Makefile",
     "`out` is ignored by git: leave it out of `git add`."),
    ("cmake", "cmake --build . --jobs 2", "cmake --build . --parallel 2",
     "`cmake` has no `--jobs` flag; `cmake --parallel` worked instead."),
    ("make", "make tests", "make test",
     "There is no `make tests` here; `make test` worked instead."),
    ("make", "make lint", "cd web && make lint",
     "`make lint` fails at the top of the repo; run it in `web/`."),
    ("make", "make build", "REGION=eu make build", "`make build` needs `REGION=eu`."),
    ("npm", "npm run fmt", "npm run format",
     "There is no `npm run fmt` here; `npm run format` worked instead."),
    ("cargo", "cargo test --nocapture", "cargo test -- --nocapture",
     "`cargo test` has no `--nocapture` flag; pass it after `--`, as in "
     "`cargo test -- --nocapture`."),
    ("cargo", "cargo test a b", "cargo test a",
     "`cargo test <arg> <arg>` got too many arguments; `cargo test <arg>` worked."),
    ("mvn", "mvn -o --silent test", "mvn -o test",
     "`mvn test` has no `--silent` flag; leave it out."),
    ("pytest", "pytest --shard=1", "pytest", "`pytest` has no `--shard` flag; leave it out."),
    ("python3", "python3.1 x.py", "python3 x.py",
     "`python3.1` is not on the PATH here; use `python3`."),
    ("python3", "python3 -m nose9", "uv run nose9",
     "`python3 -m nose9` does not run here; use `uv run nose9`."),
]  # fmt: skip
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "Makefile").write_text("test:\nbuild:\n\t@: $${REGION:?}\n")
    (folder / "package.json").write_text('{"scripts": {"format": "true"}}')
    (folder / ".gitignore").write_text("out\n")
    (folder / "out").mkdir()
    (folder / "out" / "a.js").touch()
    commit = (
        "git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm a"
    )
    subprocess.run(commit, shell=True, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize(("program", "wrong", "right", "text"), CASES, ids=[c[1] for c in CASES])
def test_a_real_complaint_and_its_fix_make_a_lesson(project, program, wrong, right, text):
    env = {**os.environ, "PATH": PATH, "LC_ALL": "C", "NO_UPDATE_NOTIFIER": "1"}
    env |= {"RUSTUP_HOME": RUSTUP_HOME, "RUSTUP_AUTO_INSTALL": "0"}
    env["npm_config_update_notifier"] = "false"
    # A version manager's stand-in may be on the PATH with no program behind it.
    probe = ["bash", "-c", f"{program} --version"]
    if subprocess.run(probe, cwd=project, env=env, capture_output=True).returncode:
        pytest.skip(f"{program} does not run here")
    done = subprocess.run(
        ["bash", "-c", wrong], cwd=project, env=env, capture_output=True, text=True
    )
    outcome = "failed" if done.returncode else "ok"

    found = lessons(ran(wrong, done.stdout + done.stderr, outcome=outcome), ran(right))

    assert texts(found) == [text]
    assert warns(found[0], wrong) or warns(found[0], done.stderr, "error")
    assert not warns(found[0], right)
